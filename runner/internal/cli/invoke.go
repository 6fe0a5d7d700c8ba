package cli

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/runner/internal/console"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

func (a *app) invokeCommand() *cli.Command {
	flags := newJobFlags()
	wait := durationFlag("wait", "stop waiting after this `DURATION`, and leave the job queued")
	return a.leaf(command{
		name: "invoke", args: "NAME", summary: "enqueue a job, wait for it, and print its output",
		about: "The job is not retried unless --retries asks for that.",
		examples: []string{
			`runner invoke hello --data '{"name":"Ada"}'`,
			"runner invoke thumbnail --data @photo.jpg --wait 30s > small.jpg",
		},
		flags: flags.all(wait, a.json),
		run: func(ctx context.Context, args []string) error {
			spec, err := a.jobSpec(args[0], flags)
			if err != nil {
				return err
			}
			spec.Retries = new(flags.retries.value)
			return a.connected(ctx, func(s *scheduler.Scheduler) error {
				waiting, release := interruptible(ctx, nil)
				defer release()
				// A signal does not cut this short, so that the job's id is always known.
				queued, err := s.Submit(ctx, spec)
				if err != nil {
					return err
				}
				a.noteDuplicate(spec, queued)
				waiting, cancel := waitAtMost(waiting, wait)
				defer cancel()
				job, err := a.await(waiting, s, queued.ID)
				if err != nil {
					return err
				}
				if job.State == scheduler.Failed {
					_ = lookLast(ctx, s, job.ID, a.noteLastLogs) // the failure is what matters now
				}
				return a.printResult(job)
			})
		},
	})
}

func (a *app) noteLastLogs(job *scheduler.Job) {
	if last := len(job.History) - 1; last >= 0 && job.History[last].Logs != "" {
		a.Notef("%s", console.Indent("| ", job.History[last].Logs))
	}
}
