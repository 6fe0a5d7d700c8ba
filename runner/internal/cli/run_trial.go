package cli

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wasmrunner/wasm-runner/functions"
	"github.com/wasmrunner/wasm-runner/runner/internal/build"
	"github.com/wasmrunner/wasm-runner/runner/internal/deploy"
	"github.com/wasmrunner/wasm-runner/runner/internal/project"
	"github.com/wasmrunner/wasm-runner/runner/internal/worker"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

const (
	// followUpHorizon is the longest delay of a follow-up job that `run` waits out.
	followUpHorizon = 10 * time.Second
	trialPoll       = 25 * time.Millisecond
)

// trial is one `runner run`: a job, and whatever jobs that one makes.
type trial struct {
	*app
	project   *project.Project
	main      build.Result
	scheduler *scheduler.Scheduler
	engine    *functions.Engine
	id        string
}

// forTrial leaves out triggers and retries.
func forTrial(f project.Function, module []byte) scheduler.Deployment {
	f.Triggers, f.Settings.Retries, f.Settings.KeepMax = nil, 0, embeddedKeep
	return deploymentOf(f, module)
}

// start deploys the function and enqueues its job. The project's other functions
// are only declared, so that jobs can be made for them: each is paused, with an
// empty module, until it has a job and is worth building.
func (t *trial) start(ctx context.Context, payload []byte) error {
	if err := t.deploy(ctx, t.main); err != nil {
		return err
	}
	for _, f := range t.project.Functions {
		if f.Name == t.main.Function.Name {
			continue
		}
		declared := forTrial(f, emptyCommand)
		declared.Kind, declared.Settings.Entry = string(functions.KindCommand), ""
		if _, err := t.scheduler.Deploy(ctx, []scheduler.Deployment{declared}, scheduler.DeployOptions{}); err != nil {
			return err
		}
		if err := t.scheduler.PauseFunction(ctx, f.Name, true); err != nil {
			return err
		}
	}
	queued, err := t.scheduler.Submit(ctx, scheduler.JobSpec{Function: t.main.Function.Name, Payload: payload})
	t.id = queued.ID
	return err
}

// emptyCommand is (module (memory (export "memory") 0) (func (export "_start"))).
var emptyCommand = []byte("\x00asm\x01\x00\x00\x00" + "\x01\x04\x01\x60\x00\x00" + "\x03\x02\x01\x00" + "\x05\x03\x01\x00\x00" +
	"\x07\x13\x02\x06memory\x02\x00\x06_start\x00\x00" + "\x0a\x04\x01\x02\x00\x0b")

func (t *trial) deploy(ctx context.Context, built build.Result) error {
	_, err := deploy.Apply(ctx, t.scheduler, t.engine, []scheduler.Deployment{forTrial(built.Function, built.Module)}, scheduler.DeployOptions{})
	return err
}

// observe shows the other jobs. The main one's logs are shown as they come.
func (t *trial) observe(ended *worker.Ended) {
	if ended.ID != t.id {
		t.printAttempt(ended)
	}
}

// finish sees the job and its follow-ups through.
func (t *trial) finish(ctx context.Context) error {
	group, groupCtx := errgroup.WithContext(ctx)
	mainDone := make(chan struct{})
	group.Go(func() error {
		defer close(mainDone)
		return t.followMain(groupCtx)
	})
	group.Go(func() error { return t.tendOthers(groupCtx, mainDone) })
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return context.Cause(ctx)
}

func (t *trial) followMain(ctx context.Context) error {
	story := t.newNarrator()
	tail := newLogTail(func(_ scheduler.Attempt, text string, _ bool) { _, _ = fmt.Fprint(t.Notes(), text) })
	job, err := follow(ctx, t.scheduler, t.id, func(job *scheduler.Job) {
		tail.look(job)
		story.attempts(job)
	})
	if err != nil {
		return err
	}
	if err := lookLast(ctx, t.scheduler, t.id, tail.look); err != nil {
		return err
	}
	if err := t.printResult(job); job.State != scheduler.Failed {
		return err
	}
	return fmt.Errorf("%s failed: %s", job.Function, job.Error)
}

// tendOthers builds each function that gets a job, until the main job is done
// and no other is about to run.
func (t *trial) tendOthers(ctx context.Context, mainDone <-chan struct{}) error {
	for done := false; ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-mainDone:
			done, mainDone = true, nil
		case <-time.After(trialPoll):
		}
		deployed, err := t.scheduler.Functions(ctx)
		if err != nil {
			return err
		}
		for _, f := range deployed {
			if f.Paused && f.Jobs[scheduler.Ready] > 0 {
				if err := t.enable(ctx, f.Name); err != nil {
					return err
				}
			}
		}
		if done {
			if settled, err := t.settled(ctx); settled || err != nil {
				return err
			}
		}
	}
}

func (t *trial) enable(ctx context.Context, name string) error {
	results, err := t.build(ctx, t.project, name)
	if err != nil {
		return err
	}
	if err := t.deploy(ctx, results[0]); err != nil {
		return err
	}
	return t.scheduler.PauseFunction(ctx, name, false)
}

// settled reports whether all that is left is far off, and then how the
// follow-up jobs fared.
func (t *trial) settled(ctx context.Context) (bool, error) {
	before, err := t.scheduler.Counts(ctx)
	if err != nil || before[scheduler.Ready]+before[scheduler.Running] > 0 {
		return false, err
	}
	later, failed := int64(0), 0
	for job, err := range t.scheduler.Jobs(ctx, scheduler.Filter{States: []scheduler.State{scheduler.Scheduled, scheduler.Failed}}) {
		switch {
		case err != nil:
			return false, err
		case job.State == scheduler.Scheduled && time.Until(job.RunAt.Time) > followUpHorizon:
			later++
		case job.State == scheduler.Failed && job.Parent == "" && job.ID != t.id: // a child's failure is for its parent to judge
			failed++
		}
	}
	if later != before[scheduler.Scheduled] {
		return false, nil
	}
	if left := unfinished(before); left > 0 {
		t.Notef("Did not run %s due more than %s from now.", count(left, "follow-up job"), followUpHorizon)
	}
	if failed > 0 {
		return true, fmt.Errorf("%s failed", count(failed, "follow-up job"))
	}
	return true, nil
}
