package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/runner/internal/console"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

func (a *app) statusCommand() *cli.Command {
	return a.leaf(command{
		name: "status", summary: "show jobs by state, workers and their load, and anything amiss",
		examples: []string{"runner status", "runner status --json | jq .jobs.failed"},
		flags:    []cli.Flag{a.json},
		online: func(ctx context.Context, s *scheduler.Scheduler, _ []string) error {
			status, err := s.Status(ctx)
			if err != nil {
				return err
			}
			if a.json.on {
				return console.JSON(a.Console, status)
			}
			a.printRedis(status)
			a.printBacklog(status)
			a.printWorkers(status.Workers)
			for i, warning := range status.Warnings {
				a.Printf("%sWarning: %s", pick(i == 0, "\n", ""), warning)
			}
			return nil
		},
	})
}

func (a *app) printRedis(status *scheduler.Status) {
	redis := status.Redis
	memory := ""
	if redis.UsedMemory > 0 {
		memory = size(redis.UsedMemory) + pick(redis.MaxMemory > 0, " of "+size(redis.MaxMemory), "") + " used, "
	}
	a.fields([][2]string{
		{"Namespace", status.Namespace},
		{"Redis", redis.Address + pick(redis.Version != "", ", version "+redis.Version, "") + ", " + count(redis.Replicas, "replica")},
		{"Persistence", cmp.Or(map[string]string{
			"aof":       "append-only file: jobs survive a restart",
			"snapshots": "snapshots only: a crash loses the jobs since the last one",
			"none":      "none: a restart loses every job",
		}[redis.Persistence], redis.Persistence)},
		{"Memory", memory + size(redis.FailedBytes) + " held by failed jobs"},
	})
}

func (a *app) printBacklog(status *scheduler.Status) {
	a.Printf("")
	if len(status.Functions) == 0 {
		a.Printf("No functions are deployed; see `runner deploy`.")
		return
	}
	heading := []string{"FUNCTION", "QUEUE"}
	for _, state := range scheduler.States() {
		heading = append(heading, strings.ToUpper(string(state)))
	}
	table := a.Table(append(heading, "NEXT JOB WAITED")...)
	row := func(name, queue string, jobs map[scheduler.State]int64, waited string) {
		cells := []string{name, queue}
		for _, state := range scheduler.States() {
			cells = append(cells, humanize.Comma(jobs[state]))
		}
		table.Row(append(cells, waited)...)
	}
	for _, f := range status.Functions {
		waited := pick(f.OldestReady.IsZero(), "", elapsed(max(status.Now.Sub(f.OldestReady.Time), 0)))
		row(f.Name+pick(f.Paused, " (paused)", ""), f.Queue, f.Jobs, waited)
	}
	if len(status.Functions) > 1 {
		row("(all)", "", status.Jobs, "")
	}
	table.Flush()
}

func (a *app) printWorkers(workers []scheduler.Worker) {
	a.Printf("")
	if len(workers) == 0 {
		a.Printf("No workers are running; start one with `runner serve`.")
		return
	}
	table := a.Table("WORKER", "HOST", "PID", "RUNNING", "QUEUES", "STARTED")
	for _, w := range workers {
		table.Row(w.ID, w.Host, fmt.Sprint(w.PID), fmt.Sprintf("%d of %d", w.Running, w.Capacity),
			cmp.Or(strings.Join(w.Queues, ","), "all"), relative(w.StartedAt))
	}
	table.Flush()
}
