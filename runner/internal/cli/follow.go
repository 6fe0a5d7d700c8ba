package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/wasmrunner/wasm-runner/runner/internal/console"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

// lookInterval is as often as a running attempt's logs reach Redis.
const lookInterval = 250 * time.Millisecond

// follow waits for a job to finish, showing it to look every so often. A job
// that is quick is never looked at. If ctx ends first, the error is its cause.
func follow(ctx context.Context, s *scheduler.Scheduler, id string, look func(*scheduler.Job)) (*scheduler.Job, error) {
	var job *scheduler.Job
	finished := make(chan error, 1)
	go func() {
		var err error
		job, err = s.Wait(ctx, id)
		finished <- err
	}()
	for pause := lookInterval; ; {
		select {
		case err := <-finished:
			if err != nil && ctx.Err() != nil {
				err = context.Cause(ctx)
			}
			return job, err
		case <-time.After(pause):
			// Wait reports any trouble that lasts.
			if seen, err := s.Inspect(ctx, id); err == nil {
				look(seen)
				pause = pick(seen.State == scheduler.Running, lookInterval, min(2*pause, time.Second))
			}
		}
	}
}

// lookLast shows look a job that has finished, unless retention has dropped it.
func lookLast(ctx context.Context, s *scheduler.Scheduler, id string, look func(*scheduler.Job)) error {
	job, err := s.Inspect(ctx, id)
	if err == nil {
		look(job)
	} else if !errors.Is(err, scheduler.ErrNotFound) {
		return err
	}
	return nil
}

// narrator says on stderr, once each, the things that keep a job from finishing.
type narrator struct {
	*app
	started time.Time
	told    map[int]bool
	reason  string
}

// patience is how long a job may take to start before the reason is of interest.
const patience = 3 * time.Second

func (a *app) newNarrator() *narrator {
	return &narrator{app: a, started: time.Now(), told: map[int]bool{}}
}

// attempts reports each attempt that has ended without ending the job.
func (n *narrator) attempts(job *scheduler.Job) {
	for i, attempt := range job.History {
		latest := i == len(job.History)-1
		if attempt.Outcome == scheduler.OutcomeRunning || latest && job.State.Finished() || n.told[attempt.Number] {
			continue
		}
		n.told[attempt.Number] = true
		news := fmt.Sprintf("Attempt %d %s", attempt.Number, attempt.Outcome)
		if attempt.Error != "" {
			news += ": " + console.Summary(attempt.Error, 200)
		}
		if wait := time.Until(job.RunAt.Time); latest && job.State == scheduler.Scheduled && wait > 0 {
			news += "; it runs again in " + elapsed(wait.Round(100*time.Millisecond))
		}
		if attempt.Outcome != scheduler.OutcomeSuspended || latest && job.State == scheduler.Scheduled {
			n.Notef("%s.", news)
		}
	}
}

// obstacles reports why a job that is due has not started.
func (n *narrator) obstacles(ctx context.Context, s *scheduler.Scheduler, job *scheduler.Job) {
	if job.State != scheduler.Ready && job.State != scheduler.Waiting {
		return
	}
	reason := "Job " + job.ID + " has not started: " + job.Reason + "."
	if queue, unserved := unservedQueue(ctx, s, job.Function); unserved {
		reason = fmt.Sprintf("No worker is serving the queue %q, so job %s waits; start one with `runner serve`.", queue, job.ID)
	} else if job.Attempts > 0 || time.Since(n.started) < patience {
		return
	}
	if reason != n.reason {
		n.reason = reason
		n.Notef("%s", reason)
	}
}

func unservedQueue(ctx context.Context, s *scheduler.Scheduler, name string) (queue string, unserved bool) {
	function, functionErr := s.Function(ctx, name)
	workers, workersErr := s.Workers(ctx)
	if functionErr != nil || workersErr != nil {
		return "", false
	}
	for _, worker := range workers {
		if worker.Serves(function.Settings.Queue) {
			return "", false
		}
	}
	return function.Settings.Queue, true
}

// await waits for a job and narrates the wait. If ctx ends first, the error says
// how to get back to the job.
func (a *app) await(ctx context.Context, s *scheduler.Scheduler, id string) (*scheduler.Job, error) {
	story := a.newNarrator()
	job, err := follow(ctx, s, id, func(job *scheduler.Job) {
		story.attempts(job)
		story.obstacles(ctx, s, job)
	})
	switch {
	case errors.Is(err, scheduler.ErrNotFound):
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("%w; job %s is left as it is: see `runner jobs wait %[2]s` and `runner jobs cancel %[2]s`", err, id)
	case job.Attempts > 1:
		_ = lookLast(ctx, s, id, story.attempts) // the result is what matters now
	}
	return job, nil
}

// waitAtMost ends ctx after the time that a flag gives, if it gives one.
func waitAtMost(ctx context.Context, limit *option[time.Duration]) (context.Context, func()) {
	if limit.value == 0 {
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, limit.value, fmt.Errorf("not finished after %s", scheduler.Duration(limit.value)))
}

// printResult prints a finished job's output, and fails unless it succeeded.
func (a *app) printResult(job *scheduler.Job) error {
	if a.json.on {
		if err := console.JSON(a.Console, job); err != nil {
			return err
		}
	} else {
		a.Bytes(job.Output)
	}
	return failureOf(job)
}

func failureOf(job *scheduler.Job) error {
	switch job.State {
	case scheduler.Failed:
		return fmt.Errorf("job %s failed: %s", job.ID, job.Error)
	case scheduler.Cancelled:
		return fmt.Errorf("job %s was cancelled", job.ID)
	default:
		return nil
	}
}

// logTail hands on each piece of a job's logs once, as they grow.
type logTail struct {
	seen map[int]int
	emit func(attempt scheduler.Attempt, text string, first bool)
}

func newLogTail(emit func(attempt scheduler.Attempt, text string, first bool)) *logTail {
	return &logTail{seen: map[int]int{}, emit: emit}
}

func (t *logTail) look(job *scheduler.Job) {
	for _, attempt := range job.History {
		if seen := t.seen[attempt.Number]; len(attempt.Logs) > seen {
			t.emit(attempt, attempt.Logs[seen:], seen == 0)
			t.seen[attempt.Number] = len(attempt.Logs)
		}
	}
}
