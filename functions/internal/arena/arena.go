// Package arena is the memory through which an Extism plug-in and its host pass
// data. A block is named by its offset, and 0 stands for no block.
package arena

import (
	"math/bits"
	"slices"
)

const (
	// minClass makes the smallest block 64 bytes, about what its bookkeeping takes.
	minClass = 6
	// keepBytes is the most that an idle arena holds on to.
	keepBytes = 64 << 10
)

// Arena hands out blocks whose capacity is a power of two. The zero value is empty.
type Arena struct {
	bytes  []byte
	blocks map[uint64]block
	spare  [64][]uint64 // freed offsets, by class

	taken [8]uint64 // the blocks that Take saw last
	turn  int
}

type block struct {
	length uint64
	taken  bool
}

func class(length uint64) int { return max(bits.Len64(length-1), minClass) }

// Alloc returns a block of zeros, or false if the arena would pass limit bytes.
func (a *Arena) Alloc(length, limit uint64) (offset uint64, ok bool) {
	if length == 0 || length > limit {
		return 0, length == 0
	}
	c := class(length)
	if spare := a.spare[c]; len(spare) > 0 {
		offset, a.spare[c] = spare[len(spare)-1], spare[:len(spare)-1]
	} else {
		offset = max(uint64(len(a.bytes)), 1<<minClass)
		end := offset + 1<<c
		if end > limit {
			return 0, false
		}
		a.bytes = slices.Grow(a.bytes, int(end)-len(a.bytes))[:end]
	}
	if a.blocks == nil {
		a.blocks = map[uint64]block{}
	}
	a.blocks[offset] = block{length: length}
	clear(a.bytes[offset : offset+1<<c])
	return offset, true
}

// Free ignores an offset that is not a block.
func (a *Arena) Free(offset uint64) {
	if b, ok := a.blocks[offset]; ok {
		delete(a.blocks, offset)
		a.spare[class(b.length)] = append(a.spare[class(b.length)], offset)
	}
}

// Block returns a block's bytes, or nothing. They are valid until the next Alloc.
func (a *Arena) Block(offset uint64) []byte { return a.Span(offset, a.blocks[offset].length) }

// Take is Block for the argument of a host call. Some plug-ins expect the host to
// free that, and others go on using it, so it is freed a few calls later.
func (a *Arena) Take(offset uint64) []byte {
	if b, ok := a.blocks[offset]; ok && !b.taken {
		a.turn = (a.turn + 1) % len(a.taken)
		if old := a.taken[a.turn]; a.blocks[old].taken {
			a.Free(old)
		}
		a.taken[a.turn], a.blocks[offset] = offset, block{b.length, true}
		for i, other := range a.taken {
			if other == offset && i != a.turn {
				a.taken[i] = 0 // an earlier block at this offset
			}
		}
	}
	return a.Block(offset)
}

// Span returns a range of the arena, or nil if it is out of range.
func (a *Arena) Span(offset, length uint64) []byte { return Span(a.bytes, offset, length) }

// Span returns a range of b, or nil if it is out of range.
func Span(b []byte, offset, length uint64) []byte {
	if size := uint64(len(b)); offset > size || length > size-offset {
		return nil
	}
	return b[offset : offset+length]
}

// Size is the number of bytes in use.
func (a *Arena) Size() uint64 { return uint64(len(a.bytes)) }

// Reset frees every block, and leaves none of their contents to be read.
func (a *Arena) Reset() {
	if len(a.bytes) == 0 {
		return
	}
	if cap(a.bytes) > keepBytes {
		*a = Arena{}
		return
	}
	clear(a.bytes)
	clear(a.blocks)
	*a = Arena{bytes: a.bytes[:0], blocks: a.blocks}
}
