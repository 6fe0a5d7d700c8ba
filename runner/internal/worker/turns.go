package worker

import (
	"runtime"
	"slices"
	"time"
)

// hogAfter is how long a job computes before others are let past it.
const hogAfter = 10 * time.Millisecond

// hogged reports whether long jobs have every core, and there is room to let one more job past them.
func (f *floor) hogged(now time.Time) bool {
	return len(f.onCPU) >= f.cores && len(f.onCPU) < 2*f.cores &&
		!slices.ContainsFunc(f.onCPU, func(a *attempt) bool { return now.Sub(a.since) < hogAfter })
}

// mayPass reports whether a function's jobs may run beside those that hog the
// cores. More of the same would only slow them all towards their timeouts.
func (f *floor) mayPass(c *cost) bool {
	return c.brief() || !slices.ContainsFunc(f.onCPU, func(a *attempt) bool { return a.cost == c })
}

// next gives a turn to the attempt that is owed one, and returns it if it has yet to start.
func (f *floor) next(now time.Time) *attempt {
	for !f.closed {
		free := len(f.onCPU) < f.cores
		if !free && !f.hogged(now) {
			break
		}
		eligible := func(a *attempt) bool { return free || f.mayPass(a.cost) }
		if at := slices.IndexFunc(f.resuming, eligible); at >= 0 {
			f.resume(at, now)
			continue
		}
		var a *attempt
		if at := slices.IndexFunc(f.queued, eligible); at == 0 {
			a, f.queued = f.queued[0], f.queued[1:]
		} else if at > 0 {
			a = f.queued[at]
			f.queued = slices.Delete(f.queued, at, at+1)
		} else if f.suspect != nil && !f.suspect.started && len(f.held) == 1 && len(f.flights) == 0 {
			a = f.suspect
			delete(f.putOff, a.claim.ID)
		} else {
			break
		}
		a.started, a.began = true, now
		f.seat(a, now)
		return a
	}
	return nil
}

func (f *floor) seat(a *attempt, now time.Time) {
	a.since = now
	f.onCPU = append(f.onCPU, a)
}

func (f *floor) unseat(a *attempt, now time.Time) {
	a.cpu += now.Sub(a.since)
	at := slices.Index(f.onCPU, a)
	f.onCPU = slices.Delete(f.onCPU, at, at+1)
}

func (f *floor) resume(at int, now time.Time) {
	a := f.resuming[at]
	f.resuming = slices.Delete(f.resuming, at, at+1)
	f.seat(a, now)
	a.turn.raise()
}

// dispatch fills the free turns.
func (f *floor) dispatch(now time.Time) {
	for a := f.next(now); a != nil; a = f.next(now) {
		f.guests.Go(func() { f.runFrom(a) })
	}
}

// runFrom runs an attempt, and then whichever its turn passes to.
func (f *floor) runFrom(a *attempt) {
	for a != nil {
		a.run()
		now := time.Now()
		f.mu.Lock()
		f.unseat(a, now)
		a.ran = now.Sub(a.began)
		a.cost.note(a.cpu, a.ran, a.cold)
		f.ended = append(f.ended, a)
		a = f.next(now)
		due := f.laneFree() && f.shouldReport()
		if due || len(f.ended) == 1 && len(f.flights) == 0 {
			f.changed.raise()
		}
		f.mu.Unlock()
		if due && a != nil {
			runtime.Gosched() // or the exchanger would get no thread until the queue is empty
		}
	}
}

// block gives up an attempt's turn.
func (f *floor) block(a *attempt) {
	now := time.Now()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unseat(a, now)
	f.dispatch(now)
	f.changed.raise()
}

// unblock returns once the attempt has a turn again, or has been stopped.
func (f *floor) unblock(a *attempt) {
	now := time.Now()
	f.mu.Lock()
	if a.stopped || len(f.onCPU) < f.cores {
		f.seat(a, now)
		f.mu.Unlock()
		return
	}
	if a.turn == nil {
		a.turn = newSignal()
	}
	f.resuming = append(f.resuming, a)
	f.dispatch(now)
	f.changed.raise()
	f.mu.Unlock()
	<-a.turn
}
