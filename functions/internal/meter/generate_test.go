package meter

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/wasmrunner/wasm-runner/functions/internal/wasmtest"
)

const (
	generatedFuncs = 4
	generatedPages = 48 // room for copies of several chunks
)

// generator writes random programs that end. Global 0 is a budget, which every
// backward branch and every call spends, and global 1 sums what they compute.
type generator struct {
	*rand.Rand
	labels []bool // for each open block, whether a branch to it goes backwards
}

func generate(seed uint64) []byte {
	g := generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	m := wasmtest.Module{
		Memory: []uint32{generatedPages}, Table: []uint32{generatedFuncs, 8}, Elems: []uint32{0, 1, 2, 3},
		Globals: []wasmtest.Global{{Type: "i", Init: "i32.const 30000"}, {Type: "i", Init: "i32.const 1"}},
		Data: []wasmtest.Data{
			{Offset: -1, Bytes: "passive"}, {Offset: 10, Bytes: "overlapped"}, {Offset: 14, Bytes: "later"},
			{Offset: chunk - 3, Bytes: "across chunks"}, {Offset: 2*chunk + 5, Bytes: "far"},
		},
	}
	for i := range generatedFuncs {
		m.Funcs = append(m.Funcs, wasmtest.Func{Name: fmt.Sprint("f", i), Type: "i:i", Code: g.statements(4) + g.value()})
	}
	return m.Bytes()
}

func (g *generator) value() string {
	switch g.IntN(6) {
	case 0:
		return fmt.Sprintf(" i32.const %d ", g.Int32())
	case 1:
		return " global.get 1 "
	case 2:
		return fmt.Sprintf(" i32.const %d i32.load 0 ", g.IntN(32))
	case 3:
		return g.value() + g.value() + []string{"i32.add ", "i32.mul ", "i32.xor ", "i32.rotl "}[g.IntN(4)]
	case 4:
		return g.value() + "i32x4.splat v128.const " + strings.Repeat("0x03 0x0b ", 8) + "i32x4.add i32x4.extract_lane 2 "
	default:
		return fmt.Sprintf(" local.get %d ", g.IntN(5))
	}
}

const (
	mix      = " global.get 1 i32.const 31 i32.mul i32.add global.set 1 "
	inBudget = " global.get 0 i32.const 1 i32.sub global.set 0 global.get 0 i32.const 30000 i32.lt_u "
)

func (g *generator) block(opening string, backwards bool, depth int, closing string) string {
	g.labels = append(g.labels, backwards)
	defer func() { g.labels = g.labels[:len(g.labels)-1] }()
	return opening + g.statements(depth-1) + closing
}

// forwardLabel returns -1 if every open block is a loop.
func (g *generator) forwardLabel() int {
	for _, i := range g.Perm(len(g.labels)) {
		if !g.labels[len(g.labels)-1-i] {
			return i
		}
	}
	return -1
}

func (g *generator) statements(depth int) (code string) {
	for range 1 + g.IntN(4) {
		code += g.statement(depth)
	}
	return code
}

func (g *generator) statement(depth int) string {
	rarely := g.value() + "i32.const 7 i32.rem_u i32.eqz "
	choice := g.IntN(16)
	if depth == 0 {
		choice = 5 + g.IntN(11)
	}
	switch label := g.forwardLabel(); {
	case choice == 0:
		return g.block(" block ", false, depth, " end ")
	case choice == 1:
		return rarely + g.block(" if ", false, depth, " else ") + g.block("", false, depth, " end ")
	case choice == 2:
		return g.block(" loop ", true, depth, inBudget+"br_if 0 end ")
	case choice == 3: // a loop with a result
		return g.block(" 0x03 0x7f ", true, depth, inBudget+"br_if 0"+g.value()+"end") + mix
	case choice == 4: // a loop with a parameter, of the functions' own type
		return g.value() + "0x03 0x00 i32.const 3 i32.add" + inBudget + "br_if 0 end" + mix
	case choice == 5 && label >= 0:
		return rarely + fmt.Sprintf("br_if %d ", label)
	case choice == 6 && label >= 0:
		return " block " + g.value() + fmt.Sprintf("i32.const 3 i32.and br_table 2 %d %d 0 end ", label+1, g.forwardLabel()+1)
	case choice == 7:
		return rarely + "if" + g.value() + []string{"return", fmt.Sprint("br ", len(g.labels)+1)}[g.IntN(2)] + " end "
	case choice == 8:
		call := []string{"call %d", "i32.const %d call_indirect 0 0"}[g.IntN(2)]
		return inBudget + "if" + g.value() + fmt.Sprintf(call, g.IntN(generatedFuncs)) + mix + "end "
	case choice == 9:
		return g.bulk()
	case choice == 10:
		return fmt.Sprintf(" ref.func %d i32.const 1 table.grow %s table.size %s", g.IntN(generatedFuncs), mix, mix)
	case choice == 11:
		return strings.Repeat(" nop", g.IntN(2*unit)) + " "
	case choice == 12:
		return fmt.Sprintf(" i32.const %d %s i32.store 0 ", g.IntN(32), g.value())
	case choice == 13:
		return g.value() + fmt.Sprintf("local.set %d ", g.IntN(5))
	}
	return g.value() + mix
}

// bulk moves memory, at lengths on each side of the rewrite's thresholds. A long
// move takes a large share of the budget.
func (g *generator) bulk() string {
	length := []int{0, 7, shortMove, shortMove + 1, chunk, chunk + 1, 2*chunk + 77}[g.IntN(7)]
	at := func() int { return g.IntN(min(length+2, generatedPages*PageSize-length)) }
	code := []string{
		fmt.Sprintf("i32.const %d i32.const %d i32.const %d memory.copy", at(), at(), length),
		fmt.Sprintf("i32.const %d %s i32.const %d memory.fill", at(), g.value(), length),
		fmt.Sprintf("i32.const %d i32.const 1 i32.const 5 memory.init 0 0", at()),
	}[g.IntN(3)]
	return fmt.Sprintf("%s if %s global.get 0 i32.const %d i32.sub global.set 0 end ", inBudget, code, length>>8)
}
