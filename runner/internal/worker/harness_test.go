package worker

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/wasmrunner/wasm-runner/functions"
	"github.com/wasmrunner/wasm-runner/functions/functest"
	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

// The tests share one engine, which keeps the guest compiled.
var (
	engine *functions.Engine
	guest  []byte
)

func TestMain(m *testing.M) {
	engine = functions.NewEngine(functions.Config{})
	err := loadGuest()
	code := 1
	if err == nil {
		code = m.Run()
		_ = engine.Close()
		err = goleak.Find()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func loadGuest() (err error) {
	if guest, err = functest.Guest("./testdata/guest"); err == nil {
		_, err = engine.Load(context.Background(), guest, functions.Options{})
	}
	return err
}

// harness is a namespace in which the guest is deployed as "f".
type harness struct {
	*scheduler.Scheduler
	t      *testing.T
	ctx    context.Context
	server *schedtest.Server
}

func setup(t *testing.T, server *schedtest.Server, change func(*scheduler.Settings), triggers ...scheduler.Trigger) *harness {
	t.Helper()
	h := &harness{Scheduler: server.Open(t), t: t, ctx: t.Context(), server: server}
	h.deploy("f", change, triggers...)
	return h
}

func (h *harness) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *harness) deploy(name string, change func(*scheduler.Settings), triggers ...scheduler.Trigger) {
	h.t.Helper()
	settings := scheduler.DefaultSettings()
	if change != nil {
		change(&settings)
	}
	_, err := h.Deploy(h.ctx, []scheduler.Deployment{{Name: name, Module: guest, Settings: &settings, Triggers: triggers}}, scheduler.DeployOptions{})
	h.must(err)
}

// start runs a worker on a connection of its own, and returns a function that shuts it down.
func (h *harness) start(config Config) (shutDown func()) {
	h.t.Helper()
	config.Scheduler, config.Engine = h.server.OpenNamespace(h.t, h.Namespace()), engine
	w, err := New(config)
	h.must(err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := w.Run(ctx); err != nil {
			h.t.Error(err)
		}
	})
	shutDown = func() {
		cancel()
		running.Wait()
	}
	h.t.Cleanup(func() {
		w.Abort()
		shutDown()
	})
	h.until("the worker to be ready", w.Ready)
	return shutDown
}

func (h *harness) until(what string, holds func() bool) {
	h.t.Helper()
	schedtest.Eventually(h.t, what, holds)
}

// add enqueues n jobs like spec, of "f" unless it names a function.
func (h *harness) add(n int, script string, spec scheduler.JobSpec) (ids []string) {
	h.t.Helper()
	if spec.Payload = []byte(script); spec.Function == "" {
		spec.Function = "f"
	}
	specs := make([]scheduler.JobSpec, n)
	for i := range specs {
		specs[i] = spec
	}
	results, err := h.EnqueueMany(h.ctx, specs)
	h.must(err)
	for _, result := range results {
		h.must(result.Err)
		ids = append(ids, result.ID)
	}
	return ids
}

func (h *harness) one(script string) string { return h.add(1, script, scheduler.JobSpec{})[0] }

func (h *harness) job(id string) *scheduler.Job {
	h.t.Helper()
	job, err := h.Inspect(h.ctx, id)
	h.must(err)
	return job
}

// started waits for a job whose script begins with log.
func (h *harness) started(id string) {
	h.t.Helper()
	h.until("job "+id+" to start", func() bool { job := h.job(id); return job.State == scheduler.Running && job.Progress != nil })
}

// ends waits for a job, and checks its state and its number of attempts.
func (h *harness) ends(id string, state scheduler.State, attempts int) *scheduler.Job {
	h.t.Helper()
	h.until("job "+id+" to finish", func() bool { return h.job(id).State.Finished() })
	job := h.job(id)
	if job.State != state || job.Attempts != attempts {
		h.t.Fatalf("job %q is %s after %d attempts (%s), want %s after %d", job.Payload, job.State, job.Attempts, job.Error, state, attempts)
	}
	return job
}

func (h *harness) count(state scheduler.State) int {
	h.t.Helper()
	counts, err := h.Counts(h.ctx)
	h.must(err)
	return int(counts[state])
}

func (h *harness) open(gate string) { h.must(h.Store("f").Set(h.ctx, gate, nil, 0)) }
