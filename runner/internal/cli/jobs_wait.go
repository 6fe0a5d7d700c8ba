package cli

import (
	"bytes"
	"context"
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

func (a *app) jobsWaitCommand() *cli.Command {
	timeout := durationFlag("timeout wait", "stop waiting after this `DURATION`")
	return a.leaf(command{
		name: "wait", args: "ID...", summary: "wait for jobs to finish, and print their outputs",
		about:    "With several jobs, the outputs come in the order of the ids and each ends with a newline.",
		examples: []string{"runner jobs wait 1798906458123456", "runner enqueue hello --lines names.jsonl | xargs runner jobs wait"},
		flags:    []cli.Flag{timeout, a.json},
		online: func(ctx context.Context, s *scheduler.Scheduler, ids []string) error {
			ctx, cancel := waitAtMost(ctx, timeout)
			defer cancel()
			var failures []error
			for _, id := range ids {
				job, err := a.await(ctx, s, id)
				if err == nil {
					if len(ids) > 1 && !a.json.on && !bytes.HasSuffix(job.Output, []byte("\n")) {
						job.Output = append(job.Output, '\n')
					}
					err = a.printResult(job)
				} else if !errors.Is(err, scheduler.ErrNotFound) {
					return errors.Join(append(failures, err)...)
				}
				failures = append(failures, err)
			}
			return errors.Join(failures...)
		},
	})
}
