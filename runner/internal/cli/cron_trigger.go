package cli

import (
	"context"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

func (a *app) cronTriggerCommand() *cli.Command {
	tick := timeFlag("tick", "the `TIME` of the tick to make up, which the handler can read (default now)")
	return a.leaf(command{
		name: "trigger", args: "NAME", summary: "make a trigger's job now, and print its id",
		examples: []string{"runner cron trigger nightly", "runner cron trigger nightly --tick 2027-03-01T02:30:00+01:00"},
		flags:    []cli.Flag{tick, a.json},
		online: func(ctx context.Context, s *scheduler.Scheduler, args []string) error {
			id, err := s.FireTrigger(ctx, args[0], tick.value)
			if err != nil {
				return err
			}
			if tick.given {
				a.Notef("For the tick at %s.", tick.value.Format(time.RFC3339))
			}
			return report(a, enqueuedJSON{ID: id}, "%s", id)
		},
	})
}
