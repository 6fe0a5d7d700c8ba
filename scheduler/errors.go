package scheduler

import (
	"errors"
	"fmt"

	"github.com/agnivade/levenshtein"
)

// The kinds of error that operations return. Test for them with [errors.Is];
// the error's own text names the cause.
var (
	// ErrInvalid is a request that can never succeed as it is written.
	ErrInvalid = errors.New("invalid request")
	// ErrTooLarge is input past a size limit.
	ErrTooLarge = errors.New("too large")
	// ErrNotFound is an unknown job, version, trigger or key.
	ErrNotFound = errors.New("not found")
	// ErrNotDeployed is an unknown function.
	ErrNotDeployed = errors.New("function is not deployed")
	// ErrQueueFull is a function or group at its max_queued.
	ErrQueueFull = errors.New("queue is full")
	// ErrConflict is an operation that the present state does not allow.
	ErrConflict = errors.New("conflict")
	// ErrRedisFull is Redis at its maxmemory. Nothing was stored.
	ErrRedisFull = errors.New("out of memory in Redis")
	// ErrUnavailable is a Redis that cannot be reached or used. Nothing was changed.
	ErrUnavailable = errors.New("no usable Redis")
	// ErrOutcomeUnknown is a change that was sent but never confirmed: it may
	// or may not have happened.
	ErrOutcomeUnknown = errors.New("outcome unknown")
	// ErrLeaseLost is a worker acting on a job that is no longer its own.
	ErrLeaseLost = errors.New("the lease on the job was lost")
	// ErrCancelled is a worker acting on a job that has been cancelled.
	ErrCancelled = errors.New("the job was cancelled")
)

// kindError has its own text, and matches one of the kinds above.
type kindError struct {
	error
	kind error
}

func (e kindError) Unwrap() []error { return []error{e.kind, e.error} }

func errorf(kind error, format string, args ...any) error {
	return kindError{error: fmt.Errorf(format, args...), kind: kind}
}

// DidYouMean returns `; did you mean "x"?` for the known name nearest to a
// mistyped one, or "" when none is near.
func DidYouMean(name string, known []string) string {
	best, bestDistance := "", max(2, len(name)/3)+1
	for _, candidate := range known {
		distance := levenshtein.ComputeDistance(name, candidate)
		if distance < bestDistance || distance == bestDistance && candidate < best {
			best, bestDistance = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

func jobNotFound(id string) error {
	return errorf(ErrNotFound, "job %q does not exist; it may have been deleted, or dropped by retention", id)
}
