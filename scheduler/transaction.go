package scheduler

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// Transaction is one attempt's view of its store, follow-up jobs, steps and
// children. What the handler writes stays here until it commits with a step or
// with the job's success. It is for one goroutine.
type Transaction struct {
	scheduler *Scheduler
	claim     *Claim
	store     Store

	// outer is what was done outside any step since the last, and inner what the open step has done.
	outer, inner effects
	open         string
	deployed     map[string]bool // functions that were there when asked

	steps     map[string]storedStep // nil until one is used
	used      map[string]bool
	unreached map[string]marks // of the steps of earlier attempts that this one has yet to reach

	suspension *Report
	// broken is set once it is not known what Redis has of this attempt.
	broken error
}

// ErrSuspended is the answer to all that a handler asks once its job has begun a durable wait.
var ErrSuspended = errors.New("the job is suspending until its wait is over; return from the handler")

// Begin returns the transaction of a claim whose function uses a store.
func (s *Scheduler) Begin(claim *Claim, store string) *Transaction {
	return &Transaction{scheduler: s, claim: claim, store: s.Store(store)}
}

// Err returns why the attempt can do nothing more, or nil.
func (t *Transaction) Err() error {
	if t.suspension != nil {
		return ErrSuspended
	}
	return t.broken
}

// Suspension returns the report that ends the attempt, if it has begun a durable wait.
func (t *Transaction) Suspension() (Report, bool) {
	if t.suspension == nil {
		return Report{}, false
	}
	return *t.suspension, true
}

// seal readies the transaction to commit with a report of success.
func (t *Transaction) seal(ctx context.Context) error {
	if t.outer.empty() {
		return nil
	}
	if err := t.loadSteps(ctx); err != nil {
		return err
	}
	t.dropReplayed()
	return nil
}

func (t *Transaction) current() *effects {
	if t.open != "" {
		return &t.inner
	}
	return &t.outer
}

// pending returns the sum of the uncommitted writes to a key.
func (t *Transaction) pending(key string) write {
	both, _ := t.outer.writes[key].then(key, t.inner.writes[key]) // checked when it was made
	return both
}

// Get reads a key as it would be if the attempt committed now.
func (t *Transaction) Get(ctx context.Context, key string) (value []byte, found bool, err error) {
	if err := t.Err(); err != nil {
		return nil, false, err
	}
	pending, committed := t.pending(key), write{op: opDelete}
	if pending.op == "" || pending.op == opAdd {
		entry, err := t.store.Get(ctx, key)
		if err == nil {
			committed = write{op: opSet, value: entry.Value}
		} else if !errors.Is(err, ErrNotFound) {
			return nil, false, err
		}
	}
	seen, err := committed.then(key, pending)
	return seen.value, seen.op == opSet, err
}

// List is [Store.List] as it would be if the attempt committed now.
func (t *Transaction) List(ctx context.Context, prefix, after string, limit int) ([]Entry, error) {
	if err := t.Err(); err != nil {
		return nil, err
	}
	for {
		stored, err := t.store.List(ctx, prefix, after, limit)
		if err != nil {
			return nil, err
		}
		committed := map[string]write{}
		for _, own := range []map[string]write{t.outer.writes, t.inner.writes} {
			for key := range own {
				if strings.HasPrefix(key, prefix) && key > after && (len(stored) == 0 || key <= stored[len(stored)-1].Key) {
					committed[key] = write{op: opDelete}
				}
			}
		}
		for _, entry := range stored {
			committed[entry.Key], after = write{op: opSet, value: entry.Value}, entry.Key
		}
		var entries []Entry
		bytes := 0
		for _, key := range slices.Sorted(maps.Keys(committed)) {
			seen, err := committed[key].then(key, t.pending(key))
			if err != nil {
				return nil, err
			}
			if seen.op == opSet && (limit < 1 || len(entries) < limit) && bytes < MaxPayload {
				entries, bytes = append(entries, Entry{Key: key, Value: seen.value}), bytes+len(seen.value)
			}
		}
		if len(entries) > 0 || len(stored) == 0 {
			return entries, nil
		}
	}
}

// Set writes a key. A ttl counts from the commit; zero is none.
func (t *Transaction) Set(key string, value []byte, ttl time.Duration) error {
	return t.write(key, write{op: opSet, value: value, ttl: ttl})
}

// Delete removes a key.
func (t *Transaction) Delete(key string) error { return t.write(key, write{op: opDelete}) }

// Add adds to whatever number a key holds at the commit, so that concurrent jobs all count.
func (t *Transaction) Add(key string, delta int64) error {
	return t.write(key, write{op: opAdd, delta: delta})
}

func (t *Transaction) write(key string, w write) error {
	if err := errors.Join(t.Err(), w.validate(key)); err != nil {
		return err
	}
	pending := t.pending(key)
	if _, err := pending.then(key, w); err != nil {
		return err
	}
	current := t.current()
	w, err := current.writes[key].then(key, w)
	if err != nil {
		return err
	}
	if pending.op == "" && len(t.outer.writes)+len(t.inner.writes) >= MaxCommitWrites {
		return commitTooLarge("writes to more than " + itoa(MaxCommitWrites) + " keys")
	}
	if err := t.checkRoom(current.growth(key, w), 0); err != nil {
		return err
	}
	current.set(key, w)
	return nil
}

func (t *Transaction) checkRoom(inline, blob int) error {
	if t.outer.bytes+t.inner.bytes+inline > MaxCommitBytes {
		return commitTooLarge("more than " + Size(MaxCommitBytes).String() + " of keys, values and small payloads")
	}
	if t.outer.blobBytes+t.inner.blobBytes+blob > maxCommitBlobBytes {
		return commitTooLarge("more than " + Size(maxCommitBlobBytes).String() + " of payloads")
	}
	return nil
}

func commitTooLarge(what string) error {
	return errorf(ErrTooLarge, "one commit cannot hold %s; split the work into steps, each of which commits", what)
}

// Enqueue adds a follow-up job, which is made at the commit.
func (t *Transaction) Enqueue(ctx context.Context, spec JobSpec) error {
	if err := errors.Join(t.Err(), t.checkJob(ctx, &spec), t.checkRoom(spec.footprint())); err != nil {
		return err
	}
	if len(t.outer.jobs)+len(t.inner.jobs) >= MaxCommitJobs {
		return commitTooLarge("more than " + itoa(MaxCommitJobs) + " follow-up jobs")
	}
	if t.outer.awaited+t.inner.awaited+len(spec.After) > MaxCommitJobs {
		return commitTooLarge("follow-up jobs that wait for more than " + itoa(MaxCommitJobs) + " others")
	}
	t.current().addJob(spec)
	return nil
}

// checkJob tells a handler now what would otherwise fail its commit.
func (t *Transaction) checkJob(ctx context.Context, spec *JobSpec) error {
	if err := spec.Validate(); err != nil {
		return err
	}
	if len(spec.After) == 0 && (t.deployed[spec.Function] || spec.Function == t.claim.Function) {
		return nil
	}
	s := t.scheduler
	var deployed *redis.BoolCmd
	others := make([]*redis.BoolCmd, len(spec.After))
	function, after := spec.Function, spec.After
	err := s.lookUp(ctx, func(pipe redis.Pipeliner) {
		deployed = pipe.HExists(ctx, s.key("policies"), function)
		for i, id := range after {
			others[i] = pipe.HExists(ctx, s.key("jobs"), id)
		}
	})
	if err != nil {
		return err
	}
	if !deployed.Val() {
		return s.notDeployed(ctx, spec.Function)
	}
	if missing := slices.IndexFunc(others, func(exists *redis.BoolCmd) bool { return !exists.Val() }); missing >= 0 {
		return jobNotFound(spec.After[missing])
	}
	if t.deployed == nil {
		t.deployed = map[string]bool{}
	}
	t.deployed[spec.Function] = true
	return nil
}
