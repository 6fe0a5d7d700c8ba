package telemetry

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

// scrapeTimeout lets a scrape during an outage still bring the worker's own metrics.
const scrapeTimeout = 2 * time.Second

// namespaceCollector reads the namespace from Redis at each scrape, so every
// worker reports the same values. Its labels name only what is deployed now.
type namespaceCollector struct {
	scheduler *scheduler.Scheduler

	up, jobs, oldest, paused, workers, capacity *prometheus.Desc
	fired, skipped, lastSuccess                 *prometheus.Desc
}

func newNamespaceCollector(s *scheduler.Scheduler) *namespaceCollector {
	describe := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc(name, help, labels, nil)
	}
	return &namespaceCollector{
		scheduler:   s,
		up:          describe("runner_redis_up", "Whether this scrape could read the namespace from Redis."),
		jobs:        describe("runner_jobs", "Jobs in the namespace.", "function", "state"),
		oldest:      describe("runner_oldest_ready_age_seconds", "How long the oldest ready job has been due; 0 when none is ready.", "function"),
		paused:      describe("runner_function_paused", "Whether a function is paused.", "function"),
		workers:     describe("runner_workers", "Live workers in the namespace."),
		capacity:    describe("runner_worker_capacity", "Jobs that the live workers can hold between them."),
		fired:       describe("runner_ticks_fired_total", "Ticks that made a job.", "trigger"),
		skipped:     describe("runner_ticks_skipped_total", "Ticks that made no job.", "trigger", "reason"),
		lastSuccess: describe("runner_trigger_last_success_timestamp_seconds", "When a job of a trigger last succeeded; 0 if none has.", "trigger"),
	}
}

// Describe implements [prometheus.Collector].
func (c *namespaceCollector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{c.up, c.jobs, c.oldest, c.paused, c.workers, c.capacity, c.fired, c.skipped, c.lastSuccess} {
		out <- desc
	}
}

// Collect implements [prometheus.Collector].
func (c *namespaceCollector) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	counter := func(desc *prometheus.Desc, value int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(value), labels...)
	}
	status, triggers, err := c.read()
	if gauge(c.up, oneIf(err == nil)); err != nil {
		return
	}

	for _, function := range status.Functions {
		for _, state := range scheduler.States() {
			gauge(c.jobs, float64(function.Jobs[state]), function.Name, string(state))
		}
		var age time.Duration
		if !function.OldestReady.IsZero() {
			age = max(0, status.Now.Sub(function.OldestReady.Time))
		}
		gauge(c.oldest, age.Seconds(), function.Name)
		gauge(c.paused, oneIf(function.Paused), function.Name)
	}

	var capacity int
	for _, worker := range status.Workers {
		capacity += worker.Capacity
	}
	gauge(c.workers, float64(len(status.Workers)))
	gauge(c.capacity, float64(capacity))

	for _, trigger := range triggers {
		counter(c.fired, trigger.Fired, trigger.Name)
		for reason, ticks := range trigger.Skipped {
			counter(c.skipped, ticks, trigger.Name, reason)
		}
		gauge(c.lastSuccess, float64(max(0, trigger.LastSuccess.Unix())), trigger.Name)
	}
}

func (c *namespaceCollector) read() (status *scheduler.Status, triggers []scheduler.TriggerStatus, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	var reads errgroup.Group
	reads.Go(func() (err error) {
		status, err = c.scheduler.Status(ctx)
		return err
	})
	reads.Go(func() (err error) {
		triggers, err = c.scheduler.Triggers(ctx)
		return err
	})
	err = reads.Wait()
	return status, triggers, err
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
