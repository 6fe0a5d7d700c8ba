package measure

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/wasmrunner/wasm-runner/bench/internal/queue"
	"github.com/wasmrunner/wasm-runner/bench/internal/rig"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

// imports are the ways to enqueue that the headline leaves out.
func imports() []Measure {
	lines := func(ctx context.Context, b *Bench) error {
		return b.compete(ctx, contest{among: alone, setup: of("echo")}, func(t *trial) error {
			jobs := t.jobs(b.scaled(drainJobs), 0)
			var input bytes.Buffer
			for _, job := range jobs {
				fmt.Fprintf(&input, "%s\n", job.Payload)
			}
			cmd := t.runner().Command(ctx, "enqueue", "echo", "--lines", "-")
			cmd.Stdin = &input
			start := time.Now()
			if _, err := rig.Output(cmd); err != nil {
				return err
			}
			elapsed := time.Since(start)
			return t.conclude(ctx, t.Serve(ctx), throughput("`runner enqueue --lines`"), rate(len(jobs), elapsed))
		})
	}
	return []Measure{
		{Name: "enqueue/lines", run: lines},
		overHTTP("enqueue/http-bulk", throughput("Bulk enqueue over HTTP"), drainJobs, queue.Bulk, true),
		overHTTP("enqueue/http-single", throughput("Single enqueues over HTTP, jobs paused"), 10_000, queue.Single, true),
	}
}

// operation is something that an operator does to all jobs, and the state that they
// are in afterwards, or none if they are gone.
type operation struct {
	action string
	flags  []string
	leaves scheduler.State
}

var bulkOperations = []operation{
	{"cancel", []string{"--all"}, scheduler.Cancelled},
	{"retry", []string{"--all"}, scheduler.Ready},
	{"delete", []string{"--all", "--yes"}, ""},
}

func operations() []Measure {
	const jobs = 20_000
	byCommand := func(ctx context.Context, b *Bench) error {
		return b.compete(ctx, contest{among: alone, setup: of("echo")}, func(t *trial) error {
			q := t.runner()
			if err := t.queuePaused(ctx, jobs); err != nil {
				return err
			}
			start := time.Now()
			listed, err := rig.Output(q.Command(ctx, "jobs", "list", "--limit", "0", "--json"))
			if err != nil {
				return err
			}
			if count := bytes.Count(listed, []byte("\n")); count != len(t.made) {
				return fmt.Errorf("%d jobs of %d were listed", count, len(t.made))
			}
			t.record(throughput("`runner jobs list --limit 0`"), rate(len(t.made), time.Since(start)))
			return t.operate(ctx, "`runner jobs ACTION --all`", func(o operation) error {
				_, err := rig.Output(q.Command(ctx, append([]string{"jobs", o.action}, o.flags...)...))
				return err
			})
		})
	}
	byRequest := func(ctx context.Context, b *Bench) error {
		return b.compete(ctx, contest{among: alone, setup: of("echo")}, func(t *trial) error {
			if err := t.queuePaused(ctx, jobs); err != nil {
				return err
			}
			api, err := t.runner().Listen(ctx)
			if err != nil {
				return err
			}
			return t.operate(ctx, "`POST /v1/jobs/ACTION`", func(o operation) error {
				_, err := api.Do(ctx, http.MethodPost, "/v1/jobs/"+o.action+"?all=true", nil, http.StatusOK)
				return err
			})
		})
	}
	return []Measure{{Name: "operate/cli", run: byCommand}, {Name: "operate/http", run: byRequest}}
}

func (t *trial) queuePaused(ctx context.Context, n int) error {
	if err := t.Pause(ctx, true); err != nil {
		return err
	}
	_, err := t.Enqueue(ctx, t.jobs(t.bench.scaled(n), 0), queue.Bulk)
	return err
}

// operate times each bulk operation, and checks where it left the jobs.
func (t *trial) operate(ctx context.Context, title string, do func(operation) error) error {
	for _, o := range bulkOperations {
		start := time.Now()
		if err := do(o); err != nil {
			return err
		}
		elapsed := time.Since(start)
		counts, err := t.runner().Scheduler.Counts(ctx)
		if err != nil {
			return err
		}
		for state, count := range counts {
			if state == o.leaves && count != int64(len(t.made)) || state != o.leaves && count != 0 {
				return fmt.Errorf("%s of %d jobs left %v", o.action, len(t.made), counts)
			}
		}
		t.record(throughput(strings.Replace(title, "ACTION", o.action, 1)), rate(len(t.made), elapsed))
	}
	return nil
}
