package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wasmrunner/wasm-runner/sdk"
	"github.com/wasmrunner/wasm-runner/sdk/sdktest"
)

func TestCountsByLocalDay(t *testing.T) {
	var status atomic.Int32
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(int(status.Load())) }))
	defer site.Close()

	store := map[string][]byte{}
	tick := time.Date(2030, 1, 1, 13, 0, 0, 0, time.UTC) // 22:00 in Tokyo
	for _, answer := range []int32{200, 204, 503} {
		status.Store(answer)
		job := sdktest.Job{Info: sdk.Job{ScheduledAt: tick}, Store: store}
		if _, err := sdktest.Call[Check](&job, Target{URL: site.URL, Timezone: "Asia/Tokyo"}); err != nil {
			t.Fatal(err)
		}
		tick = tick.Add(time.Hour)
	}
	got := strings.ReplaceAll(fmt.Sprintf("%s", store), site.URL, "URL")
	if want := "map[2030-01-01/up/URL:2 2030-01-02/down/URL:1 state/URL:down]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNoAnswerIsDown(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer site.Close()
	if got, err := sdktest.Call[Check](new(sdktest.Job), Target{URL: site.URL}); err != nil || got.State != "down" {
		t.Errorf("got %+v, %v", got, err)
	}
}
