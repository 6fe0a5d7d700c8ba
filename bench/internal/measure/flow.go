package measure

import (
	"context"
	"strconv"
	"time"

	"github.com/wasmrunner/wasm-runner/bench/internal/queue"
	"github.com/wasmrunner/wasm-runner/bench/internal/report"
)

// flows time a parent from its enqueue to its end, so making the children counts.
// They report children a second, which stays level if the time grows linearly.
func flows() []Measure {
	const base = "Parent of 10,000 children"
	return []Measure{
		flow(10_000, withBullMQ, report.Metric{Name: base, Unit: report.PerSecond, Times: 2}),
		flow(2500, alone, report.Metric{Name: "Parent of 2,500 children", Unit: report.PerSecond, Against: report.Runner, In: base}),
		flow(40_000, alone, report.Metric{Name: "Parent of 40,000 children", Unit: report.PerSecond, Against: report.Runner, In: base, Times: 0.8}),
	}
}

func flow(children int, among []contender, metric report.Metric) Measure {
	return Measure{Name: "flow/" + strconv.Itoa(children), run: func(ctx context.Context, b *Bench) error {
		return b.compete(ctx, contest{among: among, setup: of("flow", "echo")}, func(t *trial) error {
			if err := t.Serve(ctx); err != nil {
				return err
			}
			if err := t.run(ctx, t.parent(b.scaled(2000))); err != nil {
				return err
			}
			parent := t.parent(b.scaled(children))
			start := time.Now()
			err := t.run(ctx, parent)
			return t.conclude(ctx, err, metric, rate(b.scaled(children), time.Since(start)))
		})
	}}
}

// parent makes one job, and has check expect its children too.
func (t *trial) parent(children int) []queue.Job {
	for i := range children {
		t.made = append(t.made, queue.Job{Function: "echo", Payload: []byte(strconv.Itoa(i + 1))})
	}
	parent := queue.Job{Function: "flow", Payload: []byte(strconv.Itoa(children))}
	t.made = append(t.made, parent)
	return []queue.Job{parent}
}
