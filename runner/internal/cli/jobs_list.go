package cli

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/runner/internal/console"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

const defaultLimit = 50

func limitFlag() *option[int] {
	return numberFlag("limit", fmt.Sprintf("list at most `N` (default %d), or all for 0", defaultLimit), 0)
}

func (a *app) jobsListCommand() *cli.Command {
	filters, limit := newFilterFlags(), limitFlag()
	return a.leaf(command{
		name: "list", summary: "list jobs, newest first",
		examples: []string{"runner jobs list --state failed --since 2h", "runner jobs list --function hello --limit 0 --json"},
		flags:    filters.all(limit, a.json),
		online: func(ctx context.Context, s *scheduler.Scheduler, _ []string) error {
			filter := filters.filter()
			filter.Bodies = a.json.on
			return jobListing().stream(a, limit.or(defaultLimit), s.Jobs(ctx, filter))
		},
	})
}

func jobListing() listing[*scheduler.Job] {
	return listing[*scheduler.Job]{
		heading: []string{"ID", "FUNCTION", "VERSION", "STATE", "PRIORITY", "ATTEMPTS", "GROUP", "ENQUEUED", "DETAIL"},
		row: func(job *scheduler.Job) []string {
			detail := job.Error
			if job.State == scheduler.Scheduled {
				detail = "runs " + relative(job.RunAt) + pick(detail != "", ", after: "+detail, "")
			}
			return []string{
				job.ID, job.Function, version(job.Version), string(job.State), strconv.Itoa(job.Priority), strconv.Itoa(job.Attempts),
				console.Summary(job.Group, 24), relative(job.EnqueuedAt), console.Summary(detail, summaryWidth),
			}
		},
		none: "No jobs match.",
	}
}

// filterFlags choose jobs, for listing them and for acting on them in bulk.
type filterFlags struct {
	states                *option[[]scheduler.State]
	function, group, text *option[string]
	version               *option[int]
	since                 *option[time.Time]
}

func newFilterFlags() *filterFlags {
	return &filterFlags{
		states: listFlag("state", "only jobs in this `STATE`, or in any of several separated by commas",
			commaSeparated(func(text string) (scheduler.State, error) { return parseChoice(text, scheduler.States()) })),
		function: nameFlag("function", "only jobs of the function `NAME`"),
		group:    nameFlag("group", "only jobs of this `GROUP`"),
		version:  newOption("version", "only jobs whose latest attempt ran on version `N`", parseVersion),
		since:    newOption("since", "only jobs enqueued since a `TIME`, or within a duration such as 2h", parseSince),
		text:     nameFlag("error", "only jobs whose error holds this `TEXT`"),
	}
}

func parseSince(text string) (time.Time, error) { return scheduler.ParseSince(text, time.Local) }

func (f *filterFlags) all(more ...cli.Flag) []cli.Flag {
	return append([]cli.Flag{f.states, f.function, f.group, f.version, f.since, f.text}, more...)
}

func (f *filterFlags) given() bool {
	return f.states.given || f.function.given || f.group.given || f.version.given || f.since.given || f.text.given
}

func (f *filterFlags) filter() scheduler.Filter {
	return scheduler.Filter{
		States: f.states.value, Function: f.function.value, Group: f.group.value,
		Version: f.version.value, Since: f.since.value, Error: f.text.value,
	}
}
