// The handler that the tests of the API, the dashboard and the signals deploy.
// It echoes its payload, after doing whatever the payload's fields ask.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/wasmrunner/wasm-runner/sdk"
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

// get is set only with the build tag http, as net/http triples the time to compile.
var get func(url string) error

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
		if err := get(o.Get); err != nil {
			return err
		}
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
