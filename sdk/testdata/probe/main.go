// Probe does what its payload names, for the tests of the SDK inside a module.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/wasmrunner/wasm-runner/sdk"
	"github.com/wasmrunner/wasm-runner/sdk/sdkhttp"
)

var (
	jobs int
	kept context.Context
	sink []byte
)

func init() {
	go func() { select {} }() // one from start-up is not a job's leftover
	sdk.HandleBytes(func(ctx context.Context, payload []byte) ([]byte, error) {
		jobs++
		name, arg, _ := strings.Cut(string(payload), " ")
		output, err := probes[name](ctx, arg)
		return []byte(output), err
	})
}

func main() {}

var probes = map[string]func(ctx context.Context, arg string) (string, error){
	"jobs": func(context.Context, string) (string, error) { return fmt.Sprint(jobs), nil },
	"job": func(ctx context.Context, _ string) (string, error) {
		job, err := sdk.CurrentJob(ctx)
		return fmt.Sprint(job), err
	},
	"report": func(ctx context.Context, arg string) (string, error) {
		slog.Info("reporting", "arg", arg)
		return "", sdk.Progress(ctx, 0.5, arg)
	},
	"zone": func(_ context.Context, arg string) (string, error) {
		zone, err := time.LoadLocation(arg)
		if err != nil {
			return "", err
		}
		return time.Date(2030, 7, 1, 12, 0, 0, 0, time.UTC).In(zone).Format("15:04 MST"), nil
	},
	"deadline": func(ctx context.Context, _ string) (string, error) {
		deadline, _ := ctx.Deadline()
		return time.Until(deadline).Round(time.Minute).String(), ctx.Err()
	},
	"permanent": func(context.Context, string) (string, error) {
		return "", fmt.Errorf("outer: %w", sdk.Permanent(errors.New("inner")))
	},
	"later": func(context.Context, string) (string, error) { return "", sdk.RetryAfter(time.Minute, nil) },
	"panic": func(_ context.Context, arg string) (string, error) { panic(arg) },
	"garbage": func(context.Context, string) (string, error) {
		sink = make([]byte, 4096)
		return "", nil
	},
	"heap": func(context.Context, string) (string, error) {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return fmt.Sprint(stats.HeapSys), nil
	},

	"leak": func(context.Context, string) (string, error) {
		go time.Sleep(time.Hour)
		return "", nil
	},
	"tidy": func(ctx context.Context, _ string) (string, error) {
		child, cancel := context.WithTimeout(ctx, time.Minute)
		go func() { <-ctx.Done() }()
		go func() { <-child.Done(); cancel() }()
		return "", nil
	},
	"keep": func(ctx context.Context, _ string) (string, error) {
		kept = context.WithoutCancel(ctx)
		return "", nil
	},
	"stale": func(_ context.Context, url string) (string, error) {
		_, err := fetch(kept, http.DefaultClient, url)
		return fmt.Sprint(errors.Is(sdk.Progress(kept, 1, ""), sdk.ErrNoJob), errors.Is(err, sdk.ErrNoJob)), nil
	},

	"get": func(_ context.Context, url string) (string, error) { return describe(http.Get(url)) },
	"post": func(ctx context.Context, url string) (string, error) {
		return fetch(ctx, &http.Client{Timeout: time.Minute}, url)
	},
	"clone": func(ctx context.Context, url string) (string, error) {
		return fetch(ctx, &http.Client{Transport: http.DefaultTransport.(*http.Transport).Clone()}, url)
	},
	"impatient": func(ctx context.Context, url string) (string, error) {
		_, err := fetch(ctx, &http.Client{Timeout: 50 * time.Millisecond}, url)
		return fmt.Sprint(os.IsTimeout(err)), nil
	},
}

func fetch(ctx context.Context, client *http.Client, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader("\x00body"))
	if err != nil {
		return "", err
	}
	request.Header["Tag"] = []string{"a", "b"}
	return describe(client.Do(request))
}

func describe(response *http.Response, err error) (string, error) {
	if errors.Is(err, sdkhttp.ErrDenied) {
		return "denied: " + err.Error(), nil
	}
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return fmt.Sprintf("%s %v %s", response.Status, response.Header["Tag"], body), err
}
