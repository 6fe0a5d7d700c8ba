package meter

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/wasmrunner/wasm-runner/functions/internal/wasmtest"
)

func rewrite(wasm []byte) (*Metered, error) {
	m, err := Parse(wasm)
	if err != nil {
		return nil, err
	}
	return m.Rewrite()
}

// both instantiates a module as it is, and metered.
func both(t *testing.T, wasm []byte) (original, metered api.Module, done func()) {
	t.Helper()
	rewritten, err := rewrite(wasm)
	if err != nil {
		t.Fatal(err)
	}
	runtime := wazero.NewRuntime(t.Context())
	if original, err = runtime.Instantiate(t.Context(), wasm); err != nil {
		t.Fatal(err)
	}
	if metered, err = runtime.Instantiate(t.Context(), rewritten.Wasm); err != nil {
		t.Fatal(err)
	}
	for _, s := range rewritten.Data {
		metered.Memory().Write(s.Offset, s.Data)
	}
	return original, metered, func() { runtime.Close(context.Background()) }
}

// agree calls a function in both, and compares all that it can change.
func agree(t *testing.T, original, metered api.Module, name string, args ...uint64) (trapped bool) {
	t.Helper()
	want, wantErr := original.ExportedFunction(name).Call(t.Context(), args...)
	got, gotErr := metered.ExportedFunction(name).Call(t.Context(), args...)
	firstLine := func(err error) string { return strings.Split(fmt.Sprint(err), "\n")[0] }
	low := func(a, b uint64) bool { return uint32(a) == uint32(b) }
	if firstLine(gotErr) != firstLine(wantErr) || !slices.EqualFunc(got, want, low) {
		t.Fatalf("%s%v gave %v, %v; want %v, %v", name, args, got, gotErr, want, wantErr)
	}
	if wantErr != nil {
		return true
	}
	for i := 0; original.ExportedGlobal(fmt.Sprint("g", i)) != nil; i++ {
		if g := fmt.Sprint("g", i); original.ExportedGlobal(g).Get() != metered.ExportedGlobal(g).Get() {
			t.Fatalf("after %s%v, global %d differs", name, args, i)
		}
	}
	wantMemory, _ := original.Memory().Read(0, original.Memory().Size())
	if gotMemory, _ := metered.Memory().Read(0, metered.Memory().Size()); !bytes.Equal(gotMemory, wantMemory) {
		t.Fatalf("after %s%v, memory differs", name, args)
	}
	return false
}

func TestRandomProgramsAgree(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			original, metered, done := both(t, generate(seed))
			defer done()
			for i := range generatedFuncs {
				for _, m := range []api.Module{original, metered} {
					m.ExportedGlobal("g0").(api.MutableGlobal).Set(30000)
				}
				if agree(t, original, metered, fmt.Sprint("f", i), seed) {
					t.Fatal("the program trapped, so it compared nothing")
				}
			}
		})
	}
}

func TestLongMovesAgreeAtTheEdges(t *testing.T) {
	const size = 64 * PageSize
	original, metered, done := both(t, wasmtest.Module{Memory: []uint32{64}, Funcs: []wasmtest.Func{
		{Name: "copy", Type: "iii", Code: "local.get 0 local.get 1 local.get 2 memory.copy"},
		{Name: "fill", Type: "iii", Code: "local.get 0 local.get 1 local.get 2 memory.fill"},
	}}.Bytes())
	defer done()
	pattern := bytes.Repeat([]byte("a pattern of 29 bytes, prime."), size/29+1)[:size]
	for _, args := range [][]uint64{
		{0, 1, size - 1}, {1, 0, size - 1}, {0, 0, size}, {size, 0, 0}, {chunk, 1, 3 * chunk}, {1, chunk, 3 * chunk},
		{1, 0, size}, {0, 1, size}, {size + 1, 0, 0}, {0, 0, 1<<32 - 1},
		{1<<32 - chunk, 0, 2 * chunk}, {1<<32 - 1, 1<<32 - 2, 3 * chunk}, {0, 1<<32 - chunk, 2 * chunk},
	} {
		for _, name := range []string{"copy", "fill"} {
			original.Memory().Write(0, pattern)
			metered.Memory().Write(0, pattern)
			agree(t, original, metered, name, args...)
		}
	}
}

func TestSeveralResultsLeaveALongFunction(t *testing.T) {
	code := strings.Repeat("nop ", 2*unit) + "local.get 0 if i32.const 1 i32.const 2 return end i32.const 3 i32.const 4"
	original, metered, done := both(t, wasmtest.Module{Memory: []uint32{1}, Funcs: []wasmtest.Func{{Name: "f", Type: "i:ii", Code: code}}}.Bytes())
	defer done()
	agree(t, original, metered, "f", 0)
	agree(t, original, metered, "f", 1)
}

// Each of these is invalid, and would become valid once the rewrite had appended to it.
func TestAModuleCannotNameWhatIsAppended(t *testing.T) {
	one := uint32(1)
	only := func(code string) wasmtest.Module { return wasmtest.Module{Funcs: []wasmtest.Func{{Code: code}}} }
	for name, c := range map[string]struct {
		module wasmtest.Module
		want   string
	}{
		"fuel":      {only("i32.const 9 global.set 0"), "global 0 does not exist"},
		"helper":    {only("call 1"), "function 1 does not exist"},
		"reference": {only("ref.func 1 drop"), "function 1 does not exist"},
		"scratch":   {only("local.get 4 drop"), "local 4 does not exist"},
		"label":     {only("loop br 2 end"), "label 2 does not exist"},
		"type":      {only("0x02 0x01 end"), "block type 1 does not exist"},
		"memory":    {only("memory.size drop"), "memory that does not exist"},
		"load":      {only("i32.const 0 i32.load 0 drop"), "has no memory"},
		"start":     {wasmtest.Module{Funcs: []wasmtest.Func{{}}, Start: &one}, "function 1 does not exist"},
		"element":   {wasmtest.Module{Funcs: []wasmtest.Func{{}}, Table: []uint32{1}, Elems: []uint32{1}}, "function 1 does not exist"},
		"export":    {wasmtest.Module{Funcs: []wasmtest.Func{{Name: ExportStop}}}, "reserved"},
		"tail call": {only("0x12 0"), "instruction 0x12 is not part"},
		"atomic":    {only("0xfe 0x03 0"), "instruction 0xfe is not part"},
		"padded":    {only("0xfd 0x8c 0x00"), "is not part"},
		"data":      {wasmtest.Module{Memory: []uint32{1}, Data: []wasmtest.Data{{Offset: PageSize, Bytes: "x"}}}, "outside its memory"},
		"table":     {wasmtest.Module{Table: []uint32{MaxTableEntries + 1}}, "over the limit"},
	} {
		if _, err := rewrite(c.module.Bytes()); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want an error with %q", name, err, c.want)
		}
	}
}

// FuzzRewrite checks that the rewrite never panics, and keeps a valid module valid.
func FuzzRewrite(f *testing.F) {
	for seed := range uint64(8) {
		f.Add(generate(seed))
	}
	f.Add([]byte(Header))
	f.Fuzz(func(t *testing.T, wasm []byte) {
		parsed, err := Parse(wasm)
		if err != nil {
			return
		}
		rewritten, err := parsed.Rewrite()
		if err != nil {
			return
		}
		// wazero trusts the lengths in custom sections, so it gets the module without them.
		stripped := asm(Header)
		for _, id := range sectionOrder {
			if parsed.sections[id] != nil {
				stripped = stripped.op(id).bytes(parsed.sections[id])
			}
		}
		if validate(t, stripped) == nil {
			if err := validate(t, rewritten.Wasm); err != nil {
				t.Fatalf("a valid module became invalid: %v", err)
			}
		}
	})
}

func validate(t *testing.T, wasm []byte) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("wazero panicked: %v", r)
		}
	}()
	runtime := wazero.NewRuntimeWithConfig(t.Context(), wazero.NewRuntimeConfigInterpreter())
	defer runtime.Close(t.Context())
	_, err = runtime.CompileModule(t.Context(), wasm)
	return err
}
