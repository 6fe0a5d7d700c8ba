package cli

import (
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

// jobFlags are the flags that describe a job.
type jobFlags struct {
	data, key, lock, group     *option[string]
	priority, retries          *option[int]
	delay, keyWindow, debounce *option[time.Duration]
	at                         *option[time.Time]
	after                      *option[[]string]
}

func newJobFlags() *jobFlags {
	return &jobFlags{
		data:      dataFlag(),
		priority:  priorityFlag(),
		delay:     durationFlag("delay", "run after this `DURATION`, such as 90s or 2d"),
		at:        timeFlag("at", "run at this `TIME`, which is local unless it has a zone"),
		retries:   numberFlag("retries", "retry a failure up to `N` times", 0),
		key:       nameFlag("key", "while a job with this `KEY` is unfinished, use it and make no other"),
		keyWindow: durationFlag("key-window", "keep the key for this `DURATION`, even once its job has finished"),
		debounce:  durationFlag("debounce", "wait this `DURATION`; a repeat of the key replaces the payload and restarts the wait"),
		lock:      nameFlag("lock", "never overlap another job with this `LOCK`"),
		group:     nameFlag("group", "the `GROUP` (tenant) to take turns and count limits in"),
		after:     listFlag("after", "wait for the job `ID` to succeed; can be repeated", commaSeparated(parseName)),
	}
}

func dataFlag() *option[string] {
	return textFlag("data d", "the payload: `TEXT`, @FILE, or - for standard input")
}

func priorityFlag() *option[int] {
	return numberFlag("priority", "a higher `N` runs first, from -1000 to 1000", math.MinInt)
}

func (f *jobFlags) all(more ...cli.Flag) []cli.Flag {
	return append([]cli.Flag{f.data, f.priority, f.delay, f.at, f.retries, f.key, f.keyWindow, f.debounce, f.lock, f.group, f.after}, more...)
}

// jobSpec returns the job that the flags describe, once it has been validated.
func (a *app) jobSpec(function string, f *jobFlags) (scheduler.JobSpec, error) {
	payload, err := a.readData(f.data.value, "payload", scheduler.MaxPayload)
	if err != nil {
		return scheduler.JobSpec{}, err
	}
	spec := scheduler.JobSpec{
		Function: function, Payload: payload, Priority: f.priority.pointer(), Retries: f.retries.pointer(),
		Delay: f.delay.value, At: f.at.value, Key: f.key.value, KeyWindow: f.keyWindow.value, Debounce: f.debounce.value,
		Lock: f.lock.value, Group: f.group.value, After: f.after.value,
	}
	if err := spec.Validate(); err != nil {
		return spec, err
	}
	if f.at.given {
		a.Notef("To run at %s (%s).", spec.At.Format(time.RFC3339),
			pick(time.Until(spec.At) > 0, relative(scheduler.Time{Time: spec.At}), "in the past, so at once"))
	}
	return spec, nil
}

// readData returns the bytes that TEXT, @FILE or - stands for, exactly, and
// reads no further than it takes to see that they are over the limit.
func (a *app) readData(argument, what string, limit int) ([]byte, error) {
	var source io.Reader = strings.NewReader(argument)
	if argument == "-" || argument == "@-" {
		source = a.In
	} else if path, isFile := strings.CutPrefix(argument, "@"); isFile {
		file, err := os.Open(path)
		if err != nil {
			return nil, usagef("reading the %s: %w (text that starts with @ can be given on standard input)", what, err)
		}
		defer file.Close()
		source = file
	}
	data, err := io.ReadAll(io.LimitReader(source, int64(limit)+1))
	if err != nil {
		return nil, usagef("reading the %s: %w", what, err)
	}
	if len(data) > limit {
		return nil, fmt.Errorf("the %s is %w: the limit is %s", what, scheduler.ErrTooLarge, scheduler.Size(limit))
	}
	return data, nil
}
