package functions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/wasmrunner/wasm-runner/functions/internal/meter"
	"github.com/wasmrunner/wasm-runner/functions/internal/wasmtest"
	"github.com/wasmrunner/wasm-runner/sdk/abi"
)

func TestInspectRecognisesEachKind(t *testing.T) {
	for kind, wasm := range map[Kind][]byte{KindHandler: handlerGuest(), KindCommand: commandGuest(), KindExtism: pluginGuest()} {
		if info := must(Inspect(wasm)); info.Kind != kind || slices.Contains(info.Entries, "echo") != (kind == KindExtism) {
			t.Errorf("a %s gave %+v", kind, info)
		}
	}
	if entries := must(Inspect(pluginGuest())).Entries; slices.Contains(entries, abi.ExportInitialize) {
		t.Errorf("the entries are %q", entries)
	}
}

func TestBadModulesAreRefusedWithAdvice(t *testing.T) {
	importing := func(module, name, typ string) []byte {
		return wasmtest.Module{Imports: []wasmtest.Import{{Module: module, Name: name, Type: typ}}, Funcs: []wasmtest.Func{{Name: "_start"}}}.Bytes()
	}
	exporting := func(funcs ...wasmtest.Func) []byte { return wasmtest.Module{Funcs: funcs}.Bytes() }
	const goBuild = "GOOS=wasip1 GOARCH=wasm go build"
	engine := ownEngine(t, Config{})
	for name, c := range map[string]struct {
		wasm []byte
		want []string
	}{
		"empty":               {nil, []string{"not a WebAssembly module", goBuild}},
		"native":              {[]byte("\x7fELF\x02\x01\x01\x00"), []string{"not a WebAssembly module", goBuild}},
		"component":           {[]byte("\x00asm\x0d\x00\x01\x00"), []string{"component", "--target wasm32-wasip1"}},
		"truncated":           {commandGuest()[:100_000], []string{"damaged", "ends too early", goBuild}},
		"too large":           {make([]byte, MaxModuleSize+1), []string{"over the limit of 64 MiB"}},
		"huge count":          {[]byte(meter.Header + "\x01\x05\xff\xff\xff\xff\x0f"), []string{"damaged"}},
		"browser":             {importing("gojs", "runtime.wasmExit", "i"), []string{"GOOS=js", goBuild}},
		"missing import":      {importing("env", "frob", ""), []string{`"frob" from "env"`, "does not provide"}},
		"newer ABI":           {importing("runner/v2", "input", "ii"), []string{"upgrade Runner"}},
		"custom import":       {importing("extism:host/user", "query", "I:I"), []string{`custom host function "query"`}},
		"mistyped import":     {importing(wasiModule, "fd_write", "I"), []string{"(i64) -> ()", "(i32, i32, i32, i32) -> (i32)"}},
		"mistyped export":     {exporting(wasmtest.Func{Name: "_start", Type: "i"}), []string{"exports _start with the type (i32)"}},
		"library":             {exporting(wasmtest.Func{Name: "add"}), []string{"nothing to run", goBuild}},
		"SDK as a command":    {exporting(wasmtest.Func{Name: "_start"}, wasmtest.Func{Name: abi.ExportRun, Type: "i:i", Code: "local.get 0"}), []string{"without -buildmode=c-shared"}},
		"unknown opcode":      {command("0xfe 0x03 0").Bytes(), []string{"0xfe", "without threads"}},
		"many globals":        {wasmtest.Module{Globals: slices.Repeat([]wasmtest.Global{{Type: "i", Init: "i32.const 0"}}, 100_001)}.Bytes(), []string{"limit of 100000 globals"}},
		"many parameters":     {exporting(wasmtest.Func{Type: strings.Repeat("i", 1001)}), []string{"limit of 1000 values"}},
		"many elements":       {wasmtest.Module{Funcs: []wasmtest.Func{{}}, Table: []uint32{1}, Elems: make([]uint32, 1<<20)}.Bytes(), []string{"limit of 1048576 table elements"}},
		"large and ill-typed": {command(strings.Repeat("nop ", smallModule) + "i32.add").Bytes(), []string{"damaged", "i32.add"}},
		"ill-typed":           {command("i32.add").Bytes(), []string{"damaged"}},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := engine.Load(t.Context(), c.wasm, Options{})
			wantError(t, err, c.want...)
		})
	}
	if stats := engine.Stats(); stats != (Stats{}) {
		t.Fatalf("the engine still holds %+v", stats)
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for want, c := range map[string]struct {
		wasm    []byte
		options Options
	}{
		"its memory setting is 64 KiB": {handlerGuest(), Options{Memory: 64 << 10}},
		"only an Extism plug-in":       {handlerGuest(), Options{Entry: "run"}},
		"several exports; set entry":   {pluginGuest(), Options{}},
		`no export "ecko"`:             {pluginGuest(), Options{Entry: "ecko"}},
		"cannot be an environment":     {commandGuest(), Options{Env: map[string]string{"A=B": "c"}}},
		"cannot hold a NUL":            {commandGuest(), Options{Args: []string{"\x00"}}},
		"cannot be negative":           {commandGuest(), Options{Timeout: -1}},
		"https://example.com/path":     {commandGuest(), Options{AllowedHosts: []string{"https://example.com/path"}}},
	} {
		_, err := shared.Load(t.Context(), c.wasm, c.options)
		wantError(t, err, want)
	}
}

func TestACancelledLoadLeavesNothing(t *testing.T) {
	engine := ownEngine(t, Config{})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := engine.Load(ctx, command("").Bytes(), Options{}); !errors.Is(err, context.Canceled) || engine.Stats() != (Stats{}) {
		t.Fatalf("got %v, and the engine holds %+v", err, engine.Stats())
	}
	succeed(t, loadOn(t, engine, command("").Bytes(), Options{}), "")
}

// wazero's WASI is the reference for the names and types of ours.
func TestAllOfWASICanBeImported(t *testing.T) {
	runtime := wazero.NewRuntime(t.Context())
	defer runtime.Close(t.Context())
	reference := must(wasi_snapshot_preview1.NewBuilder(runtime).Compile(t.Context())).ExportedFunctions()
	for name, definition := range reference {
		want := meter.Signature{Params: string(definition.ParamTypes()), Results: string(definition.ResultTypes())}
		if got, ok := hostModules[wasiModule][name]; !ok || got.Signature != want {
			t.Errorf("%s is %v, want %v", name, got.Signature, want)
		}
	}
	if len(reference) != len(hostModules[wasiModule]) {
		t.Errorf("there are %d calls, want %d", len(hostModules[wasiModule]), len(reference))
	}
}

// numbered is a small command that differs for each n.
func numbered(n int) []byte { return command(fmt.Sprint("i32.const ", n, " drop")).Bytes() }
