package functions

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/wasmrunner/wasm-runner/functions/internal/meter"
	"github.com/wasmrunner/wasm-runner/sdk/abi"
)

// Kind is the way in which a module takes a payload and gives an output.
type Kind string

// The kinds of module.
const (
	KindHandler Kind = "handler" // built with the SDK
	KindCommand Kind = "command" // a WASI command
	KindExtism  Kind = "extism"  // an Extism plug-in
)

const exportCommand = "_start"

const buildAdvice = `build it for WASI preview 1:
  Go handler:  GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o handler.wasm
  Go command:  GOOS=wasip1 GOARCH=wasm go build -o command.wasm
  Rust:        cargo build --release --target wasm32-wasip1
  C:           clang --target=wasm32-wasi -O2 -o command.wasm main.c`

// Info describes a module.
type Info struct {
	Kind Kind
	// Entries are the exports of an Extism plug-in that can run a job.
	Entries []string
	// MinMemory is the memory that an instance starts with, in bytes.
	MinMemory int64
}

// Inspect checks a module's structure and imports, without reading its code. An
// error says how to build a module that would pass.
func Inspect(wasm []byte) (Info, error) {
	_, info, err := inspect(wasm)
	return info, err
}

func inspect(wasm []byte) (*meter.Module, Info, error) {
	if err := checkHeader(wasm); err != nil {
		return nil, Info{}, err
	}
	parsed, err := meter.Parse(wasm)
	if err != nil {
		return nil, Info{}, invalidModule(err)
	}
	if err := checkImports(parsed.Imports); err != nil {
		return nil, Info{}, err
	}
	info, err := classify(parsed)
	return parsed, info, err
}

func invalidModule(cause error) error {
	return fmt.Errorf("the module is damaged or unsupported: %w; %s", cause, buildAdvice)
}

func checkHeader(wasm []byte) error {
	const magic, componentLayer = "\x00asm", "\x01\x00"
	switch {
	case len(wasm) > MaxModuleSize:
		return fmt.Errorf("the module is over the limit of %s; build it for release, without debug information", humanize.IBytes(MaxModuleSize))
	case !bytes.HasPrefix(wasm, []byte(magic)):
		return errors.New("the file is not a WebAssembly module; " + buildAdvice)
	case len(wasm) >= len(meter.Header) && string(wasm[6:8]) == componentLayer:
		return errors.New("the file is a component (WASI preview 2), and Runner runs core modules; " + buildAdvice)
	}
	return nil
}

func checkImports(imports []meter.Import) error {
	for _, imported := range imports {
		provided, ok := hostModules[imported.Module][imported.Name]
		what := fmt.Sprintf("%q from %q", imported.Name, imported.Module)
		switch {
		case ok && provided.Signature == imported.Signature:
		case ok:
			return fmt.Errorf("the module imports %s with the type %s, and it has the type %s", what, imported.Signature, provided.Signature)
		case imported.Module == "gojs", imported.Module == "go":
			return errors.New("the module was built for a browser, with GOOS=js; " + buildAdvice)
		case imported.Module == "wbg", strings.HasPrefix(imported.Module, "__wbindgen"):
			return errors.New("the module was built for JavaScript, with wasm-bindgen; " + buildAdvice)
		case strings.HasPrefix(imported.Module, "runner/"):
			return fmt.Errorf("the module imports %s, which this version of Runner does not have; upgrade Runner, or build with its SDK", what)
		case imported.Module == "extism:host/user":
			return fmt.Errorf("the plug-in imports the custom host function %q, and Runner provides only those of %s", imported.Name, extismModule)
		case imported.Module == "env" && imported.Name == "abort":
			return errors.New("the module imports AssemblyScript's env.abort; build it with @assemblyscript/wasi-shim, or with --use abort=")
		default:
			return fmt.Errorf("the module imports %s, which Runner does not provide; %s", what, buildAdvice)
		}
	}
	return nil
}

// Exports that set a module up, in order of preference. They cannot run a job.
var initializers = []string{abi.ExportInitialize, "__wasm_call_ctors"}

func classify(m *meter.Module) (Info, error) {
	info := Info{MinMemory: m.MinMemory}
	plugin := slices.ContainsFunc(m.Imports, func(i meter.Import) bool { return i.Module == extismModule })
	var isHandler, isCommand bool
	for _, export := range m.Exports {
		want := export.Signature
		switch {
		case export.Name == abi.ExportRun:
			isHandler, want = true, signature("i", "i")
		case export.Name == exportCommand:
			isCommand, want = true, meter.Signature{}
		case export.Name == abi.ExportInitialize:
			want = meter.Signature{}
		case plugin && isEntry(export):
			info.Entries = append(info.Entries, export.Name)
		}
		if export.Signature != want {
			return Info{}, fmt.Errorf("the module exports %s with the type %s, and it must have the type %s", export.Name, export.Signature, want)
		}
	}
	slices.Sort(info.Entries)
	switch {
	case isHandler && isCommand:
		return Info{}, errors.New("the module uses the SDK but was built as a command (in Go, without -buildmode=c-shared); " + buildAdvice)
	case isHandler:
		info.Kind, info.Entries = KindHandler, nil
	case len(info.Entries) > 0:
		info.Kind = KindExtism
	case isCommand && plugin:
		info.Kind, info.Entries = KindExtism, []string{exportCommand}
	case isCommand:
		info.Kind = KindCommand
	default:
		return Info{}, fmt.Errorf("the module has nothing to run: it exports neither %s nor %s, and is not an Extism plug-in; %s", exportCommand, abi.ExportRun, buildAdvice)
	}
	return info, nil
}

// isEntry leaves out the exports that toolchains add for their own use.
func isEntry(export meter.Export) bool {
	fits := export.Signature == signature("", "i") || export.Signature == meter.Signature{}
	toolchain := strings.HasPrefix(export.Name, "__") || strings.HasPrefix(export.Name, "asyncify_") ||
		slices.Contains([]string{"go_scheduler", "resume", "hs_exit", "wizer.initialize", "wizer.resume"}, export.Name)
	return fits && !toolchain
}

// entry checks options against the module, and returns the export that runs a job.
func (info Info) entry(options Options) (string, error) {
	switch {
	case info.MinMemory > options.Memory:
		return "", fmt.Errorf("the module starts with %s of memory, and its memory setting is %s; raise it", byteSize(info.MinMemory), byteSize(options.Memory))
	case info.Kind != KindExtism && options.Entry != "":
		return "", fmt.Errorf("entry is set to %q, but only an Extism plug-in has entries; remove it", options.Entry)
	case info.Kind == KindHandler:
		return abi.ExportRun, nil
	case info.Kind == KindCommand:
		return exportCommand, nil
	case options.Entry == "" && len(info.Entries) == 1:
		return info.Entries[0], nil
	case options.Entry == "":
		return "", fmt.Errorf("the plug-in has several exports; set entry to one of %q", info.Entries)
	case !slices.Contains(info.Entries, options.Entry):
		return "", fmt.Errorf("the plug-in has no export %q; set entry to one of %q", options.Entry, info.Entries)
	}
	return options.Entry, nil
}

func byteSize(n int64) string { return humanize.IBytes(uint64(n)) }
