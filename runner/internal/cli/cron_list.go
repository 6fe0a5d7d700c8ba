package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

func (a *app) cronListCommand() *cli.Command {
	return a.leaf(command{
		name: "list", summary: "list triggers, with the next tick, the last outcome and ticks skipped",
		examples: []string{"runner cron list"},
		flags:    []cli.Flag{a.json},
		online: func(ctx context.Context, s *scheduler.Scheduler, _ []string) error {
			list, err := s.Triggers(ctx)
			return triggerListing().print(a, list, err)
		},
	})
}

func triggerListing() listing[scheduler.TriggerStatus] {
	return listing[scheduler.TriggerStatus]{
		heading: []string{"TRIGGER", "FUNCTION", "SCHEDULE", "ZONE", "SOURCE", "NEXT", "LAST", "FIRED", "SKIPPED"},
		row: func(t scheduler.TriggerStatus) []string {
			last := ""
			if len(t.Recent) > 0 {
				last = strings.TrimSpace(string(t.Recent[0].State) + " " + relative(t.Recent[0].Tick))
			}
			var skipped []string
			for _, reason := range slices.Sorted(maps.Keys(t.Skipped)) {
				if t.Skipped[reason] > 0 {
					skipped = append(skipped, fmt.Sprintf("%d %s", t.Skipped[reason], reason))
				}
			}
			return []string{
				t.Name, t.Function, t.Schedule, cmp.Or(t.Timezone, "UTC"), t.Source, nextTick(t), last,
				humanize.Comma(t.Fired), strings.Join(skipped, ", "),
			}
		},
		none: "There are no triggers; add a [cron.NAME] table to runner.toml, or see `runner cron add`.",
	}
}

// nextTick is in the trigger's own zone, where it can be read against its schedule.
func nextTick(t scheduler.TriggerStatus) string {
	zone, err := time.LoadLocation(t.Timezone)
	switch {
	case t.Disabled:
		return "disabled"
	case t.Paused:
		return "paused"
	case t.Next.IsZero():
		return ""
	case err != nil:
		zone = time.UTC // this binary knows fewer zones than the one that added it
	}
	return t.Next.In(zone).Format(clockLayout)
}
