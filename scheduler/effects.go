package scheduler

import (
	"cmp"
	"strconv"
	"strings"
	"time"
)

// write is the sum of what a handler has done to one key.
type write struct {
	op    string
	value []byte
	delta int64
	ttl   time.Duration
}

const (
	opSet    = "set"
	opAdd    = "add"
	opDelete = "delete"
)

func (w write) validate(key string) error {
	if len(w.value) > MaxStoreValue {
		return errorf(ErrTooLarge, "the value of key %.60q is %d bytes; the limit is %s", key, len(w.value), Size(MaxStoreValue))
	}
	if w.delta > MaxCounter || w.delta < -MaxCounter {
		return notCounter(key)
	}
	return cmp.Or(checkStoreKey(key), checkRange("the expiry", Duration(w.ttl), 0, Duration(MaxDelay)))
}

func notCounter(key string) error {
	return errorf(ErrConflict, "cannot add to key %q: its value and the sum must be whole decimal numbers within ±%d", key, int64(MaxCounter))
}

// then returns the one write that does what w and next do in turn. The zero write does nothing.
func (w write) then(key string, next write) (write, error) {
	switch {
	case next.op == "":
		return w, nil
	case w.op == "" || next.op != opAdd:
		return next, nil
	}
	sum := w.delta + next.delta
	if w.op == opSet {
		value, err := strconv.ParseInt(string(w.value), 10, 54)
		if err != nil || strings.HasPrefix(string(w.value), "+") {
			return write{}, notCounter(key)
		}
		sum += value
	}
	if sum > MaxCounter || sum < -MaxCounter {
		return write{}, notCounter(key)
	}
	if w.op == opAdd {
		return write{op: opAdd, delta: sum}, nil
	}
	return write{op: opSet, value: []byte(itoa(sum)), ttl: w.ttl}, nil
}

// effects are writes and follow-up jobs that have yet to commit.
type effects struct {
	writes map[string]write
	jobs   []JobSpec

	// What they will take of a commit's limits.
	bytes, blobBytes, awaited int
}

// maxCommitBlobBytes bounds the large payloads that a worker holds for one attempt.
const maxCommitBlobBytes = 64 << 20

func (e *effects) empty() bool { return len(e.writes) == 0 && len(e.jobs) == 0 }

// growth returns by how many bytes making w the write of a key would grow the effects.
func (e *effects) growth(key string, w write) int {
	if old, exists := e.writes[key]; exists {
		return len(w.value) - len(old.value)
	}
	return len(key) + len(w.value)
}

func (e *effects) set(key string, w write) {
	if e.writes == nil {
		e.writes = map[string]write{}
	}
	e.bytes += e.growth(key, w)
	e.writes[key] = w
}

// absorb adds later effects, whose writes are known to go with these.
func (e *effects) absorb(later *effects) {
	for key, next := range later.writes {
		both, _ := e.writes[key].then(key, next)
		e.set(key, both)
	}
	for _, spec := range later.jobs {
		e.addJob(spec)
	}
}

func (e *effects) addJob(spec JobSpec) {
	inline, blob := spec.footprint()
	e.jobs, e.bytes, e.blobBytes, e.awaited = append(e.jobs, spec), e.bytes+inline, e.blobBytes+blob, e.awaited+len(spec.After)
}

// footprint returns the bytes of a job that go through a script, and those that do not.
func (s *JobSpec) footprint() (inline, blob int) {
	inline = len(s.Key) + len(s.Lock) + len(s.Group)
	if len(s.Payload) > maxInlineBody {
		return inline, len(s.Payload)
	}
	return inline + len(s.Payload), 0
}

// addWrites adds what takeWrites() reads.
func (r *request) addWrites(store string, writes map[string]write) {
	r.add(store, itoa(len(writes)))
	for key, w := range writes {
		if r.add(w.op, key); w.op == opAdd {
			r.add(itoa(w.delta))
		} else {
			r.addBytes(w.value)
		}
		r.add(itoa(millis(w.ttl)))
	}
	r.weight += len(writes)
}

// addEffects adds what takeEffects() reads.
func (r *request) addEffects(commits int, store string, e *effects) {
	r.add(itoa(commits))
	r.addWrites(store, e.writes)
	r.add(itoa(len(e.jobs)))
	for i := range e.jobs {
		r.addJob(&e.jobs[i], &header{})
	}
}
