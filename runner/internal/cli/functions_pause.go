package cli

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

func (a *app) functionsPauseCommand() *cli.Command {
	return a.pauseCommand("functions", "function", true, "start no more of a function's jobs; it still accepts them", (*scheduler.Scheduler).PauseFunction)
}

func (a *app) functionsResumeCommand() *cli.Command {
	return a.pauseCommand("functions", "function", false, "let a paused function's jobs run again", (*scheduler.Scheduler).PauseFunction)
}

// pausedJSON is what pausing or resuming a function or trigger reports.
type pausedJSON struct {
	Name   string `json:"name"`
	Paused bool   `json:"paused"`
}

func (a *app) pauseCommand(parent, noun string, paused bool, summary string,
	set func(*scheduler.Scheduler, context.Context, string, bool) error,
) *cli.Command {
	name := pick(paused, "pause", "resume")
	return a.leaf(command{
		name: name, args: "NAME", summary: summary,
		examples: []string{"runner " + parent + " " + name + " report"},
		flags:    []cli.Flag{a.json},
		online: func(ctx context.Context, s *scheduler.Scheduler, args []string) error {
			if err := set(s, ctx, args[0], paused); err != nil {
				return err
			}
			return report(a, pausedJSON{Name: args[0], Paused: paused}, "%s the %s %s.", pick(paused, "Paused", "Resumed"), noun, args[0])
		},
	})
}
