package main

import (
	"maps"
	"testing"

	"github.com/wasmrunner/wasm-runner/sdk"
	"github.com/wasmrunner/wasm-runner/sdk/sdktest"
)

func TestAnySplitGivesTheSameCounts(t *testing.T) {
	const text = "The café's door,\nthe  CAFÉ'S window\u00a0and 'the' door. "
	want := Counts{"the": 3, "café's": 2, "door": 2, "window": 1, "and": 1}
	for size := range len(text) + 1 {
		// The children have no Child of their own, so one that split again would fail.
		job := sdktest.Job{Child: func(child sdk.NewJob) ([]byte, error) { return new(sdktest.Job).Run(child.Payload) }}
		got, err := sdktest.Call[Counts](&job, Text{Text: text, PartSize: size})
		if err != nil || !maps.Equal(got, want) {
			t.Errorf("parts of %d: got %v, %v", size, got, err)
		}
		if fansOut := size > 0 && size < len(text); fansOut != (len(job.Spawned) > 1) {
			t.Errorf("parts of %d made %d children", size, len(job.Spawned))
		}
	}
}
