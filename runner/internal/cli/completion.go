package cli

import (
	"context"
	"embed"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

// completeWord is the hidden command that the completion scripts call, with
// the words before the cursor and, last, the word under it.
const completeWord = "__complete"

//go:embed completion
var completionScripts embed.FS

var shells = []string{"bash", "zsh", "fish", "powershell"}

func (a *app) completionCommand() *cli.Command {
	return a.leaf(command{
		name: "completion", args: "SHELL", summary: "print a completion script for bash, zsh, fish or powershell",
		examples: []string{
			`eval "$(runner completion bash)"     # in ~/.bashrc; the same for zsh, after compinit`,
			"runner completion fish | source",
			"runner completion powershell | Out-String | Invoke-Expression",
		},
		run: func(_ context.Context, args []string) error {
			shell, err := parseChoice(args[0], shells)
			if err != nil {
				return asUsage(err)
			}
			script, err := completionScripts.ReadFile("completion/" + shell)
			a.Bytes(script)
			return err
		},
	})
}

// complete prints what the last word could be. When it prints nothing, the
// shell offers files.
func (a *app) complete(root *cli.Command, words []string) {
	if len(words) == 0 {
		return
	}
	// The word under the cursor comes after a colon, as some shells drop an empty argument.
	before, partial := words[:len(words)-1], strings.TrimPrefix(words[len(words)-1], ":")
	line, _ := parseLine(root, before) // as far as it makes sense
	var candidates []string
	switch previous := slices.Concat([]string{""}, before)[len(before)]; {
	case isFlag(previous) && takesValue(line.command, strings.TrimLeft(previous, "-")):
		candidates = a.flagValues(previous)
	case strings.HasPrefix(partial, "-"):
		candidates = flagNames(line.command)
	case len(line.command.Subcommands) > 0:
		candidates = commandNames(line.command)
	case line.command.ArgsUsage == "SHELL":
		candidates = shells
	case len(line.args) > 0 && !strings.Contains(line.command.ArgsUsage, "..."):
	case strings.Contains(line.command.ArgsUsage, "NAME"), strings.HasPrefix(line.command.ArgsUsage, "STORE"):
		candidates = a.projectNames(strings.HasPrefix(line.command.HelpName, "runner cron"))
	}
	for _, candidate := range candidates {
		if strings.HasPrefix(candidate, partial) {
			a.Printf("%s", candidate)
		}
	}
}

func (a *app) flagValues(flag string) (values []string) {
	switch flag {
	case "--function":
		return a.projectNames(false)
	case "--state":
		for _, state := range scheduler.States() {
			values = append(values, string(state))
		}
	}
	return values
}

// projectNames come from the file alone, so that Tab never waits for Redis.
func (a *app) projectNames(triggers bool) (names []string) {
	p, _ := a.findProject()
	if p == nil {
		return nil
	}
	if !triggers {
		return p.Names()
	}
	for _, f := range p.Functions {
		for _, trigger := range f.Triggers {
			names = append(names, trigger.Name)
		}
	}
	return names
}
