package sdk

import (
	"errors"
	"time"

	"github.com/wasmrunner/wasm-runner/sdk/abi"
	"github.com/wasmrunner/wasm-runner/sdk/internal/guest"
)

var (
	// ErrSuspended comes from Sleep and Children.Wait when the job gives up its
	// worker, and from every call after that. Return it: the handler runs again
	// from the top when the wait is over.
	ErrSuspended = guest.ErrSuspended

	// ErrNoJob refuses a call whose context is not the running job's: one kept
	// from an earlier job, or one that does not descend from a job's at all.
	ErrNoJob = guest.ErrNoJob
)

// Permanent marks err so that the job fails at once, whatever retries it has
// left. The mark survives wrapping. Permanent(nil) is nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return &guest.Failure{Kind: abi.FailPermanent, Err: err}
}

// RetryAfter returns an error that runs the job again after delay and spends no
// retry, as suits an API's 429. The reason may be nil.
func RetryAfter(delay time.Duration, reason error) error {
	if reason == nil {
		reason = errors.New("the handler asked to run again after " + delay.String())
	}
	return &guest.Failure{Kind: abi.FailRetryAfter, RetryAfter: max(delay, 0), Err: reason}
}
