package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

// option is a flag that holds its value as the type that it is used as.
type option[T any] struct {
	*cli.GenericFlag
	value T
	given bool
	// failure is why the text that was given could not be read.
	failure error
}

// setter is a function as a [flag.Value]. It keeps the text, because urfave/cli
// sets each alias of a flag to the String of the name that was given.
type setter struct {
	set  func(string) error
	text string
}

func (s *setter) Set(text string) error {
	s.text = text
	return s.set(text)
}

func (s *setter) String() string { return s.text }

// newOption makes a flag from its names ("data d"), its usage, in which a word
// in backquotes names the value, and the way to read that value.
func newOption[T any](names, usage string, parse func(string) (T, error)) *option[T] {
	all := strings.Fields(names)
	o := &option[T]{GenericFlag: &cli.GenericFlag{Name: all[0], Aliases: all[1:], Usage: usage}}
	o.Value = &setter{set: func(text string) error {
		value, err := parse(text)
		if err != nil {
			o.failure = fmt.Errorf("%s: %w", strings.Join(append([]string{"--" + o.Name}, o.EnvVars...), " or "), err)
			return err
		}
		o.value, o.given = value, true
		return nil
	}}
	return o
}

// or returns the flag's value if it was given, and otherwise fallback.
func (o *option[T]) or(fallback T) T {
	if o.given {
		return o.value
	}
	return fallback
}

// pointer returns the flag's value, or nil if it was not given.
func (o *option[T]) pointer() *T {
	if o.given {
		return &o.value
	}
	return nil
}

// fromEnv lets a variable stand in for the flag.
func (o *option[T]) fromEnv(variable string) *option[T] {
	o.EnvVars = []string{variable}
	return o
}

func (o *option[T]) parseError() error { return o.failure }

// flagError prefers a flag's own complaint to the wording of package flag.
func flagError(flags []cli.Flag, err error) error {
	for _, flag := range flags {
		if o, ok := flag.(interface{ parseError() error }); ok && o.parseError() != nil {
			return asUsage(o.parseError())
		}
	}
	return asUsage(err)
}

func textFlag(names, usage string) *option[string] {
	return newOption(names, usage, func(text string) (string, error) { return text, nil })
}

// nameFlag is for text that a script's unset variable must not leave empty.
func nameFlag(names, usage string) *option[string] { return newOption(names, usage, parseName) }

func parseName(text string) (string, error) {
	if text == "" {
		return "", errors.New("the value is empty")
	}
	return text, nil
}

func choiceFlag(names, usage string, choices ...string) *option[string] {
	return newOption(names, usage+": "+strings.Join(choices, ", "), func(text string) (string, error) {
		return parseChoice(text, choices)
	})
}

func parseChoice[T ~string](text string, choices []T) (T, error) {
	if !slices.Contains(choices, T(text)) {
		return "", fmt.Errorf("%q is not one of %q", text, choices)
	}
	return T(text), nil
}

func numberFlag(names, usage string, least int) *option[int] {
	return newOption(names, usage, func(text string) (int, error) {
		number, err := strconv.Atoi(text)
		if err != nil {
			return 0, fmt.Errorf("%q is not a whole number", text)
		}
		if number < least {
			return 0, fmt.Errorf("%d is too low; the least is %d", number, least)
		}
		return number, nil
	})
}

func durationFlag(names, usage string) *option[time.Duration] {
	return newOption(names, usage, scheduler.ParseDuration)
}

func timeFlag(names, usage string) *option[time.Time] {
	return newOption(names, usage, parseLocalTime)
}

func parseLocalTime(text string) (time.Time, error) { return scheduler.ParseTime(text, time.Local) }

// listFlag is a flag that can be repeated; parse gives the items of one use.
// It has one name, as an alias would add the last items twice.
func listFlag[T any](name, usage string, parse func(string) ([]T, error)) *option[[]T] {
	var list []T
	return newOption(name, usage, func(text string) ([]T, error) {
		items, err := parse(text)
		list = append(list, items...)
		return list, err
	})
}

// commaSeparated reads "a,b" for a listFlag.
func commaSeparated[T any](parse func(string) (T, error)) func(string) ([]T, error) {
	return func(text string) ([]T, error) {
		var items []T
		for part := range strings.SplitSeq(text, ",") {
			item, err := parse(strings.TrimSpace(part))
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		return items, nil
	}
}

// toggle is a flag without a value.
type toggle struct {
	*cli.BoolFlag
	on bool
}

func toggleFlag(names, usage string) *toggle {
	all := strings.Fields(names)
	t := &toggle{}
	t.BoolFlag = &cli.BoolFlag{Name: all[0], Aliases: all[1:], Usage: usage, Destination: &t.on, DisableDefaultText: true}
	return t
}

func yesFlag() *toggle { return toggleFlag("yes y", "do not ask first") }
