package worker

import (
	"sync"
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

// sweeper runs a sweep whenever something falls due. Redis says how long that
// will be and a local timer counts it down, so this machine's date plays no part.
type sweeper struct {
	mu       sync.Mutex
	timer    *time.Timer
	due      time.Time
	hastened time.Time // when due was last brought forward by an event
}

// longestWait keeps the sums of times in range. Every renewal cuts it shorter.
const longestWait = 24 * time.Hour

func newSweeper() *sweeper {
	return &sweeper{timer: time.NewTimer(longestWait), due: time.Now().Add(longestWait)}
}

// hasten makes sure of a sweep within a wait.
func (w *sweeper) hasten(wait time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.hastened = time.Now()
	w.set(min(wait, time.Until(w.due)))
}

// foresee takes the wait that Redis gave when asked. That replaces what was
// known, unless an event has come since, which the answer may not include.
func (w *sweeper) foresee(asked time.Time, wait time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.hastened.Before(asked) {
		wait = min(wait, time.Until(w.due))
	}
	w.set(wait)
}

func (w *sweeper) set(wait time.Duration) {
	wait = min(wait, longestWait)
	w.due = time.Now().Add(wait)
	w.timer.Reset(wait)
}

func (w *sweeper) run(s *shift) {
	defer w.timer.Stop()
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-w.timer.C:
		}
		w.mu.Lock()
		w.set(scheduler.Never)
		w.mu.Unlock()

		swept, err := s.scheduler.Sweep(s.ctx)
		if err != nil && s.ctx.Err() == nil {
			s.trouble.report("cannot run what has fallen due", err)
			swept.Wait = 250 * time.Millisecond
		}
		w.hasten(swept.Wait)
		for _, fired := range swept.Fired {
			for _, observer := range s.config.Observers {
				observer.TickFired(fired.Trigger, fired.Late)
			}
		}
	}
}
