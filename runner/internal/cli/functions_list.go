package cli

import (
	"context"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

func (a *app) functionsListCommand() *cli.Command {
	return a.leaf(command{
		name: "list", summary: "list the deployed functions",
		examples: []string{"runner functions list"},
		flags:    []cli.Flag{a.json},
		online: func(ctx context.Context, s *scheduler.Scheduler, _ []string) error {
			list, err := s.Functions(ctx)
			return listing[scheduler.Function]{
				heading: []string{"NAME", "VERSION", "STATE", "KIND", "SIZE", "QUEUE", "UNFINISHED", "FAILED", "DEPLOYED", "LABEL"},
				row: func(f scheduler.Function) []string {
					return []string{
						f.Name, version(f.Version), pick(f.Paused, "paused", "active"), f.Kind, size(f.Size), f.Settings.Queue,
						humanize.Comma(unfinished(f.Jobs)), humanize.Comma(f.Jobs[scheduler.Failed]), relative(f.DeployedAt), f.Label,
					}
				},
				none: "No functions are deployed; see `runner deploy`.",
			}.print(a, list, err)
		},
	})
}

func unfinished(jobs map[scheduler.State]int64) (total int64) {
	for state, n := range jobs {
		if !state.Finished() {
			total += n
		}
	}
	return total
}
