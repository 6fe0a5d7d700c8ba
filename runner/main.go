// Runner runs jobs in WebAssembly sandboxes, from queues kept in Redis.
// `runner help` lists its commands.
package main

import (
	"context"
	"os"
	_ "time/tzdata" // schedules name zones that a minimal host may lack

	"github.com/redis/go-redis/v9/logging"

	"github.com/wasmrunner/wasm-runner/runner/internal/cli"
	"github.com/wasmrunner/wasm-runner/runner/internal/console"
)

// version is set by release builds, with -ldflags "-X main.version=...".
var version string

func main() {
	logging.Disable() // the scheduler reports trouble with Redis itself, and at a bounded rate
	streams := &console.Console{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}
	os.Exit(cli.Main(context.Background(), streams, version, os.Args[1:]))
}
