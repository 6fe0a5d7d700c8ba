// Uptime checks a URL on a schedule, logs when it goes down or comes back, and
// counts each day's results in the store.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/wasmrunner/wasm-runner/sdk"
	"github.com/wasmrunner/wasm-runner/sdk/kv"
	_ "github.com/wasmrunner/wasm-runner/sdk/sdkhttp"
)

// Target is the payload.
type Target struct {
	URL string `json:"url"`
	// Timezone decides where days begin. It defaults to UTC.
	Timezone string `json:"timezone"`
}

// Check is the output. A site that is down is a result, not a failed job.
type Check struct {
	State  string `json:"state"` // "up" or "down"
	Detail string `json:"detail"`
	Millis int64  `json:"millis"`
	Day    string `json:"day"`
}

func init() { sdk.Handle(check) }

func main() {}

func check(ctx context.Context, target Target) (Check, error) {
	job, err := sdk.CurrentJob(ctx)
	if err != nil {
		return Check{}, err
	}
	zone, err := time.LoadLocation(target.Timezone)
	if err != nil {
		return Check{}, sdk.Permanent(err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.URL, nil)
	if err != nil || request.URL.Host == "" {
		return Check{}, sdk.Permanent(fmt.Errorf("the payload's url is %q; it must look like https://example.com/", target.URL))
	}
	result := probe(request)
	result.Day = job.ScheduledAt.In(zone).Format(time.DateOnly)
	return result, record(ctx, target.URL, result)
}

func probe(request *http.Request) Check {
	start := time.Now()
	response, err := (&http.Client{Timeout: 10 * time.Second}).Do(request)
	result := Check{State: "down", Millis: time.Since(start).Milliseconds()}
	if err != nil {
		result.Detail = err.Error()
		return result
	}
	defer func() { _ = response.Body.Close() }()
	result.Detail = response.Status
	if response.StatusCode < 400 {
		result.State = "up"
	}
	return result
}

func record(ctx context.Context, url string, result Check) error {
	previous, _, err := kv.Get(ctx, "state/"+url)
	if err != nil {
		return err
	}
	if string(previous) != result.State {
		slog.Warn("the site is now "+result.State, "url", url, "detail", result.Detail)
		if err := kv.Set(ctx, "state/"+url, []byte(result.State)); err != nil {
			return err
		}
	}
	return kv.Add(ctx, result.Day+"/"+result.State+"/"+url, 1)
}
