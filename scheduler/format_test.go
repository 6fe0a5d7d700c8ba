package scheduler_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

func TestNewerFormatIsRefused(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		w := h.join()
		waiting := h.add("waiting", spec{})
		equal(h, "the format", h.raw.HGet(h.ctx, h.key("meta"), "format").Val(), strconv.Itoa(scheduler.Format))
		h.must(h.raw.HSet(h.ctx, h.key("meta"), "format", scheduler.Format+1).Err())
		_, err := scheduler.Open(h.ctx, scheduler.Options{URL: h.server.URL, Namespace: h.Namespace()})
		h.refused(err, scheduler.ErrUnavailable, h.Namespace(), fmt.Sprint("format ", scheduler.Format+1), "upgrade")
		h.server.Open(t)

		// Those that were running already must stop too.
		_, err = h.Enqueue(h.ctx, spec{Function: "f"})
		h.refused(err, scheduler.ErrUnavailable, fmt.Sprint("format ", scheduler.Format+1), "upgrade")
		_, err = w.Exchange(h.ctx, nil, nil, want(1))
		h.refused(err, scheduler.ErrUnavailable, fmt.Sprint("format ", scheduler.Format+1), "upgrade")
		h.must(h.raw.HSet(h.ctx, h.key("meta"), "format", scheduler.Format).Err())
		h.is(waiting, scheduler.Ready)
		equal(h, "the ready jobs", h.count(scheduler.Ready), 1)
	})
}

var fixturePath = fmt.Sprintf("testdata/format-%d.txt", scheduler.Format)

var writeFixture = flag.Bool("write-fixture", false, "write the fixture of the present format")

// A released format's fixture must never be written again. runner/internal/chaos
// has a worker drain each of them.
func TestFixture(t *testing.T) {
	if *writeFixture {
		const header = "# A namespace with jobs in every state. Written by: go test ./scheduler -run Fixture -write-fixture\n"
		if err := os.WriteFile(fixturePath, []byte(header+makeFixture(t)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	server := schedtest.Embedded(t)
	server.Load(t, fixturePath)
	counts, err := server.OpenNamespace(t, "default").Counts(t.Context())
	for _, state := range scheduler.States() {
		if counts[state] == 0 {
			t.Errorf("the fixture has no %s job (%v)", state, err)
		}
	}
}

// makeFixture gives each job its label as a payload. The store's clock stands
// still in the past, so that all that is scheduled is due whenever it is loaded.
func makeFixture(t *testing.T) string {
	store := miniredis.RunT(t)
	store.SetTime(time.Date(2025, 1, 1, 12, 0, 0, 0, time.UTC))
	server := &schedtest.Server{URL: "redis://" + store.Addr()}
	h := &harness{Scheduler: server.OpenNamespace(t, "default"), t: t, tb: t, ctx: t.Context()}
	path := filepath.Join(t.TempDir(), "handler.wasm")
	h.must(exec.Command(schedtest.Need(t, "wat2wasm"), "testdata/handler.wat", "-o", path).Run())
	module, err := os.ReadFile(path)
	h.must(err)
	deploy := func(name, label string, groupConcurrency int, triggers ...scheduler.Trigger) {
		d := deployment(name, func(s *settings) {
			s.Keep, s.KeepFailed = scheduler.Duration(scheduler.MaxDelay), scheduler.Duration(scheduler.MaxDelay)
			s.GroupConcurrency = groupConcurrency
		}, triggers...)
		d.Module = module
		_, err := h.Deploy(h.ctx, []scheduler.Deployment{d}, scheduler.DeployOptions{Label: label})
		h.must(err)
	}
	deploy("f", "first", 0)
	deploy("f", "second", 1)
	deploy("ticked", "", 0, scheduler.Trigger{Name: "nightly", Function: "ticked", Schedule: "30 2 * * *", Timezone: "Europe/Paris", Payload: "tick"})
	h.must(h.AddTrigger(h.ctx, scheduler.Trigger{Name: "paused", Function: "ticked", Schedule: "@weekly"}))
	h.must(h.PauseTrigger(h.ctx, "paused", true))
	h.must(h.Store("f").Set(h.ctx, "bytes", []byte("\x00\xff"), 0))
	h.must(h.Store("f").Set(h.ctx, "expired", []byte("gone"), time.Hour))

	w := h.join()
	start := func(label string, s spec) (*scheduler.Claim, *scheduler.Transaction) {
		h.add(label, s)
		claim := w.take(label)
		transaction := h.Begin(claim, "f")
		_, _, err := transaction.BeginStep(h.ctx, "once")
		h.must(err)
		h.must(transaction.Add("steps", 1))
		h.must(transaction.EndStep(h.ctx, "once", nil))
		return claim, transaction
	}
	suspend := func(transaction *scheduler.Transaction) {
		report, _ := transaction.Suspension()
		h.must(w.report(report))
	}
	h.add("succeeded", spec{})
	w.succeed(w.take("succeeded"))
	claim, _ := start("failed", spec{})
	w.end(scheduler.VerbFail, claim)
	h.do(scheduler.ActionCancel, h.add("cancelled", spec{}))
	claim, _ = start("retrying", spec{})
	h.must(w.report(scheduler.Report{Claim: claim, Verb: scheduler.VerbRetry, Delay: time.Minute, Error: "boom", Logs: []byte("a line\n")}))
	_, transaction := start("sleeping", spec{})
	_, err = transaction.Sleep(h.ctx, "nap", time.Hour)
	h.must(err)
	suspend(transaction)
	running, _ := start("running", spec{Lock: "lock", Group: "busy"})
	_, transaction = start("parent", spec{})
	h.must(transaction.Spawn(h.ctx, "children", []spec{{Function: "f", Payload: []byte("child")}}))
	_, err = transaction.Await(h.ctx, "children")
	h.must(err)
	suspend(transaction)
	h.add("locked out", spec{Lock: "lock"})
	h.add("grouped", spec{Group: "busy"})
	h.add("after", spec{After: []string{running.ID}})
	h.add("delayed", spec{Delay: time.Hour})
	h.add("keyed", spec{Key: "key", Priority: new(7)})
	h.add("large"+strings.Repeat(".", 4100), spec{})
	return server.Dump(t)
}
