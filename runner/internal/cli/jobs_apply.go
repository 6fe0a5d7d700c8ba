package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

func (a *app) jobsCancelCommand() *cli.Command {
	return a.jobsActionCommand(scheduler.ActionCancel, "Cancelled", "cancel unfinished jobs, stopping those that are running",
		"runner jobs cancel 1798906458123456", "runner jobs cancel --function webhook --group acme --dry-run")
}

func (a *app) jobsRetryCommand() *cli.Command {
	return a.jobsActionCommand(scheduler.ActionRetry, "Retried", "run failed or cancelled jobs again, with all their retries",
		"runner jobs retry 1798906458123456", "runner jobs retry --state failed --function webhook --version 7")
}

func (a *app) jobsDeleteCommand() *cli.Command {
	return a.jobsActionCommand(scheduler.ActionDelete, "Deleted", "delete jobs, with their results and logs",
		"runner jobs delete 1798906458123456", "runner jobs delete --state failed --error 'HTTP 410' --yes")
}

// jobsAction is one run of `jobs cancel`, `jobs retry` or `jobs delete`.
type jobsAction struct {
	*app
	action           scheduler.Action
	done             string
	filters          *filterFlags
	all, dryRun, yes *toggle
}

// tallyJSON is what a jobsAction reports.
type tallyJSON struct {
	Action scheduler.Action `json:"action"`
	DryRun bool             `json:"dry_run"`
	scheduler.Tally
}

func (a *app) jobsActionCommand(action scheduler.Action, done, summary string, examples ...string) *cli.Command {
	j := &jobsAction{
		app: a, action: action, done: done, filters: newFilterFlags(), yes: yesFlag(),
		all:    toggleFlag("all", "every job that this applies to"),
		dryRun: toggleFlag("dry-run", "list the jobs, and change nothing"),
	}
	return a.leaf(command{
		name: string(action), args: "[ID...]", summary: summary, examples: examples,
		about: "Name the jobs by id, or choose them with the filters of `jobs list`.",
		flags: j.filters.all(j.all, j.dryRun, j.yes, a.json),
		run: func(ctx context.Context, ids []string) error {
			if bulk := j.filters.given() || j.all.on; bulk == (len(ids) > 0) {
				return usagef("name the jobs to %s either by id, or with filters such as --state and --function (or --all)", action)
			}
			return a.connected(ctx, func(s *scheduler.Scheduler) error {
				if len(ids) > 0 {
					return j.byID(ctx, s, ids)
				}
				return j.inBulk(ctx, s)
			})
		},
	})
}

func (j *jobsAction) byID(ctx context.Context, s *scheduler.Scheduler, ids []string) error {
	tally, refused, err := s.ApplyEach(ctx, j.action, ids, j.dryRun.on)
	if err != nil {
		return err
	}
	var refusals []error
	for _, one := range refused {
		refusals = append(refusals, one.Err)
	}
	if tally.Matched > 0 || j.json.on {
		refusals = append(refusals, j.report(s, tally))
	}
	return errors.Join(refusals...)
}

func (j *jobsAction) inBulk(ctx context.Context, s *scheduler.Scheduler) error {
	filter := j.filters.filter()
	if j.dryRun.on {
		return j.rehearse(ctx, s, filter)
	}
	if j.action == scheduler.ActionDelete && !j.yes.on {
		tally, err := s.ApplyAll(ctx, j.action, filter, true, nil)
		if err != nil {
			return err
		}
		if tally.Matched == 0 {
			return j.report(s, tally)
		}
		if err := j.confirm(j.yes, fmt.Sprintf("delete %s from %s", count(tally.Matched, "job"), describeTarget(s))); err != nil {
			return err
		}
	}
	tally, err := s.ApplyAll(ctx, j.action, filter, false, nil)
	if err != nil && tally.Changed > 0 {
		return fmt.Errorf("stopped after %s: %w", count(tally.Changed, "job"), err)
	} else if err != nil {
		return err
	}
	return j.report(s, tally)
}

func (j *jobsAction) rehearse(ctx context.Context, s *scheduler.Scheduler, filter scheduler.Filter) error {
	jobs := jobListing()
	table := j.Table(jobs.heading...)
	tally, err := s.ApplyAll(ctx, j.action, filter, true, func(job *scheduler.Job) {
		if !j.json.on {
			table.Row(jobs.row(job)...)
		}
	})
	if err != nil {
		return err
	}
	if tally.Matched > 0 && !j.json.on {
		table.Flush()
	}
	return j.report(s, tally)
}

func (j *jobsAction) report(s *scheduler.Scheduler, tally scheduler.Tally) error {
	result := tallyJSON{Action: j.action, DryRun: j.dryRun.on, Tally: tally}
	if j.dryRun.on {
		return report(j.app, result, "Would %s %s in %s.", j.action, count(tally.Matched, "job"), describeTarget(s))
	}
	return report(j.app, result, "%s %s in %s.", j.done, count(tally.Changed, "job"), describeTarget(s))
}
