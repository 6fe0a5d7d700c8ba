// Asynq is the worker of the peer of that name.
package main

import (
	"context"
	"flag"
	"log"
	"time"

	"github.com/hibiken/asynq"

	"github.com/wasmrunner/wasm-runner/bench/internal/work"
)

func main() {
	address := flag.String("redis", "", "the address of Redis")
	concurrency := flag.Int("concurrency", 1, "jobs at once")
	flag.Parse()
	if *address == "" {
		log.Fatal("-redis is required")
	}
	server := asynq.NewServer(asynq.RedisClientOpt{Addr: *address, PoolSize: *concurrency + 8}, asynq.Config{
		Concurrency:    *concurrency,
		Queues:         map[string]int{"0": 1, "1": 2, "2": 3},
		StrictPriority: true,
		// The default of a second would be charged to every drain.
		TaskCheckInterval: 5 * time.Millisecond,
	})
	if err := server.Run(asynq.HandlerFunc(handle)); err != nil {
		log.Fatal(err)
	}
}

func handle(_ context.Context, task *asynq.Task) (err error) {
	output := task.Payload()
	switch task.Type() {
	case "hello":
		output, err = work.Hello(output)
	case "stamp":
		output = work.Stamp()
	case "sleep":
		time.Sleep(work.Nap)
	}
	if err == nil {
		_, err = task.ResultWriter().Write(output)
	}
	return err
}
