// Package sdk is what a Go handler imports. A handler is a main package that
// registers one function from init:
//
//	func init() {
//		sdk.Handle(func(ctx context.Context, in Request) (Reply, error) {
//			return Reply{Greeting: "Hello, " + in.Name + "!"}, nil
//		})
//	}
//
//	func main() {}
//
// Whatever it writes with log/slog, log or fmt is the job's log, and its env and
// secrets settings are read with os.Getenv. Package variables last from one job
// to the next unless the function has isolation = "fresh".
//
// Package kv is the key-value store, package sdkhttp makes net/http work, and
// package sdktest runs a handler under go test.
package sdk

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/wasmrunner/wasm-runner/sdk/internal/guest"
)

// byteOrderMark starts the JSON files that some editors save.
var byteOrderMark = []byte("\ufeff")

// Handle registers a handler whose payload and output are JSON. An empty payload
// is the zero In, and one that cannot be decoded fails the job without retries.
// Call it once, from init.
func Handle[In, Out any](handler func(ctx context.Context, in In) (Out, error)) {
	HandleBytes(func(ctx context.Context, payload []byte) ([]byte, error) {
		var in In
		if payload = bytes.TrimSpace(bytes.TrimPrefix(payload, byteOrderMark)); len(payload) > 0 {
			if err := json.Unmarshal(payload, &in); err != nil {
				return nil, Permanent(fmt.Errorf("the payload is not the JSON that this function takes: %w", err))
			}
		}
		out, err := handler(ctx, in)
		if err != nil {
			return nil, err
		}
		output, err := json.Marshal(out)
		if err != nil {
			return nil, Permanent(fmt.Errorf("the output cannot be encoded as JSON: %w", err))
		}
		return output, nil
	})
}

// HandleBytes registers a handler that takes and returns bytes as they are. It
// may keep or change the payload. Call it once, from init.
func HandleBytes(handler func(ctx context.Context, payload []byte) ([]byte, error)) {
	if guest.Registered != nil {
		panic("sdk: a handler is already registered; a module has one, so give the other a package of its own")
	}
	guest.Registered = handler
}
