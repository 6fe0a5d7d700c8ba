package main

import (
	"testing"

	"github.com/wasmrunner/wasm-runner/sdk/sdktest"
)

func TestGreetsByName(t *testing.T) {
	var job sdktest.Job
	reply, err := sdktest.Call[Reply](&job, Request{Name: "Ada"})
	if err != nil || reply.Greeting != "Hello, Ada!" {
		t.Errorf("got %+v, %v", reply, err)
	}
}
