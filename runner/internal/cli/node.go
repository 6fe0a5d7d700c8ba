package cli

import (
	"context"
	"log/slog"
	"net"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wasmrunner/wasm-runner/functions"
	"github.com/wasmrunner/wasm-runner/runner/internal/api"
	"github.com/wasmrunner/wasm-runner/runner/internal/project"
	"github.com/wasmrunner/wasm-runner/runner/internal/telemetry"
	"github.com/wasmrunner/wasm-runner/runner/internal/worker"
	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/embedded"
)

// node is a worker with what it needs around it, as `serve`, `dev` and `run`
// all have.
type node struct {
	worker    *worker.Worker
	engine    *functions.Engine
	telemetry *telemetry.Telemetry
	server    *api.Server
	listener  net.Listener
}

type nodeConfig struct {
	scheduler *scheduler.Scheduler
	settings  project.Worker
	logger    *slog.Logger
	observer  attemptObserver
	// listener, if there is one, serves HTTP to those who have the token.
	listener net.Listener
	token    string
}

// attemptObserver is a function as a [worker.Observer] of attempts alone.
type attemptObserver func(*worker.Ended)

func (o attemptObserver) AttemptEnded(ended *worker.Ended) { o(ended) }
func (attemptObserver) TickFired(string, time.Duration)    {}
func (attemptObserver) LeaseLost(int)                      {}

// newNode returns a node that must be closed before its scheduler is.
func (a *app) newNode(ctx context.Context, c nodeConfig) (*node, error) {
	tel, err := telemetry.New(ctx, telemetry.Config{Scheduler: c.scheduler, Logger: c.logger, Version: a.version, Metrics: c.listener != nil})
	if err != nil {
		return nil, asUsage(err)
	}
	engineConfig := functions.Config{Logger: c.logger}
	tel.Instrument(&engineConfig)
	n := &node{engine: functions.NewEngine(engineConfig), telemetry: tel, listener: c.listener}
	grace := max(time.Duration(c.settings.ShutdownGrace), time.Nanosecond) // to a worker, zero means its default
	n.worker, err = worker.New(worker.Config{
		Scheduler: c.scheduler, Engine: n.engine, Concurrency: c.settings.Concurrency, Queues: c.settings.Queues,
		Lease: time.Duration(c.settings.Lease), ShutdownGrace: grace,
		Logger: c.logger, Observers: append(tel.Observers(), c.observer), Tracer: tel.Tracer(), Environ: os.Environ(),
	})
	if err == nil && c.listener != nil {
		n.server, err = api.New(api.Config{
			Scheduler: c.scheduler, Engine: n.engine, Telemetry: tel, Ready: n.worker.Ready, Logger: c.logger,
			Token: c.token, ProducerToken: os.Getenv(api.ProducerTokenVariable),
		})
	}
	if err != nil {
		n.close()
		return nil, asUsage(err)
	}
	return n, nil
}

// run works until ctx ends and the worker has shut down. HTTP is served to the
// last, so that callers who wait on running jobs get their answers.
func (n *node) run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	working, stopped := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error {
		defer stopped()
		return n.worker.Run(ctx)
	})
	group.Go(func() error { return n.engine.Run(working) })
	if n.server != nil {
		group.Go(func() error { return n.server.Run(working, n.listener) })
	}
	return group.Wait()
}

// runBeside runs the node for as long as task takes, or until ctx ends. With
// abandon, jobs that are running then get no time to finish.
func (n *node) runBeside(ctx context.Context, abandon bool, task func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	ctx, stop := context.WithCancel(ctx)
	group.Go(func() error { return n.run(ctx) })
	group.Go(func() error {
		err := task(ctx)
		if stop(); abandon {
			n.worker.Abort()
		}
		return err
	})
	return group.Wait()
}

func (n *node) close() {
	n.telemetry.Close()
	_ = n.engine.Close()
}

// embeddedKeep bounds the finished jobs of each function in the embedded store,
// which sorts a whole set to read any of it.
const embeddedKeep = 1000

// openEmbedded starts a store that lasts until stop is called.
func openEmbedded(ctx context.Context, namespace string, logger *slog.Logger) (s *scheduler.Scheduler, url string, stop func(), err error) {
	store, err := embedded.Start()
	if err != nil {
		return nil, "", nil, err
	}
	if s, err = open(ctx, project.Target{Redis: store.URL(), Namespace: namespace}, logger); err != nil {
		store.Close()
		return nil, "", nil, err
	}
	return s, store.URL(), func() {
		_ = s.Close()
		store.Close()
	}, nil
}
