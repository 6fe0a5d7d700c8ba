// The handler that the tests of the API, the dashboard and the signals deploy.
// It echoes its payload, after doing whatever the payload's fields ask.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/wasmrunner/wasm-runner/sdk"
	_ "github.com/wasmrunner/wasm-runner/sdk/sdkhttp"
)

type orders struct {
	Log      string
	Step     string
	Get      string
	Children []json.RawMessage
	Progress string
	BlockMS  int `json:"block_ms"`
	Fail     string
}

func init() {
	sdk.HandleBytes(func(ctx context.Context, payload []byte) ([]byte, error) {
		var o orders
		if json.Unmarshal(payload, &o) != nil {
			return payload, nil
		}
		return payload, o.follow(ctx)
	})
}

func (o orders) follow(ctx context.Context) error {
	if o.Log != "" {
		fmt.Println(o.Log)
	}
	if o.Step != "" {
		if _, err := sdk.Step(ctx, o.Step, func(context.Context) (bool, error) { return true, nil }); err != nil {
			return err
		}
	}
	if o.Get != "" {
		response, err := http.Get(o.Get)
		if err != nil {
			return err
		}
		response.Body.Close()
	}
	if o.Children != nil {
		job, err := sdk.CurrentJob(ctx)
		if err != nil {
			return err
		}
		if _, err := sdk.Map[json.RawMessage](ctx, "parts", job.Function, o.Children); err != nil {
			return err
		}
	}
	if o.Progress != "" {
		if err := sdk.Progress(ctx, 0.4, o.Progress); err != nil {
			return err
		}
	}
	time.Sleep(time.Duration(o.BlockMS) * time.Millisecond)
	if o.Fail != "" {
		return errors.New(o.Fail)
	}
	return nil
}

func main() {}
