package functions

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/wasmrunner/wasm-runner/functions/internal/wasmtest"
)

// nested runs code at the bottom of many calls.
func nested(depth int, code string) []byte {
	return command(fmt.Sprint("i32.const ", depth, " call 5"), wasmtest.Func{
		Type: "i", Code: "local.get 0 if local.get 0 i32.const 1 i32.sub call 5 else " + code + " end",
	}).Bytes()
}

func TestAnIdleInstanceKeepsNoDeepStack(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	engine := ownEngine(t, Config{})
	f := loadOn(t, engine, nested(500_000, ""), Options{})
	before := heap()
	succeed(t, f, "")
	if kept := heap() - before; kept > 4<<20 || engine.Stats().IdleInstances != 1 {
		t.Fatalf("%d bytes are kept by %+v", kept, engine.Stats())
	}
	succeed(t, f, "")
}

func TestADeepStackCountsAsMemoryDuringAWait(t *testing.T) {
	const sleep = "i32.const 24 i64.const 1 i64.store 0 i32.const 0 i32.const 100 i32.const 1 i32.const 200 call 2 drop"
	succeed(t, loadShared(t, nested(1000, sleep), Options{Memory: 64 << 10}), "")
	succeed(t, loadShared(t, nested(300_000, sleep), Options{}), "")
	wantFailure(t, loadShared(t, nested(300_000, sleep), Options{Memory: 8 << 20}), "", "a call stack of", "limit of 8.0 MiB")
}
