package scheduler_test

import (
	"bytes"
	"context"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

func TestPriorityThenOrderOfArrival(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		h.deploy("g", func(s *settings) { s.Priority = 5 })
		for _, batched := range []bool{false, true} {
			h.add("low", spec{Priority: new(-1000)})
			h.add("first", spec{})
			h.add("second", spec{})
			h.add("g", spec{Function: "g"})
			h.add("top", spec{Priority: new(1000)})
			h.add("above", spec{Priority: new(1), Group: "tenant"})
			w, order := h.join(), ""
			if batched {
				order = labels(w.claim(10))
			} else {
				order = w.drain()
			}
			equal(h, "the order", order, "top g above first second low")
		}
	})
}

func TestFunctionsAndGroupsTakeTurns(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		h.deploy("g", nil)
		for _, label := range strings.Fields("a1 a2 a3 b1 c1 c2") {
			h.add(label, spec{Group: label[:1]})
		}
		h.add("g1", spec{Function: "g"})
		h.add("g2", spec{Function: "g"})
		equal(h, "the order", h.join().drain(), "a1 g1 b1 g2 c1 a2 c2 a3")
	})
}

func TestQueuesOutrankPriority(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		for _, queue := range []string{"high", "low", "other"} {
			h.deploy(queue, func(s *settings) { s.Queue = queue })
		}
		h.add("low", spec{Function: "low", Priority: new(9)})
		other := h.add("other", spec{Function: "other", Priority: new(99)})
		h.add("high", spec{Function: "high"})
		w := h.join("high", "low")
		equal(h, "the order", w.drain(), "high low")

		status, err := h.Status(h.ctx)
		h.must(err)
		equal(h, "whether the third queue is unserved", status.Functions[2].Unserved, true)
		equal(h, "the reason", h.job(other).Reason, `no live worker serves queue "other"`)

		h.deploy("other", func(s *settings) { s.Queue = "low" })
		w.take("other")
	})
}

func TestPrioritySurvivesEveryWayBack(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		h.add("low", spec{})
		id := h.add("high", spec{Priority: new(7), Delay: 20 * time.Millisecond})
		h.becomes(id, scheduler.Ready)
		for _, verb := range []scheduler.Verb{scheduler.VerbRetry, scheduler.VerbDefer, scheduler.VerbInterrupt, scheduler.VerbRelease} {
			w := h.join()
			h.must(w.report(scheduler.Report{Claim: w.take("high"), Verb: verb, Delay: 5 * time.Millisecond}))
			h.becomes(id, scheduler.Ready)
		}
		w := h.join()
		w.take("high")
		w.die()
		claim := h.join().take("high")
		equal(h, "the attempt", claim.Attempt, 5)
		equal(h, "the retries spent", claim.Failures, 1)
	})
}

func TestDelayedJobIsNotEarly(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		far := h.add("far", spec{At: time.Now().Add(time.Hour)})
		near := h.add("near", spec{Delay: 60 * time.Millisecond})
		w := h.join()
		var claims []*scheduler.Claim
		h.until("a claim", func() bool { claims = w.claim(5); return claims != nil })
		equal(h, "what was claimed", labels(claims), "near")
		if job := h.job(near); job.StartedAt.Sub(job.EnqueuedAt.Time) < 60*time.Millisecond {
			t.Errorf("enqueued at %v, started at %v", job.EnqueuedAt, job.StartedAt)
		}
		h.is(far, scheduler.Scheduled)
	})
}

func TestBodiesComeBackIdentical(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		w := h.join()
		odd := "9007199254740993\x00\xff\xfe\t\r\n[]%s"
		for _, body := range []string{"", "[]", odd, strings.Repeat(odd, 500), strings.Repeat("\x00\n\xff\t", scheduler.MaxPayload/4)} {
			id := h.add(body, spec{Delay: time.Millisecond})
			h.becomes(id, scheduler.Ready)
			w.end(scheduler.VerbRetry, w.claim(1)...)
			claim := w.claim(1)[0]
			h.must(h.LoadPayload(h.ctx, claim))
			w.succeed(claim)
			job, err := h.Get(h.ctx, id)
			h.must(err)
			if !bytes.Equal(claim.Payload, []byte(body)) || string(job.Payload) != body || string(job.Output) != body {
				t.Errorf("a body of %d bytes came back as %d, %d and %d", len(body), len(claim.Payload), len(job.Payload), len(job.Output))
			}
		}
	})
}

// Lua prints round numbers with an exponent, and rounds long ones.
func TestRoundAndLargeIDsKeepTheirOrder(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		h.must(h.raw.HSet(h.ctx, h.key("meta"), "id", "2999999999999998").Err())
		ids := h.addMany(4, func(i int) spec {
			return spec{Function: "f", Payload: []byte(strconv.Itoa(i)), At: time.UnixMilli(1_700_000_000_000), Lock: "l"}
		})
		equal(h, "the ids", strings.Join(ids, " "), "2999999999999999 3000000000000000 3000000000000001 3000000000000002")
		equal(h, "the order", h.join().drain(), "0 1 2 3")
	})
}

func TestBadRequestsAreRefusedByName(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("hello", nil)
		for _, c := range []struct {
			spec     spec
			kind     error
			mentions string
		}{
			{spec{Function: "helo"}, scheduler.ErrNotDeployed, `did you mean "hello"?`},
			{spec{}, scheduler.ErrInvalid, "function name"},
			{spec{Function: "hello", Payload: make([]byte, scheduler.MaxPayload+1)}, scheduler.ErrTooLarge, "4MiB"},
			{spec{Function: "hello", Priority: new(1001)}, scheduler.ErrInvalid, "priority"},
			{spec{Function: "hello", Lock: "a\tb"}, scheduler.ErrInvalid, "lock"},
			{spec{Function: "hello", Debounce: time.Second}, scheduler.ErrInvalid, "needs a key"},
			{spec{Function: "hello", Delay: time.Second, At: time.Now()}, scheduler.ErrInvalid, "not both"},
			{spec{Function: "hello", After: []string{"1000000000000000"}}, scheduler.ErrNotFound, "1000000000000000"},
		} {
			_, err := h.Enqueue(h.ctx, c.spec)
			h.refused(err, c.kind, c.mentions)
		}
		equal(h, "what was left behind", strings.Join(h.leftovers(), " "), "")
	})
}

func TestAMixedBulkRunsInOrder(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		// Their ids span two milliseconds at least. Some are plain and alike, and some are not.
		const jobs = 1200
		ids := h.addMany(jobs, func(i int) spec {
			s := spec{Function: "f", Payload: []byte(strconv.Itoa(i)), Priority: new(-i % 2), Retries: new(i % 3)}
			if i%7 == 0 {
				s.Key = strconv.Itoa(i)
			}
			return s
		})
		equal(h, "the ready jobs", h.count(scheduler.Ready), jobs)
		w := h.join()
		for range 2 {
			claims := w.claim(jobs)
			equal(h, "the jobs claimed", len(claims), jobs)
			for n, claim := range claims {
				i := 2*n%jobs + 2*n/jobs
				equal(h, "the next job", claim.ID+" "+string(claim.Payload), ids[i]+" "+strconv.Itoa(i))
			}
			// Those that go back get their rank anew, and must find the same place.
			w.end(scheduler.VerbRelease, claims...)
		}
	})
}

func TestConcurrentEnqueuesEachGetTheirOwnJob(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		made := make([]scheduler.Enqueued, 300)
		specOf := func(i int) spec {
			return spec{Function: "f", Payload: []byte(strconv.Itoa(i)), Priority: new(i % 3), Delay: time.Duration(i%2) * time.Hour}
		}
		var group sync.WaitGroup
		for i := range made {
			group.Go(func() { made[i], _ = h.Enqueue(context.Background(), specOf(i)) })
		}
		group.Wait()
		for i, one := range made {
			h.must(one.Err)
			stored, err := h.Get(h.ctx, one.ID)
			h.must(err)
			got, _ := one.Job(specOf(i)).MarshalJSON()
			want, _ := stored.MarshalJSON()
			equal(h, "the job that Enqueue described", string(got), string(want))
		}
	})
}

func TestEnqueueWakesOneBlockedWorkerAtATime(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		w := h.join()
		woken := make(chan bool)
		go func() {
			ok, _ := w.AwaitWork(h.ctx)
			woken <- ok
		}()
		h.add("a", spec{})
		h.add("b", spec{})
		equal(h, "woken", <-woken, true)
		w.take("a")
		equal(h, "tokens while work is left", h.raw.LLen(h.ctx, h.key("wake:")).Val(), 1)
		w.take("b")
		equal(h, "tokens once it is gone", h.raw.LLen(h.ctx, h.key("wake:")).Val(), 0)
	})
}
