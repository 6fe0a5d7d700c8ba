package scheduler_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

// whileStopping does an action to a running job, and has its worker answer with a report.
func (w worker) whileStopping(action scheduler.Action, report scheduler.Report, meanwhile func()) {
	h := w.h
	done := make(chan error)
	go func() {
		_, err := h.Apply(h.ctx, action, report.Claim.ID)
		done <- err
	}()
	schedtest.Eventually(h.tb, "the order to stop", func() bool {
		beat, err := w.Renew(h.ctx)
		return err == nil && slices.Contains(beat.Cancelled, report.Claim.ID)
	})
	meanwhile()
	h.refused(w.report(report), scheduler.ErrCancelled)
	h.must(<-done)
}

func TestCancelledRunningJobKeepsItsLockUntilItHasStopped(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		id, next := h.add("job", spec{Lock: "l"}), h.add("next", spec{Lock: "l"})
		w := h.join()
		claim := w.take("job")
		transaction := h.Begin(claim, "f")
		h.must(transaction.Set("key", nil, 0))
		w.whileStopping(scheduler.ActionCancel, scheduler.Report{Claim: claim, Verb: scheduler.VerbSucceed, Transaction: transaction},
			func() { h.is(next, scheduler.Waiting) })
		h.is(id, scheduler.Cancelled)
		_, err := h.Store("f").Get(h.ctx, "key")
		h.refused(err, scheduler.ErrNotFound)

		w.whileStopping(scheduler.ActionDelete, scheduler.Report{Claim: w.take("next"), Verb: scheduler.VerbRetry}, func() {})
		_, err = h.Get(h.ctx, next)
		h.refused(err, scheduler.ErrNotFound)
	})
}

func TestRetryGivesANewBudgetAndKeepsTheHistory(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		id := h.add("job", spec{Key: "k"})
		w := h.join()
		w.end(scheduler.VerbRetry, w.take("job"))
		equal(h, "the error between attempts", h.job(id).Error, "boom")
		w.end(scheduler.VerbFail, w.take("job"))

		rival := h.add("rival", spec{Key: "k"})
		applied, err := h.Apply(h.ctx, scheduler.ActionRetry, id, rival, "nonsense", "1000000000000000")
		h.must(err)
		h.refused(applied[0].Err, scheduler.ErrConflict, rival)
		h.refused(applied[1].Err, scheduler.ErrConflict, "its state is ready")
		h.refused(applied[2].Err, scheduler.ErrNotFound)
		h.refused(applied[3].Err, scheduler.ErrNotFound)
		w.drain()

		h.do(scheduler.ActionRetry, id)
		claim := w.take("job")
		equal(h, "the attempt", claim.Attempt, 3)
		equal(h, "the retries spent", claim.Failures, 0)
		equal(h, "the attempts listed", len(h.job(id).History), 3)
	})
}

func (h *harness) list(filter scheduler.Filter, limit int) (ids []string) {
	h.t.Helper()
	for cursor := ""; ; {
		page, err := h.List(h.ctx, filter, cursor, limit)
		h.must(err)
		for _, job := range page.Jobs {
			ids = append(ids, job.ID)
		}
		if cursor = page.Next; cursor == "" {
			slices.Reverse(ids)
			return ids
		}
	}
}

func TestListingFindsEachJobOnceNewestFirst(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f0", nil)
		h.deploy("f1", nil)
		ids := h.addMany(90, func(i int) spec {
			return spec{
				Function: "f" + strconv.Itoa(i%2), Priority: new(i%7 - 3), Group: []string{"", "", "a"}[i%3],
				Lock: []string{"", "", "", "", "l"}[i%5], Delay: time.Duration(i/80) * time.Hour,
			}
		})
		w := h.join()
		claims := w.claim(30)
		w.succeed(claims[:10]...)
		w.end(scheduler.VerbFail, claims[10:20]...)
		jobs := map[string]*scheduler.Job{}
		for _, id := range ids {
			jobs[id] = h.job(id)
		}
		check := func(filter scheduler.Filter, wanted func(*scheduler.Job) bool) {
			want := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !wanted(jobs[id]) })
			for _, limit := range []int{7, 1000} {
				if got := h.list(filter, limit); !slices.Equal(got, want) {
					t.Errorf("%+v in pages of %d: got %v, want %v", filter, limit, got, want)
				}
			}
		}
		check(scheduler.Filter{}, func(*scheduler.Job) bool { return true })
		for _, state := range scheduler.States() {
			check(scheduler.Filter{States: []scheduler.State{state}}, func(j *scheduler.Job) bool { return j.State == state })
		}
		check(scheduler.Filter{Function: "f1", Group: "a"}, func(j *scheduler.Job) bool { return j.Function == "f1" && j.Group == "a" })
		check(scheduler.Filter{Error: "oo"}, func(j *scheduler.Job) bool { return j.State == scheduler.Failed })
		check(scheduler.Filter{Version: 1}, func(j *scheduler.Job) bool { return j.Attempts > 0 })
		since := jobs[ids[89]].EnqueuedAt.Time
		check(scheduler.Filter{Since: since}, func(j *scheduler.Job) bool { return !j.EnqueuedAt.Before(since) })
		check(scheduler.Filter{Since: since.Add(time.Millisecond)}, func(*scheduler.Job) bool { return false })

		_, err := h.List(h.ctx, scheduler.Filter{States: []scheduler.State{"done"}}, "", 1)
		h.refused(err, scheduler.ErrInvalid, "succeeded")
	})
}

func TestListingLeavesOutLargeBodiesUnlessAsked(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		h.add(strings.Repeat("x", 5000), spec{})
		h.join().drain()
		for _, bodies := range []bool{false, true} {
			page, err := h.List(h.ctx, scheduler.Filter{Bodies: bodies}, "", 1)
			h.must(err)
			text, err := page.Jobs[0].MarshalJSON()
			h.must(err)
			equal(h, "whether it has a payload", strings.Contains(string(text), `"payload"`), bodies)
			equal(h, "whether it has an output", strings.Contains(string(text), `"output"`), bodies)
		}
	})
}

func TestBulkActions(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		first := h.add("a", spec{Lock: "l"})
		h.add("b", spec{Lock: "l"})
		h.add("c", spec{After: []string{first}})
		h.add("spared", spec{Group: "other", Delay: time.Hour})
		bulk := func(action scheduler.Action, filter scheduler.Filter, dryRun bool, want scheduler.Tally) {
			tally, err := h.ApplyAll(h.ctx, action, filter, dryRun, nil)
			h.must(err)
			equal(h, "the tally of "+string(action), tally, want)
		}
		due := scheduler.Filter{States: []scheduler.State{scheduler.Ready, scheduler.Waiting}}
		bulk(scheduler.ActionCancel, due, true, scheduler.Tally{Matched: 3})
		bulk(scheduler.ActionCancel, due, false, scheduler.Tally{Matched: 3, Changed: 3})
		bulk(scheduler.ActionRetry, scheduler.Filter{}, false, scheduler.Tally{Matched: 3, Changed: 3})
		w := h.join()
		w.succeed(w.take("a"))
		h.sweep()
		equal(h, "the rest", w.drain(), "b c")
		bulk(scheduler.ActionDelete, scheduler.Filter{}, false, scheduler.Tally{Matched: 4, Changed: 4})
		equal(h, "what was left behind", strings.Join(h.leftovers(), " "), "")
	})
}

func TestRetentionDropsTheOldestAndSparesFailures(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", func(s *settings) { s.KeepMax, s.KeepBytes = 3, 25_000 })
		w := h.join()
		failed := h.add("failed", spec{})
		w.end(scheduler.VerbFail, w.take("failed"))
		ids := h.addMany(10, func(int) spec { return spec{Function: "f"} })
		w.drain()
		succeeded := scheduler.Filter{States: []scheduler.State{scheduler.Succeeded}}
		equal(h, "those kept by number", strings.Join(h.list(succeeded, 50), " "), strings.Join(ids[7:], " "))

		ids = h.addMany(3, func(int) spec { return spec{Function: "f", Payload: make([]byte, 6000)} })
		w.drain()
		equal(h, "those kept by size", strings.Join(h.list(succeeded, 50), " "), strings.Join(ids[1:], " "))
		h.is(failed, scheduler.Failed)

		h.deploy("f", func(s *settings) { s.Keep, s.KeepFailed = 0, 0 })
		h.until("nothing to be left", func() bool { return h.leftovers() == nil })
	})
}

func TestAwaitedJobOutlivesRetentionUntilItIsRead(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", func(s *settings) { s.KeepMax = 0 })
		made, err := h.Submit(h.ctx, spec{Function: "f", Payload: []byte("wanted")})
		h.must(err)
		h.add("unwanted", spec{})
		h.join().drain()
		equal(h, "the jobs kept", h.count(scheduler.Succeeded), 1)
		job, err := h.Wait(h.ctx, made.ID)
		h.must(err)
		equal(h, "the output", string(job.Output), "wanted")
		h.until("nothing to be left", func() bool { return h.leftovers() == nil })
	})
}

func TestManyWaitsShareOneSubscription(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		ids := h.addMany(200, func(i int) spec { return spec{Function: "f", Payload: []byte(strconv.Itoa(i))} })
		outputs := make(chan bool)
		for i, id := range append(ids, ids[0]) {
			go func() {
				job, err := h.Wait(h.ctx, id)
				outputs <- err == nil && string(job.Output) == strconv.Itoa(i%len(ids))
			}()
		}
		schedtest.Eventually(t, "the waits to start", func() bool { return h.raw.HLen(h.ctx, h.key("watchers")).Val() == 200 })
		w := h.join()
		w.succeed(w.claim(200)...)
		for range len(ids) + 1 {
			equal(h, "whether a waiter got its own output", <-outputs, true)
		}
		equal(h, "the subscriptions", len(h.raw.PubSubChannels(h.ctx, h.key("*")).Val()), 1)

		_, err := h.Wait(h.ctx, "1000000000000000")
		h.refused(err, scheduler.ErrNotFound)
	})
}

func TestRetentionStaysExactAroundJobsDeletedEarly(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", func(s *settings) { s.KeepMax = 6 })
		w := h.join()
		finish := func(n int) []string {
			ids := h.addMany(n, func(int) spec { return spec{Function: "f"} })
			w.succeed(w.claim(n)...)
			return ids
		}
		ids := finish(8)
		h.do(scheduler.ActionDelete, ids[2])
		h.do(scheduler.ActionDelete, ids[4])
		ids = append(ids, finish(4)...)
		equal(h, "those kept", strings.Join(h.list(scheduler.Filter{}, 50), " "), strings.Join(ids[6:], " "))
		for _, id := range ids[6:] {
			h.do(scheduler.ActionDelete, id)
		}
		equal(h, "what was left behind", strings.Join(h.leftovers(), " "), "")
	})
}
