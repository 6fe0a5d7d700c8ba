package meter

// A unit of fuel pays for about a kibibyte: of code that may run, or of memory
// that a bulk instruction moves.
const (
	unitShift = 10
	unit      = 1 << unitShift
	// tank is the fuel between two yields: typically 50 µs of work, and a few
	// milliseconds at worst.
	tank = 20000
	// chunk is how much of a long fill or copy runs at once.
	chunk = 1 << 20
)

var (
	oneI32   = string([]byte{typeI32})
	threeI32 = string([]byte{typeI32, typeI32, typeI32})
)

// declareHelpers appends the globals and functions that metered code uses, and
// returns the functions' bodies, which must follow the module's own.
func (w *rewriter) declareHelpers() (bodies []asm) {
	declare := func(name, params string, code asm) uint32 {
		index := uint32(len(w.Imports)) + w.funcList.add(asm(nil).u32(w.typeIndex(Signature{Params: params})))
		w.nameList.add(asm(nil).u32(index).name(HelperPrefix + name))
		bodies = append(bodies, asm{0}.op(code...).op(opEnd))
		return index
	}
	w.fuel, w.stop = w.addGlobal(tank), w.addGlobal(0)
	w.yield = declare("yield", "", w.yieldCode())
	w.charge = declare("charge", oneI32, w.spend(asm(nil).load(w.fuel).get(0).i32(unitShift-3).op(opI32ShrU)))
	w.fillLong = declare("fill", threeI32, w.forwards(memoryFill, false))
	w.copyLong = declare("copy", threeI32, w.copyCode())
	w.export(ExportStop, externGlobal, w.stop)
	w.export(ExportReset, externFunc, declare("reset", "", w.resetCode()))
	return bodies
}

// subtract follows code that has pushed the fuel and a price. It pays, and pushes
// whether the tank is empty.
func (w *rewriter) subtract(a asm) asm {
	return a.op(opI32Sub).store(w.fuel).load(w.fuel).i32(0).op(opI32LtS)
}

// spend is subtract, and a yield if the tank is empty.
func (w *rewriter) spend(a asm) asm {
	return w.subtract(a).op(opIf, typeEmpty).call(w.yield).op(opEnd)
}

// yieldCode refills the tank. Growing memory by nothing is a trip through Go, where
// its scheduler and collector can interrupt, and it needs no import.
func (w *rewriter) yieldCode() asm {
	return asm(nil).i32(tank).store(w.fuel).
		i32(0).op(opMemoryGrow, 0, opDrop).
		load(w.stop).op(opIf, typeEmpty, opUnreachable, opEnd)
}

func (w *rewriter) resetCode() (a asm) {
	for i, g := range w.globals {
		if g.mutable {
			a = a.op(g.init...).store(uint32(i))
		}
	}
	return a
}

// The parameters of memory.fill and memory.copy, and the instructions themselves.
const argTo, argFrom, argLength = 0, 1, 2

var (
	memoryFill = asm{opMisc, miscMemoryFill, 0}
	memoryCopy = asm{opMisc, miscMemoryCopy, 0, 0}
)

// whileLong repeats step, with a yield, until a chunk at most is left.
func (w *rewriter) whileLong(step asm) asm {
	return asm{opLoop, typeEmpty}.get(argLength).i32(chunk).op(opI32GtU, opIf, typeEmpty).
		get(argLength).i32(chunk).op(opI32Sub).set(argLength).
		op(step...).call(w.yield).op(opBr, 1, opEnd, opEnd)
}

// finish runs instruction on all that is left, and pays for it.
func (w *rewriter) finish(a, instruction asm) asm {
	a = a.get(argTo).get(argFrom).get(argLength).op(instruction...)
	return w.spend(a.load(w.fuel).get(argLength).i32(unitShift).op(opI32ShrU))
}

// forwards runs a fill or a copy in chunks, from low addresses to high.
func (w *rewriter) forwards(instruction asm, sourceMoves bool) asm {
	step := asm(nil).get(argTo).get(argFrom).i32(chunk).op(instruction...).
		get(argTo).i32(chunk).op(opI32Add).set(argTo)
	if sourceMoves {
		step = step.get(argFrom).i32(chunk).op(opI32Add).set(argFrom)
	}
	return w.finish(w.whileLong(step), instruction)
}

// copyCode goes backwards when the target is above the source, as they may overlap.
// A range that wraps around goes forwards, to trap at the end of memory.
func (w *rewriter) copyCode() asm {
	backwards := w.whileLong(asm(nil).
		get(argTo).get(argLength).op(opI32Add).
		get(argFrom).get(argLength).op(opI32Add).
		i32(chunk).op(memoryCopy...))
	return asm(nil).get(argTo).get(argFrom).op(opI32LeU).
		get(argLength).get(argTo).i32(-1).op(opI32Xor, opI32GtU, opI32Or, opIf, typeEmpty).
		op(w.forwards(memoryCopy, true)...).op(opElse).
		op(w.finish(backwards, memoryCopy)...).op(opEnd)
}
