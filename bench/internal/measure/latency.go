package measure

import (
	"context"
	"time"

	"github.com/wasmrunner/wasm-runner/bench/internal/queue"
	"github.com/wasmrunner/wasm-runner/bench/internal/report"
)

// waits enqueues jobs of the function stamp one at a time, and returns how many
// milliseconds after it was due each handler started.
func (t *trial) waits(ctx context.Context, jobs []queue.Job, gap time.Duration) ([]float64, error) {
	sent, err := t.Enqueue(ctx, jobs, queue.Pace{Batch: 1, Callers: 1, Gap: gap})
	if err != nil {
		return nil, err
	}
	// Polling would wake Redis, and so end a worker's blocking wait sooner than it
	// does on an idle server.
	if err := pause(ctx, jobs[len(jobs)-1].Delay+200*time.Millisecond); err != nil {
		return nil, err
	}
	results, err := t.check(ctx)
	if err != nil {
		return nil, err
	}
	started := map[string]int64{}
	for _, r := range results {
		started[string(r.Payload)] = stampOf(r)
	}
	waits := make([]float64, len(jobs))
	for i, job := range jobs {
		waits[i] = millis(time.Duration(started[string(job.Payload)]-sent.Calls[i])*time.Microsecond - job.Delay)
	}
	return waits, nil
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// latency records the median and the 99th percentile of the time from an enqueue
// call to the handler's first line, on an idle worker.
func (b *Bench) latency(ctx context.Context, c contest, name string, times float64) error {
	return b.compete(ctx, c, func(t *trial) error {
		if err := t.warm(ctx, 500); err != nil {
			return err
		}
		// Single enqueues have code of their own to warm up.
		if _, err := t.Enqueue(ctx, t.jobs(b.scaled(500), 0), queue.Single); err != nil {
			return err
		}
		if err := t.finish(ctx); err != nil {
			return err
		}
		waits, err := t.waits(ctx, t.jobs(b.scaled(300), 0), 5*time.Millisecond)
		if err != nil {
			return err
		}
		metric := report.Metric{Name: name + ", median", Unit: report.Millis, Against: bullMQ.name, Times: times}
		t.record(metric, report.Quantile(waits, 0.5))
		metric.Name = name + ", p99"
		t.record(metric, report.Quantile(waits, 0.99))
		return nil
	})
}

func latencies() []Measure {
	return []Measure{{Name: "latency", run: func(ctx context.Context, b *Bench) error {
		return b.latency(ctx, contest{among: everyone, setup: of("stamp"), regime: idle}, "Enqueue to start", 1)
	}}}
}
