package scheduler_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

func TestConcurrencyHoldsAcrossWorkersAndBlocksNobodyElse(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", func(s *settings) { s.Concurrency, s.GroupConcurrency = 3, 2 })
		h.deploy("g", func(s *settings) { s.Priority = -5 })
		for _, label := range strings.Fields("a1 a2 a3") {
			h.add(label, spec{Group: "a"})
		}
		one, two := h.join(), h.join()
		running := one.claim(10)
		equal(h, "the first claims", labels(running), "a1 a2")
		h.add("b1", spec{Group: "b"})
		b2 := h.add("b2", spec{Group: "b"})
		h.add("g", spec{Function: "g"})
		equal(h, "the second worker's", labels(two.claim(10)), "b1 g")
		equal(h, "the reason", h.job(b2).Reason, `function "f" is at its concurrency of 3`)
		one.succeed(running...)
		equal(h, "once two have ended", labels(two.claim(10)), "b2 a3")
	})
}

func TestRateHoldsOverEverySpan(t *testing.T) {
	const limit, span = 4, 80 * time.Millisecond
	rate := scheduler.Rate{Count: limit, Per: scheduler.Duration(span)}
	for name, change := range map[string]func(*settings){
		"function": func(s *settings) { s.Rate = rate },
		"group":    func(s *settings) { s.GroupRate = rate },
	} {
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(t *testing.T, h *harness) {
				h.deploy("f", change)
				h.addMany(14, func(int) spec { return spec{Function: "f", Group: "a"} })
				workers := []worker{h.join(), h.join()}
				var starts []time.Time
				h.until("every job to start", func() bool {
					for _, w := range workers {
						for _, claim := range w.claim(3) {
							starts = append(starts, claim.StartedAt)
						}
					}
					return len(starts) == 14
				})
				slices.SortFunc(starts, time.Time.Compare)
				for i := limit; i < len(starts); i++ {
					if gap := starts[i].Sub(starts[i-limit]); gap < span {
						t.Errorf("%d starts within %v", limit+1, gap)
					}
				}
			})
		})
	}
}

func TestRateIsRefundedForAClaimThatNeverStarted(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		hourly := scheduler.Rate{Count: 1, Per: scheduler.Duration(time.Hour)}
		h.deploy("f", func(s *settings) { s.Rate, s.GroupRate = hourly, hourly })
		h.add("a", spec{Group: "x"})
		held := h.add("b", spec{Group: "x"})
		w := h.join()
		w.end(scheduler.VerbRelease, w.take("a"))
		equal(h, "what runs", w.drain(), "a")
		equal(h, "the reason", h.job(held).Reason, `group "x" is at its group_rate of 1/h`)

		h.deploy("f", nil)
		h.sweep()
		equal(h, "what runs once the limits are lifted", w.drain(), "b")
	})
}

func TestFullFunctionOrGroupRefusesExactlyTheExcess(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", func(s *settings) { s.MaxQueued, s.GroupMaxQueued = 4, 2 })
		var specs []spec
		for _, group := range "aaabbc" {
			specs = append(specs, spec{Function: "f", Group: string(group)})
		}
		results, err := h.EnqueueMany(h.ctx, specs)
		h.must(err)
		h.refused(results[2].Err, scheduler.ErrQueueFull, `group "a"`, "group_max_queued of 2")
		h.refused(results[5].Err, scheduler.ErrQueueFull, "max_queued of 4")
		for _, i := range []int{0, 1, 3, 4} {
			equal(h, "an accepted job's group", h.job(results[i].ID).Group, specs[i].Group)
		}
		h.join().drain()
		h.add("room again", spec{Group: "a"})
	})
}

func TestBudgetGoesByMeasuredCost(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		h.addMany(100, func(int) spec { return spec{Function: "f"} })
		w := h.join()
		room := scheduler.Want{Slots: 50, Budget: 10 * time.Millisecond, Slice: 5 * time.Millisecond}
		for _, c := range []struct {
			costs []scheduler.Cost
			want  int
		}{
			{nil, 2},
			{[]scheduler.Cost{{Function: "f", CPU: time.Second}}, 2},
			{[]scheduler.Cost{{Function: "f", CPU: time.Millisecond}}, 10},
			{[]scheduler.Cost{{Function: "f", CPU: time.Microsecond, Quick: true}}, 50},
		} {
			exchanged, err := w.Exchange(h.ctx, nil, c.costs, room)
			h.must(err)
			equal(h, "the number claimed", len(exchanged.Claims), c.want)
		}
	})
}
