package sdk

import (
	"context"
	"fmt"
	"math"

	"github.com/wasmrunner/wasm-runner/sdk/abi"
	"github.com/wasmrunner/wasm-runner/sdk/internal/guest"
)

// Job describes a running job: its ID, Function, Attempt (from 1), ScheduledAt
// and, if a trigger made it, Trigger and Tick. The ID is the same on every
// attempt, which makes it a good idempotency key.
type Job = abi.Job

// CurrentJob returns the job that ctx belongs to.
func CurrentJob(ctx context.Context) (Job, error) {
	var job Job
	err := guest.Ask(ctx, abi.CallJob, nil, &job)
	return job, err
}

// Progress reports how far the job has got, as a fraction from 0 to 1. Values
// outside that range count as the nearer end.
func Progress(ctx context.Context, fraction float64, message string) error {
	if math.IsNaN(fraction) {
		return fmt.Errorf("progress must be a fraction from 0 to 1, not %v", fraction)
	}
	return guest.Send(ctx, abi.CallProgress, abi.Encode(&abi.Progress{Fraction: min(max(fraction, 0), 1), Message: message}))
}

// NewJob is a job for Enqueue or Spawn to make. Only Function is required; the
// other fields are the options of "runner enqueue".
type NewJob = abi.NewJob

// Enqueue adds a follow-up job. Like a write to the store, it commits with this
// job's success or its next step, or not at all.
func Enqueue(ctx context.Context, job NewJob) error {
	return guest.Send(ctx, abi.CallEnqueue, abi.Encode(&job))
}
