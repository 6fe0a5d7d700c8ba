package main

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wasmrunner/wasm-runner/sdk/sdktest"
)

func TestChargesOnceAndNotifies(t *testing.T) {
	t.Setenv("NOTIFY", "mail")
	var job sdktest.Job
	notice, err := sdktest.Call[Notice](&job, Order{Customer: "ada", Cents: 1250, Packing: "48h"})
	if err != nil {
		t.Fatal(err)
	}
	if job.Info.Attempt != 2 || !slices.Equal(job.Slept, []time.Duration{48 * time.Hour}) {
		t.Errorf("ran %d times and slept %v", job.Info.Attempt, job.Slept)
	}
	if len(job.Store) != 2 || string(job.Store["charged/ada"]) != "1250" || string(job.Store["receipt/"+notice.Receipt]) != "ada" {
		t.Errorf("the ledger is %s after %+v", job.Store, notice)
	}
	if len(job.Enqueued) != 1 || job.Enqueued[0].Function != "mail" || !strings.Contains(string(job.Enqueued[0].Payload), notice.Receipt) {
		t.Errorf("enqueued %+v", job.Enqueued)
	}
}

func TestABadOrderChargesNothing(t *testing.T) {
	var job sdktest.Job
	_, err := sdktest.Call[Notice](&job, Order{Customer: "ada", Cents: 1250, Packing: "soon"})
	if !sdktest.IsPermanent(err) || len(job.Store) != 0 {
		t.Errorf("got %v with the ledger %s", err, job.Store)
	}
}
