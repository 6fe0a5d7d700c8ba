package meter

// frame is an open block.
type frame struct {
	depth int // of its label in the output

	// For a loop only.
	priceAt int // where its price goes in the output, once that is known
	start   int
	hoisted bool
	opening bool
}

func (f *function) open(block frame) {
	f.depth++
	block.depth = f.depth
	f.frames = append(f.frames, block)
}

// blockType reports whether the type is written in place, and so has no parameters.
func (f *function) blockType() (inPlace bool) {
	start := f.pos
	t := f.signed(5)
	inPlace = f.pos == start+1 && (f.data[start] == typeEmpty || isValueType(f.data[start]))
	if !inPlace && (t < 0 || t >= int64(len(f.types))) {
		f.failf("block type %d does not exist", t)
	}
	return inPlace
}

// label renumbers a branch's target, past the blocks that hoisting has added.
func (f *function) label() {
	start := f.pos
	label := f.index("label", len(f.frames))
	if moved := uint32(f.depth - f.frames[len(f.frames)-1-int(label)].depth); moved != label {
		f.drop(start)
		f.out = f.out.u32(moved)
	}
	f.decided = true
}

// hoistingBlocks is how many blocks surround a hoisted loop.
const hoistingBlocks = 3

// openLoop charges at the head of a loop. A call inside a loop, however rare, makes
// the compiler keep the loop's variables in memory, which can double its time. So the
// yield is hoisted, unless the loop has parameters: the loop is left, and entered again.
//
//	block (type)  loop  block
//	  loop (type)  charge  br_if 1  ...  end
//	  br 2
//	end  call yield  br 0  end  unreachable  end
func (f *function) openLoop(start int) {
	loop := frame{start: start + f.hidden, opening: !f.decided}
	loop.hoisted = f.blockType()
	if loop.hoisted {
		f.flush(start)
		f.out = f.out.op(opBlock, f.data[start+1], opLoop, typeEmpty, opBlock, typeEmpty)
		f.depth += hoistingBlocks
	}
	f.flush(f.pos)
	f.out = f.out.load(f.fuel).op(opI32Const)
	loop.priceAt = len(f.out)
	f.out = f.out.op(0, 0, 0)
	if loop.hoisted {
		f.out = f.subtract(f.out).op(opBrIf, 1)
	} else {
		f.out = f.spend(f.out)
	}
	f.open(loop)
	if loop.hoisted && f.dispatch.open == 0 {
		f.noteDispatch()
	}
	f.loops++
	f.decided = true
}

func (f *function) closeBlock() {
	block := f.frames[len(f.frames)-1]
	f.frames = f.frames[:len(f.frames)-1]
	f.depth--
	f.dispatch.open = max(0, min(f.dispatch.open, len(f.frames)-1-f.dispatch.loop))
	if block.priceAt == 0 {
		return
	}
	if f.loops--; f.loops == 0 {
		f.looped += f.pos + f.hidden - block.start
	}
	price := f.price(block.start)
	copy(f.out[block.priceAt:], []byte{byte(price) | 0x80, byte(price>>7) | 0x80, byte(price >> 14)})
	if block.opening {
		f.opening = price
	}
	if block.hoisted {
		f.flush(f.pos)
		f.out = f.out.op(opBr, 2, opEnd).call(f.yield).op(opBr, 0, opEnd, opUnreachable, opEnd)
		f.depth -= hoistingBlocks
	}
}
