package measure

import (
	"context"

	"github.com/wasmrunner/wasm-runner/bench/internal/queue"
	"github.com/wasmrunner/wasm-runner/bench/internal/report"
)

// overHTTP times enqueues through a worker's API. Unless paused, that worker also
// runs the jobs as they come.
func overHTTP(name string, metric report.Metric, jobs int, pace queue.Pace, paused bool) Measure {
	return Measure{Name: name, run: func(ctx context.Context, b *Bench) error {
		return b.compete(ctx, contest{among: alone, setup: of("echo")}, func(t *trial) error {
			api, err := t.runner().Listen(ctx)
			if err != nil {
				return err
			}
			var perSecond float64
			err = inTurn(
				func() error { return t.run(ctx, t.jobs(1, 0)) },
				func() error { return t.Pause(ctx, paused) },
				func() (err error) { perSecond, err = t.enqueue(ctx, api.Enqueue, jobs, pace); return err },
				func() error { return t.Pause(ctx, false) },
			)
			return t.conclude(ctx, err, metric, perSecond)
		})
	}}
}

func httpEnqueues() []Measure {
	metric := report.Metric{Name: "Single enqueues over HTTP, while the jobs run", Unit: report.PerSecond, Limit: 10_000}
	return []Measure{overHTTP("http/enqueue", metric, 20_000, queue.Single, false)}
}
