package cli

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

// command describes a command that does something, as opposed to a group.
type command struct {
	name string
	// args shows the arguments, and so also says how many there are: "NAME",
	// "[NAME...]", "STORE KEY".
	args           string
	summary, about string
	examples       []string
	flags          []cli.Flag
	// Either run is set, or online, which is given the target's scheduler.
	run    func(ctx context.Context, args []string) error
	online func(ctx context.Context, s *scheduler.Scheduler, args []string) error
}

func (a *app) leaf(c command) *cli.Command {
	run := c.run
	if run == nil {
		run = func(ctx context.Context, args []string) error {
			return a.connected(ctx, func(s *scheduler.Scheduler) error { return c.online(ctx, s, args) })
		}
	}
	return &cli.Command{
		Name: c.name, ArgsUsage: c.args, Usage: c.summary, Description: c.about, HideHelp: true,
		UsageText: strings.Join(c.examples, "\n"),
		Flags:     slices.Concat(c.flags, a.globalFlags()),
		OnUsageError: func(_ *cli.Context, err error, _ bool) error {
			return flagError(c.flags, err)
		},
		Action: func(call *cli.Context) error {
			if err := checkArgs(call.Command, call.Args().Slice()); err != nil {
				return err
			}
			return run(call.Context, call.Args().Slice())
		},
	}
}

// group holds commands, and borrows its example from the first.
func group(name, summary string, commands ...*cli.Command) *cli.Command {
	return &cli.Command{Name: name, Usage: summary, UsageText: commands[0].UsageText, Subcommands: commands, HideHelp: true}
}

func nameCommands(c *cli.Command, name string) {
	c.HelpName = name
	for _, sub := range c.Subcommands {
		nameCommands(sub, name+" "+sub.Name)
	}
}

func checkArgs(c *cli.Command, args []string) error {
	wanted := strings.Fields(c.ArgsUsage)
	usage := strings.TrimSpace(c.HelpName + " " + c.ArgsUsage)
	switch {
	case len(args) < len(wanted) && !strings.HasPrefix(wanted[len(args)], "["):
		return usagef("%s is missing; usage: %s", strings.TrimSuffix(wanted[len(args)], "..."), usage)
	case len(args) > len(wanted) && !strings.Contains(c.ArgsUsage, "..."):
		hint := ""
		if findFlag(c, "data") != nil {
			hint = "; give a payload with --data"
		} else if len(wanted) > 0 {
			hint = "; put quotes around an argument that holds spaces"
		}
		return usagef("unexpected argument %q%s; usage: %s", args[len(wanted)], hint, usage)
	}
	return nil
}

const helpTemplate = `{{.HelpName}}: {{.Usage}}

Usage:
  {{.HelpName}}{{if .Subcommands}} COMMAND{{end}}{{with .ArgsUsage}} {{.}}{{end}} [flags]
{{with .Description}}
{{.}}
{{end}}{{with .Subcommands}}
Commands:
{{range .}}  {{.Name}}	{{.Usage}}
{{end}}{{end}}{{with .Own}}
Flags:
{{range .}}  {{.}}
{{end}}{{end}}
Global flags:
{{range .Global}}  {{.}}
{{end}}
Examples:
{{indent 2 .UsageText}}
{{if .Subcommands}}
Run "{{.HelpName}} COMMAND --help" for more about one.
{{end}}`

func (a *app) printHelp(to io.Writer, c *cli.Command) {
	global := a.globalFlags()
	own := slices.DeleteFunc(slices.Clone(c.Flags), func(f cli.Flag) bool { return slices.Contains(global, f) })
	cli.HelpPrinter(to, helpTemplate, struct {
		*cli.Command
		Own, Global []cli.Flag
	}{c, own, global})
}
