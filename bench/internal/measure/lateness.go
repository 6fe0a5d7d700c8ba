package measure

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/wasmrunner/wasm-runner/bench/internal/queue"
	"github.com/wasmrunner/wasm-runner/bench/internal/report"
)

// lateness leaves asynq out: it keeps due times in whole seconds, and its cron
// runs in the producer.
func lateness() []Measure {
	c := contest{among: withBullMQ, setup: of("stamp"), regime: idle}
	measure := func(name, title string, take func(*trial, context.Context) ([]float64, error)) Measure {
		return Measure{Name: name, run: func(ctx context.Context, b *Bench) error {
			return b.compete(ctx, c, func(t *trial) error {
				if err := t.warm(ctx, 500); err != nil {
					return err
				}
				late, err := take(t, ctx)
				if err == nil {
					t.record(report.Metric{Name: title, Unit: report.Millis, Times: 10}, report.Quantile(late, 0.5))
				}
				return err
			})
		}}
	}
	return []Measure{
		measure("lateness/delay", "Lateness of a delayed job, median", (*trial).delays),
		measure("lateness/cron", "Lateness of a cron tick, median", (*trial).ticks),
	}
}

func (t *trial) delays(ctx context.Context) ([]float64, error) {
	// Redis looks at its timers every 100 ms, and this step lands all over that period.
	const step = 137 * time.Millisecond
	jobs := t.jobs(t.bench.scaled(15), 0)
	for i := range jobs {
		jobs[i].Delay = time.Duration(i+1) * step
	}
	return t.waits(ctx, jobs, 0)
}

func (t *trial) ticks(ctx context.Context) ([]float64, error) {
	count := t.bench.scaled(4)
	if err := t.Queue.(queue.Ticker).Tick(ctx, "* * * * * *"); err != nil {
		return nil, err
	}
	first := time.Now().Truncate(time.Second).Add(time.Second)
	if err := pause(ctx, time.Until(first)+time.Duration(count)*time.Second-time.Second/2); err != nil {
		return nil, err
	}
	results, err := t.Results(ctx)
	if err != nil {
		return nil, err
	}
	var starts []time.Time
	for _, r := range results {
		if start := time.UnixMicro(stampOf(r)); !start.Before(first) {
			starts = append(starts, start)
		}
	}
	return tickLateness(starts, first, count)
}

// tickLateness returns how late each of count ticks a second apart was, in
// milliseconds. Each must have started one job, before the next was due.
func tickLateness(starts []time.Time, first time.Time, count int) ([]float64, error) {
	if len(starts) < count {
		return nil, fmt.Errorf("%d ticks made only %d jobs", count, len(starts))
	}
	slices.SortFunc(starts, time.Time.Compare)
	var late []float64
	for i, start := range starts {
		by := start.Sub(first) - time.Duration(i)*time.Second
		if by < 0 || by >= time.Second {
			return nil, fmt.Errorf("job %d started %s after its tick: one was missed or made two jobs", i+1, by)
		}
		late = append(late, millis(by))
	}
	return late, nil
}
