//go:build linux

package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9/logging"

	"github.com/wasmrunner/wasm-runner/functions/functest"
	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

const (
	lease     = time.Second
	namespace = "default"
	prefix    = "runner:{" + namespace + "}:"
	store     = "shared"
)

// scratch is where workers run and log.
var scratch string

func TestMain(m *testing.M) {
	logging.Disable()
	functest.ClearEnv()
	var err error
	if scratch, err = os.MkdirTemp("", "runner-chaos-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

func execute(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

// warmGuest returns the handler's module, after one run that fills the compile cache for every worker.
var warmGuest = sync.OnceValues(func() ([]byte, error) {
	binary, binaryErr := functest.Runner()
	module, moduleErr := functest.Guest("./testdata/guest")
	path := filepath.Join(scratch, "guest.wasm")
	if err := errors.Join(binaryErr, moduleErr, os.WriteFile(path, module, 0o600)); err != nil {
		return nil, err
	}
	warm := exec.Command(binary, "run", path, "--data", `{"plain":true}`)
	warm.Dir = scratch
	return module, execute(warm)
})

// fleet is a namespace, its workers, and the sink that its jobs visit.
type fleet struct {
	*testing.T
	*scheduler.Scheduler
	server *schedtest.Server
	binary string
	module []byte
	sink   *httptest.Server
}

func newFleet(t *testing.T, server *schedtest.Server, sink http.HandlerFunc) *fleet {
	t.Helper()
	f := &fleet{T: t, Scheduler: server.OpenNamespace(t, namespace), server: server}
	var err error
	f.binary, err = functest.Runner()
	f.must(err)
	f.module, err = warmGuest()
	f.must(err)
	f.sink = httptest.NewServer(sink)
	t.Cleanup(f.sink.Close)
	f.deploy(Derived, nil)
	return f
}

func (f *fleet) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func equal[T comparable](f *fleet, what string, got, want T) {
	f.Helper()
	if got != want {
		f.Fatalf("%s is %v, want %v", what, got, want)
	}
}

type settings = scheduler.Settings

func (f *fleet) deploy(name string, change func(*settings), triggers ...scheduler.Trigger) {
	f.Helper()
	s := scheduler.DefaultSettings()
	s.Retries, s.Backoff, s.MaxBackoff = 100, scheduler.Duration(10*time.Millisecond), scheduler.Duration(time.Second)
	s.Timeout, s.KeepMax, s.KeepBytes, s.Store = scheduler.Duration(time.Hour), 1<<30, 1<<40, store
	s.Env, s.AllowedHosts = map[string]string{"SINK": f.sink.URL}, []string{f.sink.Listener.Addr().String()}
	if change != nil {
		change(&s)
	}
	deployment := scheduler.Deployment{Name: name, Module: f.module, Kind: "handler", Settings: &s, Triggers: triggers}
	_, err := f.Deploy(f.Context(), []scheduler.Deployment{deployment}, scheduler.DeployOptions{})
	f.must(err)
}

func (t Task) payload() []byte {
	payload, _ := json.Marshal(t)
	return payload
}

// add enqueues a job of the function "f".
func (f *fleet) add(task Task, spec scheduler.JobSpec) string {
	f.Helper()
	spec.Function, spec.Payload = "f", task.payload()
	made, err := f.Enqueue(f.Context(), spec)
	f.must(err)
	return made.ID
}

func (f *fleet) job(id string) *scheduler.Job {
	f.Helper()
	job, err := f.Inspect(f.Context(), id)
	f.must(err)
	return job
}

func (f *fleet) becomes(id string, want scheduler.State) *scheduler.Job {
	f.Helper()
	var job *scheduler.Job
	f.eventually("job "+id+" to be "+string(want), func() bool {
		job = f.job(id)
		return job.State == want || job.State.Finished()
	})
	equal(f, fmt.Sprintf("the state of %s (%s)", job.Payload, job.Error), job.State, want)
	return job
}

func (f *fleet) counts() map[scheduler.State]int64 {
	f.Helper()
	counts, err := f.Counts(f.Context())
	f.must(err)
	return counts
}

// counter is empty if the key is absent.
func (f *fleet) counter(key string) string {
	f.Helper()
	entry, err := f.Store(store).Get(f.Context(), key)
	if !errors.Is(err, scheduler.ErrNotFound) {
		f.must(err)
	}
	return string(entry.Value)
}

func (f *fleet) eventually(what string, holds func() bool) {
	f.Helper()
	schedtest.Eventually(f.T, what, holds)
}

// worker is a `runner serve` that ends with its test at the latest.
type worker struct {
	f      *fleet
	cmd    *exec.Cmd
	stderr *os.File
	exited context.Context
}

// serve starts a worker on a server, which may be a proxy.
func (f *fleet) serve(server *schedtest.Server, flags ...string) *worker {
	f.Helper()
	cmd := exec.Command(f.binary, append([]string{"serve", "--redis", server.URL, "--lease", lease.String()}, flags...)...)
	stderr, err := os.CreateTemp(scratch, "worker-")
	f.must(err)
	cmd.Dir, cmd.Stderr, cmd.SysProcAttr = scratch, stderr, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	f.must(cmd.Start())
	exited, exit := context.WithCancel(context.Background())
	w := &worker{f: f, cmd: cmd, stderr: stderr, exited: exited}
	go func() {
		_ = cmd.Wait()
		exit()
	}()
	f.Cleanup(func() {
		w.kill()
		if log := w.log(); f.Failed() {
			f.Logf("the log of worker %d ends:\n%s", cmd.Process.Pid, log[max(0, len(log)-1000):])
		}
		_ = stderr.Close()
	})
	w.logs("worker is ready", 1)
	return w
}

func (w *worker) log() string {
	text, _ := io.ReadAll(io.NewSectionReader(w.stderr, 0, 1<<40))
	return string(text)
}

// logs waits until the worker has said something so many times.
func (w *worker) logs(words string, times int) {
	w.f.Helper()
	w.f.eventually("the worker to log "+words, func() bool {
		exited, said := w.exited.Err() != nil, strings.Count(w.log(), words) >= times
		if exited && !said {
			w.f.Fatalf("the worker ended without logging %q", words)
		}
		return said
	})
}

func (w *worker) signal(signal syscall.Signal) {
	w.f.Helper()
	if err := w.cmd.Process.Signal(signal); err != nil {
		w.f.Fatalf("the worker has ended by itself: %v", err)
	}
}

func (w *worker) kill() {
	_ = w.cmd.Process.Kill()
	<-w.exited.Done()
}

// exits waits for the worker to end well.
func (w *worker) exits() {
	w.f.Helper()
	w.f.eventually("the worker to exit", func() bool { return w.exited.Err() != nil })
	equal(w.f, "the worker's exit code", w.cmd.ProcessState.ExitCode(), 0)
}

func (w *worker) terminate() {
	w.f.Helper()
	w.signal(syscall.SIGTERM)
	w.exits()
}
