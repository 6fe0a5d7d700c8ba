package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/runner/internal/console"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

// shownBody is how many characters of a payload or output `jobs show` prints.
const shownBody = 2000

func (a *app) jobsShowCommand() *cli.Command {
	return a.leaf(command{
		name: "show", args: "ID", summary: "show a job, its attempts, steps and children, and what it waits for",
		examples: []string{"runner jobs show 1798906458123456"},
		flags:    []cli.Flag{a.json},
		online: func(ctx context.Context, s *scheduler.Scheduler, args []string) error {
			job, err := s.Inspect(ctx, args[0])
			if err != nil {
				return err
			}
			if a.json.on {
				return console.JSON(a.Console, job)
			}
			a.printJob(job)
			a.printBody("Payload", job.Payload)
			a.printBody("Output", job.Output)
			if job.Error != "" {
				a.Printf("\nError:\n%s", console.Indent("  ", job.Error))
			}
			a.printHistory(job)
			return nil
		},
	})
}

func describeProgress(job *scheduler.Job) string {
	if job.Progress == nil {
		return ""
	}
	return strings.TrimSpace(fmt.Sprintf("%.0f%% %s", 100*job.Progress.Fraction, job.Progress.Message))
}

func (a *app) printJob(job *scheduler.Job) {
	a.fields([][2]string{
		{"Job", job.ID},
		{"Function", strings.TrimSpace(job.Function + " " + version(job.Version))},
		{"State", string(job.State)},
		{"Reason", job.Reason},
		{"Progress", describeProgress(job)},
		{"Priority", strconv.Itoa(job.Priority)},
		{"Attempts", strconv.Itoa(job.Attempts)},
		{"Worker", job.Worker},
		{"Key", job.Key},
		{"Lock", job.Lock},
		{"Group", job.Group},
		{"After", strings.Join(job.After, ", ")},
		{"Parent", job.Parent},
		{"Trigger", job.Trigger},
		{"Tick", moment(job.Tick)},
		{"Enqueued", moment(job.EnqueuedAt)},
		{"Due", moment(job.RunAt)},
		{"Started", moment(job.StartedAt)},
		{"Finished", moment(job.FinishedAt)},
	})
}

func (a *app) printBody(name string, body []byte) {
	if len(body) == 0 {
		return
	}
	if !utf8.Valid(body) {
		a.Printf("\n%s: %s, not text; --json gives it in base64", name, size(len(body)))
		return
	}
	start := fmt.Sprintf("%.*s", shownBody, body)
	a.Printf("\n%s%s:\n%s", name, pick(len(start) < len(body), " (the start of "+size(len(body))+"; --json gives it all)", ""),
		console.Indent("  ", start))
}

func (a *app) printHistory(job *scheduler.Job) {
	section(a, job.History, []string{"ATTEMPT", "OUTCOME", "VERSION", "WORKER", "STARTED", "TOOK", "ERROR"}, func(at scheduler.Attempt) []string {
		took := pick(at.FinishedAt.IsZero(), "", elapsed(at.FinishedAt.Sub(at.StartedAt.Time)))
		return []string{
			strconv.Itoa(at.Number), string(at.Outcome), version(at.Version), at.Worker, relative(at.StartedAt), took,
			console.Summary(at.Error, summaryWidth),
		}
	})
	section(a, job.Steps, []string{"STEP", "KIND", "FINISHED"}, func(step scheduler.Step) []string {
		return []string{step.Name, string(step.Kind), relative(step.FinishedAt)}
	})
	section(a, job.Children, []string{"CHILDREN", "TOTAL", "UNFINISHED", "IDS"}, func(batch scheduler.Batch) []string {
		ids := batch.IDs[:min(len(batch.IDs), 3)]
		return []string{
			batch.Name, strconv.Itoa(batch.Total), strconv.Itoa(batch.Unfinished),
			strings.Join(ids, " ") + pick(batch.Total > len(ids), " …", ""),
		}
	})
}

// section prints a table after a blank line, unless it would be empty.
func section[T any](a *app, items []T, heading []string, row func(T) []string) {
	if len(items) > 0 {
		a.Printf("")
		_ = listing[T]{heading: heading, row: row}.print(a, items, nil) // Main reports a failure to write
	}
}
