// Package worker joins the scheduler to the sandbox: it claims jobs, runs them
// and reports how they ended.
//
// A worker's life is a series of shifts, one for each session with Redis. In a
// shift, the exchanger trades reports for claims, the floor decides which claim
// gets a CPU, and each attempt runs on a goroutine of the floor's.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/wasmrunner/wasm-runner/functions"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

// Defaults for [Config].
const (
	DefaultConcurrency = 128
	DefaultLease       = 15 * time.Second
	// DefaultShutdownGrace is longer than a function's default timeout, so that a
	// shutdown normally interrupts nothing.
	DefaultShutdownGrace = 35 * time.Second

	// MinLease leaves time to renew it.
	MinLease       = 500 * time.Millisecond
	MaxConcurrency = 10_000
)

// Config is what a worker needs. Zero values get the defaults.
type Config struct {
	Scheduler *scheduler.Scheduler
	Engine    *functions.Engine
	// Concurrency is the ceiling on jobs held. Fewer are taken while the CPUs are busy.
	Concurrency int
	// Queues are served strictly in order. With none, all are, by job priority.
	Queues               []string
	Lease, ShutdownGrace time.Duration
	Logger               *slog.Logger
	Observers            []Observer
	// Tracer, unless nil, makes a span for each attempt.
	Tracer trace.Tracer
	// Environ is where secrets are read from, in the form of [os.Environ].
	Environ []string
}

// Worker runs jobs.
type Worker struct {
	config  Config
	log     *slog.Logger
	secrets map[string]string
	trouble trouble
	ready   atomic.Bool

	aborted context.Context
	abort   context.CancelFunc
}

// New checks a configuration.
func New(config Config) (*Worker, error) {
	config.Concurrency = cmp.Or(config.Concurrency, DefaultConcurrency)
	config.Lease, config.ShutdownGrace = cmp.Or(config.Lease, DefaultLease), cmp.Or(config.ShutdownGrace, DefaultShutdownGrace)
	if config.Concurrency < 1 || config.Concurrency > MaxConcurrency {
		return nil, fmt.Errorf("concurrency is %d; it must be from 1 to %d", config.Concurrency, MaxConcurrency)
	}
	if config.Lease < MinLease {
		return nil, fmt.Errorf("lease is %v; it must be at least %v", config.Lease, MinLease)
	}
	for _, queue := range config.Queues {
		if err := scheduler.CheckName("queue", queue); err != nil {
			return nil, err
		}
	}
	w := &Worker{config: config, log: cmp.Or(config.Logger, slog.New(slog.DiscardHandler)), secrets: map[string]string{}}
	w.trouble.log = w.log
	for _, variable := range config.Environ {
		name, value, _ := strings.Cut(variable, "=")
		if secret, ok := strings.CutPrefix(name, scheduler.SecretPrefix); ok {
			w.secrets[secret] = value
		}
	}
	w.aborted, w.abort = context.WithCancel(context.Background())
	return w, nil
}

// Ready reports whether the worker holds a lease and takes jobs.
func (w *Worker) Ready() bool { return w.ready.Load() }

// Abort cuts a shutdown's grace short.
func (w *Worker) Abort() { w.abort() }

// Run works until ctx ends, through any absence of Redis. Running jobs then get
// the shutdown grace to finish, and the rest are stopped and put back unspent.
func (w *Worker) Run(ctx context.Context) error {
	// A busy worker's heap is small and short-lived. These pages are never touched, and
	// only make the collector wait for that much more garbage.
	defer runtime.KeepAlive(make([]byte, 32<<20))

	var last *scheduler.Session // that Redis may not know has ended
	for ctx.Err() == nil {
		current, err := w.join(ctx, last)
		if err != nil {
			if ctx.Err() == nil {
				w.trouble.report("cannot join", err)
			}
			pause(ctx, time.Second)
			continue
		}
		w.trouble.over()
		last = current.session
		if err := current.run(ctx); err != nil {
			w.log.Warn("lost the lease; its jobs were stopped, and will run again", "worker", last.ID(), "cause", err)
			pause(ctx, 100*time.Millisecond)
		}
	}
	if last == nil {
		return nil
	}
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), 700*time.Millisecond)
	defer cancel()
	if err := last.Leave(leaving); err != nil {
		w.log.Warn("could not sign off; other workers will notice when the lease ends", "error", err)
	}
	return nil
}

func (w *Worker) join(ctx context.Context, last *scheduler.Session) (*shift, error) {
	if last != nil {
		if err := last.Leave(ctx); err != nil {
			return nil, err
		}
	}
	host, _ := os.Hostname() // it only labels the worker
	asked := time.Now()
	session, beat, err := w.config.Scheduler.Join(ctx, scheduler.Worker{
		ID: fmt.Sprintf("%.24s-%d", host, os.Getpid()), Host: host, PID: os.Getpid(),
		Capacity: w.config.Concurrency, Queues: w.config.Queues,
		Secrets: slices.Sorted(maps.Keys(w.secrets)), StartedAt: scheduler.Time{Time: asked},
	}, w.config.Lease)
	if err != nil {
		return nil, err
	}
	w.log.Info("worker is ready", "worker", session.ID(), "concurrency", w.config.Concurrency)
	return newShift(w, session, asked, beat), nil
}

// Options returns what the sandbox needs of a function's settings, less its secrets.
func Options(name string, s scheduler.Settings) functions.Options {
	return functions.Options{
		Name: name, Timeout: time.Duration(s.Timeout), Memory: int64(s.Memory), Fresh: s.Isolation == scheduler.IsolationFresh,
		Entry: s.Entry, Args: s.Args, Env: s.Env, AllowedHosts: s.AllowedHosts,
	}
}

// Why a guest is stopped when it has done nothing wrong.
var errShutdown = errors.New("the worker shut down")

func pause(ctx context.Context, d time.Duration) {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
}

// signal wakes one goroutine, and remembers one wake-up while it is busy.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
