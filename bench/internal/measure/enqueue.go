package measure

import (
	"context"

	"github.com/wasmrunner/wasm-runner/bench/internal/queue"
	"github.com/wasmrunner/wasm-runner/bench/internal/report"
)

// enqueuer is a way to enqueue jobs.
type enqueuer func(context.Context, []queue.Job, queue.Pace) (queue.Sent, error)

// enqueue returns the rate at which n jobs go in, after a few that warm the producer up.
func (t *trial) enqueue(ctx context.Context, send enqueuer, n int, pace queue.Pace) (float64, error) {
	if _, err := send(ctx, t.jobs(t.bench.scaled(n/5), 0), pace); err != nil {
		return 0, err
	}
	jobs := t.jobs(t.bench.scaled(n), 0)
	sent, err := send(ctx, jobs, pace)
	if err != nil {
		return 0, err
	}
	return rate(len(jobs), sent.Elapsed()), nil
}

// enqueueRate times the producer with no worker running, and then runs the jobs to check them.
func (b *Bench) enqueueRate(ctx context.Context, metric report.Metric, c contest, n int, pace queue.Pace) error {
	return b.compete(ctx, c, func(t *trial) error {
		perSecond, err := t.enqueue(ctx, t.Enqueue, n, pace)
		if err == nil {
			err = t.Serve(ctx)
		}
		return t.conclude(ctx, err, metric, perSecond)
	})
}

func enqueues() []Measure {
	measure := func(name, title string, times float64, among []contender, pace queue.Pace) Measure {
		return Measure{Name: name, run: func(ctx context.Context, b *Bench) error {
			metric := report.Metric{Name: title, Unit: report.PerSecond, Times: times}
			return b.enqueueRate(ctx, metric, contest{among: among, setup: of("echo")}, 20_000, pace)
		}}
	}
	return []Measure{
		measure("enqueue/bulk", "Bulk enqueue", 5, withBullMQ, queue.Bulk),
		measure("enqueue/single", "Single enqueues from 50 callers", 2, everyone, queue.Single),
	}
}
