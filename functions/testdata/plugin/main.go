//go:build wasip1

// The Extism plug-in of the sandbox's tests. It makes the host calls that Extism's
// plug-in kits make, and frees blocks as early as they do.
package main

import (
	"encoding/binary"
	"strconv"
)

func main() {}

//go:wasmexport echo
func echo() int32 { return output(input()) }

//go:wasmexport echo_block
func echoBlock() int32 {
	outputSet(inputOffset(), inputLength())
	return 0
}

//go:wasmexport fail
func fail() int32 {
	message := put(input())
	errorSet(message)
	free(message)
	put("another block, in its place")
	return 1
}

//go:wasmexport status
func status() int32 { return 7 }

//go:wasmexport config
func config() int32 { return output(get(configGet(put(input())))) }

//go:wasmexport swap
func swap() int32 {
	old := get(varGet(put("last")))
	varSet(put("last"), put(input()))
	return output(old)
}

//go:wasmexport churn
func churn() int32 {
	for range 5000 {
		value := varGet(put("last"))
		free(value)
		varSet(put("last"), alloc(64<<10))
	}
	return 0
}

//go:wasmexport hoard
func hoard() int32 {
	for {
		alloc(1 << 20)
	}
}

//go:wasmexport log
func log() int32 {
	logWarn(put(input()))
	return 0
}

//go:wasmexport post
func post() int32 {
	request, body := put(`{"url":"`+input()+`","method":"post","headers":{"X-Token":"t"}}`), put("ping")
	response := httpRequest(request, body)
	free(request)
	free(body)
	return output(strconv.Itoa(int(httpStatusCode())) + " " + get(response) + " " + get(httpHeaders()))
}

func output(text string) int32 {
	block := put(text)
	outputSet(block, uint64(len(text)))
	free(block)
	put(text + "!") // would overwrite a block that had really been freed
	put("?")
	return 0
}

func input() string { return read(0, inputLength(), inputLoadU64, inputLoadU8) }

func get(block uint64) string { return read(block, length(block), loadU64, loadU8) }

func read(at, size uint64, word func(uint64) uint64, octet func(uint64) uint32) string {
	var data []byte
	for ; size >= 8; at, size = at+8, size-8 {
		data = binary.LittleEndian.AppendUint64(data, word(at))
	}
	for i := range size {
		data = append(data, byte(octet(at+i)))
	}
	return string(data)
}

func put(text string) uint64 {
	block := alloc(uint64(len(text)))
	at, data := block, []byte(text)
	for ; len(data) >= 8; at, data = at+8, data[8:] {
		storeU64(at, binary.LittleEndian.Uint64(data))
	}
	for i, b := range data {
		storeU8(at+uint64(i), uint32(b))
	}
	return block
}
