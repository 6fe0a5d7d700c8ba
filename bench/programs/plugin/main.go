//go:build wasip1

// Plugin is the handlers' work as an Extism plug-in. It moves bytes with the fewest
// host calls that Extism's interface allows: eight at a time, and nothing freed.
package main

import (
	"encoding/binary"

	"github.com/wasmrunner/wasm-runner/bench/internal/work"
)

func main() {}

//go:wasmexport echo
func echo() int32 { return output(input()) }

//go:wasmexport hello
func hello() int32 {
	greeting, err := work.Hello(input())
	if err != nil {
		return 1
	}
	return output(greeting)
}

//go:wasmexport compute
func compute() int32 { return output(work.Digest(work.Compute())) }

func input() []byte {
	size := inputLength()
	data := make([]byte, 0, size)
	for at := uint64(0); at+8 <= size; at += 8 {
		data = binary.LittleEndian.AppendUint64(data, inputWord(at))
	}
	for at := uint64(len(data)); at < size; at++ {
		data = append(data, byte(inputByte(at)))
	}
	return data
}

func output(data []byte) int32 {
	size := uint64(len(data))
	block := alloc(size)
	for at := uint64(0); at+8 <= size; at += 8 {
		storeWord(block+at, binary.LittleEndian.Uint64(data[at:]))
	}
	for at := size &^ 7; at < size; at++ {
		storeByte(block+at, uint32(data[at]))
	}
	outputSet(block, size)
	return 0
}

//go:wasmimport extism:host/env input_length
func inputLength() uint64

//go:wasmimport extism:host/env input_load_u64
func inputWord(at uint64) uint64

//go:wasmimport extism:host/env input_load_u8
func inputByte(at uint64) uint32

//go:wasmimport extism:host/env alloc
func alloc(size uint64) uint64

//go:wasmimport extism:host/env store_u64
func storeWord(at, word uint64)

//go:wasmimport extism:host/env store_u8
func storeByte(at uint64, octet uint32)

//go:wasmimport extism:host/env output_set
func outputSet(at, size uint64)
