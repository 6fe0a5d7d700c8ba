package meter

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero/api"

	"github.com/wasmrunner/wasm-runner/functions/internal/wasmtest"
)

// switchLoop is a loop around a switch on local 0, whose cases record that they ran and then
// jump as Go does, or nearly so. outer is how many blocks it may leave for.
func switchLoop(r *rand.Rand, outer int) string {
	cases := 1 + r.IntN(5)
	code := "loop " + strings.Repeat("block ", cases) + "local.get 0 br_table 5 "
	for range 6 {
		label := r.IntN(cases + 1)
		code += fmt.Sprint(label+label/cases, " ") // never the loop itself, which would not end
	}
	for open := cases - 1; open >= 0; open-- {
		code += fmt.Sprint("end i32.const ", r.Int32(), mix)
		if outer == 1 && r.IntN(6) == 0 {
			code += "block " + switchLoop(r, open+3) + "end "
		}
		for range r.IntN(3) {
			nested := r.IntN(3)
			label, local := open+nested+1, r.IntN(5)/4
			if r.IntN(5) == 0 {
				label = r.IntN(label + 1 + outer)
			}
			code += strings.Repeat([]string{"block ", "loop "}[r.IntN(2)], nested) + "global.get 1 i32.const 5 i32.rem_u" + inBudget +
				fmt.Sprintf("i32.mul if i32.const %d local.set %d br %d end ", r.IntN(8)-1, local, label) +
				fmt.Sprint("i32.const ", r.Int32(), mix) + strings.Repeat("end ", nested)
		}
	}
	return code + "end "
}

func TestJumpsThroughASwitchAgree(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	m := wasmtest.Module{Memory: []uint32{0}, Globals: []wasmtest.Global{{Type: "i", Init: "i32.const 0"}, {Type: "i", Init: "i32.const 1"}}}
	for i := range 300 {
		m.Funcs = append(m.Funcs, wasmtest.Func{Name: fmt.Sprint("f", i), Type: "i:i", Code: "block " + switchLoop(r, 1) + "end local.get 0"})
	}
	original, metered, done := both(t, m.Bytes())
	defer done()
	for _, f := range m.Funcs {
		for entry := range uint64(7) {
			for _, m := range []api.Module{original, metered} {
				m.ExportedGlobal("g0").(api.MutableGlobal).Set(50)
			}
			if agree(t, original, metered, f.Name, entry) {
				t.Fatal("the program trapped, so it compared nothing")
			}
		}
	}
}

// With the stop set, a tank of charged jumps would trap.
func TestOnlyJumpsBackwardsAreCharged(t *testing.T) {
	const cases = 100
	code := "loop " + strings.Repeat("block ", cases) + fmt.Sprint("local.get 0 br_table ", cases-1)
	for i := range cases {
		code += fmt.Sprint(" ", i)
	}
	for i := 1; i < cases; i++ {
		code += fmt.Sprintf(" end i32.const %d local.set 0 br %d", i, cases-i)
	}
	code += " end local.get 1 i32.const 1 i32.sub local.set 1 local.get 1 if i32.const 0 local.set 0 br 1 end end"
	_, metered, done := both(t, wasmtest.Module{Memory: []uint32{0}, Funcs: []wasmtest.Func{{Name: "laps", Type: "ii", Code: code}}}.Bytes())
	defer done()
	metered.ExportedGlobal(ExportStop).(api.MutableGlobal).Set(1)
	if _, err := metered.ExportedFunction("laps").Call(t.Context(), 0, tank/10); err != nil {
		t.Errorf("jumps forwards used up the tank: %v", err)
	}
	if _, err := metered.ExportedFunction("laps").Call(t.Context(), 0, 2*tank); err == nil {
		t.Error("jumps backwards never saw the stop")
	}
}
