package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

func (a *app) functionsRollbackCommand() *cli.Command {
	return a.leaf(command{
		name: "rollback", args: "NAME [VERSION]", summary: "restore an earlier version's module, settings and triggers",
		about:    "Without a VERSION, it goes to the one before the current.",
		examples: []string{"runner functions rollback hello", "runner functions rollback hello 3"},
		flags:    []cli.Flag{a.json},
		online: func(ctx context.Context, s *scheduler.Scheduler, args []string) error {
			number := 0
			if len(args) > 1 {
				var err error
				if number, err = parseVersion(args[1]); err != nil {
					return asUsage(err)
				}
			}
			change, err := s.Rollback(ctx, args[0], number)
			if err != nil {
				return err
			}
			return report(a, change, "%s is at %s in %s%s", change.Function, version(change.Version), describeTarget(s), describeDetails(change))
		},
	})
}

// parseVersion reads a version as it is printed, with or without its v.
func parseVersion(text string) (int, error) {
	number, err := strconv.Atoi(strings.TrimPrefix(text, "v"))
	if err != nil || number < 1 {
		return 0, fmt.Errorf("%q is not a version; `runner functions versions NAME` lists them", text)
	}
	return number, nil
}
