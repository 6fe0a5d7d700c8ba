package meter

// Locals cost the compiler memory but take almost no room in a file, so they are
// bounded, in each function and in all.
const (
	maxLocals    = 50_000
	maxAllLocals = 1 << 24
)

// callSize is what a call counts for, in bytes of code. A function of up to twice
// that runs for no charge of its own.
const callSize = unit / 8

// function is the state of the rewrite of one function's code.
type function struct {
	*rewriter
	reader
	out    asm
	copied int // how much of the input is in out
	locals int // its own; the next is the scratch local
	hidden int // the work of calls, and of short fills and copies, counted as bytes of code

	frames  []frame // the open blocks, the function's own first
	depth   int     // how many blocks are open in the output
	opening int32   // the price of a loop that comes before any call or branch
	decided bool    // the first loop, call or branch has been seen
	wrapped bool    // the code sits in a block, and returning leaves that block

	dispatch dispatch

	loops        int // how many are open
	looped       int // how much of pos + hidden is inside loops
	calls        bool
	callsOutside bool // of any loop
}

// meterFunction adds a charge to each way of running code again: the head of each
// loop, and the entry of a function that does more outside its loops than its callers
// have paid for. A long function also pays as it returns, since a deep stack of those
// takes long to unwind.
func (w *rewriter) meterFunction(section *reader) {
	index := len(w.Imports) + int(w.codeList.n)
	sig, code := w.funcs[index], section.bytes()
	f, head := w.scan(sig, code, len(code) > unit)
	if f.err == nil && !f.wrapped && f.calls && f.pos+f.hidden > 2*unit {
		f, head = w.scan(sig, code, true)
	}
	if w.allLocals += uint64(f.locals); w.allLocals > maxAllLocals {
		f.failf("the module has more than %d locals in all", maxAllLocals)
	}
	if err := f.reader.finish(); err != nil {
		section.failf("in function %d, %w", index, err)
		return
	}
	f.flush(f.pos)
	w.scratch = f.out

	charge := w.spend(asm(nil).load(w.fuel).i32(f.price(0)))
	var tail asm
	paidByOthers := !f.callsOutside && f.pos+f.hidden-f.looped <= 2*callSize || f.wrapped && !f.calls
	// Go wraps each function in a loop, whose charge serves for the entry too.
	if !paidByOthers && f.opening*2 < f.price(0) {
		head = head.op(charge...)
	}
	if f.wrapped {
		head = head.op(opBlock).signed(int64(w.typeIndex(Signature{Results: sig.Results})))
		tail = charge.op(opEnd)
	}
	w.codeList.add(asm(nil).u32(uint32(len(head) + len(f.out) + len(tail))))
	w.codeList.items = w.codeList.items.op(head...).op(f.out...).op(tail...)
}

// scan rewrites a function's instructions, and returns them with its locals.
func (w *rewriter) scan(sig Signature, code []byte, wrapped bool) (f *function, locals asm) {
	f = &function{rewriter: w, reader: reader{data: code}, out: w.scratch[:0], frames: []frame{{}}, wrapped: wrapped}
	locals = f.declareLocals(len(sig.Params))
	f.copied = f.pos
	for len(f.frames) > 0 && f.err == nil {
		f.instruction()
	}
	return f, locals
}

// noteCall pays for a function so short that it has no charge of its own.
func (f *function) noteCall() {
	f.hidden += callSize
	f.calls, f.decided = true, true
	f.callsOutside = f.callsOutside || f.loops == 0
}

// declareLocals reads the function's locals, and returns them with the scratch one.
func (f *function) declareLocals(params int) asm {
	groups := f.count()
	start, total := f.pos, uint64(params)
	for range groups {
		total += uint64(f.u32())
		f.valueType()
	}
	if total > maxLocals {
		f.failf("there are too many locals: the limit is %d", maxLocals)
	}
	f.locals = int(total)
	return asm(nil).u32(groups+1).op(f.data[start:f.pos]...).op(1, typeI32)
}

// flush copies the input up to end. Skipping input is a flush and a move of copied.
func (f *function) flush(end int) {
	f.out = f.out.op(f.data[f.copied:end]...)
	f.copied = end
}

// drop leaves out the instruction that began at start and has just been read.
func (f *function) drop(start int) {
	f.flush(start)
	f.copied = f.pos
}

// price is the fuel for the code since start, which is a value of f.pos + f.hidden.
func (f *function) price(start int) int32 { return int32(min(1+(f.pos+f.hidden-start)/unit, tank)) }

func (f *function) instruction() {
	start := f.pos
	switch op := f.byte(); op {
	case opUnreachable, opNop, opElse, opDrop, opSelect, opRefIsNull:
	case opBlock, opIf:
		f.blockType()
		f.open(frame{})
		f.decided = f.decided || op == opIf
	case opLoop:
		f.openLoop(start)
	case opEnd:
		f.closeBlock()
	case opBr, opBrIf:
		f.label()
	case opBrTable:
		for range f.count() {
			f.label()
		}
		f.label()
	case opReturn:
		if f.wrapped {
			f.drop(start)
			f.out = f.out.op(opBr).u32(uint32(f.depth))
		}
	case opCall:
		f.index("function", len(f.funcs))
		f.noteCall()
	case opCallIndirect:
		f.index("type", len(f.types))
		f.index("table", len(f.tables))
		f.noteCall()
	case opSelectTyped:
		f.valueTypes()
	case opLocalGet, opLocalSet, opLocalTee:
		f.index("local", f.locals)
	case opGlobalGet, opGlobalSet:
		f.index("global", len(f.globals))
	case opTableGet, opTableSet:
		f.index("table", len(f.tables))
		f.restorable = f.restorable && op == opTableGet
	case opMemorySize:
		f.memory()
	case opMemoryGrow:
		f.memory()
		f.hidden += shortMove // a trip through Go
	case opI32Const:
		f.jump(uint32(f.signed(5)))
	case opRefFunc:
		f.funcRef(start)
	case opMisc:
		f.misc(start)
	case opVector:
		f.vector()
	default:
		switch {
		case op >= opFirstNumeric && op <= opLastNumeric:
		case op >= opFirstAccess && op <= opLastAccess:
			f.access()
		case !f.literal(op):
			f.fail(unsupported("instruction", uint32(op)))
		}
	}
}

// memory reads a memory index, which must be a single zero byte.
func (f *function) memory() {
	if f.byte() != 0 || f.memories == 0 {
		f.failf("the code uses a memory that does not exist")
	}
}

// access reads the alignment and offset of a load or store.
func (f *function) access() {
	const maxAlignment = 4 // larger values have a flag that names another memory
	if f.u32() > maxAlignment || f.memories == 0 {
		f.failf("a load or store is misaligned, or has no memory")
	}
	f.u32()
}

// funcRef reads the reference from a constant global. The compiler's own ref.func
// allocates each time that it runs, outside the memory limit.
func (f *function) funcRef(start int) {
	fn := f.index("function", len(f.funcs))
	holder, ok := f.funcRefs[fn]
	if !ok {
		holder = f.globalList.add(asm{typeFuncref, 0, opRefFunc}.u32(fn).op(opEnd))
		f.funcRefs[fn] = holder
	}
	f.drop(start)
	f.out = f.out.load(holder)
}
