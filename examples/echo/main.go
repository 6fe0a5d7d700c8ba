// Echo returns its payload, byte for byte.
package main

import (
	"context"

	"github.com/wasmrunner/wasm-runner/sdk"
)

func init() {
	sdk.HandleBytes(func(ctx context.Context, payload []byte) ([]byte, error) {
		return payload, nil
	})
}

func main() {}
