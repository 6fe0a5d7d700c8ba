package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/pelletier/go-toml/v2"
	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/runner/internal/console"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

func (a *app) functionsShowCommand() *cli.Command {
	return a.leaf(command{
		name: "show", args: "NAME", summary: "show a function's current version, settings and triggers",
		examples: []string{"runner functions show hello"},
		flags:    []cli.Flag{a.json},
		online: func(ctx context.Context, s *scheduler.Scheduler, args []string) error {
			f, err := s.Function(ctx, args[0])
			if err != nil {
				return err
			}
			if a.json.on {
				return console.JSON(a.Console, f)
			}
			triggers, err := s.Triggers(ctx)
			if err != nil {
				return err
			}
			var settings strings.Builder
			if err := toml.NewEncoder(&settings).SetTablesInline(true).Encode(f.Settings); err != nil {
				return err
			}
			a.fields([][2]string{
				{"Function", f.Name},
				{"Version", version(f.Version)},
				{"Label", f.Label},
				{"State", pick(f.Paused, "paused", "active")},
				{"Kind", f.Kind},
				{"Module", f.Module + " (" + size(f.Size) + ")"},
				{"Deployed", moment(f.DeployedAt)},
				{"Jobs", describeCounts(f.Jobs)},
			})
			a.Printf("\nSettings:\n%s", console.Indent("  ", settings.String()))
			own := slices.DeleteFunc(triggers, func(t scheduler.TriggerStatus) bool { return t.Function != f.Name })
			section(a, own, triggerListing().heading, triggerListing().row)
			return nil
		},
	})
}

func describeCounts(jobs map[scheduler.State]int64) string {
	var parts []string
	for _, state := range scheduler.States() {
		if jobs[state] > 0 {
			parts = append(parts, humanize.Comma(jobs[state])+" "+string(state))
		}
	}
	return strings.Join(parts, ", ")
}
