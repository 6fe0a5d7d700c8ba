package worker

import (
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

// floor holds a shift's attempts from claim to report, and gives them turns on
// the CPUs. One that waits in a host call gives up its turn meanwhile, so a worker
// runs many jobs that wait, and only as many that compute as it has cores.
type floor struct {
	capacity, cores int
	strictQueues    bool

	changed signal // the exchanger may have something to do
	hungry  signal // there is room, and Redis had no work
	guests  sync.WaitGroup

	mu       sync.Mutex
	held     map[string]*attempt // all that Redis has not confirmed the end of
	holding  int                 // how many those are, with both of two attempts at one job
	loading  []*attempt          // their version is being compiled
	queued   []*attempt          // to start, best first
	resuming []*attempt          // back from a wait, and in need of a turn
	onCPU    []*attempt
	ended    []*attempt // to report
	// suspect waits until nothing else is held, and nothing is claimed until it ends.
	suspect *attempt
	putOff  map[string]time.Duration // how long suspects last waited here in vain
	costs   map[string]*cost

	intake
}

func newFloor(capacity int, strictQueues bool) *floor {
	return &floor{
		capacity: capacity, cores: runtime.GOMAXPROCS(0), strictQueues: strictQueues,
		changed: newSignal(), hungry: newSignal(),
		held: map[string]*attempt{}, costs: map[string]*cost{}, putOff: map[string]time.Duration{}, intake: intake{work: true},
	}
}

// accept takes in the answer to an exchange.
func (f *floor) accept(landed *flight, settled, again []*attempt, claimed []attempt, drained bool) {
	now := time.Now()
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, a := range settled {
		// The other lane may have been answered first, and brought the job back.
		if f.held[a.claim.ID] == a {
			delete(f.held, a.claim.ID)
		}
	}
	f.holding += len(claimed) - len(settled)
	f.ended = append(again, f.ended...)
	f.work = f.work || !drained
	f.wary = f.wary && len(claimed) == 0
	for i := range claimed {
		a := &claimed[i]
		// An earlier attempt has ended, unless a failover undid its claim.
		if earlier := f.held[a.claim.ID]; earlier != nil {
			f.stop(earlier, scheduler.ErrLeaseLost)
		}
		f.held[a.claim.ID], a.cost = a, f.costOf(a.claim.Function)
		f.place(a, now)
	}
	for _, id := range landed.cancelled {
		f.cancelHeld(id)
	}
	f.flights = slices.DeleteFunc(f.flights, func(other *flight) bool { return other == landed })
	f.dispatch(now)
}

// place puts a claim where it waits to start.
func (f *floor) place(a *attempt, now time.Time) {
	switch {
	case f.draining || a.claim.Suspect && f.suspect != nil:
		f.giveBack(a)
	case a.claim.Suspect:
		f.suspect, f.wary, a.since = a, true, now
	case a.version.isLoaded():
		f.enqueue(a, now)
	case a.version.parked >= f.cores:
		f.giveBack(a) // for a worker that can start it, or this one when it can
	default:
		a.version.parked++
		f.loading = append(f.loading, a)
	}
}

func (f *floor) enqueue(a *attempt, now time.Time) {
	a.since = now
	at := len(f.queued)
	for !f.strictQueues && at > 0 && f.queued[at-1].claim.Priority < a.claim.Priority {
		at--
	}
	f.queued = slices.Insert(f.queued, at, a)
}

// giveBack returns a claim that has not started to its place in Redis.
func (f *floor) giveBack(a *attempt) {
	a.report = scheduler.Report{Claim: a.claim, Verb: scheduler.VerbRelease}
	f.ended = append(f.ended, a)
	f.changed.raise()
}

// loaded queues the claims that waited for a version.
func (f *floor) loaded(v *version) {
	now := time.Now()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.loading = slices.DeleteFunc(f.loading, func(a *attempt) bool {
		if a.version == v {
			f.enqueue(a, now)
			f.work = true
		}
		return a.version == v
	})
	f.dispatch(now)
	f.changed.raise()
}

// stop ends an attempt, wherever it is. It needs f.mu.
func (f *floor) stop(a *attempt, cause error) {
	a.stopped = true
	a.job.Stop(cause)
	if at := slices.Index(f.resuming, a); at >= 0 {
		f.resume(at, time.Now())
	} else if !a.started {
		f.giveBackIf(func(other *attempt) bool { return other == a })
	}
}

// giveBackIf gives back those of the claims yet to start that pass a test.
func (f *floor) giveBackIf(test func(*attempt) bool) {
	give := func(a *attempt) bool {
		passed := test(a)
		if passed {
			f.giveBack(a)
		}
		return passed
	}
	f.queued = slices.DeleteFunc(f.queued, give)
	f.loading = slices.DeleteFunc(f.loading, func(a *attempt) bool {
		given := give(a)
		if given {
			a.version.parked--
		}
		return given
	})
	if f.suspect != nil && !f.suspect.started && give(f.suspect) {
		f.suspect = nil
	}
}

func (f *floor) cancel(id string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.cancelHeld(id)
	for _, out := range f.flights {
		out.cancelled = append(out.cancelled, id)
	}
}

func (f *floor) cancelHeld(id string) {
	if a := f.held[id]; a != nil {
		f.stop(a, scheduler.ErrCancelled)
	}
}

func (f *floor) stopAll(cause error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, a := range f.held {
		f.stop(a, cause)
	}
}

// drain starts no more jobs, and returns how many are running.
func (f *floor) drain() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.draining = true
	f.giveBackIf(func(*attempt) bool { return true })
	f.changed.raise()
	running := 0
	for _, a := range f.held {
		if a.started && a.ran == 0 {
			running++
		}
	}
	return running
}

// close stops every guest and waits for them. It returns how many jobs were held.
func (f *floor) close(cause error) int {
	f.mu.Lock()
	f.closed, f.draining = true, true
	held := len(f.held)
	f.mu.Unlock()
	f.stopAll(cause)
	f.guests.Wait()
	return held
}
