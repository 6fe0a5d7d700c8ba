// Handler does the kind of work that its WORK variable names.
package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"strconv"
	"time"

	"github.com/wasmrunner/wasm-runner/bench/internal/work"
	"github.com/wasmrunner/wasm-runner/sdk"
	"github.com/wasmrunner/wasm-runner/sdk/kv"
)

func init() { sdk.HandleBytes(handle) }

func main() {}

var kind = os.Getenv("WORK")

func handle(ctx context.Context, payload []byte) ([]byte, error) {
	switch kind {
	case "stamp":
		return work.Stamp(), nil
	case "compute":
		return work.Digest(work.Compute()), nil
	case "flow":
		return flow(ctx, payload)
	case "fail":
		return nil, sdk.Permanent(errors.New(string(payload)))
	case "retry":
		job, err := sdk.CurrentJob(ctx)
		if err == nil && job.Attempt == 1 {
			err = errors.New("the first attempt fails")
		}
		return payload, err
	case "log":
		for line := range 10 {
			slog.Info("working", "line", line, "payload", payload)
		}
		return payload, nil
	case "sleep":
		time.Sleep(work.Nap)
		return payload, nil
	case "suspend":
		return payload, sdk.Sleep(ctx, "nap", work.Nap)
	case "step":
		return sdk.Step(ctx, "only", func(context.Context) ([]byte, error) { return payload, nil })
	case "store":
		if _, found, err := kv.Get(ctx, string(payload)); found || err != nil {
			return []byte("written twice"), err
		}
		return payload, errors.Join(kv.Set(ctx, string(payload), payload), kv.Add(ctx, "jobs", 1))
	}
	return nil, sdk.Permanent(errors.New("unknown WORK: " + kind))
}

// flow has as many children as its payload says echo their numbers, and adds them up.
func flow(ctx context.Context, payload []byte) ([]byte, error) {
	count, err := strconv.Atoi(string(payload))
	if err != nil {
		return nil, sdk.Permanent(err)
	}
	numbers := make([]int, count)
	for i := range numbers {
		numbers[i] = i + 1
	}
	echoes, err := sdk.Map[int](ctx, "children", "echo", numbers)
	sum := 0
	for _, n := range echoes {
		sum += n
	}
	return []byte(strconv.Itoa(sum)), err
}
