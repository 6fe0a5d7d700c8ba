package meter

import "encoding/binary"

// shortMove is the longest fill or copy that runs in place, for a fixed price.
const shortMove = unit / 2

// misc handles the instructions behind opMisc. The bulk ones pay by their length.
func (f *function) misc(start int) {
	switch op := f.u32(); op {
	case miscMemoryFill:
		f.memory()
		f.move(start, memoryFill, f.fillLong)
	case miscMemoryCopy:
		f.memory()
		f.memory()
		f.move(start, memoryCopy, f.copyLong)
	case miscMemoryInit:
		f.u32()
		f.memory()
		f.chargeLength(start)
	case miscDataDrop, miscElemDrop:
		f.u32()
		f.restorable = false
	case miscTableInit, miscTableCopy, miscTableFill, miscTableGrow:
		if op == miscTableInit || op == miscTableCopy {
			f.u32()
		}
		f.index("table", len(f.tables))
		f.chargeLength(start)
		f.restorable = false
		if op == miscTableGrow {
			f.noteFullTable()
		}
	case miscTableSize:
		f.index("table", len(f.tables))
	default:
		if op > miscTableFill {
			f.fail(unsupported("instruction 0xfc", op))
		}
	}
}

// move replaces a fill or a copy: a short one runs as it did, and a long one goes
// to a helper that can be stopped part of the way.
func (f *function) move(start int, instruction asm, helper uint32) {
	f.hidden += shortMove
	scratch := uint32(f.locals)
	f.drop(start)
	f.out = f.out.tee(scratch).get(scratch).i32(shortMove).
		op(opI32LeU, opIf).signed(int64(f.typeIndex(Signature{Params: threeI32}))).
		op(instruction...).op(opElse).call(helper).op(opEnd)
}

// chargeLength pays for the length on top of the stack, before the instruction.
func (f *function) chargeLength(start int) {
	f.hidden += shortMove // even a length of nothing takes time
	f.flush(start)
	f.out = f.out.tee(uint32(f.locals)).get(uint32(f.locals)).call(f.charge)
}

// noteFullTable records a table.grow that failed, so that the job's error can say so.
func (f *function) noteFullTable() {
	if f.tableFull == 0 {
		f.tableFull = f.addGlobal(0)
		f.export(ExportTableFull, externGlobal, f.tableFull)
	}
	f.flush(f.pos)
	f.out = f.out.tee(uint32(f.locals)).get(uint32(f.locals)).i32(-1).op(opI32Eq).store(f.tableFull)
}

// vector skips a SIMD instruction.
func (f *function) vector() {
	const (
		lastAccess                      = 11
		shuffle                         = 13
		firstLane, lastLane             = 21, 34
		firstLaneAccess, lastLaneAccess = 84, 91
		load32Zero, load64Zero          = 92, 93
		last                            = 255
	)
	start := f.pos
	switch op := f.u32(); {
	case op > last || f.pos-start != len(binary.AppendUvarint(nil, uint64(op))):
		// The compiler reads a padded number differently, and both must see the same code.
		f.fail(unsupported("instruction 0xfd", op))
	case op <= lastAccess, op == load32Zero, op == load64Zero:
		f.access()
	case op == vectorConst, op == shuffle:
		f.take(16)
	case op >= firstLane && op <= lastLane:
		f.byte()
	case op >= firstLaneAccess && op <= lastLaneAccess:
		f.access()
		f.byte()
	}
}
