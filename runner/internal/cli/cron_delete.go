package cli

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

func (a *app) cronDeleteCommand() *cli.Command {
	return a.leaf(command{
		name: "delete", args: "NAME", summary: "delete a trigger; the jobs that it made stay",
		examples: []string{"runner cron delete nightly"},
		flags:    []cli.Flag{a.json},
		online: func(ctx context.Context, s *scheduler.Scheduler, args []string) error {
			if err := s.DeleteTrigger(ctx, args[0]); err != nil {
				return err
			}
			return report(a, deletedJSON{args[0]}, "Deleted the trigger %s from %s.", args[0], describeTarget(s))
		},
	})
}
