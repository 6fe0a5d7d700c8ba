// Package telemetry turns what a worker does into signals: the activity that
// the dashboard charts, Prometheus metrics, and OpenTelemetry traces. It does
// nothing until [New] is called.
package telemetry

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/wasmrunner/wasm-runner/functions"
	"github.com/wasmrunner/wasm-runner/runner/internal/worker"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

// closeTimeout keeps a collector or a Redis that is down from holding up an exit.
const closeTimeout = 2 * time.Second

// Config is what [New] needs. Only Scheduler is required.
type Config struct {
	Scheduler *scheduler.Scheduler
	// Logger hears of signals that could not be sent. The default discards.
	Logger *slog.Logger
	// Version is Runner's own.
	Version string
	// Metrics is for a worker that listens. Without it none are kept.
	Metrics bool
}

// Telemetry is the signals of one worker.
type Telemetry struct {
	log      *slog.Logger
	activity *recorder
	metrics  *metrics                 // nil when off
	provider *sdktrace.TracerProvider // nil when off, as is tracer
	tracer   trace.Tracer
}

// New starts recording. Traces are exported if the OTEL_* variables ask for
// it, and the error is for ones that cannot be honoured.
func New(ctx context.Context, config Config) (*Telemetry, error) {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	provider, err := newProvider(ctx, config)
	if err != nil {
		return nil, err
	}
	t := &Telemetry{log: config.Logger, provider: provider, activity: startRecorder(config.Logger, config.Scheduler.RecordActivity)}
	if provider != nil {
		t.tracer = provider.Tracer("github.com/wasmrunner/wasm-runner", trace.WithInstrumentationVersion(config.Version))
	}
	if config.Metrics {
		t.metrics = newMetrics(config)
	}
	return t, nil
}

// Observers returns what a worker must tell of its work.
func (t *Telemetry) Observers() []worker.Observer {
	if t.metrics == nil {
		return []worker.Observer{t.activity}
	}
	return []worker.Observer{t.activity, t.metrics}
}

// Tracer returns the tracer for a worker's attempts, or nil when traces are off.
func (t *Telemetry) Tracer() trace.Tracer { return t.tracer }

// Instrument sets an engine's hooks, before the engine is made.
func (t *Telemetry) Instrument(engine *functions.Config) {
	if t.metrics != nil {
		engine.OnInstanceStart = t.metrics.instanceStarts.Inc
	}
	engine.WrapTransport = func(next http.RoundTripper) http.RoundTripper {
		return tracedTransport{next: next, tracer: t.tracer}
	}
}

// Handler serves the metrics.
func (t *Telemetry) Handler() http.Handler {
	if t.metrics == nil {
		return http.NotFoundHandler()
	}
	return t.metrics.handler
}

// Close sends what is left. Call it once the worker has stopped, while the
// scheduler is still open.
func (t *Telemetry) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	var closing sync.WaitGroup
	closing.Go(func() { t.activity.close(ctx) })
	if t.provider != nil {
		if err := t.provider.Shutdown(ctx); err != nil {
			t.log.Warn("the last spans were not exported", "error", err)
		}
	}
	closing.Wait()
}
