// The handler of the worker's tests. Its payload is a script of "verb=argument" words.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/wasmrunner/wasm-runner/sdk"
	"github.com/wasmrunner/wasm-runner/sdk/kv"
)

func init() {
	sdk.HandleBytes(func(ctx context.Context, script []byte) ([]byte, error) {
		output := string(script)
		for word := range strings.FieldsSeq(string(script)) {
			verb, argument, _ := strings.Cut(word, "=")
			if err := do(ctx, verb, argument, &output); err != nil {
				return nil, err
			}
		}
		return []byte(output), nil
	})
}

func do(ctx context.Context, verb, argument string, output *string) error {
	span, _ := time.ParseDuration(argument)
	number, _ := strconv.Atoi(argument)
	job, err := sdk.CurrentJob(ctx)
	if err != nil {
		return err
	}
	switch verb {
	case "spin":
		for start := time.Now(); time.Since(start) < span; {
		}
	case "sleep":
		time.Sleep(span)
	case "gate": // until the test sets a key
		for {
			if _, open, err := kv.Get(ctx, argument); open || err != nil {
				return err
			}
			time.Sleep(10 * time.Millisecond)
		}
	case "fail": // so many attempts
		if job.Attempt <= number {
			return errors.New("boom")
		}
	case "later":
		if job.Attempt <= number {
			return sdk.RetryAfter(time.Millisecond, errors.New("busy"))
		}
	case "permanent":
		return sdk.Permanent(errors.New("hopeless"))
	case "log":
		fmt.Println(argument, os.Getenv(argument))
		sdk.Progress(ctx, 0.5, argument)
	case "env":
		*output = os.Getenv(argument)
	case "add":
		return kv.Add(ctx, argument, 1)
	case "tick":
		*output = job.Tick.UTC().Format(time.RFC3339)
	}
	return nil
}

func main() {}
