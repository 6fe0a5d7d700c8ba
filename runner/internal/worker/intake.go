package worker

import (
	"slices"
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

// intake is the floor's side of an exchange: when to make one, and what to ask
// for. A worker holds only what it can start soon, which is the jobs that are
// waiting in host calls, and a slice of work for each core.
type intake struct {
	work     bool // Redis may have more for this worker
	token    bool // it has taken a wake-up, which an exchange must use or pass on
	blocked  bool // awaitWork is, or is about to be, blocked in Redis
	skipping bool // the last exchange left some functions out
	wary     bool // the last claim was a suspect, so the next may be one too
	draining bool
	closed   bool

	gathering time.Time // since when reports have been waiting for others
	flights   []*flight
}

// flight is an exchange that has not been answered.
type flight struct {
	slots     int      // free ones that it may fill
	cancelled []string // perhaps among the claims on their way
}

const (
	// slice is long enough to cover a round trip to Redis.
	slice = 5 * time.Millisecond
	// staleAfter is how long a claim may wait for a turn before it goes back.
	staleAfter = 50 * time.Millisecond
	// reportWithin is how long a report waits for the quick jobs behind it, as
	// expected, and reportBy as it turns out.
	reportWithin = 300 * time.Microsecond
	reportBy     = time.Millisecond
	// minOverlap is the fewest reports that are worth a script while another is out.
	minOverlap = 16
)

// cost is a moving average of a function's jobs.
type cost struct {
	function  string
	cpu, wall time.Duration
	known     bool
	unsent    bool
}

func (f *floor) costOf(function string) *cost {
	c := f.costs[function]
	if c == nil {
		c = &cost{function: function}
		f.costs[function] = c
	}
	return c
}

func (c *cost) note(cpu, wall time.Duration, cold bool) {
	// Were starting an instance counted in full, the function would get turns of one
	// job, and among many functions each of those could need a start again.
	if cold {
		cpu, wall = max(cpu/8, cpu-slice), max(wall/8, wall-slice)
	}
	// The cap keeps one pause of the process from counting for hundreds of jobs.
	cpu, wall = min(cpu, 2*slice), min(wall, 2*slice)
	if c.known {
		cpu, wall = c.cpu+(cpu-c.cpu)/8, c.wall+(wall-c.wall)/8
	}
	c.cpu, c.wall, c.known, c.unsent = cpu, wall, true, true
}

func (c *cost) brief() bool { return c.known && c.cpu < slice }

// estimate is how much of a slice one job takes.
func (c *cost) estimate() time.Duration {
	if c.brief() {
		return c.cpu
	}
	return slice
}

// order is what the exchanger should do next.
type order struct {
	flight   *flight // nil if no exchange is needed
	ended    []*attempt
	costs    []scheduler.Cost
	want     scheduler.Want
	finished bool          // a shutdown has nothing left to report
	reviewIn time.Duration // if none is needed: when to look again, unless the floor changes
}

// laneFree reports whether an exchange may go now. Only a large batch goes while
// another is out, as each script has a fixed cost. It needs f.mu.
func (f *floor) laneFree() bool {
	return len(f.flights) == 0 || len(f.flights) < scheduler.Lanes && len(f.ended) >= max(minOverlap, f.share()/2)
}

// share is how many jobs keep one lane full.
func (f *floor) share() int { return min(f.capacity/scheduler.Lanes, scheduler.MaxClaims) }

// shouldReport is false while the other jobs in hand will be done in a moment, and
// can share the exchange. If they will take longer, or fill another lane, it goes once
// half are done, so that Redis and the worker are busy at the same time. It needs f.mu.
func (f *floor) shouldReport() bool {
	if len(f.ended) >= max(minOverlap, f.share()) {
		return true
	}
	var left time.Duration
	for _, a := range f.onCPU {
		left += a.cost.estimate()
	}
	if n := len(f.queued); n > 0 {
		left += f.queued[0].cost.estimate() * time.Duration(n)
	}
	return len(f.onCPU) == 0 || left > reportWithin && len(f.ended) >= len(f.queued)
}

func (f *floor) nextOrder() order {
	now := time.Now()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.dispatch(now)
	if len(f.queued) > 0 {
		f.giveBackIf(func(a *attempt) bool { return a != f.suspect && !a.since.IsZero() && now.Sub(a.since) > staleAfter })
	}
	f.reviewSuspect(now)
	if slices.Contains(f.ended, f.suspect) {
		f.suspect = nil
	}
	if !f.laneFree() {
		return order{reviewIn: scheduler.Never} // the exchanger that is out looks again when it is back
	}
	o := order{want: f.want(now), reviewIn: scheduler.Never}
	room := o.want.Budget > 0 && o.want.Slots > 0
	if len(f.ended) > 0 && f.gathering.IsZero() {
		f.gathering = now
	}
	report := len(f.ended) > 0 && (f.shouldReport() || now.Sub(f.gathering) >= reportBy)
	if len(f.flights) > 0 && !report {
		return o
	}
	if f.work = f.work || f.skipping && o.want.Skip == nil; report || f.token || f.work && room {
		o.flight, o.ended, f.ended, f.gathering = &flight{slots: o.want.Slots}, f.ended, nil, time.Time{}
		f.work, f.token, f.flights, f.skipping = false, false, append(f.flights, o.flight), o.want.Skip != nil
		for _, a := range o.ended {
			if c := a.cost; c.unsent {
				c.unsent = false
				o.costs = append(o.costs, scheduler.Cost{Function: c.function, CPU: c.cpu, Quick: c.wall < time.Millisecond})
			}
		}
		return o
	}
	if room && !f.blocked {
		f.blocked = true
		f.hungry.raise()
	}
	if len(f.ended) > 0 {
		o.reviewIn = reportBy
	} else if len(f.queued)+len(f.resuming) > 0 || f.suspect != nil && !f.suspect.started || len(f.onCPU) >= f.cores && !room {
		o.reviewIn = hogAfter
	}
	o.finished = f.draining && len(f.held) == 0
	return o
}

// reviewSuspect puts off a suspect that has waited too long for the worker to
// empty, so that other jobs get on and another worker may take it. Each time it
// waits twice as long, so in the end it outlasts whatever else is running.
func (f *floor) reviewSuspect(now time.Time) {
	a := f.suspect
	if a == nil || a.started {
		return
	}
	if patience := max(500*time.Millisecond, 2*f.putOff[a.claim.ID]); now.Sub(a.since) > patience {
		f.putOff[a.claim.ID], f.suspect = patience, nil
		f.giveBack(a)
		a.report.Delay = patience
	}
}

func (f *floor) want(now time.Time) scheduler.Want {
	want := scheduler.Want{Slots: f.capacity - f.holding, Slice: slice}
	for _, out := range f.flights {
		want.Slots -= out.slots
	}
	if f.draining || f.suspect != nil {
		return want
	}
	skip := func(a *attempt) {
		if !slices.Contains(want.Skip, a.claim.Function) {
			want.Skip = append(want.Skip, a.claim.Function)
		}
	}
	for _, a := range f.loading {
		skip(a)
	}
	hogged := f.hogged(now)
	if hogged {
		want.Budget = slice
	} else {
		want.Budget = time.Duration(f.cores) * slice
	}
	for _, a := range f.onCPU {
		if !hogged {
			want.Budget -= max(a.cost.estimate(), min(now.Sub(a.since), slice))
		} else if !f.mayPass(a.cost) {
			skip(a)
		}
	}
	for _, waiting := range [][]*attempt{f.queued, f.resuming} {
		for _, a := range waiting {
			if !hogged || f.mayPass(a.cost) {
				want.Budget -= a.cost.estimate()
			}
		}
	}
	if want.Budget = want.Budget.Truncate(time.Microsecond); f.wary {
		want.Budget = min(want.Budget, time.Microsecond) // one job
	}
	return want
}

// noteWork says that Redis has work, which no wake-up may have told of.
func (f *floor) noteWork() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.work = true
	f.changed.raise()
}

// woken says that the worker has taken a wake-up, and returns whether it is skipping functions.
func (f *floor) woken() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.blocked, f.token = false, true
	f.changed.raise()
	return f.skipping
}
