package measure

import (
	"cmp"
	"context"
	"fmt"
	"runtime"

	"github.com/wasmrunner/wasm-runner/bench/internal/queue"
	"github.com/wasmrunner/wasm-runner/bench/internal/report"
	"github.com/wasmrunner/wasm-runner/bench/internal/rig"
)

type contender struct {
	name string
	open func(context.Context, *rig.Rig, queue.Setup) (queue.Queue, error)
}

var (
	runner = contender{report.Runner, queue.OpenRunner}
	bullMQ = contender{"BullMQ", queue.OpenBullMQ}
	asynq  = contender{"asynq", queue.OpenAsynq}

	everyone   = []contender{runner, bullMQ, asynq}
	withBullMQ = []contender{runner, bullMQ}
	alone      = []contender{runner}
)

// contest says who runs a measure, and on what.
type contest struct {
	among []contender
	setup queue.Setup
	// regime defaults to busy.
	regime *regime
}

func of(functions ...string) queue.Setup { return queue.Setup{Functions: functions} }

// compete gives the contenders a turn each, in every round.
func (b *Bench) compete(ctx context.Context, c contest, turn func(*trial) error) error {
	if !b.Peers {
		c.among = alone
	}
	return b.repeat(func() error {
		for _, who := range c.among {
			size, err := b.size(ctx, who, cmp.Or(c.regime, busy), c.setup.Address)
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
