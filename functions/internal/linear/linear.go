// Package linear supplies the memory of instances. Each starts as its module's
// image, grows up to a limit, and can be put back to the image.
//
// On Linux a memory is a private mapping of the image, so instances share the
// pages that they only read. Elsewhere it is a copy on the heap.
package linear

import "github.com/wasmrunner/wasm-runner/functions/internal/meter"

// Image is the first contents of a module's memory. It is safe for concurrent use.
type Image interface {
	// open returns storage that can reach limit bytes.
	open(limit int) (storage, error)
	// Close frees the image. Its memories must have been freed.
	Close()
}

// storage holds one memory's bytes.
type storage interface {
	// resize returns the first size bytes, which keep their contents.
	resize(size int) []byte
	// restore undoes all writes. None was past used.
	restore(used int)
	free()
}

// Memory is one instance's memory. It implements wazero's experimental.LinearMemory.
type Memory struct {
	// Bytes is the memory as the guest sees it. Growth may move it.
	Bytes []byte
	// Refused is set once growth has been refused at the limit.
	Refused bool

	storage        storage
	initial, limit int
	shrinking      bool
}

// New returns a memory of initial bytes, which must cover the image.
func New(image Image, initial, limit int) (*Memory, error) {
	s, err := image.open(limit)
	if err != nil {
		return nil, err
	}
	return &Memory{Bytes: s.resize(initial), storage: s, initial: initial, limit: limit}, nil
}

// Reallocate grows the memory, or returns nil if size is over the limit.
func (m *Memory) Reallocate(size uint64) []byte {
	switch {
	case m.shrinking:
		m.Bytes = m.storage.resize(m.initial)
	case size > uint64(m.limit):
		m.Refused = true
		return nil
	default:
		m.Bytes = m.storage.resize(int(size))
	}
	return m.Bytes
}

// Free releases the memory. A second call does nothing.
func (m *Memory) Free() {
	if m.storage != nil {
		m.storage.free()
		m.storage, m.Bytes = nil, nil
	}
}

// View is the runtime's side of a Memory.
type View interface {
	Grow(pages uint32) (previous uint32, ok bool)
	Size() uint32
}

// Restore gives the memory its first contents and size, and reports whether it
// could. The guest must not be running.
func (m *Memory) Restore(view View) bool {
	m.storage.restore(len(m.Bytes))
	m.Refused = false
	if len(m.Bytes) == m.initial {
		return true
	}
	// wazero has no call that shrinks a memory, but it adopts whatever slice a
	// growth returns. That is not promised, so the result is checked.
	m.shrinking = true
	view.Grow(1)
	m.shrinking = false
	return int(view.Size()) == m.initial
}

// extent is the size that holds all of data.
func extent(data []meter.Segment) (size int) {
	for _, s := range data {
		if len(s.Data) > 0 {
			size = max(size, int(s.Offset)+len(s.Data))
		}
	}
	return size
}

func apply(memory []byte, data []meter.Segment) {
	for _, s := range data {
		if len(s.Data) > 0 {
			copy(memory[s.Offset:], s.Data)
		}
	}
}
