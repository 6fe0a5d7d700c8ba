package measure

import (
	"context"

	"github.com/wasmrunner/wasm-runner/bench/internal/queue"
	"github.com/wasmrunner/wasm-runner/bench/internal/report"
)

// enqueuer is a way to enqueue jobs.
type enqueuer func(context.Context, []queue.Job, queue.Pace) (queue.Sent, error)

// enqueued is what enqueueing took, and the memory that each job holds.
type enqueued struct{ rate, bytesEach float64 }

// enqueue times n jobs, after a few that warm the producer up.
func (t *trial) enqueue(ctx context.Context, send enqueuer, n int, pace queue.Pace) (enqueued, error) {
	if _, err := send(ctx, t.jobs(t.bench.scaled(n/5), 0), pace); err != nil {
		return enqueued{}, err
	}
	jobs := t.jobs(t.bench.scaled(n), 0)
	before, err := t.bench.Rig.Redis.Usage(ctx)
	if err != nil {
		return enqueued{}, err
	}
	sent, err := send(ctx, jobs, pace)
	if err != nil {
		return enqueued{}, err
	}
	after, err := t.bench.Rig.Redis.Usage(ctx)
	return enqueued{rate(len(jobs), sent.Elapsed()), (after.Memory - before.Memory) / float64(len(jobs))}, err
}

// enqueueAlone times the producer with no worker running, and then runs the jobs to check them.
func (b *Bench) enqueueAlone(ctx context.Context, c contest, n int, pace queue.Pace, record func(*trial, enqueued)) error {
	return b.compete(ctx, c, func(t *trial) error {
		e, err := t.enqueue(ctx, t.Enqueue, n, pace)
		if err != nil {
			return err
		}
		if err := t.Serve(ctx); err != nil {
			return err
		}
		if _, err = t.check(ctx); err == nil {
			record(t, e)
		}
		return err
	})
}

func enqueues() []Measure {
	const jobs = 20_000
	c := contest{among: everyone, setup: of("echo")}
	bulk := func(ctx context.Context, b *Bench) error {
		return b.enqueueAlone(ctx, c, jobs, queue.Bulk, func(t *trial, e enqueued) {
			t.record(report.Metric{Name: "Bulk enqueue", Unit: report.PerSecond, Against: bullMQ.name, Times: 5}, e.rate)
			t.record(report.Metric{Name: "Redis memory for each queued job", Unit: report.Bytes, Against: bullMQ.name, Times: 1}, e.bytesEach)
		})
	}
	single := func(ctx context.Context, b *Bench) error {
		return b.enqueueAlone(ctx, c, jobs, queue.Single, func(t *trial, e enqueued) {
			t.record(report.Metric{Name: "Single enqueues from 50 callers", Unit: report.PerSecond, Times: 2}, e.rate)
		})
	}
	return []Measure{{Name: "enqueue/bulk", run: bulk}, {Name: "enqueue/single", run: single}}
}
