package scheduler_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

func TestLockGoesByPriorityThenOrderAcrossFunctions(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		h.deploy("g", nil)
		h.add("f1", spec{Lock: "l"})
		h.add("f2", spec{Lock: "l"})
		waiter := h.add("g1", spec{Function: "g", Lock: "l"})
		h.add("f3", spec{Lock: "l", Group: "x"})
		top := h.add("top", spec{Function: "g", Lock: "l", Priority: new(1)})
		w := h.join()
		for _, label := range strings.Fields("top f1 f2 g1 f3") {
			claims := w.claim(10)
			equal(h, "all that can run", labels(claims), label)
			if label == "top" {
				equal(h, "the reason", h.job(waiter).Reason, `waiting for lock "l", which job `+top+" holds")
			}
			w.succeed(claims...)
		}
		equal(h, "the waiter's attempts", h.job(waiter).Attempts, 1)
	})
}

func TestLockIsKeptThroughRetriesAndRecoveryButNotTakenWhileDelayed(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		h.add("delayed", spec{Lock: "l", Delay: time.Hour, Priority: new(9)})
		first := h.add("first", spec{Lock: "l"})
		w := h.join()
		claim := w.take("first")
		h.add("urgent", spec{Lock: "l", Priority: new(5)})
		h.must(w.report(scheduler.Report{Claim: claim, Verb: scheduler.VerbRetry, Delay: 30 * time.Millisecond}))
		h.becomes(first, scheduler.Ready)
		equal(h, "after the retry", labels(w.claim(5)), "first")
		w.die()
		equal(h, "after the recovery", h.join().drain(), "first urgent")
	})
}

func TestBlockedFunctionHoldsUpNoLockThatItDoesNotHold(t *testing.T) {
	for name, block := range map[string]func(*harness){
		"paused":            func(h *harness) { h.must(h.PauseFunction(h.ctx, "f", true)) },
		"concurrency":       func(h *harness) { h.deploy("f", func(s *settings) { s.Concurrency = 1 }) },
		"group_concurrency": func(h *harness) { h.deploy("f", func(s *settings) { s.GroupConcurrency = 1 }) },
	} {
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(t *testing.T, h *harness) {
				h.deploy("f", nil)
				h.deploy("g", nil)
				h.add("running", spec{Group: "x"})
				w := h.join()
				w.take("running")
				h.add("ahead", spec{Lock: "l", Group: "x"})
				behind := h.add("behind", spec{Function: "g", Lock: "l"})
				h.is(behind, scheduler.Waiting)
				block(h)
				h.becomes(behind, scheduler.Ready)
				equal(h, "what runs", labels(w.claim(5)), "behind")
			})
		})
	}
}

func TestKeyAndLockAreFreedHoweverAJobEnds(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		w := h.join()
		retrying := func(claim *scheduler.Claim) {
			h.must(w.report(scheduler.Report{Claim: claim, Verb: scheduler.VerbRetry, Delay: time.Hour}))
		}
		for name, end := range map[string]func(*scheduler.Claim){
			"succeeded": func(c *scheduler.Claim) { w.succeed(c) },
			"failed":    func(c *scheduler.Claim) { w.end(scheduler.VerbFail, c) },
			"cancelled": func(c *scheduler.Claim) { retrying(c); h.do(scheduler.ActionCancel, c.ID) },
			"deleted":   func(c *scheduler.Claim) { retrying(c); h.do(scheduler.ActionDelete, c.ID) },
		} {
			id := h.add(name, spec{Key: "k{}:", Lock: "{l}:"})
			claim := w.take(name)
			equal(h, "a duplicate's id", h.add("again", spec{Key: "k{}:"}), id)
			end(claim)
			h.add("next", spec{Key: "k{}:", Lock: "{l}:"})
			equal(h, "what runs after a job "+name, w.drain(), "next")
		}
	})
}

func TestKeyWindowOutlastsTheJob(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		h.deploy("g", nil)
		long := h.add("long", spec{Key: "long", KeyWindow: time.Hour})
		short := h.add("short", spec{Key: "short", KeyWindow: 50 * time.Millisecond})
		h.add("other", spec{Function: "g", Key: "long"})
		equal(h, "what ran", h.join().drain(), "long other short")
		equal(h, "the id within the window", h.add("again", spec{Key: "long"}), long)
		h.until("the short window to end", func() bool { return h.add("again", spec{Key: "short"}) != short })
		h.do(scheduler.ActionDelete, long)
		if h.add("again", spec{Key: "long"}) == long {
			t.Error("a deleted job kept its key")
		}
	})
}

func TestDebounceReplacesUntilTheJobStarts(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		big := strings.Repeat("x", 10_000)
		id := h.add(big, spec{Key: "k", Debounce: time.Hour})
		equal(h, "the id", h.add(big+"y", spec{Key: "k", Debounce: 2 * time.Hour}), id)
		job := h.job(id)
		equal(h, "the payload", string(job.Payload), big+"y")
		equal(h, "whether the delay restarted", job.RunAt.Sub(job.EnqueuedAt.Time) >= 2*time.Hour, true)
		equal(h, "the id", h.add("last", spec{Key: "k", Debounce: time.Millisecond}), id)
		equal(h, "the blobs left", len(h.raw.Keys(h.ctx, h.key("blob:*")).Val()), 0)

		h.becomes(id, scheduler.Ready)
		w := h.join()
		claim := w.take("last")
		next := h.add("next", spec{Key: "k", Debounce: time.Hour})
		equal(h, "whether a started job was replaced", next == id, false)
		w.succeed(claim)
		equal(h, "the id once the first has finished", h.add("later", spec{Key: "k", Debounce: time.Hour}), next)
	})
}

func TestPauseFreesEveryLockThatWasOnOffer(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		for _, name := range []string{"f", "g"} {
			h.deploy(name, nil)
			h.addMany(400, func(i int) spec { return spec{Function: name, Lock: strconv.Itoa(i)} })
		}
		equal(h, "the jobs waiting", h.count(scheduler.Waiting), 400)
		h.must(h.PauseFunction(h.ctx, "f", true))
		h.until("none to wait", func() bool { return h.count(scheduler.Waiting) == 0 })
	})
}
