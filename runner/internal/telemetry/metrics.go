package telemetry

import (
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/wasmrunner/wasm-runner/runner/internal/worker"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

const (
	// maxFunctions is how many functions get series of their own in a worker's
	// counters and histograms. Later ones share otherFunctions, which cannot be a name.
	maxFunctions   = 250
	otherFunctions = "(other)"
	// maxScrapes bounds the work that callers with no token can cause at once.
	maxScrapes = 8
)

// secondsBuckets run from a quick handler to a long backlog.
var secondsBuckets = []float64{0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 600, 3600}

// metrics counts what this worker does. Those of the whole namespace come from a [namespaceCollector].
type metrics struct {
	handler        http.Handler
	attempts, jobs *prometheus.CounterVec
	ran, waited    *prometheus.HistogramVec
	lostLeases     prometheus.Counter
	instanceStarts prometheus.Counter
	lateness       prometheus.Histogram

	mu        sync.RWMutex
	functions map[string]*functionMetrics
}

// functionMetrics are one function's series, looked up once.
type functionMetrics struct {
	label                            string
	attemptsSucceeded, jobsSucceeded prometheus.Counter
	ran, waited                      prometheus.Observer
}

func newMetrics(config Config) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		newNamespaceCollector(config.Scheduler),
	)
	with := promauto.With(registry)
	with.NewGauge(prometheus.GaugeOpts{
		Name: "runner_info", Help: "Always 1. The labels say which Runner this is.",
		ConstLabels: prometheus.Labels{"version": config.Version, "runner_namespace": config.Scheduler.Namespace()},
	}).Set(1)
	return &metrics{
		handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{
			MaxRequestsInFlight: maxScrapes,
			ErrorHandling:       promhttp.ContinueOnError,
			ErrorLog:            slog.NewLogLogger(config.Logger.Handler(), slog.LevelWarn),
		}),
		attempts: with.NewCounterVec(prometheus.CounterOpts{
			Name: "runner_attempts_total", Help: "Attempts that ended on this worker.",
		}, []string{"function", "outcome"}),
		jobs: with.NewCounterVec(prometheus.CounterOpts{
			Name: "runner_jobs_finished_total", Help: "Jobs whose last attempt ended on this worker.",
		}, []string{"function", "outcome"}),
		ran: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "runner_run_seconds", Help: "How long attempts ran.", Buckets: secondsBuckets,
		}, []string{"function"}),
		waited: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "runner_wait_seconds", Help: "How long jobs waited between falling due and starting.", Buckets: secondsBuckets,
		}, []string{"function"}),
		lostLeases: with.NewCounter(prometheus.CounterOpts{
			Name: "runner_lost_leases_total", Help: "Jobs that this worker gave up because it could not renew their lease.",
		}),
		instanceStarts: with.NewCounter(prometheus.CounterOpts{
			Name: "runner_instance_starts_total", Help: "WebAssembly instances that this worker started.",
		}),
		lateness: with.NewHistogram(prometheus.HistogramOpts{
			Name: "runner_tick_lateness_seconds", Help: "How long after their time this worker fired ticks.", Buckets: secondsBuckets,
		}),
		functions: map[string]*functionMetrics{},
	}
}

func (m *metrics) of(function string) *functionMetrics {
	m.mu.RLock()
	series := m.functions[function]
	if series == nil {
		series = m.functions[otherFunctions]
	}
	m.mu.RUnlock()
	if series != nil {
		return series
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	if m.functions[function] == nil && len(m.functions) >= maxFunctions {
		function = otherFunctions
	}
	succeeded, failed := string(scheduler.OutcomeSucceeded), string(scheduler.OutcomeFailed)
	// A series that began at 1 would hide a function's first failure from rate().
	m.attempts.WithLabelValues(function, failed)
	m.jobs.WithLabelValues(function, failed)
	m.functions[function] = &functionMetrics{
		label:             function,
		attemptsSucceeded: m.attempts.WithLabelValues(function, succeeded), jobsSucceeded: m.jobs.WithLabelValues(function, succeeded),
		ran: m.ran.WithLabelValues(function), waited: m.waited.WithLabelValues(function),
	}
	return m.functions[function]
}

// AttemptEnded implements [worker.Observer].
func (m *metrics) AttemptEnded(ended *worker.Ended) {
	series := m.of(ended.Function)
	series.ran.Observe(ended.Ran.Seconds())
	series.waited.Observe(ended.Waited.Seconds())
	if ended.Outcome == scheduler.OutcomeSucceeded {
		series.attemptsSucceeded.Inc()
		series.jobsSucceeded.Inc()
		return
	}
	m.attempts.WithLabelValues(series.label, string(ended.Outcome)).Inc()
	if ended.Final {
		m.jobs.WithLabelValues(series.label, string(ended.Outcome)).Inc()
	}
}

// TickFired implements [worker.Observer].
func (m *metrics) TickFired(_ string, late time.Duration) { m.lateness.Observe(late.Seconds()) }

// LeaseLost implements [worker.Observer].
func (m *metrics) LeaseLost(jobs int) { m.lostLeases.Add(float64(jobs)) }
