package cli

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/runner/internal/console"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

// logsJSON is a piece of one attempt's logs.
type logsJSON struct {
	Attempt int    `json:"attempt"`
	Logs    string `json:"logs"`
}

func (a *app) jobsLogsCommand() *cli.Command {
	following := toggleFlag("follow f", "keep printing until the job has finished")
	return a.leaf(command{
		name: "logs", args: "ID", summary: "print what a job's attempts logged",
		examples: []string{"runner jobs logs 1798906458123456 --follow"},
		flags:    []cli.Flag{following, a.json},
		online: func(ctx context.Context, s *scheduler.Scheduler, args []string) error {
			job, err := s.Inspect(ctx, args[0])
			if err != nil {
				return err
			}
			tail := newLogTail(func(attempt scheduler.Attempt, text string, first bool) {
				if a.json.on {
					_ = console.JSON(a.Console, logsJSON{Attempt: attempt.Number, Logs: text}) // Main reports a failure to write
					return
				}
				if first && (attempt.Number > 1 || job.Attempts > 1) {
					a.Notef("Attempt %d:", attempt.Number)
				}
				a.Bytes([]byte(text))
			})
			if tail.look(job); !following.on || job.State.Finished() {
				if len(tail.seen) == 0 {
					a.Notef("Job %s is %s, and has logged nothing.", job.ID, job.State)
				}
				return nil
			}
			progress := ""
			if _, err := follow(ctx, s, job.ID, func(job *scheduler.Job) {
				if tail.look(job); job.Progress != nil && describeProgress(job) != progress {
					progress = describeProgress(job)
					a.Notef("Progress: %s", progress)
				}
			}); err != nil {
				return err
			}
			return lookLast(ctx, s, job.ID, tail.look)
		},
	})
}
