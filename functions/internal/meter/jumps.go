package meter

// WebAssembly has no goto, so Go puts each function in a loop around a switch. Every
// jump sets a local and goes round that loop, at the cost of an indirect branch and a
// charge. One that goes forwards can simply leave the block that ends at its target:
//
//	loop  block block block
//	  local.get pc  br_table 0 1 2
//	end  ...  i32.const 2  local.set pc  br 2    becomes br 1
//	end  ...
//	end  ...
//	end

// dispatch is a switch with nothing but blocks between it and the head of its loop.
type dispatch struct {
	loop   int // the index of its frame
	blocks int // how many there are
	open   int // how many of those have not ended
	local  uint32
	labels []uint32
}

// noteDispatch looks ahead for a switch, at the head of a loop with no parameters.
func (f *function) noteDispatch() {
	r, d := f.reader, dispatch{loop: len(f.frames) - 1}
	op := r.byte()
	for ; op == opBlock && r.byte() == typeEmpty; op = r.byte() {
		d.blocks++
	}
	start := r.pos - 1
	if d.local = r.u32(); op != opLocalGet || r.byte() != opBrTable {
		return
	}
	for range r.count() + 1 {
		d.labels = append(d.labels, r.u32())
	}
	if r.err != nil {
		return
	}
	d.open = d.blocks
	f.dispatch = d
	// A call starts at the first case, and so need not branch indirectly either.
	if d.labels[0] == 0 {
		f.flush(start)
		f.out = f.out.get(d.local).op(opI32Eqz, opBrIf, 0)
	}
}

// jump follows an i32.const. If that begins a jump forwards through the dispatch, it
// reads the rest, and aims the branch at its target.
func (f *function) jump(value uint32) {
	r, d := f.reader, &f.dispatch
	if d.open == 0 || r.byte() != opLocalSet || r.u32() != d.local || r.byte() != opBr {
		return
	}
	start := r.pos
	label := d.labels[min(uint64(value), uint64(len(d.labels)-1))]
	block := int64(d.blocks) - int64(label) // the outermost is 1
	if int64(r.u32()) != int64(len(f.frames)-1-d.loop) || r.err != nil || block < 1 || block > int64(d.open) {
		return
	}
	f.reader = r
	f.drop(start)
	f.out = f.out.u32(uint32(f.depth - f.frames[d.loop+int(block)].depth))
}
