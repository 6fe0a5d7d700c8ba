package guest

import (
	"time"
	"unsafe"

	"github.com/wasmrunner/wasm-runner/sdk/abi"
)

// worker is the Host of a module. Directives cannot name constants, so the
// names below repeat those of package abi.
type worker struct{}

func (worker) TimeLeft() time.Duration { return time.Duration(hostTimeLeft()) }

func (worker) Call(call abi.Call, request []byte) (abi.Status, []byte) {
	ptr, size := span(request)
	status, replySize := abi.Unpack(invoke(call, ptr, size))
	reply := make([]byte, replySize)
	if replySize > 0 {
		hostReply(span(reply))
	}
	return status, reply
}

func invoke(call abi.Call, ptr unsafe.Pointer, size uint32) uint64 {
	switch call {
	case abi.CallJob:
		return hostJob(ptr, size)
	case abi.CallProgress:
		return hostProgress(ptr, size)
	case abi.CallHTTP:
		return hostHTTP(ptr, size)
	case abi.CallGet:
		return hostGet(ptr, size)
	case abi.CallList:
		return hostList(ptr, size)
	case abi.CallSet:
		return hostSet(ptr, size)
	case abi.CallDelete:
		return hostDelete(ptr, size)
	case abi.CallAdd:
		return hostAdd(ptr, size)
	case abi.CallEnqueue:
		return hostEnqueue(ptr, size)
	case abi.CallBeginStep:
		return hostBeginStep(ptr, size)
	case abi.CallEndStep:
		return hostEndStep(ptr, size)
	case abi.CallAbortStep:
		return hostAbortStep(ptr, size)
	case abi.CallSleep:
		return hostSleep(ptr, size)
	case abi.CallSpawn:
		return hostSpawn(ptr, size)
	case abi.CallAwait:
		return hostAwait(ptr, size)
	case abi.CallResults:
		return hostResults(ptr, size)
	}
	panic("unknown host call " + call)
}

//go:wasmimport runner/v1 input
func hostInput(ptr unsafe.Pointer, size uint32)

//go:wasmimport runner/v1 output
func hostOutput(ptr unsafe.Pointer, size uint32)

//go:wasmimport runner/v1 reply
func hostReply(ptr unsafe.Pointer, size uint32)

//go:wasmimport runner/v1 time_left
func hostTimeLeft() int64

//go:wasmimport runner/v1 fail
func hostFail(ptr unsafe.Pointer, size uint32) uint64

//go:wasmimport runner/v1 job
func hostJob(ptr unsafe.Pointer, size uint32) uint64

//go:wasmimport runner/v1 progress
func hostProgress(ptr unsafe.Pointer, size uint32) uint64

//go:wasmimport runner/v1 http
func hostHTTP(ptr unsafe.Pointer, size uint32) uint64

//go:wasmimport runner/v1 kv_get
func hostGet(ptr unsafe.Pointer, size uint32) uint64

//go:wasmimport runner/v1 kv_list
func hostList(ptr unsafe.Pointer, size uint32) uint64

//go:wasmimport runner/v1 kv_set
func hostSet(ptr unsafe.Pointer, size uint32) uint64

//go:wasmimport runner/v1 kv_delete
func hostDelete(ptr unsafe.Pointer, size uint32) uint64

//go:wasmimport runner/v1 kv_add
func hostAdd(ptr unsafe.Pointer, size uint32) uint64

//go:wasmimport runner/v1 enqueue
func hostEnqueue(ptr unsafe.Pointer, size uint32) uint64

//go:wasmimport runner/v1 step_begin
func hostBeginStep(ptr unsafe.Pointer, size uint32) uint64

//go:wasmimport runner/v1 step_end
func hostEndStep(ptr unsafe.Pointer, size uint32) uint64

//go:wasmimport runner/v1 step_abort
func hostAbortStep(ptr unsafe.Pointer, size uint32) uint64

//go:wasmimport runner/v1 sleep
func hostSleep(ptr unsafe.Pointer, size uint32) uint64

//go:wasmimport runner/v1 spawn
func hostSpawn(ptr unsafe.Pointer, size uint32) uint64

//go:wasmimport runner/v1 await
func hostAwait(ptr unsafe.Pointer, size uint32) uint64

//go:wasmimport runner/v1 results
func hostResults(ptr unsafe.Pointer, size uint32) uint64
