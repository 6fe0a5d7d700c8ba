package cli

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

func timezoneFlag() *option[string] {
	return nameFlag("timezone", "read the schedule in this `ZONE`, such as Europe/Berlin (default UTC)")
}

func (a *app) cronAddCommand() *cli.Command {
	function := nameFlag("function", "the function `NAME` to make jobs for (required)")
	schedule := nameFlag("schedule", "the `SCHEDULE`: 5 or 6 cron fields, @daily or @every 90s (required)")
	timezone, data, priority := timezoneFlag(), dataFlag(), priorityFlag()
	data.Aliases = append(data.Aliases, "payload")
	missed := choiceFlag("missed", "the `POLICY` for ticks over a minute late", "once", "skip", "all")
	overlap := choiceFlag("overlap", "the `POLICY` while its last job is unfinished", "allow", "queue", "skip")
	return a.leaf(command{
		name: "add", args: "NAME", summary: "add a trigger that no runner.toml defines, and that deploys leave alone",
		examples: []string{`runner cron add nightly --function report --schedule "30 2 * * *" --timezone Europe/Berlin`},
		flags:    []cli.Flag{function, schedule, timezone, data, missed, overlap, priority, a.json},
		run: func(ctx context.Context, args []string) error {
			if !function.given || !schedule.given {
				return usagef("a trigger needs both --function and --schedule")
			}
			payload, err := a.readData(data.value, "payload", scheduler.MaxTriggerPayload)
			if err != nil {
				return err
			}
			trigger := scheduler.Trigger{
				Name: args[0], Function: function.value, Schedule: schedule.value, Timezone: timezone.value,
				Payload: string(payload), Missed: missed.value, Overlap: overlap.value, Priority: priority.pointer(),
			}
			if err := trigger.Validate(); err != nil {
				return err
			}
			return a.connected(ctx, func(s *scheduler.Scheduler) error { return a.addTrigger(ctx, s, trigger) })
		},
	})
}

func (a *app) addTrigger(ctx context.Context, s *scheduler.Scheduler, trigger scheduler.Trigger) error {
	if err := s.AddTrigger(ctx, trigger); err != nil {
		return err
	}
	added, err := s.Trigger(ctx, trigger.Name)
	if err != nil {
		return err
	}
	return report(a, added, "Added the trigger %s; its first tick is at %s.", added.Name, nextTick(*added))
}
