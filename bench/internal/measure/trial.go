package measure

import (
	"context"
	"fmt"
	"strings"

	"github.com/wasmrunner/wasm-runner/bench/internal/queue"
	"github.com/wasmrunner/wasm-runner/bench/internal/report"
	"github.com/wasmrunner/wasm-runner/bench/internal/rig"
)

// trial is one contender's turn at a measure.
type trial struct {
	queue.Queue
	bench     *Bench
	who       string
	functions []string
	// made are the jobs that must have run by the end.
	made []queue.Job
	// parked is how many jobs are meant to stay unfinished.
	parked int
}

func (t *trial) runner() *queue.Runner { return t.Queue.(*queue.Runner) }

func (t *trial) record(metric report.Metric, value float64) { t.bench.record(metric, t.who, value) }

// jobs makes n jobs that check will expect. They go round the functions and the
// priorities, and each has a payload of its own: of size bytes, or if that is 0
// one that hello can take.
func (t *trial) jobs(n, size int) []queue.Job {
	jobs := make([]queue.Job, n)
	for i := range jobs {
		serial := len(t.made) + i
		payload := fmt.Appendf(nil, `{"name":"user-%07d"}`, serial)
		if size > 0 {
			payload = fmt.Appendf(nil, `"%08d%s"`, serial, strings.Repeat("x", size-10))
		}
		jobs[i] = queue.Job{Function: t.functions[i%len(t.functions)], Payload: payload, Priority: i % queue.Priorities}
	}
	t.made = append(t.made, jobs...)
	return jobs
}

// finish waits until no job is left to run.
func (t *trial) finish(ctx context.Context) error {
	return rig.Until(ctx, "jobs to finish", func() (bool, error) {
		unfinished, err := t.Unfinished(ctx)
		return unfinished <= t.parked, err
	})
}

// run enqueues jobs and waits for them.
func (t *trial) run(ctx context.Context, jobs []queue.Job) error {
	if _, err := t.Enqueue(ctx, jobs, queue.Bulk); err != nil {
		return err
	}
	return t.finish(ctx)
}

// warm starts the workers and has them run n jobs, so that modules are loaded,
// connections open and JavaScript compiled before anything is timed.
func (t *trial) warm(ctx context.Context, n int) error {
	if err := t.Serve(ctx); err != nil {
		return err
	}
	return t.run(ctx, t.jobs(max(t.bench.scaled(n), len(t.functions)), 0))
}

// check waits for the jobs, and returns their results if each ran once and is right.
func (t *trial) check(ctx context.Context) ([]queue.Result, error) {
	if err := t.finish(ctx); err != nil {
		return nil, err
	}
	results, err := t.Results(ctx)
	if err != nil {
		return nil, err
	}
	return results, verify(t.made, results, len(t.made))
}

// conclude records a reading, unless err or the check says that the turn went wrong.
func (t *trial) conclude(ctx context.Context, err error, metric report.Metric, value float64) error {
	if err == nil {
		_, err = t.check(ctx)
	}
	if err == nil {
		t.record(metric, value)
	}
	return err
}
