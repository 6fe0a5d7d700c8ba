// Hello greets the name in its payload.
package main

import (
	"context"

	"github.com/wasmrunner/wasm-runner/sdk"
)

// Request is the payload.
type Request struct {
	Name string `json:"name"`
}

// Reply is the output.
type Reply struct {
	Greeting string `json:"greeting"`
}

func init() {
	sdk.Handle(func(ctx context.Context, in Request) (Reply, error) {
		return Reply{Greeting: "Hello, " + in.Name + "!"}, nil
	})
}

func main() {}
