package worker

import (
	"strconv"
	"testing"

	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

// newFloorOfEnded returns a floor on which nothing starts, and a function that
// ends so many of the jobs that it holds.
func newFloorOfEnded(held int) (f *floor, end func(n int)) {
	f = newFloor(DefaultConcurrency, false)
	f.closed = true
	f.accept(f.nextOrder().flight, nil, nil, claimsFrom(0, held), false)
	return f, func(n int) { f.ended, f.queued = append(f.ended, f.queued[:n]...), f.queued[n:] }
}

// newFloorWithBothLanesOut returns a full floor, and the orders that each report half of it.
func newFloorWithBothLanesOut() (f *floor, first, second order) {
	f, end := newFloorOfEnded(DefaultConcurrency)
	end(DefaultConcurrency / 2)
	first = f.nextOrder()
	end(DefaultConcurrency / 2)
	return f, first, f.nextOrder()
}

func claimsFrom(first, n int) []attempt {
	loaded := &version{}
	loaded.loadedAt.Store(1)
	attempts := make([]attempt, n)
	for i := range attempts {
		attempts[i].claim, attempts[i].version = &scheduler.Claim{ID: strconv.Itoa(first + i), Function: "f"}, loaded
	}
	return attempts
}

func TestOnlyALargeBatchGoesWhileAnotherIsOut(t *testing.T) {
	f, end := newFloorOfEnded(100)
	end(60)
	first := f.nextOrder()
	if first.flight == nil || first.want.Slots != DefaultConcurrency-100 {
		t.Fatalf("the first order is %+v", first)
	}
	if end(1); f.nextOrder().flight != nil {
		t.Fatal("one report went on the second lane")
	}
	end(39)
	if second := f.nextOrder(); second.flight == nil || len(second.ended) != 40 || second.want.Slots != 0 {
		t.Fatalf("the second order is %+v, want 40 reports and no slot that the first may fill", second)
	}
}

func TestAJobCanComeBackBeforeItsReportIsAnswered(t *testing.T) {
	f, slow, fast := newFloorWithBothLanesOut()

	// Jobs 0 and 1 were retried by the slow exchange. One is cancelled on its way back.
	f.cancel("0")
	back := claimsFrom(0, 2)
	f.accept(fast.flight, fast.ended, nil, back, true)
	if free := f.want(back[1].since).Slots; free != DefaultConcurrency/2-2 {
		t.Errorf("%d slots are free, want %d", free, DefaultConcurrency/2-2)
	}
	f.accept(slow.flight, slow.ended, nil, nil, true)
	if !back[0].stopped || back[1].stopped {
		t.Errorf("stopped: %v and %v, want only the first", back[0].stopped, back[1].stopped)
	}
	if f.cancel("1"); !back[1].stopped {
		t.Error("the answer to its old report made the floor forget the job")
	}
}

func TestAnAttemptStopsWhenAFailoverHandsOutItsJobAgain(t *testing.T) {
	f, undone, resent := newFloorWithBothLanesOut()

	first, second := claimsFrom(1000, 1), claimsFrom(1000, 1)
	f.accept(undone.flight, undone.ended, nil, first, true)
	f.accept(resent.flight, resent.ended, nil, second, true)
	if !first[0].stopped || second[0].stopped {
		t.Errorf("stopped: %v and %v, want only the first", first[0].stopped, second[0].stopped)
	}
}

func TestQuickRetriesOnBothLanesRunOnceEachThoughRepliesAreLost(t *testing.T) {
	h := setup(t, schedtest.Redis(t), func(s *scheduler.Settings) { s.Backoff = 0 })
	const jobs = 3000
	h.add(jobs, "fail=1 add=total", scheduler.JobSpec{})
	h.add(jobs, "", scheduler.JobSpec{})
	proxy := h.server.Proxy(t)
	h.server = proxy.Server
	h.start(Config{})
	lost := 0
	h.until("every job to succeed", func() bool {
		if h.count(scheduler.Succeeded) > lost*jobs/10 {
			proxy.LoseReply(func() {})
			lost++
		}
		if running := h.count(scheduler.Running); running > DefaultConcurrency {
			t.Fatalf("the worker holds %d jobs", running)
		}
		return h.count(scheduler.Succeeded) == 2*jobs
	})
	attempts := 0
	for job, err := range h.Jobs(h.ctx, scheduler.Filter{}) {
		h.must(err)
		attempts += job.Attempts
	}
	total, err := h.Store("f").Get(h.ctx, "total")
	if h.must(err); attempts != 3*jobs || string(total.Value) != strconv.Itoa(jobs) {
		t.Errorf("%d attempts counted to %s, want %d and %d", attempts, total.Value, 3*jobs, jobs)
	}
}
