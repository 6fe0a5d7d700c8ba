// Package apitest starts what `runner serve --listen` runs, inside a test.
package apitest

import (
	"context"
	"net"
	"sync"
	"testing"

	"github.com/wasmrunner/wasm-runner/functions"
	"github.com/wasmrunner/wasm-runner/functions/functest"
	"github.com/wasmrunner/wasm-runner/runner/internal/api"
	"github.com/wasmrunner/wasm-runner/runner/internal/telemetry"
	"github.com/wasmrunner/wasm-runner/runner/internal/worker"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

// The tokens that a [Stack] accepts.
const (
	Token         = "the-token-of-the-operator"
	ProducerToken = "the-token-of-the-producer"
)

// A test's spans must not reach a collector that the developer's shell names.
func init() { functest.ClearEnv() }

// Stack is a server, with no worker until [Stack.Work].
type Stack struct {
	Scheduler *scheduler.Scheduler
	Telemetry *telemetry.Telemetry
	Address   net.Addr
	URL       string
	// Stop shuts the server down, and returns once it has.
	Stop func()

	t      testing.TB
	engine *functions.Engine
}

// Start serves a scheduler on loopback until the test ends.
func Start(t testing.TB, s *scheduler.Scheduler, adjust ...func(*api.Config)) *Stack {
	t.Helper()
	signals, err := telemetry.New(t.Context(), telemetry.Config{Scheduler: s, Version: "test", Metrics: true})
	Check(t, err)
	t.Cleanup(signals.Close)
	var engineConfig functions.Config
	signals.Instrument(&engineConfig)
	engine := functions.NewEngine(engineConfig)
	t.Cleanup(func() { engine.Close() })

	config := api.Config{Scheduler: s, Engine: engine, Telemetry: signals, Token: Token, ProducerToken: ProducerToken}
	for _, change := range adjust {
		change(&config)
	}
	server, err := api.New(config)
	Check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Check(t, err)
	return &Stack{
		Scheduler: s, Telemetry: signals, Address: listener.Addr(), URL: "http://" + listener.Addr().String(),
		Stop: run(t, func(ctx context.Context) error { return server.Run(ctx, listener) }),
		t:    t, engine: engine,
	}
}

// Work starts a worker, and returns what stops it before the test ends.
func (s *Stack) Work() (stop func()) {
	s.t.Helper()
	w, err := worker.New(worker.Config{Scheduler: s.Scheduler, Engine: s.engine, Observers: s.Telemetry.Observers(), Tracer: s.Telemetry.Tracer()})
	Check(s.t, err)
	return run(s.t, func(ctx context.Context) error {
		defer context.AfterFunc(ctx, w.Abort)()
		return w.Run(ctx)
	})
}

func run(t testing.TB, part func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- part(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return stop
}

// Deploy deploys the handler in testdata/guest, without checking its module.
func Deploy(t testing.TB, s *scheduler.Scheduler, name string, adjust ...func(*scheduler.Settings)) {
	t.Helper()
	settings := scheduler.DefaultSettings()
	for _, change := range adjust {
		change(&settings)
	}
	build := plainGuest
	if len(settings.AllowedHosts) > 0 {
		build = httpGuest
	}
	module, err := build()
	Check(t, err)
	deployment := scheduler.Deployment{Name: name, Module: module, Kind: string(functions.KindHandler), Settings: &settings}
	_, err = s.Deploy(t.Context(), []scheduler.Deployment{deployment}, scheduler.DeployOptions{})
	Check(t, err)
}

const guestPackage = "github.com/wasmrunner/wasm-runner/runner/internal/api/apitest/testdata/guest"

var (
	plainGuest = sync.OnceValues(func() ([]byte, error) { return functest.Guest(guestPackage, "-ldflags=-s") })
	httpGuest  = sync.OnceValues(func() ([]byte, error) { return functest.Guest(guestPackage, "-ldflags=-s", "-tags=http") })
)

// Check ends the test if there is an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
