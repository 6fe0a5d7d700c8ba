package functions

import (
	"context"
	"testing"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/wasmrunner/wasm-runner/functions/internal/meter"
	"github.com/wasmrunner/wasm-runner/sdk/abi"
)

func BenchmarkRun(b *testing.B) {
	echo := func() []byte {
		return command(transfer(0, stdin, 16, "i32.const 1000") + transfer(1, stdout, 16, "i32.const 8 i32.load 0")).Bytes()
	}
	for _, c := range []struct {
		name, payload string
		guest         func() []byte
		options       Options
	}{
		{"echo", "echo hello", handlerGuest, Options{}},
		{"json", `json {"Name":"Ada"}`, handlerGuest, Options{}},
		{"compute", "compute 20000", handlerGuest, Options{}},
		{"fresh-echo", "echo hello", handlerGuest, Options{Fresh: true}},
		{"go-command", "echo hello", commandGuest, Options{}},
		{"small-command", "hello", echo, Options{}},
		{"plugin", "hello", pluginGuest, Options{Entry: "echo"}},
	} {
		b.Run(c.name, func(b *testing.B) {
			f := loadShared(b, c.guest(), c.options)
			job := &Job{Payload: []byte(c.payload), Host: new(recorder)}
			b.ReportAllocs()
			for b.Loop() {
				if result := f.Run(b.Context(), job); result.Err != nil {
					b.Fatal(result.Err)
				}
			}
		})
	}
}

func BenchmarkNewInstance(b *testing.B) {
	f := loadShared(b, handlerGuest(), Options{})
	for b.Loop() {
		succeed(b, f, "leave")
	}
}

func BenchmarkRewrite(b *testing.B) {
	wasm := handlerGuest()
	b.SetBytes(int64(len(wasm)))
	for b.Loop() {
		must(must(meter.Parse(wasm)).Rewrite())
	}
}

// BenchmarkMetering takes turns between a CPU-bound handler and the same module
// unmetered, and reports the ratio of their best times.
func BenchmarkMetering(b *testing.B) {
	ctx := context.Background()
	runtime := wazero.NewRuntime(ctx)
	defer runtime.Close(ctx)
	wasi_snapshot_preview1.MustInstantiate(ctx, runtime)
	var unused []meter.Import
	for _, i := range must(meter.Parse(handlerGuest())).Imports {
		if i.Module == abi.Module {
			unused = append(unused, i)
		}
	}
	if err := provide(ctx, runtime, unused); err != nil {
		b.Fatal(err)
	}
	config := wazero.NewModuleConfig().WithStartFunctions(abi.ExportInitialize)
	bare := must(runtime.InstantiateWithConfig(ctx, handlerGuest(), config)).ExportedFunction("compute")
	f := loadShared(b, handlerGuest(), Options{})
	bestBare, bestMetered := forever, forever
	for b.Loop() {
		start := time.Now()
		must(bare.Call(ctx, 20000))
		bestBare = min(bestBare, time.Since(start))
		start = time.Now()
		succeed(b, f, "compute 20000")
		bestMetered = min(bestMetered, time.Since(start))
	}
	b.ReportMetric(float64(bestMetered)/float64(bestBare), "x-bare")
}
