package main

import "github.com/wasmrunner/wasm-runner/bench/internal/work"

// compute lets plain wazero run the very code that the handler does.
//
//go:wasmexport compute
func compute() uint64 { return work.Compute() }
