// Package host runs a module in this process, in Runner's sandbox or a peer's, with
// no queue in front of it.
package host

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"

	extism "github.com/extism/go-sdk"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	wasi "github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/wasmrunner/wasm-runner/bench/internal/work"
	"github.com/wasmrunner/wasm-runner/functions"
	"github.com/wasmrunner/wasm-runner/sdk/abi"
)

// Call runs one job.
type Call func(payload []byte) (output []byte, err error)

// Loader loads a module, which stays loaded until ctx ends.
type Loader func(ctx context.Context, wasm []byte) (Call, error)

// Runner is Runner's sandbox, with its default time and memory limits.
func Runner(options functions.Options) Loader {
	return func(ctx context.Context, wasm []byte) (Call, error) {
		engine := functions.NewEngine(functions.Config{})
		context.AfterFunc(ctx, func() { _ = engine.Close() })
		function, err := engine.Load(ctx, wasm, options)
		return func(payload []byte) ([]byte, error) {
			result := function.Run(ctx, &functions.Job{Payload: payload})
			return result.Output, result.Err
		}, err
	}
}

// Extism calls an export of one long-lived plug-in, with Runner's time limit.
func Extism(entry string) Loader {
	return func(ctx context.Context, wasm []byte) (Call, error) {
		manifest := extism.Manifest{Wasm: []extism.Wasm{extism.WasmData{Data: wasm}}, Timeout: uint64(functions.DefaultTimeout.Milliseconds())}
		plugin, err := extism.NewPlugin(ctx, manifest, extism.PluginConfig{EnableWasi: true}, nil)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { _ = plugin.Close(context.Background()) })
		return func(payload []byte) ([]byte, error) {
			_, output, err := plugin.Call(entry, payload)
			return output, err
		}, nil
	}
}

// Instantiate compiles a WASI command once on plain wazero, and instantiates it for
// each job, with Runner's time limit.
func Instantiate(ctx context.Context, wasm []byte) (Call, error) {
	runtime, module, err := compile(ctx, wasm, true)
	config := wazero.NewModuleConfig().WithName("").WithSysWalltime().WithSysNanotime().WithRandSource(rand.Reader)
	return func(payload []byte) ([]byte, error) {
		ctx, cancel := context.WithTimeout(context.Background(), functions.DefaultTimeout)
		defer cancel()
		var output bytes.Buffer
		instance, err := runtime.InstantiateModule(ctx, module, config.WithStdin(bytes.NewReader(payload)).WithStdout(&output))
		if err != nil {
			return nil, err
		}
		return output.Bytes(), instance.Close(ctx)
	}, err
}

// Compute calls the export of that name in programs/handler on plain wazero, with
// or without wazero's own means of stopping it.
func Compute(limited bool) Loader {
	return func(ctx context.Context, wasm []byte) (Call, error) {
		runtime, module, err := compile(ctx, wasm, limited)
		if err != nil {
			return nil, err
		}
		// The export makes no host call, but the module cannot be linked without them.
		unused := api.GoFunc(func(context.Context, []uint64) { panic(errors.ErrUnsupported) })
		imports := runtime.NewHostModuleBuilder(abi.Module)
		for _, f := range module.ImportedFunctions() {
			if from, name, _ := f.Import(); from == abi.Module {
				imports.NewFunctionBuilder().WithGoFunction(unused, f.ParamTypes(), f.ResultTypes()).Export(name)
			}
		}
		if _, err := imports.Instantiate(ctx); err != nil {
			return nil, err
		}
		instance, err := runtime.InstantiateModule(ctx, module, wazero.NewModuleConfig().WithSysNanotime().WithStartFunctions(abi.ExportInitialize))
		if err != nil {
			return nil, err
		}
		compute := instance.ExportedFunction("compute")
		return func([]byte) ([]byte, error) {
			results, err := compute.Call(ctx)
			if err != nil {
				return nil, err
			}
			return work.Digest(results[0]), nil
		}, nil
	}
}

func compile(ctx context.Context, wasm []byte, limited bool) (wazero.Runtime, wazero.CompiledModule, error) {
	runtime := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfig().WithCloseOnContextDone(limited))
	context.AfterFunc(ctx, func() { _ = runtime.Close(context.Background()) })
	if _, err := wasi.Instantiate(ctx, runtime); err != nil {
		return nil, nil, err
	}
	module, err := runtime.CompileModule(ctx, wasm)
	return runtime, module, err
}
