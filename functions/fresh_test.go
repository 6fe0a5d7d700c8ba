package functions

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wasmrunner/wasm-runner/functions/internal/linear"
	"github.com/wasmrunner/wasm-runner/functions/internal/meter"
	"github.com/wasmrunner/wasm-runner/functions/internal/wasmtest"
)

// eachImage runs a test on this platform's memory and on the portable kind.
func eachImage(t *testing.T, test func(t *testing.T, engine *Engine, starts *int)) {
	for name, newImage := range map[string]func([]meter.Segment) (linear.Image, error){
		"native":   linear.NewImage,
		"portable": func(data []meter.Segment) (linear.Image, error) { return linear.NewHeapImage(data), nil },
	} {
		t.Run(name, func(t *testing.T) {
			starts := 0
			engine := ownEngine(t, Config{OnInstanceStart: func() { starts++ }})
			engine.newImage = newImage
			test(t, engine, &starts)
		})
	}
}

// vandal writes out all the state that it can see, with its memory grown to pages.
// Then it overwrites all of that, has the host write too, and closes its streams.
func vandal(pages int) wasmtest.Module {
	size := fmt.Sprint("i32.const ", pages*meter.PageSize-16)
	m := command(`
		i32.const 16 memory.size i32.store 0
		i32.const 20 global.get 0 i32.store 0
		i32.const 24 global.get 1 i64.store 0
		i32.const 32 global.get 2 v128.store 0` +
		fmt.Sprintf(" i32.const %d memory.grow drop ", pages-2) + transfer(1, stdout, 16, size) +
		"i32.const 16 i32.const 255 " + size + " memory.fill" + transfer(0, stdin, 70000, "i32.const 100") + `
		i32.const 99 global.set 0  i64.const 99 global.set 1  i32.const 99 i32x4.splat global.set 2
		i32.const 0 call 4 drop  i32.const 1 call 4 drop`)
	m.Imports = append(m.Imports[:4:4], wasmtest.Import{Module: wasiModule, Name: "fd_close", Type: "i:i"})
	m.Memory = []uint32{2}
	m.Data = []wasmtest.Data{{Offset: 100, Bytes: "from the image"}, {Offset: 70000, Bytes: "more"}}
	m.Globals = []wasmtest.Global{
		{Type: "i", Init: "i32.const 5"}, {Type: "I", Init: "i64.const 6"}, {Type: "v", Init: "v128.const " + strings.Repeat("0x07 ", 16)},
	}
	return m
}

func TestNothingLeaksFromOneJobToTheNext(t *testing.T) {
	eachImage(t, func(t *testing.T, engine *Engine, starts *int) {
		for _, pages := range []int{2, 5, 64} {
			want := make([]byte, pages*meter.PageSize)
			copy(want[16:], "\x02\x00\x00\x00\x05\x00\x00\x00\x06\x00\x00\x00\x00\x00\x00\x00"+strings.Repeat("\x07", 16))
			copy(want[100:], "from the image")
			copy(want[70000:], "more")
			*starts = 0
			f := loadOn(t, engine, vandal(pages).Bytes(), Options{})
			for range 4 {
				wantOutput(t, f, "a private payload", string(want[16:]))
			}
			if *starts != 1 {
				t.Fatalf("%d instances started: the first was not restored", *starts)
			}
		}
	})
}

func TestRestoredMemoryIsSmallAgain(t *testing.T) {
	// Given a payload, it grows. Either way it then reads from its second page.
	m := command(transfer(0, stdin, 16, "i32.const 1") + "i32.const 8 i32.load 0 memory.grow drop i32.const 65536 i32.load 0 drop")
	eachImage(t, func(t *testing.T, engine *Engine, _ *int) {
		f := loadOn(t, engine, m.Bytes(), Options{})
		succeed(t, f, "grow")
		wantFailure(t, f, "", "out of bounds memory access")
	})
}

func TestAnInstanceThatCannotBeRestoredIsDropped(t *testing.T) {
	full := command("memory.size i32.const 1 i32.ne if unreachable end i32.const 1 memory.grow drop")
	full.Memory = []uint32{1, 2}
	table := command("i32.const 0 table.get ref.is_null if unreachable end i32.const 0 ref.null table.set")
	table.Table, table.Elems = []uint32{1}, []uint32{0}
	segment := command("i32.const 0 i32.const 0 i32.const 1 memory.init 0 0 data.drop 0")
	segment.Data = []wasmtest.Data{{Offset: -1, Bytes: "x"}}
	eachImage(t, func(t *testing.T, engine *Engine, _ *int) {
		for _, m := range []wasmtest.Module{full, table, segment} {
			f := loadOn(t, engine, m.Bytes(), Options{})
			succeed(t, f, "")
			succeed(t, f, "")
		}
	})
}

func TestAStartSectionRunsForEachFreshJob(t *testing.T) {
	start := uint32(5)
	m := command(transfer(1, stdout, 16, "i32.const 1"), wasmtest.Func{Code: "i32.const 16 i32.const 16 i32.load 0 i32.const 65 i32.add i32.store 0"})
	m.Start = &start
	f := loadShared(t, m.Bytes(), Options{})
	wantOutput(t, f, "", "A")
	wantOutput(t, f, "", "A")
}

func TestGoGuestsStartAfresh(t *testing.T) {
	handler, cmd := loadShared(t, handlerGuest(), Options{Fresh: true}), loadShared(t, commandGuest(), Options{})
	for _, payload := range []string{"calls", "garbage 20000000", "leave", "compute 1000"} {
		succeed(t, handler, payload)
		wantOutput(t, handler, "calls", "1")
		wantOutput(t, cmd, "runs", "1")
	}
}
