package linear

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/wasmrunner/wasm-runner/functions/internal/meter"
)

// view plays wazero's part.
type view struct{ *Memory }

func (v view) Size() uint32 { return uint32(len(v.Bytes)) }

func (v view) Grow(pages uint32) (uint32, bool) {
	return 0, v.Reallocate(uint64(v.Size()+pages*meter.PageSize)) != nil
}

// It runs for long enough, and at times writes enough, to take every way of restoring.
func TestRestoreUndoesAnyWrites(t *testing.T) {
	const initial, limit = 2 * meter.PageSize, 96 * meter.PageSize
	data := []meter.Segment{{Offset: 5, Data: []byte("first")}, {Offset: 70_000, Data: bytes.Repeat([]byte("image"), 3000)}}
	want := make([]byte, limit)
	apply(want, data)
	native, err := NewImage(data)
	if err != nil {
		t.Fatal(err)
	}
	for name, image := range map[string]Image{"native": native, "heap": NewHeapImage(data)} {
		t.Run(name, func(t *testing.T) {
			defer image.Close()
			open := func() *Memory {
				m, err := New(image, initial, limit)
				if err != nil {
					t.Fatal(err)
				}
				return m
			}
			m, neighbour, random := open(), open(), rand.New(rand.NewPCG(1, 2))
			defer m.Free()
			defer neighbour.Free()
			for round := range 600 {
				size, writes := initial+random.IntN(8)*meter.PageSize, random.IntN(20)
				if round%100 == 50 {
					size, writes = limit, 10_000
				}
				if !bytes.Equal(m.Reallocate(uint64(size)), want[:size]) {
					t.Fatalf("round %d sees an earlier write", round)
				}
				for range writes {
					m.Bytes[random.IntN(size)] = 0xff
				}
				if !bytes.Equal(neighbour.Bytes, want[:initial]) {
					t.Fatal("a write reached another memory")
				}
				if m.Reallocate(limit+meter.PageSize) != nil || !m.Refused {
					t.Fatal("the memory grew past its limit")
				}
				if !m.Restore(view{m}) || m.Refused || len(m.Bytes) != initial {
					t.Fatalf("round %d was not restored", round)
				}
			}
		})
	}
}
