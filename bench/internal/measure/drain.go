package measure

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/wasmrunner/wasm-runner/bench/internal/queue"
	"github.com/wasmrunner/wasm-runner/bench/internal/report"
)

const (
	// drainJobs with their warm-up stay under keep_max, so every output can be read back.
	drainJobs = 40_000
	echoDrain = "Drain, echo"
)

// load is the jobs of a drain.
type load struct {
	// jobs is their number at scale 1, and size is as for [trial.jobs].
	jobs, size int
	// backlog is how many are queued at a time. The default is all.
	backlog int
	// adjust, unless nil, changes the i-th job.
	adjust func(i int, job *queue.Job)
}

// drained is what a drain took.
type drained struct {
	jobs              int
	elapsed, redisCPU time.Duration
}

func (d drained) rate() float64 { return rate(d.jobs, d.elapsed) }

// drain queues jobs behind a pause, and times from the call that resumes until
// Redis holds no unfinished job.
func (t *trial) drain(ctx context.Context, l load) (drained, error) {
	jobs := t.jobs(t.bench.scaled(l.jobs), l.size)
	for i := 0; l.adjust != nil && i < len(jobs); i++ {
		l.adjust(i, &jobs[i])
	}
	total := drained{jobs: len(jobs)}
	for backlog := range slices.Chunk(jobs, cmp.Or(l.backlog, len(jobs))) {
		if err := t.Pause(ctx, true); err != nil {
			return total, err
		}
		if _, err := t.Enqueue(ctx, backlog, queue.Bulk); err != nil {
			return total, err
		}
		before, err := t.bench.Rig.Redis.CPU(ctx)
		if err != nil {
			return total, err
		}
		start := time.Now()
		if err := t.Pause(ctx, false); err != nil {
			return total, err
		}
		if err := t.finish(ctx); err != nil {
			return total, err
		}
		total.elapsed += time.Since(start)
		after, err := t.bench.Rig.Redis.CPU(ctx)
		if err != nil {
			return total, err
		}
		total.redisCPU += after - before
	}
	return total, nil
}

// warmDrain is a whole turn: a warm-up, a drain and the check.
func (t *trial) warmDrain(ctx context.Context, l load) (d drained, err error) {
	if err = t.warm(ctx, min(l.jobs/2, 4000)); err != nil {
		return d, err
	}
	if d, err = t.drain(ctx, l); err == nil {
		_, err = t.check(ctx)
	}
	return d, err
}

// drainMeasure is a measure of nothing but a drain's rate.
func drainMeasure(name string, metric report.Metric, c contest, l load) Measure {
	return Measure{Name: name, run: func(ctx context.Context, b *Bench) error { return b.drainRate(ctx, metric, c, l) }}
}

func (b *Bench) drainRate(ctx context.Context, metric report.Metric, c contest, l load) error {
	return b.compete(ctx, c, func(t *trial) error {
		d, err := t.warmDrain(ctx, l)
		if err == nil {
			t.record(metric, d.rate())
		}
		return err
	})
}

func drains() []Measure {
	echo := func(ctx context.Context, b *Bench) error {
		return b.compete(ctx, contest{among: everyone, setup: of("echo")}, func(t *trial) error {
			d, err := t.warmDrain(ctx, load{jobs: drainJobs})
			if err == nil {
				t.record(report.Metric{Name: echoDrain, Unit: report.PerSecond, Times: 4}, d.rate())
				t.record(report.Metric{Name: "Redis CPU for each job drained", Unit: report.Micros, Times: 4}, microsEach(d.redisCPU, d.jobs))
			}
			return err
		})
	}
	return []Measure{
		{Name: "drain/echo", run: echo},
		drainMeasure("drain/hello", report.Metric{Name: "Drain, hello", Unit: report.PerSecond, Times: 2},
			contest{among: everyone, setup: of("hello")}, load{jobs: drainJobs}),
	}
}
