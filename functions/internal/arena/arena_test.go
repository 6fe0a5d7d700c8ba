package arena

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"
)

func TestBlocksKeepTheirContentsAndSpaceIsReused(t *testing.T) {
	var a Arena
	random, live := rand.New(rand.NewPCG(1, 2)), make([]uint64, 50)
	for round := range 20_000 {
		slot := random.IntN(len(live))
		if old := a.Block(live[slot]); live[slot] != 0 && (len(old) == 0 || bytes.Count(old, []byte{byte(slot + 1)}) != len(old)) {
			t.Fatalf("round %d: a live block was freed or overwritten", round)
		}
		switch random.IntN(3) {
		case 0:
			a.Take(live[slot])
		case 1:
			a.Take(live[slot])
			fallthrough
		default:
			a.Free(live[slot])
			a.Free(live[slot])
		}
		offset, ok := a.Alloc(1+random.Uint64N(1000), 256<<10)
		block := a.Block(offset)
		if !ok || bytes.Count(block, []byte{0}) != len(block) {
			t.Fatalf("round %d: no clean block in an arena of %d bytes", round, a.Size())
		}
		copy(block, bytes.Repeat([]byte{byte(slot + 1)}, len(block)))
		live[slot] = offset
	}
}

func TestOutOfRange(t *testing.T) {
	var a Arena
	offset, _ := a.Alloc(8, 1<<10)
	if _, ok := a.Alloc(math.MaxUint64, 1<<10); ok || a.Span(offset, math.MaxUint64) != nil || a.Span(math.MaxUint64, 2) != nil {
		t.Fatal("a range that wraps around was accepted")
	}
	if a.Reset(); a.Span(offset, 1) != nil || len(a.Block(offset)) != 0 {
		t.Fatal("a block outlived Reset")
	}
}
