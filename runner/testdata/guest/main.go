// Guest does what its payload says: a verb, then a space and the verb's text.
// Any other payload is echoed.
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

func init() { sdk.HandleBytes(handle) }

func main() {}

func handle(ctx context.Context, payload []byte) ([]byte, error) {
	verb, text, _ := strings.Cut(string(payload), " ")
	switch verb {
	case "log":
		fmt.Println(text)
		return []byte(text), nil
	case "fail":
		fmt.Println(text)
		return nil, errors.New(text)
	case "flaky":
		job, err := sdk.CurrentJob(ctx)
		if wanted, _ := strconv.Atoi(text); job.Attempt < wanted {
			return nil, fmt.Errorf("not on attempt %d", job.Attempt)
		}
		return []byte("at last"), err
	case "env":
		return []byte(os.Getenv(text)), nil
	case "count":
		return nil, kv.Add(ctx, text, 1)
	case "hold":
		return []byte("released"), hold(ctx, text)
	case "later":
		return nil, sdk.Enqueue(ctx, sdk.NewJob{Function: text, Delay: time.Hour})
	case "then":
		function, next, _ := strings.Cut(text, " ")
		return nil, sdk.Enqueue(ctx, sdk.NewJob{Function: function, Payload: []byte(next)})
	case "flow":
		return flow(ctx, text)
	}
	return payload, nil
}

// hold runs until the key is set.
func hold(ctx context.Context, key string) error {
	fmt.Println("holding")
	for ; ; time.Sleep(10 * time.Millisecond) {
		if _, found, err := kv.Get(ctx, key); found || err != nil {
			fmt.Println("let go")
			return err
		}
	}
}

// flow takes a step, sleeps, and has a function work on two children.
func flow(ctx context.Context, function string) ([]byte, error) {
	if _, err := sdk.Step(ctx, "first", func(ctx context.Context) (bool, error) { return true, kv.Add(ctx, "steps", 1) }); err != nil {
		return nil, err
	}
	if err := sdk.Sleep(ctx, "nap", 20*time.Millisecond); err != nil {
		return nil, err
	}
	words, err := sdk.Map[string](ctx, "words", function, []string{"one", "two"})
	if err != nil {
		return nil, err
	}
	steps, err := kv.Counter(ctx, "steps")
	return fmt.Append(nil, words, steps), err
}
