package guest

import (
	"context"
	"runtime"
	_ "time/tzdata" // a handler has no files to read time zones from
	"unsafe"

	"github.com/wasmrunner/wasm-runner/sdk/abi"
)

// Current is the context of the latest job, for callers that were given none.
var Current = context.Background()

func current(ctx *jobContext) { Current = ctx }

//go:wasmexport runner_v1_run
func run(payloadSize uint32) uint32 {
	goroutines := runtime.NumGoroutine()
	payload := make([]byte, payloadSize)
	hostInput(span(payload))

	output, err := Run(worker{}, Registered, payload)
	if err == nil {
		hostOutput(span(output))
	} else {
		failure := Describe(err)
		hostFail(span(abi.Encode(&failure)))
		if failure.Stack != "" {
			// A panic may have left a mutex locked or a variable half updated.
			return abi.Discard
		}
	}
	if !settles(goroutines) {
		return abi.Discard
	}
	return abi.Keep
}

// settles reports whether the job's goroutines have gone, after giving them a
// few turns to notice that its context has ended. One that stayed would wake up
// inside a later job.
func settles(goroutines int) bool {
	const turns = 8
	for turn := 0; runtime.NumGoroutine() > goroutines; turn++ {
		if turn == turns {
			return false
		}
		runtime.Gosched()
	}
	return true
}

func span(b []byte) (unsafe.Pointer, uint32) {
	return unsafe.Pointer(unsafe.SliceData(b)), uint32(len(b))
}
