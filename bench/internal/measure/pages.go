package measure

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/wasmrunner/wasm-runner/bench/internal/queue"
	"github.com/wasmrunner/wasm-runner/bench/internal/report"
	"github.com/wasmrunner/wasm-runner/bench/internal/rig"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

// page is the requests that the dashboard makes for one of its pages, and text that
// the last one's answer must hold. JOB stands for the id of a job.
type page struct{ name, requests, want string }

var dashboard = []page{
	{"overview", "/ /v1/activity?span=24h /v1/status", `"hello"`},
	{"jobs", "/v1/status /v1/jobs?limit=50", `"ready"`},
	{"failed jobs", "/v1/status /v1/jobs?limit=50&state=failed", `"failed"`},
	{"jobs of a function", "/v1/status /v1/jobs?limit=50&function=echo&state=succeeded", `"succeeded"`},
	{"first scan for an error's text", "/v1/status /v1/jobs?limit=50&error=absent", `"jobs"`},
	{"first scan for a group", "/v1/status /v1/jobs?limit=50&group=absent", `"jobs"`},
	{"job", "/v1/jobs/JOB", `"history"`},
	{"function", "/v1/functions/hello/versions /v1/functions/hello", `"settings"`},
	{"triggers", "/v1/functions /v1/triggers", `"tick"`},
	{"store", "/v1/stores/store/entries?limit=50", `"jobs"`},
	{"metrics scrape", "/metrics", `function="hello"`},
}

func pages() []Measure {
	return []Measure{{Name: "http/pages", run: func(ctx context.Context, b *Bench) error {
		return b.tryRunner(ctx, of("echo", "fail", "store", "stamp", "hello"), func(t *trial, q *queue.Runner) error {
			api, err := q.Listen(ctx)
			if err != nil {
				return err
			}
			id, err := t.store(ctx, b.scaled(1_000_000))
			if err != nil {
				return err
			}
			var turns []func() error
			for _, p := range dashboard {
				metric := report.Metric{Name: "With a million jobs: " + p.name, Unit: report.Millis, Limit: 100}
				turns = append(turns, func() error { return b.clock(metric, func() error { return p.load(ctx, api, id) }) })
			}
			for _, line := range []string{"status", "jobs list", "jobs show " + id} {
				metric := duration("With a million jobs: `runner " + strings.Replace(line, id, "ID", 1) + "`")
				turns = append(turns, func() error {
					return b.clock(metric, func() error { _, err := rig.Output(q.Command(ctx, strings.Fields(line)...)); return err })
				})
			}
			return b.repeat(func() error { return inTurn(turns...) })
		})
	}}}
}

// store fills Redis with n jobs and a trigger. A twentieth of the jobs have run, and
// some of those failed; the rest are ready. It returns the id of one that has run.
func (t *trial) store(ctx context.Context, n int) (id string, err error) {
	q := t.runner()
	t.functions = []string{"echo", "fail", "store", "echo"}
	if err := t.run(ctx, t.jobs(max(4, n/20), 0)); err != nil {
		return "", err
	}
	if _, err := t.check(ctx); err != nil {
		return "", err
	}
	finished, err := q.Scheduler.List(ctx, scheduler.Filter{}, "", 1)
	if err != nil {
		return "", err
	}
	t.functions = []string{"hello"}
	backlog := t.jobs(n-n/20, 0)
	return finished.Jobs[0].ID, inTurn(
		func() error { return q.Tick(ctx, "@yearly") },
		func() error { return t.Pause(ctx, true) },
		func() error { _, err := t.Enqueue(ctx, backlog, queue.Bulk); return err },
		func() error { return t.expectUnfinished(ctx, len(backlog)) },
	)
}

func (t *trial) expectUnfinished(ctx context.Context, want int) error {
	unfinished, err := t.Unfinished(ctx)
	if err == nil && unfinished != want {
		err = fmt.Errorf("%d jobs are unfinished, and %d should be", unfinished, want)
	}
	return err
}

// load makes the requests together, as a browser does.
func (p page) load(ctx context.Context, api *queue.API, id string) error {
	var group errgroup.Group
	paths := strings.Fields(strings.ReplaceAll(p.requests, "JOB", id))
	for i, path := range paths {
		group.Go(func() error {
			body, err := api.Do(ctx, http.MethodGet, path, nil, http.StatusOK)
			if err == nil && i == len(paths)-1 && !bytes.Contains(body, []byte(p.want)) {
				err = fmt.Errorf("the answer to %s lacks %s: %.200s", path, p.want, body)
			}
			return err
		})
	}
	return group.Wait()
}
