package scheduler_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

// tester is what the harness needs of a test, be it a plain one or a property's.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

// harness is a namespace, with a test in the place of its workers.
type harness struct {
	*scheduler.Scheduler
	t      tester
	tb     testing.TB
	ctx    context.Context
	server *schedtest.Server
	raw    *redis.Client
}

// everywhere runs a test on each kind of store.
func everywhere(t *testing.T, test func(*testing.T, *harness)) {
	t.Helper()
	t.Parallel()
	t.Run("embedded", func(t *testing.T) { test(t, newHarness(t, schedtest.Embedded(t))) })
	t.Run("redis", func(t *testing.T) { test(t, newHarness(t, schedtest.Redis(t))) })
	t.Run("cluster", func(t *testing.T) { test(t, newHarness(t, schedtest.SharedCluster(t))) })
}

func TestMain(m *testing.M) { schedtest.Main(m) }

func newHarness(t testing.TB, server *schedtest.Server) *harness {
	t.Helper()
	h := &harness{Scheduler: server.Open(t), t: t, tb: t, ctx: t.Context(), server: server}
	h.raw = server.Client(t, h.key(""))
	return h
}

func (h *harness) key(name string) string { return "runner:{" + h.Namespace() + "}:" + name }

func (h *harness) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatalf("unexpected error: %v", err)
	}
}

// refused checks the kind of an error, and that it mentions some words.
func (h *harness) refused(err, kind error, mentions ...string) {
	h.t.Helper()
	if !errors.Is(err, kind) {
		h.t.Fatalf("got error %v, want one of kind %q", err, kind)
	}
	for _, words := range mentions {
		if !strings.Contains(err.Error(), words) {
			h.t.Fatalf("error %q does not mention %q", err, words)
		}
	}
}

func equal[T comparable](h *harness, what string, got, want T) {
	h.t.Helper()
	if got != want {
		h.t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

type settings = scheduler.Settings

func deployment(name string, change func(*settings), triggers ...scheduler.Trigger) scheduler.Deployment {
	s := scheduler.DefaultSettings()
	if change != nil {
		change(&s)
	}
	return scheduler.Deployment{Name: name, Module: []byte("module"), Kind: "handler", Settings: &s, Triggers: triggers}
}

func (h *harness) deploy(name string, change func(*settings), triggers ...scheduler.Trigger) scheduler.Change {
	h.t.Helper()
	changes, err := h.Deploy(h.ctx, []scheduler.Deployment{deployment(name, change, triggers...)}, scheduler.DeployOptions{})
	h.must(err)
	return changes[0]
}

type spec = scheduler.JobSpec

// add enqueues a job, of function "f" unless it names one, whose payload is its label.
func (h *harness) add(label string, s spec) string {
	h.t.Helper()
	if s.Function == "" {
		s.Function = "f"
	}
	s.Payload = []byte(label)
	made, err := h.Enqueue(h.ctx, s)
	h.must(err)
	return made.ID
}

func (h *harness) addMany(n int, make func(i int) spec) []string {
	h.t.Helper()
	var specs []spec
	var ids []string
	for i := range n {
		specs = append(specs, make(i))
	}
	results, err := h.EnqueueMany(h.ctx, specs)
	h.must(err)
	for _, result := range results {
		h.must(result.Err)
		ids = append(ids, result.ID)
	}
	return ids
}

func (h *harness) job(id string) *scheduler.Job {
	h.t.Helper()
	job, err := h.Inspect(h.ctx, id)
	h.must(err)
	return job
}

func (h *harness) is(id string, want scheduler.State) {
	h.t.Helper()
	job := h.job(id)
	equal(h, fmt.Sprintf("the state of job %.20q", job.Payload), job.State, want)
}

func (h *harness) do(action scheduler.Action, id string) {
	h.t.Helper()
	applied, err := h.Apply(h.ctx, action, id)
	h.must(err)
	h.must(applied[0].Err)
}

// sweep does all that has fallen due.
func (h *harness) sweep() {
	h.t.Helper()
	for {
		swept, err := h.Sweep(h.ctx)
		if h.must(err); swept.Wait > 0 {
			return
		}
	}
}

// until sweeps until a condition holds.
func (h *harness) until(what string, holds func() bool) {
	h.tb.Helper()
	schedtest.Eventually(h.tb, what, func() bool {
		h.sweep()
		return holds()
	})
}

func (h *harness) becomes(id string, want scheduler.State) {
	h.tb.Helper()
	h.until("job "+id+" to be "+string(want), func() bool { return h.job(id).State == want })
}

func (h *harness) count(state scheduler.State) int {
	h.t.Helper()
	counts, err := h.Counts(h.ctx)
	h.must(err)
	return int(counts[state])
}

// leftovers returns the keys that belong to neither the catalog nor a worker, and will not expire.
func (h *harness) leftovers() []string {
	h.t.Helper()
	keys, err := h.raw.Keys(h.ctx, h.key("*")).Result()
	h.must(err)
	var left []string
	for _, key := range keys {
		name := strings.TrimPrefix(key, h.key(""))
		kind, _, _ := strings.Cut(name, ":")
		lasting := []string{"meta", "policies", "functions", "counts", "versions", "last-versions", "module", "module-references", "workers", "sessions", "timers"}
		if !slices.Contains(lasting, kind) && h.raw.TTL(h.ctx, key).Val() == -1 {
			left = append(left, name)
		}
	}
	for _, timer := range h.raw.ZRange(h.ctx, h.key("timers"), 0, -1).Val() {
		if !strings.HasPrefix(timer, "worker\t") {
			left = append(left, "timer "+timer)
		}
	}
	return left
}

// worker is a session that a test drives by hand.
type worker struct {
	*scheduler.Session
	h *harness
}

func (h *harness) join(queues ...string) worker {
	h.t.Helper()
	session, _, err := h.Join(h.ctx, scheduler.Worker{ID: "test", Capacity: 8, Queues: queues}, time.Hour)
	h.must(err)
	h.tb.Cleanup(session.StopWaiting)
	return worker{Session: session, h: h}
}

// die has the worker's lease end, and its jobs recovered.
func (w worker) die() {
	w.h.t.Helper()
	w.expire()
	w.h.sweep()
}

func (w worker) expire() {
	w.h.t.Helper()
	w.h.must(w.h.raw.ZAdd(w.h.ctx, w.h.key("timers"), redis.Z{Member: "worker\t" + w.ID() + "\tspared", Score: 1}).Err())
}

func want(jobs int) scheduler.Want {
	return scheduler.Want{Slots: jobs, Budget: time.Duration(jobs) * time.Millisecond, Slice: time.Millisecond}
}

func (w worker) claim(n int) []*scheduler.Claim {
	w.h.t.Helper()
	var claims []*scheduler.Claim
	for drained := false; len(claims) < n && !drained; {
		exchanged, err := w.Exchange(w.h.ctx, nil, nil, want(n-len(claims)))
		w.h.must(err)
		for i := range exchanged.Claims {
			claims = append(claims, &exchanged.Claims[i])
		}
		drained = exchanged.Drained
	}
	return claims
}

// take claims the next job, which must be the one with a label.
func (w worker) take(label string) *scheduler.Claim {
	w.h.t.Helper()
	claims := w.claim(1)
	equal(w.h, "the next job", labels(claims), label)
	if label == "" {
		return nil
	}
	return claims[0]
}

func labels(claims []*scheduler.Claim) string {
	var all []string
	for _, claim := range claims {
		all = append(all, string(claim.Payload))
	}
	return strings.Join(all, " ")
}

// report returns why the report was overruled, if it was.
func (w worker) report(report scheduler.Report) error {
	w.h.t.Helper()
	exchanged, err := w.Exchange(w.h.ctx, []*scheduler.Report{&report}, nil, want(0))
	w.h.must(err)
	return exchanged.Overruled[report.Claim.ID]
}

func (w worker) end(verb scheduler.Verb, claims ...*scheduler.Claim) {
	w.h.t.Helper()
	var reports []*scheduler.Report
	for _, claim := range claims {
		reports = append(reports, &scheduler.Report{Claim: claim, Verb: verb, Output: claim.Payload, Error: map[bool]string{true: "boom"}[verb.Outcome() == scheduler.OutcomeFailed]})
	}
	for len(reports) > 0 {
		exchanged, err := w.Exchange(w.h.ctx, reports, nil, want(0))
		w.h.must(err)
		equal(w.h, "the number of reports overruled", len(exchanged.Overruled), 0)
		reports = reports[exchanged.Reported:]
	}
}

func (w worker) succeed(claims ...*scheduler.Claim) {
	w.h.t.Helper()
	w.end(scheduler.VerbSucceed, claims...)
}

// drain runs jobs one at a time until there are none, and returns their labels.
func (w worker) drain() string {
	w.h.t.Helper()
	var all []*scheduler.Claim
	for claims := w.claim(1); claims != nil; claims = w.claim(1) {
		w.succeed(claims...)
		all = append(all, claims...)
	}
	return labels(all)
}
