package scheduler

import (
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// Code outside steps runs again in every attempt, and must not commit twice. What
// it does on the way to a finished step is simply dropped there. But an attempt
// may pass a finished step by, in another branch or a new version. So each step
// keeps marks of the outside effects that it carried, and later attempts leave
// out what matches the marks of steps that they have not reached.

// marks are amounts by fingerprint: of an addition its sum, of anything else how often.
type marks map[uint64]int64

func fingerprint(body []byte, words ...string) uint64 {
	digest := xxhash.New()
	_, _ = digest.WriteString(strings.Join(words, "\t") + "\n") // it cannot fail
	_, _ = digest.Write(body)
	return digest.Sum64()
}

func (w write) fingerprint(key string) uint64 { return fingerprint(w.value, w.op, key) }

func (s *JobSpec) fingerprint() uint64 { return fingerprint(s.Payload, "job", s.Function, s.Key) }

func (e *effects) marks() marks {
	m := marks{}
	for key, w := range e.writes {
		if m[w.fingerprint(key)] = 1; w.op == opAdd {
			m[w.fingerprint(key)] = w.delta
		}
	}
	for i := range e.jobs {
		m[e.jobs[i].fingerprint()]++
	}
	return m
}

func (m marks) String() string {
	var text []byte
	for print, amount := range m {
		text = append(strconv.AppendUint(text, print, 36), ' ')
		text = append(strconv.AppendInt(text, amount, 10), ' ')
	}
	return string(text)
}

func parseMarks(text string) marks {
	m := marks{}
	for fields := strings.Fields(text); len(fields) >= 2; fields = fields[2:] {
		print, _ := strconv.ParseUint(fields[0], 36, 64)
		m[print] = atoi64(fields[1])
	}
	return m
}

// without returns the effects that m does not account for, and uses up the marks that it needed.
func (e *effects) without(m marks) effects {
	var rest effects
	for key, w := range e.writes {
		print := w.fingerprint(key)
		amount, marked := m[print]
		delete(m, print)
		if marked && w.op == opAdd {
			w.delta -= amount
		}
		if !marked || w.delta != 0 {
			rest.set(key, w)
		}
	}
	for _, spec := range e.jobs {
		if print := spec.fingerprint(); m[print] > 0 {
			m[print]--
		} else {
			rest.addJob(spec)
		}
	}
	return rest
}

// dropReplayed takes out of what is pending outside steps whatever has committed
// with a step that this attempt has not reached.
func (t *Transaction) dropReplayed() {
	for _, m := range t.unreached {
		if t.outer.empty() {
			return
		}
		t.outer = t.outer.without(m)
	}
}
