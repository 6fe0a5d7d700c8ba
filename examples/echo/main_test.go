package main

import (
	"testing"

	"github.com/wasmrunner/wasm-runner/sdk/sdktest"
)

func TestReturnsAnyBytes(t *testing.T) {
	const payload = "\ufeff \x00\xff\n"
	if output, err := new(sdktest.Job).Run([]byte(payload)); err != nil || string(output) != payload {
		t.Errorf("got %q, %v", output, err)
	}
}
