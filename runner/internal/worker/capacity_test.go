package worker

import (
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

// infoField reads a number from Redis's INFO.
func (h *harness) infoField(section, name string) func() int {
	raw := h.server.Client(h.t, "")
	return func() int {
		_, rest, _ := strings.Cut(raw.Info(h.ctx, section).Val(), name+":")
		text, _, _ := strings.Cut(rest, "\r")
		n, err := strconv.Atoi(text)
		h.must(err)
		return n
	}
}

func TestIdleWorkersTakeTurns(t *testing.T) {
	h := setup(t, schedtest.Redis(t), nil)
	for range 3 {
		h.start(Config{})
	}
	blocked := h.infoField("clients", "blocked_clients")
	shares := map[string]int{}
	for range 30 {
		h.until("three idle workers", func() bool { return blocked() == 3 })
		shares[h.ends(h.one(""), scheduler.Succeeded, 1).Worker]++
	}
	for _, share := range shares {
		if len(shares) != 3 || share < 8 || share > 12 {
			t.Fatalf("shares: %v", shares)
		}
	}
}

func TestFullWorkerLeavesTheRotationUntilAJobEnds(t *testing.T) {
	h := setup(t, schedtest.Redis(t), nil)
	h.start(Config{Concurrency: 1})
	holder := h.one("log gate=g")
	h.started(holder)
	full := h.job(holder).Worker
	shutDown := h.start(Config{})
	for range 5 {
		if h.ends(h.one(""), scheduler.Succeeded, 1).Worker == full {
			t.Fatal("a full worker took a job")
		}
	}
	shutDown()
	next := h.one("")
	h.open("g")
	if h.ends(next, scheduler.Succeeded, 1).Worker != full {
		t.Fatal("the worker did not rejoin")
	}
}

func TestBusyCoresHoardNothingAndBlockNobody(t *testing.T) {
	h := setup(t, schedtest.Redis(t), func(s *scheduler.Settings) { s.Timeout = scheduler.Duration(time.Hour) })
	h.deploy("g", nil)
	cores := runtime.GOMAXPROCS(0)
	ids := h.add(2*cores+10, "log spin=1h", scheduler.JobSpec{})
	h.start(Config{})
	h.started(ids[cores-1])
	h.ends(h.add(1, "", scheduler.JobSpec{Function: "g", Priority: new(-1)})[0], scheduler.Succeeded, 1)
	if running := h.count(scheduler.Running); running != cores {
		t.Errorf("the worker holds %d jobs on %d cores", running, cores)
	}

	urgent := h.add(1, "", scheduler.JobSpec{Priority: new(9)})[0]
	_, err := h.Apply(h.ctx, scheduler.ActionCancel, ids[0])
	h.must(err)
	h.ends(urgent, scheduler.Succeeded, 1)

	h.start(Config{})
	h.until("a later worker to take its share", func() bool {
		workers, _ := h.Workers(h.ctx)
		return len(workers) == 2 && min(workers[0].Running, workers[1].Running) >= cores
	})
}

func TestClaimsThatCannotStartGoBack(t *testing.T) {
	h := setup(t, schedtest.Redis(t), func(s *scheduler.Settings) { s.Timeout = scheduler.Duration(time.Hour) })
	h.start(Config{})
	h.add(500, "", scheduler.JobSpec{})
	h.until("the function to be known as quick", func() bool { return h.count(scheduler.Succeeded) == 500 })
	cores := runtime.GOMAXPROCS(0)
	ids := h.add(2*cores+100, "log spin=1h", scheduler.JobSpec{})
	h.started(ids[0])
	h.until("the rest to go back", func() bool { return h.count(scheduler.Running) <= 2*cores })
	if job := h.job(ids[2*cores+1]); job.Attempts > 1 || len(job.History) > 1 {
		t.Errorf("going back counted as an attempt: %+v", job.History)
	}
}

func TestJobsThatWaitFillTheCeiling(t *testing.T) {
	h := setup(t, schedtest.Redis(t), nil)
	h.add(DefaultConcurrency+20, "log sleep=1h", scheduler.JobSpec{})
	h.start(Config{})
	h.until("every slot to be asleep", func() bool {
		asleep := 0
		for job, err := range h.Jobs(h.ctx, scheduler.Filter{States: []scheduler.State{scheduler.Running}}) {
			if h.must(err); job.Progress != nil {
				asleep++
			}
		}
		return asleep == DefaultConcurrency
	})
	if ready := h.count(scheduler.Ready); ready != 20 {
		t.Errorf("%d jobs are left, want 20", ready)
	}
}

func TestWaitingForATurnIsNotTimed(t *testing.T) {
	h := setup(t, schedtest.Redis(t), func(s *scheduler.Settings) { s.Timeout, s.Retries = scheduler.Duration(1500*time.Millisecond), 0 })
	h.start(Config{})
	// They all wake together, and between them need more than the timeout.
	for _, id := range h.add(20*runtime.GOMAXPROCS(0), "sleep=100ms spin=100ms", scheduler.JobSpec{}) {
		h.ends(id, scheduler.Succeeded, 1)
	}
}

func TestIdleWorkerSendsNextToNothing(t *testing.T) {
	h := setup(t, schedtest.Redis(t), nil)
	for i := range 100 {
		h.deploy("idle"+strconv.Itoa(i), nil)
	}
	loaded := engine.Stats().Functions
	h.start(Config{})
	h.until("every function to be loaded", func() bool { return engine.Stats().Functions >= loaded+101 })

	// The count includes the commands inside scripts. It spans one whole renewal.
	raw, commands := h.server.Client(t, ""), h.infoField("stats", "total_commands_processed")
	expiry := func() float64 {
		return raw.ZRangeWithScores(h.ctx, "runner:{"+h.Namespace()+"}:timers", 0, 0).Val()[0].Score
	}
	before, start, first, own := commands(), time.Now(), expiry(), 2
	h.until("a renewal", func() bool { own++; return expiry() > first+1000 })
	if sent, seconds := commands()-before-own, max(time.Since(start), DefaultLease/4).Seconds(); float64(sent)/seconds >= 5 {
		t.Errorf("%d commands in %.1f s", sent, seconds)
	}
}
