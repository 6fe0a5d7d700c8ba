package functions

import (
	"context"
	"errors"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/wasmrunner/wasm-runner/functions/internal/meter"
	"github.com/wasmrunner/wasm-runner/sdk/abi"
)

// hostFunc is a function that a module can import. call finds its arguments in
// stack and leaves its result there. It ends the attempt by panicking with an error,
// which wazero turns into a trap.
type hostFunc struct {
	meter.Signature
	call func(in *instance, stack []uint64)
}

// hostModules is everything that a module can reach, by module and name.
var hostModules = map[string]map[string]hostFunc{
	abi.Module:   handlerImports(),
	wasiModule:   wasiImports(),
	extismModule: extismImports(),
}

var valueTypes = strings.NewReplacer("i", string(rune(api.ValueTypeI32)), "I", string(rune(api.ValueTypeI64)))

// signature takes a letter for each value: i for i32, and I for i64.
func signature(params, results string) meter.Signature {
	return meter.Signature{Params: valueTypes.Replace(params), Results: valueTypes.Replace(results)}
}

// Call implements api.GoFunction. Host calls cost no fuel, so each looks for a stop.
func (f hostFunc) Call(ctx context.Context, stack []uint64) {
	in := ctx.(*instance)
	in.checkStop()
	f.call(in, stack)
}

// provide instantiates the host functions that a module imports.
func provide(ctx context.Context, runtime wazero.Runtime, imports []meter.Import) error {
	builders := map[string]wazero.HostModuleBuilder{}
	for _, imported := range imports {
		if builders[imported.Module] == nil {
			builders[imported.Module] = runtime.NewHostModuleBuilder(imported.Module)
		}
		f := hostModules[imported.Module][imported.Name]
		builders[imported.Module].NewFunctionBuilder().
			WithGoFunction(f, []api.ValueType(f.Params), []api.ValueType(f.Results)).Export(imported.Name)
	}
	for _, builder := range builders {
		if _, err := builder.Instantiate(ctx); err != nil {
			return err
		}
	}
	return nil
}

var errOutOfRange = errors.New("a host call was given a pointer outside the module's memory")

// span returns guest memory, valid until the guest runs again, and traps if it is
// out of range. Only the low half of an i32 argument means anything.
func (in *instance) span(ptr, size uint64) []byte {
	return in.array(ptr, size, 1)
}

// array is span for count items of a fixed size.
func (in *instance) array(ptr, count, itemSize uint64) []byte {
	start := uint64(uint32(ptr))
	end := start + uint64(uint32(count))*itemSize
	if end > uint64(len(in.memory.Bytes)) {
		panic(errOutOfRange)
	}
	return in.memory.Bytes[start:end:end]
}
