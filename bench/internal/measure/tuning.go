package measure

import (
	"context"
	"log"
	"slices"
	"time"

	"github.com/wasmrunner/wasm-runner/bench/internal/queue"
)

type sizing struct{ processes, concurrency int }

// regime is a kind of load, for which each peer's best workers are found once.
type regime struct {
	name string
	// function and jobs are the drain that tries each of a peer's sizings.
	function string
	jobs     int
	sizings  map[string][]sizing
}

var (
	busy = &regime{"busy", "echo", 10_000, map[string][]sizing{
		bullMQ.name: {{1, 16}, {1, 64}, {1, 256}, {2, 16}, {2, 64}, {2, 256}},
		asynq.name:  {{1, 16}, {1, 64}, {2, 32}, {4, 8}, {8, 8}},
	}}
	idle = &regime{sizings: map[string][]sizing{bullMQ.name: {{1, 16}}, asynq.name: {{1, 16}}}}
	// BullMQ fills its workers one round trip at a time, so a shorter drain than the
	// measure's own would pick too low a concurrency for these two.
	sleeping = &regime{"sleeping", "sleep", 10_000, map[string][]sizing{
		bullMQ.name: {{1, 256}, {1, 1024}, {2, 256}},
		asynq.name:  {{1, 512}, {4, 128}},
	}}
	faraway = &regime{"distant", "echo", 8000, map[string][]sizing{
		bullMQ.name: {{1, 64}, {1, 256}, {2, 64}, {4, 64}},
		asynq.name:  {{8, 16}, {16, 32}},
	}}
)

// tuning is a peer in a regime.
type tuning struct {
	who    string
	regime *regime
}

// size returns a contender's best workers. Runner has none to choose from.
func (b *Bench) size(ctx context.Context, who contender, r *regime, address string) (sizing, error) {
	sizings := r.sizings[who.name]
	if len(sizings) == 1 {
		return sizings[0], nil
	}
	if size, ok := b.tuned[tuning{who.name, r}]; ok || len(sizings) == 0 {
		return size, nil
	}
	times := make([]time.Duration, len(sizings))
	for i, size := range sizings {
		setup := queue.Setup{Address: address, Functions: []string{r.function}, Processes: size.processes, Concurrency: size.concurrency}
		err := b.try(ctx, who, setup, func(t *trial) error {
			d, err := t.warmDrain(ctx, load{jobs: r.jobs})
			if times[i] = d.elapsed; err == nil {
				log.Printf("  %s, %s, %d x %d: %.0f/s", who.name, r.name, size.processes, size.concurrency, d.rate())
			}
			return err
		})
		if err != nil {
			return sizing{}, err
		}
	}
	best := sizings[slices.Index(times, slices.Min(times))]
	b.tuned[tuning{who.name, r}] = best
	b.note("Best workers for %s, %s: %d with a concurrency of %d.", who.name, r.name, best.processes, best.concurrency)
	return best, nil
}
