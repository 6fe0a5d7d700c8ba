package worker

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

func quickRetries(s *scheduler.Settings) {
	s.Retries, s.Backoff = 2, scheduler.Duration(time.Millisecond)
}

func TestOutcomes(t *testing.T) {
	h := setup(t, schedtest.Embedded(t), quickRetries)
	h.start(Config{})
	h.ends(h.one("fail=2"), scheduler.Succeeded, 3)
	h.ends(h.one("fail=3"), scheduler.Failed, 3)
	h.ends(h.add(1, "fail=1", scheduler.JobSpec{Retries: new(0)})[0], scheduler.Failed, 1)
	h.ends(h.one("later=5"), scheduler.Succeeded, 6)
	if job := h.ends(h.one("log=why permanent"), scheduler.Failed, 1); job.Error != "hopeless" || job.History[0].Logs != "why \n" {
		t.Errorf("error %q, logs %q", job.Error, job.History[0].Logs)
	}
	for _, size := range []int{5000, 100_000, scheduler.MaxPayload} {
		payload := strings.Repeat("x", size)
		if job := h.ends(h.one(payload), scheduler.Succeeded, 1); string(job.Output) != payload {
			t.Errorf("%d bytes came back as %d", size, len(job.Output))
		}
	}

	// A commit that Redis refuses is a failure like any other.
	h.must(h.Store("f").Set(h.ctx, "text", []byte("abc"), 0))
	if job := h.ends(h.one("add=text"), scheduler.Failed, 3); !strings.Contains(job.Error, `cannot add to key "text"`) {
		t.Errorf("error %q", job.Error)
	}
}

func TestBackoff(t *testing.T) {
	var total time.Duration
	for failures := range 12 {
		total += backoff(time.Second, time.Hour, failures, 0.5)
	}
	if total.Round(time.Minute) != time.Hour {
		t.Errorf("the default retries take %v, want about an hour", total)
	}
	if got := backoff(time.Second, time.Hour, 9999, 0); got != time.Hour {
		t.Errorf("a late retry waits %v", got)
	}
}

func TestOrderIsExactOneAtATime(t *testing.T) {
	h := setup(t, schedtest.Redis(t), nil)
	h.deploy("g", nil)
	var want []string
	for priority := range 20 {
		ids := h.add(3, "", scheduler.JobSpec{Function: []string{"f", "g"}[priority%2], Priority: new(priority)})
		want = append(ids, want...)
	}
	seen := &recorder{ended: make(chan *Ended, len(want))}
	h.start(Config{Concurrency: 1, Observers: []Observer{seen}})
	for i, id := range want {
		if ended := <-seen.ended; ended.ID != id || !ended.Final {
			t.Fatalf("job number %d is %+v, want %s", i, ended, id)
		}
	}
}

type recorder struct{ ended chan *Ended }

func (r *recorder) AttemptEnded(e *Ended)           { r.ended <- e }
func (r *recorder) TickFired(string, time.Duration) {}
func (r *recorder) LeaseLost(int)                   {}

func TestNewVersionsAndTriggersArePickedUp(t *testing.T) {
	h := setup(t, schedtest.Embedded(t), nil)
	h.start(Config{})
	for version := 2; version < 6; version++ {
		h.deploy("f", func(s *scheduler.Settings) { s.Env = map[string]string{"V": fmt.Sprint(version)} })
		if job := h.ends(h.one("env=V"), scheduler.Succeeded, 1); string(job.Output) != fmt.Sprint(version) || job.Version != version {
			t.Errorf("version %d gave %q, want %d", job.Version, job.Output, version)
		}
	}
	h.must(h.AddTrigger(h.ctx, scheduler.Trigger{Name: "t", Function: "f", Schedule: "* * * * * *", Payload: "tick"}))
	var status *scheduler.TriggerStatus
	h.until("a tick", func() bool { status, _ = h.Trigger(h.ctx, "t"); return len(status.Recent) > 0 })
	if job := h.ends(status.Recent[0].Job, scheduler.Succeeded, 1); string(job.Output) != status.Recent[0].Tick.Format(time.RFC3339) {
		t.Errorf("the handler saw the tick %s, want %v", job.Output, status.Recent[0].Tick)
	}
}

func TestSecrets(t *testing.T) {
	h := setup(t, schedtest.Embedded(t), func(s *scheduler.Settings) { s.Secrets, s.Retries = []string{"TOKEN"}, 0 })
	shutDown := h.start(Config{Environ: []string{"TOKEN=unprefixed"}})
	if job := h.ends(h.one(""), scheduler.Failed, 1); !strings.Contains(job.Error, "RUNNER_SECRET_TOKEN") {
		t.Errorf("error %q", job.Error)
	}
	shutDown()
	h.start(Config{Environ: []string{"RUNNER_SECRET_TOKEN=hunter2hunter2"}})
	job := h.ends(h.one("log=TOKEN"), scheduler.Succeeded, 1)
	if logs := job.History[0].Logs; strings.Contains(logs, "hunter2") || len(logs) <= len("TOKEN \n") {
		t.Errorf("logs %q", logs)
	}
}

func TestLeaseIsRenewedWhileEveryCoreSpins(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	h := setup(t, schedtest.Redis(t), nil)
	h.deploy("g", nil)
	h.start(Config{Concurrency: 2, Lease: time.Second})
	ids := append(h.add(1, "spin=3200ms", scheduler.JobSpec{}), h.add(1, "spin=3200ms", scheduler.JobSpec{Function: "g"})...)
	for _, id := range ids {
		h.ends(id, scheduler.Succeeded, 1)
	}
}

func TestShutdownLetsShortJobsEndAndPutsLongOnesBack(t *testing.T) {
	h := setup(t, schedtest.Redis(t), func(s *scheduler.Settings) { s.Retries = 0 })
	shutDown := h.start(Config{ShutdownGrace: 1500 * time.Millisecond})
	short, long := h.one("log gate=short"), h.one("log gate=long")
	h.started(short)
	h.started(long)
	go h.open("short")
	shutDown()
	h.ends(short, scheduler.Succeeded, 1)
	if job := h.job(long); job.State != scheduler.Ready || job.History[0].Outcome != scheduler.OutcomeInterrupted {
		t.Fatalf("the long job is %s after %+v", job.State, job.History)
	}
	if workers, _ := h.Workers(h.ctx); len(workers) != 0 {
		t.Errorf("still listed: %v", workers)
	}
	h.open("long")
	h.start(Config{})
	h.ends(long, scheduler.Succeeded, 2)
}

func TestCancelFromElsewhereStopsTheGuest(t *testing.T) {
	h := setup(t, schedtest.Redis(t), func(s *scheduler.Settings) { s.Timeout = scheduler.Duration(time.Hour) })
	h.start(Config{})
	for _, script := range []string{"log add=n spin=1h", "log add=n sleep=1h"} {
		id := h.one(script)
		h.started(id)
		_, err := h.Apply(h.ctx, scheduler.ActionCancel, id)
		h.must(err)
		h.ends(id, scheduler.Cancelled, 1)
	}
	if _, err := h.Store("f").Get(h.ctx, "n"); !errors.Is(err, scheduler.ErrNotFound) {
		t.Errorf("a cancelled job's write: %v", err)
	}
}

func TestJobOfADeadWorkerRestartsAfterOneLeaseWhateverItsTimeout(t *testing.T) {
	h := setup(t, schedtest.Redis(t), func(s *scheduler.Settings) { s.Timeout, s.Retries = scheduler.Duration(time.Hour), 0 })
	id := h.one("")
	dead, _, err := h.Join(h.ctx, scheduler.Worker{}, time.Second)
	h.must(err)
	defer dead.StopWaiting()
	_, err = dead.Exchange(h.ctx, nil, nil, scheduler.Want{Slots: 1, Budget: slice, Slice: slice})
	h.must(err)
	h.start(Config{Lease: time.Hour})
	if job := h.ends(id, scheduler.Succeeded, 2); job.History[0].Outcome != scheduler.OutcomeLost {
		t.Errorf("history %+v", job.History)
	}
}

func TestSuspectRunsAloneAndDoesNotStallABusyWorker(t *testing.T) {
	h := setup(t, schedtest.Redis(t), nil)
	h.deploy("g", func(s *scheduler.Settings) { s.Queue = "other" })
	h.start(Config{Queues: []string{"default"}})
	long := h.one("log gate=g")
	h.started(long)
	suspect := h.add(1, "", scheduler.JobSpec{Function: "g"})[0]
	for range 2 {
		dying, _, err := h.Join(h.ctx, scheduler.Worker{Queues: []string{"other"}}, 300*time.Millisecond)
		h.must(err)
		dying.StopWaiting()
		_, err = dying.Exchange(h.ctx, nil, nil, scheduler.Want{Slots: 1, Budget: slice, Slice: slice})
		h.must(err)
		h.until("its recovery", func() bool { return h.job(suspect).State == scheduler.Ready })
	}
	h.deploy("g", nil)
	h.until("the suspect to be put off", func() bool { return h.job(suspect).State == scheduler.Scheduled })
	h.ends(h.one(""), scheduler.Succeeded, 1)
	if h.job(suspect).State.Finished() {
		t.Fatal("the suspect ran beside another job")
	}
	h.open("g")
	h.ends(suspect, scheduler.Succeeded, 3)
}
