package cli

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

// commandLine is a command line taken apart. urfave/cli stops reading flags at
// the first argument, so it is given the parts in the order that it needs.
type commandLine struct {
	command       *cli.Command
	flags         []givenFlag
	args          []string
	help, version bool
}

type givenFlag struct {
	name, value string
	hasValue    bool
}

func parseLine(root *cli.Command, words []string) (*commandLine, error) {
	line := &commandLine{command: root}
	for i := 0; i < len(words); i++ {
		word := words[i]
		inGroup := len(line.command.Subcommands) > 0
		switch {
		case word == "--":
			line.args, i = append(line.args, words[i+1:]...), len(words)
		case word == "-h" || word == "--help" || word == "-help" || word == "help" && inGroup:
			line.help = true
		case (word == "--version" || word == "version") && line.command == root:
			line.version = true
		case isFlag(word):
			var given givenFlag
			given.name, given.value, given.hasValue = strings.Cut(strings.TrimLeft(word, "-"), "=")
			if !given.hasValue && takesValue(line.command, given.name) {
				if i++; i == len(words) {
					return line, usagef("--%s needs a value", given.name)
				}
				given.value, given.hasValue = words[i], true
			}
			line.flags = append(line.flags, given)
		case inGroup:
			sub := line.command.Command(word)
			if sub == nil {
				return line, usagef("%q is not a command%s Run `%s --help` for the list", word,
					sentenceEnd(scheduler.DidYouMean(word, commandNames(line.command))), line.command.HelpName)
			}
			line.command = sub
		default:
			line.args = append(line.args, word)
		}
	}
	return line, line.checkFlags()
}

// isFlag tells a flag from "-", which is standard input, and a negative number.
func isFlag(word string) bool {
	return len(word) > 1 && word[0] == '-' && (word[1] < '0' || word[1] > '9')
}

func (l *commandLine) checkFlags() error {
	if l.help || l.command.Action == nil {
		return nil
	}
	for _, given := range l.flags {
		if findFlag(l.command, given.name) == nil {
			return usagef("`%s` has no flag --%s%s Run `%[1]s --help` for the list", l.command.HelpName, given.name,
				sentenceEnd(scheduler.DidYouMean("--"+given.name, flagNames(l.command))))
		}
	}
	return nil
}

func sentenceEnd(question string) string {
	if question == "" {
		return "."
	}
	return question
}

// ordered returns the program, its commands, the flags and then the arguments.
func (l *commandLine) ordered() []string {
	words := strings.Fields(l.command.HelpName)
	for _, given := range l.flags {
		word := "--" + findFlag(l.command, given.name).Names()[0]
		if given.hasValue {
			word += "=" + given.value
		}
		words = append(words, word)
	}
	return slices.Concat(words, []string{"--"}, l.args)
}

// findFlag looks in a command or, for a group, in every command under it.
func findFlag(c *cli.Command, name string) cli.Flag {
	for _, flag := range c.Flags {
		if slices.Contains(flag.Names(), name) {
			return flag
		}
	}
	for _, sub := range c.Subcommands {
		if flag := findFlag(sub, name); flag != nil {
			return flag
		}
	}
	return nil
}

func takesValue(c *cli.Command, name string) bool {
	flag, ok := findFlag(c, name).(cli.DocGenerationFlag)
	return ok && flag.TakesValue()
}

func flagNames(c *cli.Command) []string {
	names := []string{"--help"}
	for _, flag := range c.Flags {
		names = append(names, "--"+flag.Names()[0])
	}
	return names
}

func commandNames(c *cli.Command) []string {
	var names []string
	for _, sub := range c.Subcommands {
		names = append(names, sub.Name)
	}
	return names
}
