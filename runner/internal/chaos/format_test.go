//go:build linux

package chaos

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

// Every later release must keep this passing, with the fixture as it is.
func TestWorkerDrainsFormat1(t *testing.T) {
	t.Parallel()
	server := schedtest.Redis(t)
	server.Load(t, "../../../scheduler/testdata/format-1.txt")
	f, ctx := newFleet(t, server, nil), t.Context()
	byLabel := func() map[string]*scheduler.Job {
		jobs := map[string]*scheduler.Job{}
		for job, err := range f.Jobs(ctx, scheduler.Filter{Bodies: true}) {
			f.must(err)
			jobs[strings.TrimRight(string(job.Payload), ".")] = job
		}
		return jobs
	}
	jobs := byLabel()
	states := map[scheduler.State][]string{
		scheduler.Scheduled: {"retrying", "sleeping", "delayed"},
		scheduler.Waiting:   {"parent", "locked out", "after"},
		scheduler.Ready:     {"child", "grouped", "keyed", "large"},
		scheduler.Running:   {"running"},
		scheduler.Succeeded: {"succeeded"},
		scheduler.Failed:    {"failed"},
		scheduler.Cancelled: {"cancelled"},
	}
	for state, labels := range states {
		for _, label := range labels {
			equal(f, "the state of "+label, jobs[label].State, state)
		}
	}
	equal(f, "the job that has the key", f.add(Task{}, scheduler.JobSpec{Key: "key"}), jobs["keyed"].ID)
	equal(f, "its priority", jobs["keyed"].Priority, 7)
	equal(f, "an earlier attempt's logs", f.job(jobs["retrying"].ID).History[0].Logs, "a line\n")
	versions, err := f.Versions(ctx, "f")
	f.must(err)
	equal(f, "the number of versions", len(versions), 2)
	applied, err := f.Apply(ctx, scheduler.ActionRetry, jobs["failed"].ID, jobs["cancelled"].ID)
	f.must(err)
	f.must(errors.Join(applied[0].Err, applied[1].Err))

	f.serve(server, patient...)
	f.eventually("the missed tick's job", func() bool { return byLabel()["tick"] != nil })
	for label, job := range byLabel() {
		equal(f, "the output of "+label, string(f.becomes(job.ID, scheduler.Succeeded).Output), string(job.Payload))
	}
	equal(f, "the running job's history", outcomes(f.job(jobs["running"].ID)), "lost succeeded")
	entries, err := f.Store("f").List(ctx, "", "", 10)
	f.must(err)
	var stored string
	for _, entry := range entries {
		stored += fmt.Sprintf("%s=%q ", entry.Key, entry.Value)
	}
	// Five of the 13 had done their step already.
	equal(f, "the store", stored, `bytes="\x00\xff" runs="13" steps="13" `)
	paused, err := f.Trigger(ctx, "paused")
	f.must(err)
	equal(f, "the jobs of the paused trigger", paused.Fired, 0)
	_, err = f.Rollback(ctx, "f", 1)
	f.must(err)
	job := f.becomes(f.add(Task{}, scheduler.JobSpec{}), scheduler.Succeeded)
	equal(f, "the version after a rollback", job.Version, 1)
}
