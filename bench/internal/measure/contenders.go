package measure

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"runtime"
	"slices"
	"time"

	"github.com/wasmrunner/wasm-runner/bench/internal/queue"
	"github.com/wasmrunner/wasm-runner/bench/internal/report"
	"github.com/wasmrunner/wasm-runner/bench/internal/rig"
)

type contender struct {
	name string
	open func(context.Context, *rig.Rig, queue.Setup) (queue.Queue, error)
	// sizings are the workers to try for a peer, the one that holds most jobs last.
	sizings []sizing
}

type sizing struct{ processes, concurrency int }

var (
	runner = contender{name: report.Runner, open: queue.OpenRunner}
	bullMQ = contender{"BullMQ", queue.OpenBullMQ, []sizing{{1, 16}, {1, 64}, {1, 256}, {1, 1024}, {2, 64}, {2, 512}}}
	asynq  = contender{"asynq", queue.OpenAsynq, []sizing{{1, 8}, {1, 64}, {2, 32}, {4, 8}, {4, 128}}}

	everyone   = []contender{runner, bullMQ, asynq}
	withBullMQ = []contender{runner, bullMQ}
	alone      = []contender{runner}
)

// contest says who runs a measure, and on what.
type contest struct {
	among []contender
	setup queue.Setup
	// waits is set when jobs mostly wait. A peer then gets its largest workers, and
	// not those that were best for jobs that do not.
	waits bool
}

func of(functions ...string) queue.Setup { return queue.Setup{Functions: functions} }

// compete gives the contenders a turn each, in every round.
func (b *Bench) compete(ctx context.Context, c contest, turn func(*trial) error) error {
	if !b.Peers {
		c.among = alone
	}
	return b.repeat(func() error {
		for _, who := range c.among {
			size, err := b.size(ctx, who, c.waits)
			if err == nil {
				c.setup.Processes, c.setup.Concurrency = size.processes, size.concurrency
				err = b.try(ctx, who, c.setup, turn)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", who.name, err)
			}
		}
		return nil
	})
}

// try opens a contender on an empty Redis for one turn.
func (b *Bench) try(ctx context.Context, who contender, setup queue.Setup, turn func(*trial) error) error {
	if err := b.Rig.Redis.FlushAll(ctx).Err(); err != nil {
		return err
	}
	setup.Address = cmp.Or(setup.Address, b.Rig.Redis.Address)
	q, err := who.open(ctx, b.Rig, setup)
	if err != nil {
		return err
	}
	defer q.Close()
	runtime.GC() // so that the last turn's garbage is not collected during this one
	return turn(&trial{Queue: q, bench: b, who: who.name, functions: setup.Functions})
}

// tryRunner is try for a measure that has no peer, and makes its own rounds.
func (b *Bench) tryRunner(ctx context.Context, setup queue.Setup, turn func(*trial, *queue.Runner) error) error {
	return b.try(ctx, runner, setup, func(t *trial) error { return turn(t, t.runner()) })
}

// size returns a peer's best workers, which it finds by a drain with each.
func (b *Bench) size(ctx context.Context, who contender, waits bool) (sizing, error) {
	if len(who.sizings) == 0 {
		return sizing{}, nil
	}
	if waits {
		return who.sizings[len(who.sizings)-1], nil
	}
	if size, ok := b.tuned[who.name]; ok {
		return size, nil
	}
	times := make([]time.Duration, len(who.sizings))
	for i, size := range who.sizings {
		setup := queue.Setup{Functions: []string{"echo"}, Processes: size.processes, Concurrency: size.concurrency}
		err := b.try(ctx, who, setup, func(t *trial) error {
			drained, err := t.warmDrain(ctx, load{jobs: 10_000})
			if times[i] = drained.elapsed; err == nil {
				log.Printf("  %s, %d x %d: %.0f/s", who.name, size.processes, size.concurrency, drained.rate())
			}
			return err
		})
		if err != nil {
			return sizing{}, err
		}
	}
	best := who.sizings[slices.Index(times, slices.Min(times))]
	if b.tuned == nil {
		b.tuned = map[string]sizing{}
	}
	b.tuned[who.name] = best
	b.note("%s's best workers: %d, with a concurrency of %d.", who.name, best.processes, best.concurrency)
	return best, nil
}
