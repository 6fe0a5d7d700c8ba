package kv_test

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

func TestAJobReadsItsOwnWrites(t *testing.T) {
	job := sdktest.Job{Store: map[string][]byte{"old": []byte("x"), "n": []byte("40")}}
	err := job.RunFunc(func(ctx context.Context) error {
		err := errors.Join(kv.Set(ctx, "empty", nil), kv.SetFor(ctx, "brief", []byte("y"), time.Hour), kv.Delete(ctx, "old"), kv.Add(ctx, "n", 2))
		for key, want := range map[string]bool{"empty": true, "brief": true, "old": false} {
			if _, found, err := kv.Get(ctx, key); found != want || err != nil {
				t.Errorf("%s: found %t, %v", key, found, err)
			}
		}
		for key, want := range map[string]int64{"n": 42, "missing": 0} {
			if n, err := kv.Counter(ctx, key); n != want || err != nil {
				t.Errorf("%s is %d, %v", key, n, err)
			}
		}
		if _, err := kv.Counter(ctx, "brief"); err == nil {
			t.Error("text was read as a counter")
		}
		if kv.SetFor(ctx, "never", nil, 0) == nil {
			t.Error("an expiry of 0 was accepted")
		}
		return err
	})
	if got := fmt.Sprintf("%s %v", job.Store, job.Expiries); err != nil || got != "map[brief:y empty: n:42] map[brief:1h0m0s]" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestListReadsEveryPage(t *testing.T) {
	job := sdktest.Job{Store: map[string][]byte{"a": nil, "c": nil}}
	var want, got []string
	for i := range 600 {
		want = append(want, fmt.Sprintf("b%03d", i))
		job.Store[want[i]] = nil
	}
	err := job.RunFunc(func(ctx context.Context) error {
		for first, err := range kv.List(ctx, "") {
			if first.Key != "a" || err != nil {
				t.Errorf("the first key is %q, %v", first.Key, err)
			}
			break
		}
		for entry, err := range kv.List(ctx, "b") {
			if err != nil {
				return err
			}
			got = append(got, entry.Key)
		}
		return nil
	})
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("listed %d keys, %v", len(got), err)
	}

	for _, err = range kv.List(t.Context(), "") {
		break
	}
	if !errors.Is(err, sdk.ErrNoJob) {
		t.Errorf("outside a job: %v", err)
	}
}
