// Package api serves the HTTP API, the dashboard, metrics and health checks.
// It is a thin face on the scheduler: routes.go lists what it answers, and
// openapi.yaml describes that to clients.
package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/wasmrunner/wasm-runner/functions"
	"github.com/wasmrunner/wasm-runner/runner/internal/telemetry"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

// Limits on every request.
const (
	headerTimeout = 10 * time.Second
	readTimeout   = time.Minute // for the whole body
	// handleTimeout outlasts reading the body and then the scheduler's 30 s of
	// re-sending, so that a client hears the scheduler's verdict.
	handleTimeout = 100 * time.Second
	// longTimeout is for routes that wait, compile, or change many jobs.
	longTimeout   = 10 * time.Minute
	writeTimeout  = time.Minute // from when the answer is ready
	idleTimeout   = 2 * time.Minute
	maxHeaderSize = 64 << 10
	// shutdownGrace is how long requests in flight get once Run's context ends.
	shutdownGrace = 5 * time.Second
)

// Config is what a [Server] needs. Scheduler, Engine and Telemetry are required.
type Config struct {
	Scheduler *scheduler.Scheduler
	// Engine checks modules before they are deployed.
	Engine    *functions.Engine
	Telemetry *telemetry.Telemetry
	// Token allows everything. ProducerToken allows enqueueing, invoking, and
	// reading a job by its id. With neither, only health and metrics are served.
	Token, ProducerToken string
	// Ready reports whether the worker is taking jobs. The default says yes.
	Ready func() bool
	// Logger hears of faults in the server. The default discards.
	Logger *slog.Logger
}

// Server answers HTTP requests. It runs once.
type Server struct {
	scheduler *scheduler.Scheduler
	engine    *functions.Engine
	telemetry *telemetry.Telemetry
	ready     func() bool
	log       *slog.Logger
	tokens    tokens
	mux       *http.ServeMux
	// stopping ends when shutdown begins, and ends every wait for a job with it.
	stopping context.Context
	stop     context.CancelFunc
}

// New returns a server, or an error if the tokens cannot be used.
func New(config Config) (*Server, error) {
	s := &Server{
		scheduler: config.Scheduler, engine: config.Engine, telemetry: config.Telemetry, ready: config.Ready,
		log: cmp.Or(config.Logger, slog.New(slog.DiscardHandler)), mux: http.NewServeMux(),
	}
	var err error
	if s.tokens, err = newTokens(config.Token, config.ProducerToken, s.log); err != nil {
		return nil, err
	}
	s.stopping, s.stop = context.WithCancel(context.Background())
	s.register()
	return s, nil
}

// Run serves until ctx ends, and closes the listener. Requests that are then
// waiting for a job are answered at once, as if their wait had run out.
func (s *Server) Run(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler:           s.mux,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       readTimeout,
		WriteTimeout:      writeTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderSize,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
		ConnState:         s.closeUnusedAtStop(),
	}
	defer server.Close()
	defer s.stop()
	defer listener.Close()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return fmt.Errorf("serving HTTP on %s: %w", listener.Addr(), err)
	case <-ctx.Done():
	}

	s.stop()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if err := server.Shutdown(grace); errors.Is(err, context.DeadlineExceeded) {
		s.log.Warn("closing HTTP requests that did not finish in time", "grace", shutdownGrace)
	}
	return nil
}

// closeUnusedAtStop returns a hook that closes, when shutdown begins, the
// connections that have sent nothing. Browsers open such spares, and
// [http.Server.Shutdown] would wait five seconds for each to speak.
func (s *Server) closeUnusedAtStop() func(net.Conn, http.ConnState) {
	var unused sync.Map
	context.AfterFunc(s.stopping, func() {
		for conn := range unused.Range {
			conn.(net.Conn).Close()
		}
	})
	return func(conn net.Conn, state http.ConnState) {
		if state == http.StateNew {
			unused.Store(conn, nil)
		} else {
			unused.Delete(conn)
		}
	}
}
