package measure

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/wasmrunner/wasm-runner/bench/internal/queue"
	"github.com/wasmrunner/wasm-runner/bench/internal/report"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

const oneFunction = "Drain, 1 function"

// likeOneFunction is a rate that is compared with the plainest drain of the sweep.
func likeOneFunction(name string) report.Metric {
	return report.Metric{Name: name, Unit: report.PerSecond, Against: report.Runner, In: oneFunction}
}

// spread interleaves the jobs of many functions, which share a module but no instance.
func spread() (measures []Measure) {
	for _, count := range []int{1, 10, 100, 1000} {
		names := make([]string, count)
		for i := range names {
			names[i] = "echo." + strconv.Itoa(i)
		}
		metric := throughput(oneFunction)
		if count > 1 {
			metric = likeOneFunction("Drain, " + humanize.Comma(int64(count)) + " functions")
		}
		measures = append(measures, drainMeasure("functions/"+strconv.Itoa(count), metric, contest{among: alone, setup: of(names...)}, load{jobs: drainJobs}))
	}
	return measures
}

func backlogs() []Measure {
	c := contest{among: alone, setup: of("echo")}
	return []Measure{
		drainMeasure("backlog/100", likeOneFunction("Drain, backlogs of 100"), c, load{jobs: 5000, backlog: 100}),
		drainMeasure("backlog/10000", likeOneFunction("Drain, backlogs of 10,000"), c, load{jobs: drainJobs, backlog: 10_000}),
		{Name: "backlog/1000000", run: func(ctx context.Context, b *Bench) error {
			// One round is long enough.
			return b.try(ctx, runner, c.setup, func(t *trial) error { return t.drainMillion(ctx) })
		}},
	}
}

// drainMillion goes past keep_max, so it also pays for dropping old jobs. Those can
// only be counted, and the outputs of the rest are checked.
func (t *trial) drainMillion(ctx context.Context) error {
	if err := t.warm(ctx, 4000); err != nil {
		return err
	}
	d, err := t.drain(ctx, load{jobs: 1_000_000})
	if err != nil {
		return err
	}
	q := t.runner()
	q.StopWorkers() // which sends their last counts, and ends the dropping
	activity, err := q.Scheduler.Activity(ctx, time.Hour)
	if err != nil {
		return err
	}
	succeeded := 0
	for _, point := range activity.Points {
		succeeded += int(point.Succeeded)
	}
	if succeeded != len(t.made) {
		return fmt.Errorf("%d attempts succeeded, and %d should have", succeeded, len(t.made))
	}
	results, err := t.Results(ctx)
	if err != nil {
		return err
	}
	kept := min(len(t.made), scheduler.DefaultSettings().KeepMax)
	if err := verify(t.made, results, max(kept, len(results))); err != nil {
		return err
	}
	t.record(likeOneFunction("Drain, a backlog of 1,000,000"), d.rate())
	return nil
}

func kinds() []Measure {
	kind := func(name, title string, settings func(*scheduler.Settings), function string) Measure {
		c := contest{among: alone, setup: queue.Setup{Functions: []string{function}, Settings: settings}}
		return drainMeasure("work/"+name, likeOneFunction("Drain, "+title), c, load{jobs: 10_000})
	}
	return []Measure{
		kind("fail", "jobs that fail", nil, "fail"),
		kind("retry", "jobs that fail once, with no backoff", func(s *scheduler.Settings) { s.Backoff = 0 }, "retry"),
		kind("log", "jobs that log 10 lines", nil, "log"),
		kind("store", "jobs that get, set and add in the store", nil, "store"),
		kind("step", "jobs with a step", nil, "step"),
		kind("suspend", "jobs with a durable sleep of 10 ms", nil, "suspend"),
		kind("fresh", "fresh isolation", func(s *scheduler.Settings) { s.Isolation = scheduler.IsolationFresh }, "echo"),
		kind("limits", "under a rate and a concurrency never reached", func(s *scheduler.Settings) {
			s.Concurrency, s.Rate = 1000, scheduler.Rate{Count: 1_000_000, Per: scheduler.Duration(time.Second)}
		}, "echo"),
		drainMeasure("work/sleep", throughput("Drain, jobs that sleep 10 ms"), contest{among: everyone, setup: of("sleep"), regime: sleeping}, load{jobs: sleeping.jobs}),
	}
}
