package cli

import (
	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

func (a *app) cronPauseCommand() *cli.Command {
	return a.pauseCommand("cron", "trigger", true, "skip a trigger's ticks until it is resumed", (*scheduler.Scheduler).PauseTrigger)
}

func (a *app) cronResumeCommand() *cli.Command {
	return a.pauseCommand("cron", "trigger", false, "let a paused trigger make jobs again", (*scheduler.Scheduler).PauseTrigger)
}
