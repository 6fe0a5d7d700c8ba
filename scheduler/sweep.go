package scheduler

import (
	"context"
	"time"
)

// Never is the wait until something falls due when nothing is going to.
const Never = time.Duration(1<<63 - 1)

func parseWait(ms string) time.Duration {
	if ms == "-1" {
		return Never
	}
	return time.Duration(atoi64(ms)) * time.Millisecond
}

// Swept is what one sweep did.
type Swept struct {
	// Wait is how long it is until the next is needed.
	Wait  time.Duration
	Fired []Fired
}

// Sweep does a short stint of whatever has fallen due: delayed jobs, ticks, dead
// workers, retention and the rest. Any number of workers may sweep at once.
func (s *Scheduler) Sweep(ctx context.Context) (Swept, error) {
	swept, err := s.sweepChores(ctx)
	if err != nil || len(swept.triggers) == 0 {
		return Swept{Wait: swept.wait}, err
	}
	fired, err := s.fireDue(ctx, swept)
	return Swept{Fired: fired}, err
}

// sweep is the reply of sweep.lua.
type sweep struct {
	now      time.Time
	wait     time.Duration
	more     bool // chores are left
	triggers []string
	ticks    []time.Time
}

func (s *Scheduler) sweepChores(ctx context.Context) (sweep, error) {
	reply, err := s.query(ctx, newRequest(sweepScript))
	if err != nil {
		return sweep{}, err
	}
	swept := sweep{now: time.UnixMilli(atoi64(reply[0])), wait: parseWait(reply[1]), more: reply[2] == "1"}
	for rest := reply[3:]; len(rest) >= 2; rest = rest[2:] {
		swept.triggers, swept.ticks = append(swept.triggers, rest[0]), append(swept.ticks, time.UnixMilli(atoi64(rest[1])))
	}
	return swept, nil
}
