package cli

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

// enqueuedJSON is what `enqueue --json` prints for each job or refused line.
type enqueuedJSON struct {
	Line      int    `json:"line,omitempty"`
	ID        string `json:"id,omitempty"`
	Duplicate bool   `json:"duplicate,omitempty"`
	Error     string `json:"error,omitempty"`
}

func (a *app) enqueueCommand() *cli.Command {
	flags := newJobFlags()
	lines := nameFlag("lines", "make one job from each line of `FILE`, or of standard input for -")
	return a.leaf(command{
		name: "enqueue", args: "NAME", summary: "enqueue jobs and print their ids, one a line",
		examples: []string{
			`runner enqueue hello --data '{"name":"Ada"}' --delay 10m --priority 5`,
			"runner enqueue webhook --lines events.jsonl --group acme > ids.txt",
		},
		flags: flags.all(lines, a.json),
		run: func(ctx context.Context, args []string) error {
			if lines.given && flags.data.given {
				return usagef("each of the --lines is a payload, so leave out --data")
			}
			if lines.given && flags.key.given {
				return usagef("--key would make all the --lines one job, and drop the other payloads; leave one of them out")
			}
			spec, err := a.jobSpec(args[0], flags)
			if err != nil {
				return err
			}
			if lines.given {
				return a.enqueueLines(ctx, spec, lines.value)
			}
			return a.connected(ctx, func(s *scheduler.Scheduler) error {
				queued, err := s.Enqueue(ctx, spec)
				if err != nil {
					return err
				}
				a.noteDuplicate(spec, queued)
				return report(a, enqueuedJSON{ID: queued.ID, Duplicate: queued.Duplicate}, "%s", queued.ID)
			})
		},
	})
}

func (a *app) noteDuplicate(spec scheduler.JobSpec, queued scheduler.Enqueued) {
	if queued.Duplicate {
		a.Notef("Job %s already has the key %q, so %s.", queued.ID, spec.Key,
			pick(spec.Debounce > 0, "its payload was replaced and its wait restarted", "no other was made"))
	}
}
