// The handler that the chaos tests deploy. It does what a chaos.Task says.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"
	"unsafe"

	"github.com/wasmrunner/wasm-runner/runner/internal/chaos"
	"github.com/wasmrunner/wasm-runner/sdk"
	"github.com/wasmrunner/wasm-runner/sdk/abi"
	"github.com/wasmrunner/wasm-runner/sdk/kv"
)

func init() { sdk.Handle(handle) }

func main() {}

func handle(ctx context.Context, task chaos.Task) (int, error) {
	job, err := sdk.CurrentJob(ctx)
	if err != nil || task.Plain {
		return job.Attempt, err
	}
	if job.Trigger != "" {
		task.Name = "tick/" + strconv.FormatInt(job.Tick.Unix(), 10)
	}
	for _, part := range []func(context.Context, chaos.Task) error{step, children, raise, visit, count} {
		if err := part(ctx, task); err != nil {
			return 0, err
		}
	}
	if job.Attempt <= task.Failures {
		return 0, errors.New("failing on purpose")
	}
	return job.Attempt, nil
}

func step(ctx context.Context, task chaos.Task) error {
	if !task.Steps {
		return nil
	}
	_, err := sdk.Step(ctx, "count", func(ctx context.Context) (bool, error) { return true, kv.Add(ctx, task.StepName(), 1) })
	if err != nil {
		return err
	}
	return sdk.Sleep(ctx, "rest", 20*time.Millisecond)
}

func children(ctx context.Context, task chaos.Task) error {
	if task.Children == 0 {
		return nil
	}
	_, err := sdk.Map[int](ctx, "children", chaos.Derived, task.Offspring())
	return err
}

func raise(ctx context.Context, task chaos.Task) error {
	if task.Raise == "" {
		return nil
	}
	n, err := kv.Counter(ctx, task.Raise)
	if err != nil {
		return err
	}
	return kv.Set(ctx, task.Raise, strconv.AppendInt(nil, n+1, 10))
}

// The bare host call keeps net/http out, which would triple the time to compile this.
//
//go:wasmimport runner/v1 http
func http(request unsafe.Pointer, size uint32) uint64

func visit(ctx context.Context, task chaos.Task) error {
	if task.Visit == "" {
		return nil
	}
	job, err := sdk.CurrentJob(ctx)
	if err != nil {
		return err
	}
	request := abi.Encode(&abi.HTTPRequest{
		Method: "POST", // which is never sent twice
		URL:    fmt.Sprintf("%s/?job=%s&attempt=%d&%s", os.Getenv("SINK"), job.ID, job.Attempt, task.Visit),
	})
	if status, _ := abi.Unpack(http(unsafe.Pointer(&request[0]), uint32(len(request)))); status != abi.StatusOK {
		return errors.New("the sink did not answer")
	}
	return nil
}

func count(ctx context.Context, task chaos.Task) error {
	err := errors.Join(kv.Add(ctx, task.Name, 1), kv.Add(ctx, chaos.Total, 1))
	if err != nil || !task.FollowUp {
		return err
	}
	payload, err := json.Marshal(task.Next())
	if err != nil {
		return err
	}
	return sdk.Enqueue(ctx, sdk.NewJob{Function: chaos.Derived, Payload: payload})
}
