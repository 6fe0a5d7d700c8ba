package sdk_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/wasmrunner/wasm-runner/sdk"
	"github.com/wasmrunner/wasm-runner/sdk/kv"
	"github.com/wasmrunner/wasm-runner/sdk/sdktest"
)

func one(context.Context) (int, error) { return 1, nil }

func TestEffectsHappenOnceAcrossRetriesAndSleeps(t *testing.T) {
	var job sdktest.Job
	var results []int
	flaky := errors.New("flaky")
	handler := func(ctx context.Context) error {
		if err := errors.Join(kv.Add(ctx, "before", 1), sdk.Enqueue(ctx, sdk.NewJob{Function: "next"})); err != nil {
			return err
		}
		attempt, err := sdk.Step(ctx, "work", func(ctx context.Context) (int, error) {
			return job.Info.Attempt, kv.Add(ctx, "inside", 1)
		})
		results = append(results, attempt)
		if err := errors.Join(err, sdk.Sleep(ctx, "rest", time.Hour), kv.Add(ctx, "after", 1)); err != nil {
			return err
		}
		if job.Info.Attempt == 2 {
			return flaky
		}
		return nil
	}
	if err := job.RunFunc(handler); !errors.Is(err, flaky) || job.Store["after"] != nil {
		t.Fatalf("got %v with %s", err, job.Store)
	}
	if err := job.RunFunc(handler); err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprintf("%s %v %v %v %d", job.Store, results, job.Steps, job.Slept, len(job.Enqueued))
	if want := "map[after:1 before:1 inside:1] [1 1 1] [work rest] [1h0m0s] 1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAFailedStepLeavesNoWrites(t *testing.T) {
	var job sdktest.Job
	err := job.RunFunc(func(ctx context.Context) error {
		_ = kv.Add(ctx, "kept", 1)
		_, _ = sdk.Step(ctx, "fails", func(ctx context.Context) (int, error) {
			return 0, errors.Join(kv.Add(ctx, "kept", 1), errors.New("no"))
		})
		func() {
			defer func() { _ = recover() }()
			_, _ = sdk.Step(ctx, "panics", func(ctx context.Context) (int, error) { panic(kv.Add(ctx, "lost", 1)) })
		}()
		_, err := sdk.Step(ctx, "works", one)
		return err
	})
	if got := fmt.Sprintf("%s %v", job.Store, job.Steps); err != nil || got != "map[kept:1] [works]" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestMisuseIsExplained(t *testing.T) {
	for want, handler := range map[string]func(context.Context) error{
		"used twice": func(ctx context.Context) error {
			_, _ = sdk.Step(ctx, "a", one)
			return sdk.Sleep(ctx, "a", 1)
		},
		"cannot nest": func(ctx context.Context) error {
			_, err := sdk.Step(ctx, "a", func(ctx context.Context) (int, error) { return sdk.Step(ctx, "b", one) })
			return err
		},
		"cannot be encoded": func(ctx context.Context) error {
			_, err := sdk.Step(ctx, "a", func(context.Context) (chan int, error) { return nil, nil })
			return err
		},
		"has a key": func(ctx context.Context) error {
			_, err := sdk.Spawn(ctx, "a", []sdk.NewJob{{Function: "f", Key: "k"}})
			return err
		},
	} {
		if err := new(sdktest.Job).RunFunc(handler); !mentions(err, want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAResultOfAnotherTypeFailsTheJob(t *testing.T) {
	var job sdktest.Job
	_ = job.RunFunc(func(ctx context.Context) error { _, err := sdk.Step(ctx, "a", one); return err })
	err := job.RunFunc(func(ctx context.Context) error {
		_, err := sdk.Step(ctx, "a", func(context.Context) (string, error) { return "", nil })
		return err
	})
	if !sdktest.IsPermanent(err) || !mentions(err, `step "a" is not a string`) {
		t.Errorf("got %v", err)
	}
}

func TestMap(t *testing.T) {
	child := func(job sdk.NewJob) ([]byte, error) {
		if string(job.Payload) == "-1" {
			return nil, errors.New("negative")
		}
		return job.Payload, nil
	}
	run := func(inputs []int) (outputs []int, spawned int, err error) {
		job := sdktest.Job{Child: child}
		err = job.RunFunc(func(ctx context.Context) (err error) {
			outputs, err = sdk.Map[int](ctx, "all", "same", inputs)
			return err
		})
		return outputs, len(job.Spawned), err
	}
	for _, n := range []int{0, 1, 250} {
		inputs := make([]int, n)
		for i := range inputs {
			inputs[i] = i
		}
		if outputs, spawned, err := run(inputs); err != nil || spawned != n || !slices.Equal(outputs, inputs) {
			t.Errorf("%d inputs made %d children and gave %v, %v", n, spawned, outputs, err)
		}
	}
	if _, _, err := run([]int{1, -1}); !sdktest.IsPermanent(err) || !mentions(err, "all-1") || !mentions(err, "negative") {
		t.Errorf("a failed child gave %v", err)
	}
}
