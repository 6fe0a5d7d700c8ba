package sdk_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wasmrunner/wasm-runner/sdk"
	"github.com/wasmrunner/wasm-runner/sdk/abi"
	"github.com/wasmrunner/wasm-runner/sdk/internal/guest"
	"github.com/wasmrunner/wasm-runner/sdk/sdktest"
)

func mentions(err error, text string) bool { return err != nil && strings.Contains(err.Error(), text) }

func TestHandle(t *testing.T) {
	var job sdktest.Job
	if _, err := job.Run(nil); !sdktest.IsPermanent(err) || !mentions(err, "from func init") {
		t.Errorf("with no handler: %v", err)
	}
	t.Cleanup(func() { guest.Registered = nil })
	sdk.Handle(func(_ context.Context, in struct{ N float64 }) (float64, error) { return math.Sqrt(in.N), nil })

	for payload, want := range map[string]string{"": "0", `{"N":9}`: "3", "\ufeff{\"N\":4}\r\n": "2", "\n": "0"} {
		if got, err := job.Run([]byte(payload)); err != nil || string(got) != want {
			t.Errorf("%q: got %q, %v", payload, got, err)
		}
	}
	for payload, want := range map[string]string{"{": "payload", `{"N":"9"}`: "payload", `{"N":-1}`: "output"} {
		if _, err := job.Run([]byte(payload)); !sdktest.IsPermanent(err) || !mentions(err, want) {
			t.Errorf("%q: got %v", payload, err)
		}
	}

	defer func() {
		if !strings.Contains(fmt.Sprint(recover()), "already registered") {
			t.Error("a second handler was accepted")
		}
	}()
	sdk.HandleBytes(nil)
}

func TestErrorMarksSurviveWrapping(t *testing.T) {
	cause := errors.New("cause")
	permanent := fmt.Errorf("x: %w", sdk.Permanent(cause))
	later := fmt.Errorf("x: %w", sdk.RetryAfter(time.Minute, cause))
	if !sdktest.IsPermanent(permanent) || sdktest.IsPermanent(later) || sdktest.IsPermanent(cause) || sdk.Permanent(nil) != nil {
		t.Error("only Permanent of an error is permanent")
	}
	if delay, ok := sdktest.RetryDelay(later); !ok || delay != time.Minute {
		t.Errorf("delay %v, %t", delay, ok)
	}
	if !errors.Is(permanent, cause) || !errors.Is(later, cause) {
		t.Error("the cause is hidden")
	}
}

func TestProgressIsClamped(t *testing.T) {
	var job sdktest.Job
	err := job.RunFunc(func(ctx context.Context) error {
		return errors.Join(sdk.Progress(ctx, -1, "a"), sdk.Progress(ctx, 1.01, "b"), sdk.Progress(ctx, math.NaN(), "c"))
	})
	if want := []sdktest.Progress{{Message: "a"}, {Fraction: 1, Message: "b"}}; !mentions(err, "NaN") || !slices.Equal(job.Progress, want) {
		t.Errorf("got %v, %v", job.Progress, err)
	}
}

func TestContextEndsWithItsJob(t *testing.T) {
	for _, watched := range []bool{false, true} {
		var kept context.Context
		_ = new(sdktest.Job).RunFunc(func(ctx context.Context) error {
			if kept = ctx; watched {
				ctx.Done()
			}
			return nil
		})
		<-kept.Done()
		if !errors.Is(kept.Err(), context.Canceled) {
			t.Errorf("Err is %v", kept.Err())
		}
		for _, ctx := range []context.Context{kept, t.Context()} {
			if _, err := sdk.CurrentJob(ctx); !errors.Is(err, sdk.ErrNoJob) {
				t.Errorf("a call outside the job gave %v", err)
			}
		}
	}
}

// movingHost is a host whose deadline moves from one minute to two, half-way.
type movingHost struct{ start time.Time }

func (movingHost) Call(abi.Call, []byte) (abi.Status, []byte) { return abi.StatusOK, nil }

func (h movingHost) TimeLeft() time.Duration {
	if elapsed := time.Since(h.start); elapsed > 30*time.Second {
		return 2*time.Minute - elapsed
	}
	return time.Minute - time.Since(h.start)
}

func TestDoneFollowsAMovingDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		_, err := guest.Run(movingHost{start}, func(ctx context.Context, _ []byte) ([]byte, error) {
			child, cancel := context.WithCancel(ctx)
			defer cancel()
			<-child.Done()
			return nil, child.Err()
		}, nil)
		if !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != 2*time.Minute {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}
