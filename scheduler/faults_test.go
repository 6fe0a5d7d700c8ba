//go:build unix

package scheduler_test

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

// unreliable is one namespace, reached directly and through a proxy.
type unreliable struct {
	*harness
	far   *harness
	proxy *schedtest.Proxy
}

func newUnreliable(t *testing.T, parameters string) unreliable {
	t.Helper()
	t.Parallel()
	h := newHarness(t, schedtest.Redis(t))
	h.deploy("f", nil)
	proxy, far := h.server.Proxy(t), *h
	proxy.URL += parameters
	far.Scheduler = proxy.OpenNamespace(t, h.Namespace())
	return unreliable{harness: h, far: &far, proxy: proxy}
}

// losingReply loses the reply to a request's first script, and calls meanwhile before it is sent again.
func (u unreliable) losingReply(request, meanwhile func()) {
	u.t.Helper()
	ran, resume, done := make(chan struct{}), make(chan struct{}), make(chan struct{})
	u.proxy.LoseReply(func() {
		close(ran)
		<-resume
	})
	go func() {
		defer close(done)
		request()
	}()
	defer func() {
		close(resume)
		<-done
	}()
	select {
	case <-ran:
		meanwhile()
	case <-done:
		u.t.Fatalf("no reply was lost")
	}
}

func nothing() {}

// bothSizes runs a test with a body that goes through scripts, and one that goes around them.
func bothSizes(t *testing.T, test func(u unreliable, body []byte)) {
	t.Parallel()
	for name, size := range map[string]int{"small": 10, "large": 100_000} {
		t.Run(name, func(t *testing.T) { test(newUnreliable(t, ""), bytes.Repeat([]byte("x"), size)) })
	}
}

func TestLostReplyToEnqueue(t *testing.T) {
	bothSizes(t, func(u unreliable, body []byte) {
		w := u.join()
		var id, seen string
		enqueue := func() { id = u.far.add(string(body), spec{}) }
		finish := func() {
			claim := w.claim(1)[0]
			u.must(u.LoadPayload(u.ctx, claim))
			w.succeed(claim)
			seen = claim.ID
		}
		u.losingReply(enqueue, nothing)
		finish()
		equal(u.harness, "the id", id, seen)

		u.losingReply(enqueue, finish)
		equal(u.harness, "the id of a job that finished", id, seen)

		u.losingReply(enqueue, func() {
			finish()
			u.do(scheduler.ActionDelete, seen)
		})
		equal(u.harness, "the id of a job that was deleted", id, seen)
		w.take("")
		equal(u.harness, "the number that succeeded", u.count(scheduler.Succeeded), 2)
		_, err := u.ApplyAll(u.ctx, scheduler.ActionDelete, scheduler.Filter{Function: "f"}, false, nil)
		u.must(err)
		equal(u.harness, "what is left", fmt.Sprint(u.leftovers()), "[]")
	})
}

func TestLostReplyToClaimAndFinish(t *testing.T) {
	bothSizes(t, func(u unreliable, body []byte) {
		first, second, w := u.add("first", spec{Lock: "lock"}), u.add("second", spec{Lock: "lock"}), u.far.join()
		var claim *scheduler.Claim
		u.losingReply(func() { claim = w.take("first") }, func() { u.is(first, scheduler.Running) })
		equal(u.harness, "the attempt", claim.Attempt, 1)

		transaction := u.far.Begin(claim, "f")
		u.must(transaction.Add("n", 1))
		u.must(transaction.Enqueue(u.ctx, spec{Function: "f", Payload: body, Delay: time.Hour}))
		var exchanged scheduler.Exchanged
		var err error
		u.losingReply(func() {
			report := &scheduler.Report{Claim: claim, Verb: scheduler.VerbSucceed, Output: body, Transaction: transaction}
			exchanged, err = w.Exchange(u.ctx, []*scheduler.Report{report}, nil, want(1))
		}, func() {
			equal(u.harness, "whether the output is whole", bytes.Equal(u.job(first).Output, body), true)
			u.do(scheduler.ActionDelete, first)
		})
		u.must(err)
		equal(u.harness, "the number overruled", len(exchanged.Overruled), 0)
		equal(u.harness, "the counter", u.entry("n"), "1")
		equal(u.harness, "the number of follow-ups", u.count(scheduler.Scheduled), 1)
		equal(u.harness, "the job claimed with the report", exchanged.Claims[0].ID, second)

		u.losingReply(func() { w.end(scheduler.VerbRetry, &exchanged.Claims[0]) }, nothing)
		equal(u.harness, "the retries spent", w.take("second").Failures, 1)
	})
}

func TestLostReplyToStepAndSpawn(t *testing.T) {
	bothSizes(t, func(u unreliable, body []byte) {
		id, w := u.add("parent", spec{}), u.far.join()
		claim := w.take("parent")
		transaction := u.far.Begin(claim, "f")
		_, _, err := transaction.BeginStep(u.ctx, "step")
		u.must(err)
		u.must(transaction.Add("n", 1))
		u.must(transaction.Enqueue(u.ctx, spec{Function: "f", Payload: body}))
		u.losingReply(func() { u.must(transaction.EndStep(u.ctx, "step", body)) }, nothing)
		// Spawn's second script is the one that makes the children.
		u.losingReply(func() {
			u.must(transaction.Spawn(u.ctx, "children", []spec{{Function: "f"}, {Function: "f", Payload: body}}))
		},
			func() { u.proxy.LoseReply(nothing) })
		u.must(w.report(scheduler.Report{Claim: claim, Verb: scheduler.VerbSucceed, Transaction: transaction}))
		equal(u.harness, "the counter", u.entry("n"), "1")
		equal(u.harness, "the number of jobs made", u.count(scheduler.Ready), 3)
		equal(u.harness, "the number of steps", len(u.job(id).Steps), 2)
	})
}

func TestLostReplyToOtherChanges(t *testing.T) {
	u := newUnreliable(t, "")
	u.losingReply(func() {
		change := u.far.deploy("f", func(s *settings) { s.Priority = 1 }, scheduler.Trigger{Name: "yearly", Function: "f", Schedule: "@yearly"})
		equal(u.harness, "the version", change.Version, 2)
	}, nothing)
	var id string
	u.losingReply(func() {
		var err error
		id, err = u.far.FireTrigger(u.ctx, "yearly", time.Time{})
		u.must(err)
	}, nothing)
	equal(u.harness, "the number of jobs", u.count(scheduler.Ready), 1)
	u.losingReply(func() { u.far.do(scheduler.ActionCancel, id) }, func() { u.do(scheduler.ActionRetry, id) })
	u.is(id, scheduler.Ready)
}

func TestGivingUpSaysWhetherTheRequestMayHaveRun(t *testing.T) {
	u := newUnreliable(t, "")
	ctx, cancel := context.WithCancel(u.ctx)
	var err error
	u.losingReply(func() { _, err = u.far.EnqueueMany(ctx, []spec{{Function: "f"}}) }, cancel)
	u.refused(err, scheduler.ErrOutcomeUnknown, "outcome unknown")
	_, err = u.far.EnqueueMany(ctx, []spec{{Function: "f"}})
	u.refused(err, context.Canceled)
	equal(u.harness, "the number of jobs", u.count(scheduler.Ready), 1)
}

func TestRequestThatArrivesLateRunsOnce(t *testing.T) {
	u := newUnreliable(t, "?read_timeout=100ms")
	u.far.add("warm", spec{})
	before, done := u.proxy.Connections(), make(chan error, 1)
	u.proxy.Stall(func() {
		go func() {
			_, err := u.far.Enqueue(u.ctx, spec{Function: "f", Payload: []byte("late")})
			done <- err
		}()
		schedtest.Eventually(t, "the client to give up on its connection", func() bool { return u.proxy.Connections() > before })
	})
	u.must(<-done)
	equal(u.harness, "what ran", u.join().drain(), "warm late")
}

func TestExchangeThatOutlivesItsReceiptClaimsNoMore(t *testing.T) {
	u := newUnreliable(t, "")
	u.add("first", spec{})
	second, w := u.add("second", spec{}), u.far.join()
	var err error
	u.losingReply(func() { _, err = w.Exchange(u.ctx, nil, nil, want(1)) }, func() {
		u.must(u.raw.Del(u.ctx, u.raw.Keys(u.ctx, u.key("receipt:*")).Val()...).Err())
	})
	u.refused(err, scheduler.ErrLeaseLost)
	u.is(second, scheduler.Ready)
}

func TestConnectionsThatGoSilent(t *testing.T) {
	u := newUnreliable(t, "?read_timeout=200ms")
	w := u.far.join()
	u.proxy.Silence()
	u.far.add("a", spec{})
	u.proxy.Silence()
	_, err := w.Renew(u.ctx)
	u.must(err)
	u.proxy.Silence()
	equal(u.harness, "what ran", w.drain(), "a")
}

// Trying each of the pool's 16 in turn would outlast a lease, and a producer's patience.
func TestWholePoolThatGoesSilent(t *testing.T) {
	u := newUnreliable(t, "?read_timeout=1s")
	var pings sync.WaitGroup
	u.proxy.Stall(func() {
		for range 16 {
			pings.Go(func() { _ = u.far.Ping(u.ctx) })
		}
		schedtest.Eventually(t, "the pool to fill", func() bool { return u.proxy.Connections() >= 16 })
	})
	pings.Wait()
	u.proxy.Silence()
	ctx, cancel := context.WithTimeout(u.ctx, 10*time.Second)
	defer cancel()
	_, err := u.far.Enqueue(ctx, spec{Function: "f"})
	u.must(err)
}

func TestScriptsThatAreFlushed(t *testing.T) {
	t.Parallel()
	alone := schedtest.Redis(t)
	replicated, _ := schedtest.Replicated(t) // where scripts go out in a pipeline
	for _, server := range []*schedtest.Server{alone, replicated} {
		h := newHarness(t, server)
		h.deploy("f", nil)
		w := h.join()
		more, stop := h.produce()
		for range 5 {
			h.must(h.raw.ScriptFlush(h.ctx).Err())
			more()
		}
		stop()
		before := h.count(scheduler.Ready)
		h.must(h.raw.ScriptFlush(h.ctx).Err())
		h.addMany(2500, func(int) spec { return spec{Function: "f"} })
		claims := w.claim(before + 2501)
		h.must(h.raw.ScriptFlush(h.ctx).Err())
		w.succeed(claims...)
		equal(h, "the number that succeeded", h.count(scheduler.Succeeded), before+2500)
	}
}

func TestRestartFromTheAppendOnlyFile(t *testing.T) {
	t.Parallel()
	h := newHarness(t, schedtest.Configured(t, "../docs/redis.conf"))
	h.deploy("f", nil)
	id, w := h.add("held", spec{}), h.join()
	held, waited := w.take("held"), make(chan error, 1)
	go func() {
		_, err := h.Wait(h.ctx, id)
		waited <- err
	}()
	more, stop := h.produce()
	more()
	h.server.Kill()
	h.server.Restart(t)
	more()
	w.succeed(held)
	h.must(<-waited)
	stop()
}

func TestSessionEndsWhenRedisHasLostItsClaims(t *testing.T) {
	t.Parallel()
	h := newHarness(t, schedtest.Redis(t))
	h.deploy("f", nil)
	h.add("job", spec{})
	w := h.join()
	h.must(h.raw.Save(h.ctx).Err())
	claim := w.take("job")
	h.server.Kill()
	h.server.Restart(t)

	other := h.join()
	again := other.take("job")
	_, err := w.Renew(h.ctx)
	h.refused(err, scheduler.ErrLeaseLost)
	_, err = w.Exchange(h.ctx, []*scheduler.Report{{Claim: claim, Verb: scheduler.VerbFail}}, nil, want(1))
	h.refused(err, scheduler.ErrLeaseLost)
	other.succeed(again)
	h.is(claim.ID, scheduler.Succeeded)
}

func TestFullMemory(t *testing.T) {
	bothSizes(t, func(u unreliable, body []byte) {
		h := u.harness
		ids := h.addMany(3, func(int) spec { return spec{Function: "f", Payload: body, Lock: "lock"} })
		doomed := h.add("", spec{Delay: time.Hour})
		var acknowledged string
		u.losingReply(func() { acknowledged = u.far.add(string(body), spec{Delay: time.Hour}) },
			func() { h.must(h.raw.ConfigSet(h.ctx, "maxmemory", "1").Err()) })
		h.is(acknowledged, scheduler.Scheduled)

		_, err := h.Enqueue(h.ctx, spec{Function: "f", Payload: body})
		h.refused(err, scheduler.ErrRedisFull, "out of memory", "maxmemory")
		h.refused(h.Store("f").Set(h.ctx, "k", body, 0), scheduler.ErrRedisFull)
		_, warnings := h.redisStatus()
		equal(h, "whether the status says so", strings.Contains(warnings, "maxmemory"), true)

		// A process that starts now can do its work too.
		late := *h
		late.Scheduler = h.server.OpenNamespace(h.tb, h.Namespace())
		h.must(h.raw.ScriptFlush(h.ctx).Err())
		w := late.join()
		for _, id := range ids {
			claim := w.claim(1)[0]
			h.must(h.LoadPayload(h.ctx, claim))
			transaction := h.Begin(claim, "f")
			_, _, err := transaction.BeginStep(h.ctx, "step")
			h.must(err)
			h.must(transaction.EndStep(h.ctx, "step", body))
			h.must(transaction.Add("n", 1))
			h.must(transaction.Enqueue(h.ctx, spec{Function: "f", Payload: body, Delay: time.Hour}))
			h.must(w.report(scheduler.Report{Claim: claim, Verb: scheduler.VerbSucceed, Output: claim.Payload, Transaction: transaction}))
			job, err := h.Wait(h.ctx, id)
			h.must(err)
			equal(h, "whether the output is whole", bytes.Equal(job.Output, body), true)
		}
		equal(h, "the counter", h.entry("n"), "3")
		h.do(scheduler.ActionDelete, doomed)
		h.must(h.Store("f").Delete(h.ctx, "n"))
		h.must(h.PauseFunction(h.ctx, "f", true))
		h.deploy("f", func(s *settings) { s.KeepMax = 0 })
		h.until("finished jobs to go", func() bool { return h.count(scheduler.Succeeded) == 0 })
		equal(h, "the number of delayed jobs", h.count(scheduler.Scheduled), 4)
	})
}
