//go:build wasip1

// Plugin is an Extism plug-in with two exports, each of which gives one byte.
package main

//go:wasmimport extism:host/env alloc
func alloc(size uint64) uint64

//go:wasmimport extism:host/env store_u8
func store(offset uint64, value uint32)

//go:wasmimport extism:host/env output_set
func setOutput(offset, size uint64)

func answer(letter byte) int32 {
	offset := alloc(1)
	store(offset, uint32(letter))
	setOutput(offset, 1)
	return 0
}

//go:wasmexport yes
func yes() int32 { return answer('y') }

//go:wasmexport no
func no() int32 { return answer('n') }

func main() {}
