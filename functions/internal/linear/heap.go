package linear

import "github.com/wasmrunner/wasm-runner/functions/internal/meter"

type heapImage []byte

// NewHeapImage returns an image that works on every platform, by copying.
func NewHeapImage(data []meter.Segment) Image {
	image := make(heapImage, extent(data))
	apply(image, data)
	return image
}

func (heapImage) Close() {}

func (image heapImage) open(limit int) (storage, error) {
	return &heap{image: image, bytes: append([]byte{}, image...), limit: limit}, nil
}

type heap struct {
	image, bytes []byte
	limit        int
}

func (h *heap) resize(size int) []byte {
	if size > len(h.bytes) {
		grown := make([]byte, min(max(size, 2*len(h.bytes)), h.limit))
		copy(grown, h.bytes)
		h.bytes = grown
	}
	return h.bytes[:size:size]
}

func (h *heap) restore(used int) {
	clear(h.bytes[copy(h.bytes, h.image):used])
}

func (h *heap) free() { h.bytes = nil }
