package build

import (
	"context"
	"os/exec"
	"syscall"
)

func shell(ctx context.Context, command string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "cmd")
	// cmd.exe does not undo the quoting that exec gives to arguments.
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd /S /C "` + command + `"`}
	return cmd
}

// stopWithChildren has nothing to do: Ctrl-C reaches every process of a console.
func stopWithChildren(*exec.Cmd) {}
