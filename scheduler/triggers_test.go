package scheduler_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

// rewind makes a trigger's next tick one that is so many hours behind the latest,
// as if no worker had run since. Its schedule must be from hourly.
func (h *harness) rewind(name string, hours int) {
	h.t.Helper()
	tick := h.trigger(name).Next.Add(-time.Duration(hours) * time.Hour)
	h.must(h.raw.ZAdd(h.ctx, h.key("ticks"), redis.Z{Member: name, Score: float64(tick.UnixMilli())}).Err())
}

// hourly ticks half an hour from now, so that no real tick falls within a test.
func hourly(name string, change func(*scheduler.Trigger)) scheduler.Trigger {
	trigger := scheduler.Trigger{Name: name, Schedule: fmt.Sprintf("%d * * * *", (time.Now().UTC().Minute()+30)%60), Payload: name}
	if change != nil {
		change(&trigger)
	}
	return trigger
}

func (h *harness) trigger(name string) *scheduler.TriggerStatus {
	h.t.Helper()
	status, err := h.Trigger(h.ctx, name)
	h.must(err)
	return status
}

func TestEveryTickMakesOneJobHoweverManySweep(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		all := func(t *scheduler.Trigger) { t.Missed = "all" }
		h.deploy("f", nil, hourly("one", all), hourly("twin", all))
		h.rewind("one", 250)
		h.rewind("twin", 250)
		var sweepers sync.WaitGroup
		for range 4 {
			sweepers.Go(func() {
				for swept, err := h.Sweep(h.ctx); err == nil && swept.Wait == 0; swept, err = h.Sweep(h.ctx) {
				}
			})
		}
		sweepers.Wait()
		ticks := map[string]bool{}
		for job, err := range h.Jobs(h.ctx, scheduler.Filter{}) {
			h.must(err)
			ticks[fmt.Sprint(job.Trigger, job.Tick)] = true
		}
		equal(h, "the jobs", h.count(scheduler.Ready), 500)
		equal(h, "the distinct ticks", len(ticks), 500)
	})
}

func TestMissedTicks(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		for _, c := range []struct {
			policy                string
			behind, fired, missed int64
		}{{"once", 5, 1, 4}, {"skip", 5, 0, 5}, {"all", 1003, 1000, 3}} {
			h.deploy(c.policy, nil, hourly(c.policy, func(t *scheduler.Trigger) { t.Missed = c.policy }))
			next := h.trigger(c.policy).Next
			h.rewind(c.policy, int(c.behind))
			h.sweep()
			status := h.trigger(c.policy)
			equal(h, c.policy+": fired, missed and next", fmt.Sprint(status.Fired, status.Skipped["missed"], status.Next), fmt.Sprint(c.fired, c.missed, next))
			if c.fired > 0 {
				equal(h, c.policy+": the latest tick", status.Recent[0].Tick.Time, next.Add(-time.Hour))
			}
		}
	})
}

func TestSkippedTicksAreCountedWithTheirReason(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		trigger := func(name, overlap string) scheduler.Trigger {
			return hourly(name, func(t *scheduler.Trigger) { t.Missed, t.Overlap = "all", overlap })
		}
		h.deploy("f", nil, trigger("overlap", "skip"), trigger("paused", "allow"), trigger("queue", "queue"))
		h.deploy("small", func(s *settings) { s.MaxQueued = 2 }, trigger("full", "allow"))
		h.must(h.PauseTrigger(h.ctx, "paused", true))
		for name, skipped := range map[string]int64{"overlap": 2, "paused": 3, "full": 1, "queue": 0} {
			h.rewind(name, 3)
			h.sweep()
			status := h.trigger(name)
			equal(h, name+": skipped and fired", fmt.Sprint(status.Skipped[name], status.Fired), fmt.Sprint(skipped, 3-skipped))
		}
		equal(h, "the ticks queued behind the first", h.count(scheduler.Waiting), 2)
	})
}

func TestLaterTicksFireAfterAJobFailsOrIsDeleted(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil, scheduler.Trigger{Name: "t", Schedule: "* * * * * *", Overlap: "skip", Payload: "tick", Priority: new(3)})
		w := h.join()
		var claims []*scheduler.Claim
		h.until("a tick", func() bool { claims = w.claim(1); return claims != nil })
		equal(h, "the claim", fmt.Sprintln(labels(claims), claims[0].Trigger, claims[0].Priority, claims[0].Tick.Nanosecond()), "tick t 3 0\n")
		w.end(scheduler.VerbFail, claims...)
		equal(h, "the last outcome", h.trigger("t").Recent[0].State, scheduler.Failed)
		h.until("the second tick", func() bool { return h.trigger("t").Fired == 2 })
		h.do(scheduler.ActionDelete, h.trigger("t").Recent[0].Job)
		h.until("the third tick", func() bool { return h.trigger("t").Fired == 3 })
	})
}

func TestRedeployMovesNoTick(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		trigger := scheduler.Trigger{Name: "t", Schedule: "@every 1h"}
		h.deploy("f", nil, trigger)
		h.rewind("t", -5)
		next := h.trigger("t").Next
		trigger.Payload = "changed"
		h.deploy("f", func(s *settings) { s.Retries = 1 }, trigger)
		equal(h, "the next tick", h.trigger("t").Next, next)
		trigger.Disabled = true
		h.deploy("f", nil, trigger)
		equal(h, "whether a disabled trigger ticks", h.trigger("t").Next.IsZero(), true)
	})
}

func TestFireByHand(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil, hourly("nightly", nil))
		next := h.trigger("nightly").Next.Time
		past := next.Add(-2 * time.Hour)
		id, err := h.FireTrigger(h.ctx, "nightly", past)
		h.must(err)
		equal(h, "the job's tick", h.job(id).Tick.Time, past)
		_, err = h.FireTrigger(h.ctx, "nightly", past)
		h.refused(err, scheduler.ErrConflict, "already")
		_, err = h.FireTrigger(h.ctx, "nightly", past.Add(time.Minute))
		h.refused(err, scheduler.ErrInvalid, "no tick at")
		_, err = h.FireTrigger(h.ctx, "nightly", next)
		h.refused(err, scheduler.ErrInvalid, "still to come")
		_, err = h.FireTrigger(h.ctx, "nightlx", time.Time{})
		h.refused(err, scheduler.ErrNotFound, `did you mean "nightly"`)
		_, err = h.FireTrigger(h.ctx, "nightly", time.Time{})
		h.must(err)
		equal(h, "what runs", h.join().drain(), "nightly nightly")
		equal(h, "the next tick", h.trigger("nightly").Next.Time, next)
	})
}
