package cli

import (
	"context"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

// deletedJSON is what deleting a function, trigger or key reports.
type deletedJSON struct {
	Deleted string `json:"deleted"`
}

func (a *app) functionsDeleteCommand() *cli.Command {
	yes := yesFlag()
	return a.leaf(command{
		name: "delete", args: "NAME", summary: "delete a function, with its versions, triggers and jobs",
		about:    "It asks first if the function has unfinished jobs.",
		examples: []string{"runner functions delete hello", "runner functions delete hello --yes"},
		flags:    []cli.Flag{yes, a.json},
		online: func(ctx context.Context, s *scheduler.Scheduler, args []string) error {
			f, err := s.Function(ctx, args[0])
			if err != nil {
				return err
			}
			open := unfinished(f.Jobs)
			if open > 0 {
				what := fmt.Sprintf("delete %q and its %s from %s", f.Name, count(open, "unfinished job"), describeTarget(s))
				if err := a.confirm(yes, what); err != nil {
					return err
				}
			}
			if err := s.DeleteFunction(ctx, f.Name, yes.on || open > 0); err != nil {
				return err
			}
			return report(a, deletedJSON{f.Name}, "Deleted the function %s from %s.", f.Name, describeTarget(s))
		},
	})
}
