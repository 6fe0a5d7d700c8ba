package sdk

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/wasmrunner/wasm-runner/sdk/abi"
	"github.com/wasmrunner/wasm-runner/sdk/internal/guest"
)

// Step runs fn until it has succeeded once for this job. Its result is stored
// as JSON, together with the writes and follow-up jobs made so far, and later
// runs of the handler get that result without running fn. If fn fails, what it
// wrote is dropped.
//
// Steps are matched by name, so they survive a new version. A name can be used
// once in a run, and fn cannot contain a Step, Sleep or Spawn. A worker that dies
// before the result is stored leaves fn to run again, so give outside systems an
// idempotency key.
func Step[T any](ctx context.Context, name string, fn func(ctx context.Context) (T, error)) (T, error) {
	stored, done, err := guest.Call(ctx, abi.CallBeginStep, []byte(name))
	if err != nil {
		return *new(T), err
	}
	if done {
		return stepResult[T](name, stored)
	}
	defer func() {
		if !done {
			// The error or panic that is on its way up matters more than this one.
			_ = guest.Send(ctx, abi.CallAbortStep, []byte(name))
		}
	}()

	result, err := fn(ctx)
	if err != nil {
		return *new(T), fmt.Errorf("step %q: %w", name, err)
	}
	if stored, err = json.Marshal(result); err != nil {
		return *new(T), Permanent(fmt.Errorf("the result of step %q cannot be encoded as JSON: %w", name, err))
	}
	// The first run gets the decoded result too, so that no run sees more than another.
	if result, err = stepResult[T](name, stored); err != nil {
		return *new(T), err
	}
	if err := guest.Send(ctx, abi.CallEndStep, abi.Encode(&abi.EndStep{Name: name, Result: stored})); err != nil {
		return *new(T), err
	}
	done = true
	return result, nil
}

func stepResult[T any](name string, stored []byte) (T, error) {
	var result T
	if err := json.Unmarshal(stored, &result); err != nil {
		return *new(T), Permanent(fmt.Errorf("the stored result of step %q is not a %T: %w", name, result, err))
	}
	return result, nil
}

// Sleep pauses the job for d, holding no worker or lock and spending no retry.
// It returns ErrSuspended, which the handler must return. After d the handler
// runs again from the top, and this time Sleep returns nil. The name is one of
// the job's step names.
func Sleep(ctx context.Context, name string, d time.Duration) error {
	return guest.Send(ctx, abi.CallSleep, abi.Encode(&abi.Sleep{Name: name, Duration: max(d, 0)}))
}
