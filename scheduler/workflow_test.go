package scheduler_test

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

// run is a handler's part in one attempt.
type run struct {
	*scheduler.Transaction
	w     worker
	claim *scheduler.Claim
}

func (w worker) start(label string) run {
	w.h.t.Helper()
	claim := w.take(label)
	return run{Transaction: w.h.Begin(claim, "store"), w: w, claim: claim}
}

func (r run) end(verb scheduler.Verb) error {
	return r.w.report(scheduler.Report{Claim: r.claim, Verb: verb, Transaction: r.Transaction})
}

// step returns the step's result, and runs body unless it is done.
func (r run) step(name string, body func() string) string {
	h := r.w.h
	h.t.Helper()
	result, done, err := r.BeginStep(h.ctx, name)
	if h.must(err); !done {
		result = []byte(body())
		h.must(r.EndStep(h.ctx, name, result))
	}
	return string(result)
}

func (r run) suspend(proceed bool, err error) {
	h := r.w.h
	h.t.Helper()
	h.must(err)
	equal(h, "whether the job goes straight on", proceed, false)
	h.refused(r.Set("late", nil, 0), scheduler.ErrSuspended)
	report, _ := r.Suspension()
	h.must(r.w.report(report))
}

func (h *harness) stored() string {
	h.t.Helper()
	entries, err := h.Store("store").List(h.ctx, "", "", 0)
	h.must(err)
	return show(entries)
}

func show(entries []scheduler.Entry) string {
	var pairs []string
	for _, entry := range entries {
		pairs = append(pairs, entry.Key+"="+string(entry.Value))
	}
	return strings.Join(pairs, " ")
}

func TestEffectsCommitWithSuccessAlone(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", func(s *settings) { s.MaxQueued = 1 })
		for key, value := range map[string]string{"a:count": "40", "a:gone": "x", "a:same": "y", "b": "z"} {
			h.must(h.Store("store").Set(h.ctx, key, []byte(value), 0))
		}
		before := h.stored()
		h.add("job", spec{})
		w := h.join()
		for _, verb := range []scheduler.Verb{scheduler.VerbRetry, scheduler.VerbDefer, scheduler.VerbInterrupt, scheduler.VerbSucceed} {
			equal(h, "the store before a success", h.stored(), before)
			r := w.start("job")
			h.must(errors.Join(r.Add("a:count", 3), r.Add("a:count", -1), r.Delete("a:gone"), r.Set("a:new", []byte("5"), 0), r.Add("a:new", 1)))
			value, found, err := r.Get(h.ctx, "a:count")
			equal(h, "its own write", fmt.Sprint(string(value), found, err), "42true <nil>")
			var seen []scheduler.Entry
			for page, err := r.List(h.ctx, "a:", "", 1); page != nil; page, err = r.List(h.ctx, "a:", page[0].Key, 1) {
				h.must(err)
				seen = append(seen, page...)
			}
			equal(h, "its own listing", show(seen), "a:count=42 a:new=6 a:same=y")
			for range 2 {
				h.must(r.Enqueue(h.ctx, spec{Function: "f", Payload: []byte("follow-up")}))
				h.must(r.Enqueue(h.ctx, spec{Function: "f", Payload: []byte("keyed"), Key: "k", Priority: new(1)}))
			}
			h.must(r.end(verb))
		}
		equal(h, "the store", h.stored(), "a:count=42 a:new=6 a:same=y b=z")
		equal(h, "the follow-ups, which max_queued does not bind", w.drain(), "keyed follow-up follow-up")
	})
}

func TestCommitThatCannotApplyChangesNothing(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		h.must(h.Store("store").Set(h.ctx, "text", []byte("abc"), 0))
		id := h.add("job", spec{})
		r := h.join().start("job")
		h.must(errors.Join(r.Set("other", nil, 0), r.Add("text", 1), r.Enqueue(h.ctx, spec{Function: "f"})))
		h.refused(r.Enqueue(h.ctx, spec{Function: "missing"}), scheduler.ErrNotDeployed)
		h.refused(r.end(scheduler.VerbSucceed), scheduler.ErrConflict, `key "text"`)
		equal(h, "the store", h.stored(), "text=abc")
		equal(h, "the follow-ups", h.count(scheduler.Ready), 0)
		h.must(r.end(scheduler.VerbFail))
		h.is(id, scheduler.Failed)
	})
}

func TestStateLimits(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		h.add("job", spec{})
		r := h.join().start("job")
		h.refused(r.Set(strings.Repeat("k", scheduler.MaxStoreKey+1), nil, 0), scheduler.ErrInvalid, "512")
		h.refused(r.Set("k", make([]byte, scheduler.MaxStoreValue+1), 0), scheduler.ErrTooLarge, "512KiB")
		h.refused(r.Add("k", 1<<60), scheduler.ErrConflict, "whole decimal numbers")
		for i := range scheduler.MaxCommitWrites {
			h.must(errors.Join(r.Set(strconv.Itoa(i), nil, 0), r.Enqueue(h.ctx, spec{Function: "f"})))
		}
		h.refused(r.Set("one more", nil, 0), scheduler.ErrTooLarge, "1000 keys", "steps")
		h.refused(r.Enqueue(h.ctx, spec{Function: "f"}), scheduler.ErrTooLarge, "1000 follow-up jobs")
		r.step("commit", func() string { return "" })
		for i := range 3 {
			h.must(r.Set(strconv.Itoa(i), make([]byte, scheduler.MaxStoreValue), 0))
		}
		h.refused(r.Set("4", make([]byte, scheduler.MaxStoreValue), 0), scheduler.ErrTooLarge, "2MiB")
		_, _, err := r.BeginStep(h.ctx, "commit")
		h.refused(err, scheduler.ErrInvalid, "used twice")
	})
}

func TestEntriesExpire(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		store := h.Store("store")
		h.must(errors.Join(
			store.Set(h.ctx, "brief", nil, time.Millisecond), store.Set(h.ctx, "renewed", nil, time.Hour), store.Set(h.ctx, "renewed", nil, 0)))
		h.until("the key to be removed", func() bool { return h.raw.HLen(h.ctx, h.key("store:store")).Val() == 1 })
		entry, err := store.Get(h.ctx, "renewed")
		h.must(err)
		equal(h, "whether it never expires", entry.ExpiresAt.IsZero(), true)
		h.must(store.Delete(h.ctx, "renewed"))
		h.until("nothing to be left", func() bool { return h.leftovers() == nil })
	})
}

func TestStepsRunOnceThroughRetriesRecoveryAndNewVersions(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		id := h.add("job", spec{})
		ran := map[string]int{}
		handler := func(w worker, steps ...string) run {
			r := w.start("job")
			h.must(r.Add("outside", 1))
			for _, name := range steps {
				equal(h, "a step's result", r.step(name, func() string {
					ran[name]++
					h.must(r.Add(name, 1))
					return "of " + name
				}), "of "+name)
			}
			return r
		}
		h.must(handler(h.join(), "a").end(scheduler.VerbRetry))
		handler(h.join(), "a", "b").w.die()
		h.must(handler(h.join(), "a", "b").end(scheduler.VerbFail))
		h.do(scheduler.ActionRetry, id)

		r := handler(h.join(), "inserted", "a", "b")
		_, _, err := r.BeginStep(h.ctx, "aborted")
		h.must(errors.Join(err, r.Add("aborted", 1), r.AbortStep("aborted"), r.Add("after", 1), r.end(scheduler.VerbSucceed)))
		equal(h, "the store", h.stored(), "a=1 after=1 b=1 inserted=1 outside=1")
		equal(h, "the runs", fmt.Sprint(ran), "map[a:1 b:1 inserted:1]")
		equal(h, "the last step listed", h.job(id).Steps[2].Name, "inserted")
	})
}

func TestSleepGivesUpTheLockAndConcurrency(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", func(s *settings) { s.Concurrency = 1 })
		id := h.add("sleeper", spec{Lock: "l"})
		h.add("other", spec{Lock: "l", Priority: new(-1)})
		w := h.join()
		r := w.start("sleeper")
		h.must(r.Add("before", 1))
		r.suspend(r.Sleep(h.ctx, "nap", 300*time.Millisecond))
		other := w.take("other")
		h.becomes(id, scheduler.Waiting)
		w.succeed(other)

		r = w.start("sleeper")
		h.must(r.Add("before", 1))
		over, err := r.Sleep(h.ctx, "nap", 300*time.Millisecond)
		equal(h, "over, and the retries spent", fmt.Sprint(over, err, r.claim.Failures), "true <nil> 0")
		r.suspend(r.Sleep(h.ctx, "long", 72*time.Hour))
		equal(h, "the store", h.stored(), "before=1")
		equal(h, "whether it is asleep", strings.HasPrefix(h.job(id).Reason, "asleep until"), true)
	})
}

func children(n int) []spec {
	specs := make([]spec, n)
	for i := range specs {
		specs[i] = spec{Function: "child", Payload: []byte(strconv.Itoa(i))}
	}
	return specs
}

func TestChildrenOutliveRetentionUntilTheirParentEnds(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		const n = 700
		forgetful := func(s *settings) { s.KeepMax, s.KeepFailed = 0, 0 }
		h.deploy("f", forgetful)
		h.deploy("child", forgetful)
		parent := h.add("parent", spec{})
		w := h.join()
		r := w.start("parent")
		h.must(r.Spawn(h.ctx, "map", children(n)))
		r.suspend(r.Await(h.ctx, "map"))
		claims := w.claim(n)
		w.end(scheduler.VerbFail, claims[0])
		w.succeed(claims[2:]...)
		equal(h, "the reason", h.job(parent).Reason, `waiting for 1 of the 700 children in "map"`)
		equal(h, "a child's parent", h.job(claims[1].ID).Parent, parent)
		w.succeed(claims[1])
		h.sweep()

		r = w.start("parent")
		h.must(r.Spawn(h.ctx, "map", children(n)))
		done, err := r.Await(h.ctx, "map")
		equal(h, "done, and the jobs ready", fmt.Sprint(done, err, h.count(scheduler.Ready)), "true <nil> 0")
		var results []scheduler.ChildResult
		for len(results) < n {
			page, err := r.Results(h.ctx, "map", len(results))
			h.must(err)
			results = append(results, page...)
		}
		equal(h, "the first child's error", results[0].Error, "boom")
		for i := 1; i < n; i++ {
			equal(h, "a child's output", string(results[i].Output), strconv.Itoa(i))
		}
		h.must(r.end(scheduler.VerbSucceed))
		h.until("nothing to be left", func() bool { return h.leftovers() == nil })
	})
}

func TestCancellingAParentCancelsItsDescendants(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		h.deploy("child", nil)
		parent := h.add("parent", spec{})
		w := h.join()
		r := w.start("parent")
		h.must(errors.Join(r.Spawn(h.ctx, "first", children(600)), r.Spawn(h.ctx, "second", children(2))))
		r.suspend(r.Await(h.ctx, "second"))
		r = w.start("0")
		h.must(r.Spawn(h.ctx, "grandchildren", children(3)))
		r.suspend(r.Await(h.ctx, "grandchildren"))

		h.do(scheduler.ActionCancel, parent)
		equal(h, "the jobs cancelled", h.count(scheduler.Cancelled), 606)
		_, err := h.ApplyAll(h.ctx, scheduler.ActionDelete, scheduler.Filter{}, false, nil)
		h.must(err)
		h.until("nothing to be left", func() bool { return h.leftovers() == nil })
	})
}

func TestAfter(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		a, b, c := h.add("a", spec{}), h.add("b", spec{}), h.add("c", spec{})
		both := h.add("both", spec{After: []string{a, b, a}})
		doomed := h.add("doomed", spec{After: []string{a, c}})
		inTurn := h.add("in turn", spec{After: []string{doomed}})
		w := h.join()
		w.succeed(w.take("a"))
		h.sweep()
		equal(h, "the reason", h.job(both).Reason, "waiting for these jobs to succeed: "+b)
		w.succeed(w.take("b"))
		w.end(scheduler.VerbFail, w.take("c"))
		h.sweep()
		equal(h, "what runs", w.drain(), "both")
		late := h.add("late", spec{After: []string{c}})
		for id, cause := range map[string]string{doomed: c, inTurn: doomed, late: c} {
			equal(h, "the error", h.job(id).Error, "it was to run after job "+cause+", which failed")
		}
	})
}

func TestFollowUpMayTakeItsOwnJobsKey(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		w := h.join()
		for _, debounce := range []time.Duration{0, time.Millisecond} {
			id := h.add("poll", spec{Key: "k"})
			r := w.start("poll")
			h.must(errors.Join(r.Enqueue(h.ctx, spec{Function: "f", Payload: []byte("again"), Key: "k", Debounce: debounce}), r.end(scheduler.VerbSucceed)))
			h.until("the follow-up", func() bool { return h.count(scheduler.Ready) == 1 })
			equal(h, "what runs", w.drain(), "again")
			equal(h, "the first job's output", string(h.job(id).Payload), "poll")
		}
	})
}

func TestEffectsOutsideStepsCommitOnceWhenAStepIsPassedBy(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		h.deploy("mail", func(s *settings) { s.Queue = "unserved" })
		w := h.join("default")
		outside := func(r run, key string) {
			h.must(errors.Join(r.Add(key, 1), r.Enqueue(h.ctx, spec{Function: "mail", Payload: []byte(key)})))
		}
		first := func(label string) {
			h.add(label, spec{})
			r := w.start(label)
			outside(r, label)
			r.step("old", func() string { return "" })
			h.must(r.end(scheduler.VerbRetry))
		}

		first("a") // then a run with no step at all
		r := w.start("a")
		outside(r, "a")
		h.must(r.end(scheduler.VerbSucceed))

		first("b") // then runs with another step, and more before and after it
		for _, verb := range []scheduler.Verb{scheduler.VerbRetry, scheduler.VerbSucceed} {
			r = w.start("b")
			outside(r, "b")
			outside(r, "c")
			r.step("new", func() string { return "" })
			outside(r, "b")
			h.must(r.end(verb))
		}
		equal(h, "the store", h.stored(), "a=1 b=2 c=1")
		equal(h, "the follow-ups", h.join().drain(), "a b c b")
	})
}

func TestRetryOfACancelledParentBringsItsChildrenBack(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		h.deploy("child", func(s *settings) { s.Priority = -1 })
		parent := h.add("parent", spec{})
		w := h.join()
		r := w.start("parent")
		h.must(r.Spawn(h.ctx, "all", children(3)))
		r.suspend(r.Await(h.ctx, "all"))
		w.succeed(w.take("0"))
		h.do(scheduler.ActionCancel, parent)
		h.do(scheduler.ActionRetry, parent)
		r = w.start("parent")
		h.must(r.Spawn(h.ctx, "all", children(3)))
		r.suspend(r.Await(h.ctx, "all"))
		equal(h, "what runs", w.drain(), "1 2 parent")
	})
}

func TestStepsAndHistoryCountTowardsKeepBytes(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", func(s *settings) { s.KeepBytes = 250_000 })
		w := h.join()
		for range 4 {
			h.add("job", spec{})
			r := w.start("job")
			r.step("large", func() string { return strings.Repeat("x", 60_000) })
			h.must(w.report(scheduler.Report{Claim: r.claim, Verb: scheduler.VerbRetry, Logs: make([]byte, 60_000)}))
			w.drain()
		}
		equal(h, "the jobs kept", h.count(scheduler.Succeeded), 2)
	})
}

func TestWatchedChildEntersRetentionOnce(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		h.deploy("child", func(s *settings) { s.KeepMax = 1 })
		parent := h.add("parent", spec{})
		w := h.join()
		r := w.start("parent")
		h.must(errors.Join(r.Spawn(h.ctx, "all", children(2)), r.end(scheduler.VerbSucceed)))
		h.sweep()
		watched := w.take("0")
		h.must(h.raw.HSet(h.ctx, h.key("watchers"), watched.ID, fmt.Sprintf("client=%d ", time.Now().Add(time.Hour).UnixMilli())).Err())
		w.succeed(watched)
		other := w.take("1")
		w.succeed(other)
		h.do(scheduler.ActionDelete, other.ID)
		h.do(scheduler.ActionDelete, parent)
		h.is(watched.ID, scheduler.Succeeded)
		equal(h, "the jobs under retention, which has let it go", h.raw.ZCard(h.ctx, h.key("kept:child")).Val(), 0)
	})
}
