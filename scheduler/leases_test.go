package scheduler_test

import (
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

func TestStaleWorkerIsFencedOut(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		id := h.add("job", spec{Lock: "l"})
		waiter := h.add("waiter", spec{Lock: "l"})
		frozen, next := h.join(), h.join()
		stale := frozen.take("job")
		h.must(h.ShowLive(h.ctx, stale, []byte("last words\n"), nil))
		frozen.die()
		current := next.take("job")

		transaction := h.Begin(stale, "f")
		h.must(transaction.Set("key", []byte("stale"), 0))
		_, _, err := transaction.BeginStep(h.ctx, "step")
		h.must(err)
		h.refused(transaction.EndStep(h.ctx, "step", nil), scheduler.ErrLeaseLost)
		_, err = frozen.Exchange(h.ctx, []*scheduler.Report{{Claim: stale, Verb: scheduler.VerbSucceed}}, nil, want(1))
		h.refused(err, scheduler.ErrLeaseLost)
		_, err = frozen.Renew(h.ctx)
		h.refused(err, scheduler.ErrLeaseLost)
		// Nor does its token count in a live session.
		h.refused(next.report(scheduler.Report{Claim: stale, Verb: scheduler.VerbSucceed}), scheduler.ErrLeaseLost)

		h.is(id, scheduler.Running)
		h.is(waiter, scheduler.Waiting)
		_, err = h.Store("f").Get(h.ctx, "key")
		h.refused(err, scheduler.ErrNotFound)

		next.succeed(current)
		history := h.job(id).History
		equal(h, "the first attempt", string(history[0].Outcome)+": "+history[0].Logs, "lost: last words\n")
		equal(h, "the second attempt's worker", history[1].Worker, next.ID())
	})
}

func TestOnlyAJobThatKillsItsWorkerAloneFails(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		killer, neighbour := h.add("killer", spec{}), h.add("neighbour", spec{})
		for deaths := range 6 {
			w := h.join()
			claims := w.claim(2)
			equal(h, "what is claimed", labels(claims), "killer neighbour")
			equal(h, "whether it is a suspect", claims[0].Suspect, deaths >= 2)
			w.die()
		}
		for range 3 {
			w := h.join()
			w.take("killer")
			w.die()
		}
		h.is(killer, scheduler.Failed)
		equal(h, "whether the error gives the cause", strings.Contains(h.job(killer).Error, "worker died three times"), true)
		equal(h, "what is left", h.join().drain(), "neighbour")
		h.is(neighbour, scheduler.Succeeded)
	})
}

func TestLeavingPutsJobsBackWithoutBlame(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		h.add("job", spec{})
		for range 6 {
			w := h.join()
			claim := w.take("job")
			equal(h, "whether it is a suspect", claim.Suspect, false)
			equal(h, "the retries spent", claim.Failures, 0)
			workers, err := h.Workers(h.ctx)
			h.must(err)
			equal(h, "the number of workers", len(workers), 1)
			equal(h, "its load", workers[0].Running, 1)
			h.must(w.Leave(h.ctx))
			h.sweep()
		}
	})
}

func TestSessionEndsWhenRedisHasLostAnExchange(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		w := h.join()
		w.take("")
		h.must(h.raw.HSet(h.ctx, h.key("sessions"), w.ID(), "0 0 0").Err())
		_, err := w.Renew(h.ctx)
		h.refused(err, scheduler.ErrLeaseLost)
		_, err = w.Exchange(h.ctx, nil, nil, want(1))
		h.refused(err, scheduler.ErrLeaseLost)
	})
}

func TestWorkerThatOutlivedAnOutageCanStillSignOff(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		survivor, dead := h.join(), h.join()
		kept, lost := h.add("kept", spec{}), h.add("lost", spec{})
		survivor.take("kept")
		dead.take("lost")
		for _, w := range []worker{survivor, dead} {
			h.must(h.raw.ZAdd(h.ctx, h.key("timers"), redis.Z{Member: "worker\t" + w.ID(), Score: 1}).Err())
		}
		h.sweep()
		_, err := survivor.Renew(h.ctx)
		h.refused(err, scheduler.ErrLeaseLost)
		h.must(survivor.Leave(h.ctx))
		h.becomes(lost, scheduler.Ready)
		equal(h, "the survivor's attempt", h.job(kept).History[0].Outcome, scheduler.OutcomeInterrupted)
		equal(h, "the other's", h.job(lost).History[0].Outcome, scheduler.OutcomeLost)
	})
}
