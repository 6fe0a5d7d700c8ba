package functions

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/wasmrunner/wasm-runner/functions/functest"
	"github.com/wasmrunner/wasm-runner/functions/internal/wasmtest"
)

// shared keeps the Go guests compiled for all the tests, and on disk between runs.
var shared *Engine

func TestMain(m *testing.M) {
	config := Config{}
	if dir, err := os.UserCacheDir(); err == nil {
		config.CacheDir = filepath.Join(dir, "runner", "test-functions")
	}
	shared = NewEngine(config)
	code := m.Run()
	shared.Close()
	if err := goleak.Find(); code == 0 && err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

var (
	handlerGuest = goGuest("./testdata/handler", "-buildmode=c-shared")
	pluginGuest  = goGuest("./testdata/plugin", "-buildmode=c-shared")
	commandGuest = goGuest("./testdata/command", "-buildmode=exe")
)

// goGuest builds a Go package, once, when it is first needed.
func goGuest(dir, mode string) func() []byte {
	return sync.OnceValue(func() []byte {
		wasm := must(functest.Guest(dir, mode))
		// A function that stays loaded keeps the module compiled.
		var options Options
		if entries := must(Inspect(wasm)).Entries; entries != nil {
			options.Entry = entries[0]
		}
		must(shared.Load(context.Background(), wasm, options))
		return wasm
	})
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Every module that command makes has these imports, as functions 0 to 3.
var commandImports = []wasmtest.Import{
	{Module: wasiModule, Name: "fd_read", Type: "iiii:i"},
	{Module: wasiModule, Name: "fd_write", Type: "iiii:i"},
	{Module: wasiModule, Name: "poll_oneoff", Type: "iiii:i"},
	{Module: wasiModule, Name: "random_get", Type: "ii:i"},
}

// command returns a WASI command whose _start, function 4, is code.
func command(code string, more ...wasmtest.Func) wasmtest.Module {
	return wasmtest.Module{
		Imports: commandImports,
		Memory:  []uint32{1},
		Funcs:   append([]wasmtest.Func{{Name: "_start", Code: code}}, more...),
	}
}

// transfer is the code of a read (function 0) or a write (function 1) of one
// buffer. It uses the first 12 bytes of memory.
func transfer(function, file, at int, size string) string {
	return fmt.Sprintf(` i32.const 0 i32.const %d i32.store 0  i32.const 4 %s i32.store 0
		i32.const %d i32.const 0 i32.const 1 i32.const 8 call %d drop `, at, size, file, function)
}

// ownEngine is for tests that count what an engine holds, or that need its config.
func ownEngine(t testing.TB, config Config) *Engine {
	if config.CacheDir == "" {
		config.CacheDir = t.TempDir()
	}
	engine := NewEngine(config)
	t.Cleanup(func() { engine.Close() })
	return engine
}

func loadOn(t testing.TB, engine *Engine, wasm []byte, options Options) *Function {
	t.Helper()
	f, err := engine.Load(t.Context(), wasm, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.Close)
	return f
}

func loadShared(t testing.TB, wasm []byte, options Options) *Function {
	t.Helper()
	return loadOn(t, shared, wasm, options)
}

// recorder is a Host that keeps what it is told. It has no state calls.
type recorder struct {
	Host
	logs     []string
	progress string
	blocked  bool
	onLog    func()
	onBlock  func() error
	turn     time.Duration // how long Unblock takes
}

func (r *recorder) Log(line []byte) {
	r.logs = append(r.logs, string(line))
	if r.onLog != nil {
		r.onLog()
	}
}

func (r *recorder) Progress(fraction float64, message string) {
	r.progress = fmt.Sprint(fraction, " ", message)
}

func (r *recorder) Block() (err error) {
	if r.blocked {
		panic("Block came twice")
	}
	if r.onBlock != nil {
		err = r.onBlock()
	}
	r.blocked = err == nil
	return err
}

func (r *recorder) Unblock() time.Duration {
	if !r.blocked {
		panic("Unblock came without Block")
	}
	r.blocked = false
	time.Sleep(r.turn)
	return r.turn
}

func runWith(f *Function, host Host, payload string) Result {
	return f.Run(context.Background(), &Job{Payload: []byte(payload), Host: host})
}

func succeed(t testing.TB, f *Function, payload string) string {
	t.Helper()
	result := runWith(f, new(recorder), payload)
	if result.Err != nil {
		t.Fatalf("%.40q failed: %v", payload, result.Err)
	}
	return string(result.Output)
}

func wantOutput(t testing.TB, f *Function, payload, want string) {
	t.Helper()
	if got := succeed(t, f, payload); got != want {
		t.Fatalf("%.40q gave %.200q, want %.200q", payload, got, want)
	}
}

func wantFailure(t testing.TB, f *Function, payload string, parts ...string) Result {
	t.Helper()
	result := runWith(f, new(recorder), payload)
	wantError(t, result.Err, parts...)
	if result.Output != nil || len(result.Err.Error()) > MaxErrorSize {
		t.Fatalf("a failure has %d bytes of output and %d of error", len(result.Output), len(result.Err.Error()))
	}
	return result
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	wantText(t, err.Error(), parts...)
}

func wantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from:\n%.2000s", part, text)
		}
	}
}
