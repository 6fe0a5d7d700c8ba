package abi

import (
	"math"
	"time"
)

// NewJob is a follow-up or child job. Only Function is required.
type NewJob struct {
	Function string
	Payload  []byte
	// Priority and Retries replace the function's settings unless they are nil.
	Priority *int
	Retries  *int
	// Delay or At holds the job back.
	Delay time.Duration
	At    time.Time
	// Key stops a second job being made while one with that key is unfinished,
	// or for KeyWindow. With Debounce, the second replaces the first instead.
	// A child cannot have a key.
	Key                 string
	KeyWindow, Debounce time.Duration
	// Lock keeps jobs from overlapping. Groups take turns.
	Lock, Group string
	// After lists the ids of jobs that must succeed first.
	After []string
}

// The options of a NewJob follow a mask that says which are present, so a plain
// child costs 12 bytes beyond its function and payload.
const (
	hasPriority uint32 = 1 << iota
	hasRetries
	hasDelay
	hasAt
	hasKey
	hasKeyWindow
	hasDebounce
	hasLock
	hasGroup
	hasAfter
	firstUnknownOption
)

func (m *NewJob) options() (mask uint32) {
	for bit, present := range [...]bool{
		m.Priority != nil, m.Retries != nil, m.Delay != 0, !m.At.IsZero(), m.Key != "",
		m.KeyWindow != 0, m.Debounce != 0, m.Lock != "", m.Group != "", len(m.After) > 0,
	} {
		if present {
			mask |= 1 << bit
		}
	}
	return mask
}

func (m *NewJob) fields(c *codec) {
	blob(c, &m.Function)
	blob(c, &m.Payload)
	mask := m.options()
	u32(c, &mask)
	if mask >= firstUnknownOption {
		c.reject("a job has an unknown option")
	}
	if mask&hasPriority != 0 {
		pointer(c, &m.Priority)
	}
	if mask&hasRetries != 0 {
		pointer(c, &m.Retries)
	}
	if mask&hasDelay != 0 {
		i64(c, &m.Delay)
	}
	if mask&hasAt != 0 {
		instant(c, &m.At)
	}
	if mask&hasKey != 0 {
		blob(c, &m.Key)
	}
	if mask&hasKeyWindow != 0 {
		i64(c, &m.KeyWindow)
	}
	if mask&hasDebounce != 0 {
		i64(c, &m.Debounce)
	}
	if mask&hasLock != 0 {
		blob(c, &m.Lock)
	}
	if mask&hasGroup != 0 {
		blob(c, &m.Group)
	}
	if mask&hasAfter != 0 {
		list(c, &m.After, 4, math.MaxInt32, blob[string])
	}
}

func pointer(c *codec, v **int) {
	if *v == nil {
		*v = new(int)
	}
	i64(c, *v)
}
