package meter

import (
	"context"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/wasmrunner/wasm-runner/functions/internal/wasmtest"
)

// Function 0 sets the stop, and function 2 is a leaf that counts its calls.
func TestATankBoundsTheCodeThatRunsAfterAStop(t *testing.T) {
	calls := strings.Repeat("call 2 ", 400)
	for name, main := range map[string]string{
		"in a loop":       "call 0 loop " + calls + "br 0 end",
		"while unwinding": "local.get 0 if local.get 0 i32.const 1 i32.sub call 1 else call 0 end " + calls,
	} {
		for _, nops := range []int{200, 1000} {
			parsed, err := Parse(wasmtest.Module{
				Imports: []wasmtest.Import{{Module: "test", Name: "stop"}},
				Globals: []wasmtest.Global{{Type: "i", Init: "i32.const 0"}},
				Funcs: []wasmtest.Func{
					{Name: "main", Type: "i", Code: main},
					{Code: strings.Repeat("nop ", nops) + "global.get 0 i32.const 1 i32.add global.set 0"},
				},
			}.Bytes())
			if err != nil {
				t.Fatal(err)
			}
			metered, err := parsed.Rewrite()
			if err != nil {
				t.Fatal(err)
			}
			if ran := leavesAfterStop(t, metered.Wasm) * nops; ran > 2*tank*unit {
				t.Errorf("%s, leaves of %d bytes ran %d bytes on one tank", name, nops, ran)
			}
		}
	}
}

func leavesAfterStop(t *testing.T, wasm []byte) int {
	runtime := wazero.NewRuntime(t.Context())
	defer runtime.Close(t.Context())
	stop := func(_ context.Context, m api.Module) { m.ExportedGlobal(ExportStop).(api.MutableGlobal).Set(1) }
	if _, err := runtime.NewHostModuleBuilder("test").NewFunctionBuilder().WithFunc(stop).Export("stop").Instantiate(t.Context()); err != nil {
		t.Fatal(err)
	}
	module, err := runtime.Instantiate(t.Context(), wasm)
	if err != nil {
		t.Fatal(err)
	}
	const depth = 10_000
	if _, err := module.ExportedFunction("main").Call(t.Context(), depth); err == nil {
		t.Error("the stop was never seen")
	}
	return int(module.ExportedGlobal("g0").Get())
}
