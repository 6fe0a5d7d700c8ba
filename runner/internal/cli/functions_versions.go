package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

func (a *app) functionsVersionsCommand() *cli.Command {
	return a.leaf(command{
		name: "versions", args: "NAME", summary: "list a function's kept versions, newest first",
		examples: []string{"runner functions versions hello"},
		flags:    []cli.Flag{a.json},
		online: func(ctx context.Context, s *scheduler.Scheduler, args []string) error {
			list, err := s.Versions(ctx, args[0])
			return listing[scheduler.Version]{
				heading: []string{"VERSION", "MODULE", "KIND", "SIZE", "TRIGGERS", "DEPLOYED", "LABEL"},
				row: func(v scheduler.Version) []string {
					return []string{
						version(v.Number) + pick(v.Current, " (current)", ""), fmt.Sprintf("%.12s", v.Module), v.Kind, size(v.Size),
						strconv.Itoa(len(v.Triggers)), moment(v.DeployedAt), v.Label,
					}
				},
			}.print(a, list, err)
		},
	})
}
