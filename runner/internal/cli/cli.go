// Package cli is the command line: a thin face on the scheduler, with one file
// for each command.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/runner/internal/console"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

// The exit codes besides 0.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// app is one run of the program.
type app struct {
	*console.Console
	version string
	// The global flags.
	redis, namespace, config, profile *option[string]
	// json is on every command that reports.
	json *toggle
}

func newApp(streams *console.Console, version string) *app {
	if info, ok := debug.ReadBuildInfo(); ok {
		version = cmp.Or(version, info.Main.Version)
	}
	a := &app{Console: streams, version: version, json: toggleFlag("json", "print JSON: one object, or one a line for a list")}
	a.addGlobalFlags()
	return a
}

func (a *app) commands() *cli.Command {
	root := group("runner", "run jobs in WebAssembly sandboxes, from queues kept in Redis",
		a.initCommand(), a.devCommand(), a.buildCommand(), a.runCommand(), a.deployCommand(), a.serveCommand(),
		a.invokeCommand(), a.enqueueCommand(), a.statusCommand(),
		group("jobs", "look at jobs, and cancel, retry or delete them",
			a.jobsListCommand(), a.jobsShowCommand(), a.jobsWaitCommand(), a.jobsLogsCommand(),
			a.jobsCancelCommand(), a.jobsRetryCommand(), a.jobsDeleteCommand()),
		group("functions", "look at deployed functions, and roll back, pause or delete them",
			a.functionsListCommand(), a.functionsShowCommand(), a.functionsVersionsCommand(), a.functionsRollbackCommand(),
			a.functionsPauseCommand(), a.functionsResumeCommand(), a.functionsDeleteCommand()),
		group("cron", "manage the triggers that make jobs on a schedule",
			a.cronAddCommand(), a.cronListCommand(), a.cronPauseCommand(), a.cronResumeCommand(),
			a.cronTriggerCommand(), a.cronDeleteCommand(), a.cronNextCommand()),
		group("kv", "read and edit the key-value stores of handlers",
			a.kvListCommand(), a.kvGetCommand(), a.kvSetCommand(), a.kvDeleteCommand()),
		group("sdk", "manage a project's copy of the Go SDK", a.sdkUpdateCommand()),
		a.completionCommand(),
	)
	root.UsageText = "runner init myapp && cd myapp && runner dev\n" + `runner invoke hello --data '{"name":"Ada"}'`
	root.Flags = []cli.Flag{&cli.BoolFlag{Name: "version", Usage: "print the version", DisableDefaultText: true}}
	nameCommands(root, root.Name)
	return root
}

// Main runs the command that args name, and returns the exit code.
func Main(ctx context.Context, streams *console.Console, version string, args []string) int {
	a := newApp(streams, version)
	err := a.dispatch(ctx, args)
	if err = cmp.Or(err, a.WriteErr()); err == nil {
		return 0
	}
	a.Notef("runner: %v", err)
	_, isUsage := errors.AsType[usageError](err)
	switch {
	case errors.Is(err, errInterrupted):
		return exitInterrupted
	case isUsage, errors.Is(err, scheduler.ErrInvalid), errors.Is(err, scheduler.ErrTooLarge):
		return exitUsage
	default:
		return exitFailure
	}
}

func (a *app) dispatch(ctx context.Context, args []string) error {
	root := a.commands()
	if len(args) > 0 && args[0] == completeWord {
		a.complete(root, args[1:])
		return nil
	}
	line, err := parseLine(root, args)
	switch {
	case err != nil:
		return err
	case line.version:
		a.Printf("runner %s", a.version)
		return nil
	case line.help:
		a.printHelp(a.Out, line.command)
		return nil
	case line.command.Action == nil:
		a.printHelp(a.Err, line.command)
		return usagef("name one of the commands above")
	}
	parser := &cli.App{
		Name: root.Name, Commands: root.Subcommands, HideHelp: true, Writer: a.Out, ErrWriter: a.Err,
		ExitErrHandler: func(*cli.Context, error) {}, // Main chooses the exit code
	}
	return parser.RunContext(ctx, line.ordered())
}

// usageError is wrong usage or configuration, as opposed to a failure.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// asUsage marks an error, if there is one, as wrong usage or configuration.
func asUsage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}
