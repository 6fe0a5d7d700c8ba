// Package sdktest runs a handler under plain go test, with no WebAssembly and
// no Redis. A test in the handler's own package runs what its init registered:
//
//	var job sdktest.Job
//	reply, err := sdktest.Call[Reply](&job, Request{Name: "Ada"})
//
// It records what a job commits, and does not run the jobs that it makes.
// Settings do not apply: use t.Setenv for env and secrets, and an httptest
// server for HTTP.
package sdktest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/wasmrunner/wasm-runner/sdk"
	"github.com/wasmrunner/wasm-runner/sdk/abi"
	"github.com/wasmrunner/wasm-runner/sdk/internal/guest"
)

// Job is one job of the handler under test. The zero value is ready to use.
// Running it again after an error is a retry, which skips finished steps.
type Job struct {
	// Info is what sdk.CurrentJob returns. Each run of the handler adds one to
	// its Attempt. ID, Function and ScheduledAt have defaults.
	Info sdk.Job
	// Timeout is the deadline of each run's context. It defaults to 30 seconds.
	Timeout time.Duration
	// Store is the key-value store: seed it before, and inspect it after. Jobs
	// that run one after another may share a map.
	Store map[string][]byte
	// Child gives the result of each child job. Without it, sdk.Spawn fails.
	Child func(child sdk.NewJob) (output []byte, err error)

	// The rest is recorded. Only Progress includes what was never committed.

	Expiries map[string]time.Duration // of the keys that have one; nothing expires
	Enqueued []sdk.NewJob
	Spawned  []sdk.NewJob
	Slept    []time.Duration
	Steps    []string // names of the finished steps, sleeps and spawns, in order
	Progress []Progress

	finished map[string]*step
}

// Progress is one report by sdk.Progress: its Fraction and Message.
type Progress = abi.Progress

// Call is Job.Run with JSON both ways.
func Call[Out, In any](job *Job, in In) (Out, error) {
	var out Out
	payload, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	output, err := job.Run(payload)
	if err == nil {
		err = json.Unmarshal(output, &out)
	}
	return out, err
}

// Run runs the registered handler until it succeeds or fails. A durable sleep or
// a wait for children takes no time, but the handler does start again from the
// top, as it would on a worker. A panic is returned as an error with its stack.
func (j *Job) Run(payload []byte) ([]byte, error) {
	return j.run(guest.Registered, payload)
}

// RunFunc is Run for code that needs a job's context but is not the handler.
func (j *Job) RunFunc(fn func(ctx context.Context) error) error {
	_, err := j.run(func(ctx context.Context, _ []byte) ([]byte, error) { return nil, fn(ctx) }, nil)
	return err
}

func (j *Job) run(handler guest.Handler, payload []byte) ([]byte, error) {
	j.setDefaults()
	for {
		j.Info.Attempt++
		a := newAttempt(j)
		output, err := guest.Run(a, handler, append([]byte{}, payload...))
		switch {
		case a.suspended:
		case err != nil:
			if stack := guest.Describe(err).Stack; stack != "" {
				err = errors.Join(err, errors.New(stack))
			}
			return nil, err
		default:
			a.commit()
			return output, nil
		}
	}
}

func (j *Job) setDefaults() {
	j.Info.ID = cmp.Or(j.Info.ID, "test-job")
	j.Info.Function = cmp.Or(j.Info.Function, "test")
	j.Info.ScheduledAt = cmp.Or(j.Info.ScheduledAt, time.Now())
	j.Timeout = cmp.Or(j.Timeout, 30*time.Second)
	if j.Store == nil {
		j.Store = map[string][]byte{}
	}
	if j.Expiries == nil {
		j.Expiries = map[string]time.Duration{}
	}
	if j.finished == nil {
		j.finished = map[string]*step{}
	}
}

// IsPermanent reports whether err would fail a job without retries.
func IsPermanent(err error) bool {
	return err != nil && guest.Describe(err).Kind == abi.FailPermanent
}

// RetryDelay returns the delay of an error made by sdk.RetryAfter.
func RetryDelay(err error) (delay time.Duration, ok bool) {
	if err == nil {
		return 0, false
	}
	failure := guest.Describe(err)
	return failure.RetryAfter, failure.Kind == abi.FailRetryAfter
}
