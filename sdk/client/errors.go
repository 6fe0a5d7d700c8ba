package client

import (
	"errors"
	"fmt"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

// The kinds of error. Test for them with [errors.Is]; an error's text names its cause.
var (
	// ErrInvalid is a request that can never succeed as it is written.
	ErrInvalid = scheduler.ErrInvalid
	// ErrTooLarge is a payload over 4 MiB.
	ErrTooLarge = scheduler.ErrTooLarge
	// ErrNotDeployed is an unknown function.
	ErrNotDeployed = scheduler.ErrNotDeployed
	// ErrNotFound is an unknown job.
	ErrNotFound = scheduler.ErrNotFound
	// ErrQueueFull is a function or group at its max_queued.
	ErrQueueFull = scheduler.ErrQueueFull
	// ErrConflict is an action that the job's state does not allow.
	ErrConflict = scheduler.ErrConflict
	// ErrRedisFull is Redis at its maxmemory. Nothing was stored.
	ErrRedisFull = scheduler.ErrRedisFull
	// ErrUnavailable is a Redis that cannot be reached or used. Nothing was changed.
	ErrUnavailable = scheduler.ErrUnavailable
	// ErrOutcomeUnknown is a request that was sent but never confirmed. Sending it
	// again is safe if it has a key and a key window.
	ErrOutcomeUnknown = scheduler.ErrOutcomeUnknown

	// ErrFailed and ErrCancelled are the causes of a [JobError] for a job that ended so.
	ErrFailed    = errors.New("the job failed")
	ErrCancelled = scheduler.ErrCancelled
)

// JobError is a job that did not succeed, or a wait for one that ended first.
type JobError struct {
	// Job has only its ID and Function if the wait ended first. It then goes on.
	Job *Job
	// Cause is [ErrFailed], [ErrCancelled], or why the wait ended.
	Cause error
}

func (e *JobError) Error() string {
	switch e.Job.State {
	case Failed:
		return fmt.Sprintf("job %s of %s failed: %s", e.Job.ID, e.Job.Function, e.Job.Error)
	case Cancelled:
		return fmt.Sprintf("job %s of %s was cancelled", e.Job.ID, e.Job.Function)
	}
	return fmt.Sprintf("stopped waiting for job %s of %s: %v", e.Job.ID, e.Job.Function, e.Cause)
}

func (e *JobError) Unwrap() error { return e.Cause }

func outcome(job *Job, cause error) error {
	switch job.State {
	case Succeeded:
		return nil
	case Failed:
		cause = ErrFailed
	case Cancelled:
		cause = ErrCancelled
	}
	return &JobError{Job: job, Cause: cause}
}
