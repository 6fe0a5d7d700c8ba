package measure

import (
	"context"

	"github.com/wasmrunner/wasm-runner/bench/internal/queue"
	"github.com/wasmrunner/wasm-runner/bench/internal/report"
)

// memory counts what a backlog grows by, once it is long enough to have paid for
// whatever has a fixed size, such as BullMQ's stream of events.
func memory() []Measure {
	return []Measure{{Name: "memory", run: func(ctx context.Context, b *Bench) error {
		return b.compete(ctx, contest{among: everyone, setup: of("echo"), regime: idle}, func(t *trial) error {
			var used [2]float64
			jobs := b.scaled(10_000)
			for i := range used {
				_, err := t.Enqueue(ctx, t.jobs(jobs, 0), queue.Bulk)
				if err == nil {
					used[i], err = b.Rig.Redis.Memory(ctx)
				}
				if err != nil {
					return err
				}
			}
			err := t.expectUnfinished(ctx, len(t.made))
			if err == nil {
				t.record(report.Metric{Name: "Redis memory for each queued job", Unit: report.Bytes, Against: bullMQ.name, Times: 1}, (used[1]-used[0])/float64(jobs))
			}
			return err
		})
	}}}
}
