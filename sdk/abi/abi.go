// Package abi is the contract between a handler's module and the worker that
// runs it: names, status codes, limits and wire formats. Both sides import it,
// and docs/abi.md specifies it for other languages. Handlers written in Go use
// package sdk instead.
package abi

const (
	// Module is the import module of every host call. A change that would break
	// a deployed handler gets a new name.
	Module = "runner/v1"

	// ExportRun, of type (payload_size i32) -> i32, runs one job and returns
	// Keep or Discard. A module that exports it is an SDK handler.
	ExportRun = "runner_v1_run"

	// ExportInitialize, if the module has it, is called once on each instance
	// before its first job.
	ExportInitialize = "_initialize"
)

// What ExportRun returns. Neither says whether the job succeeded: it did unless
// the handler made CallFail.
const (
	Keep    = 0 // the instance may run another job
	Discard = 1 // the instance must be dropped
)

// The imports that move bytes and read the clock. They cannot fail.
const (
	ImportInput    = "input"     // (ptr, size i32): copy up to size bytes of the payload to ptr
	ImportOutput   = "output"    // (ptr, size i32): set the job's output
	ImportReply    = "reply"     // (ptr, size i32): copy up to size bytes of the last Call's reply to ptr
	ImportTimeLeft = "time_left" // () -> i64: nanoseconds until the attempt times out
)

// Call is the name of an import of type (ptr, size i32) -> i64. The arguments
// locate its request, and the result is made by Pack.
type Call string

// Each comment gives the request, then the reply. Lower-case words are bare
// bytes, and capitalised ones are messages for Encode and Decode.
const (
	CallJob       Call = "job"        // nothing; Job
	CallFail      Call = "fail"       // Failure; nothing
	CallProgress  Call = "progress"   // Progress; nothing
	CallHTTP      Call = "http"       // HTTPRequest; HTTPResponse, or StatusDenied
	CallGet       Call = "kv_get"     // key; value, or StatusAbsent
	CallList      Call = "kv_list"    // List; Entries
	CallSet       Call = "kv_set"     // Set; nothing
	CallDelete    Call = "kv_delete"  // key; nothing
	CallAdd       Call = "kv_add"     // Add; nothing
	CallEnqueue   Call = "enqueue"    // NewJob; nothing
	CallBeginStep Call = "step_begin" // name; the stored result, or StatusAbsent if the step must run
	CallEndStep   Call = "step_end"   // EndStep; nothing
	CallAbortStep Call = "step_abort" // name; nothing
	CallSleep     Call = "sleep"      // Sleep; nothing once it is over, else StatusSuspended
	CallSpawn     Call = "spawn"      // Spawn; nothing
	CallAwait     Call = "await"      // name; nothing once all have ended, else StatusSuspended
	CallResults   Call = "results"    // Results; ChildResults
)

// Status is the outcome of a Call.
type Status uint32

// The outcomes of a Call.
const (
	StatusOK        Status = 0
	StatusAbsent    Status = 1 // no such key, or the step has no result yet
	StatusError     Status = 2 // the reply is the reason, as text
	StatusSuspended Status = 3 // the job is giving up its worker; the handler should return
	StatusDenied    Status = 4 // allowed_hosts forbids the request; the reply is the reason, as text
)

// Pack makes a Call's result from its status and the size of its reply.
func Pack(status Status, replySize int) uint64 {
	return uint64(status)<<32 | uint64(uint32(replySize))
}

// Unpack is the inverse of Pack.
func Unpack(result uint64) (status Status, replySize int) {
	return Status(result >> 32), int(uint32(result))
}

// Limits that the host enforces. Sizes are in bytes.
const (
	MaxPayloadSize  = 4 << 20 // a payload or an output
	MaxKeySize      = 512     // a key in the store
	MaxStepNameSize = 256
	MaxValueSize    = 512 << 10 // a value in the store, or the result of a step
	MaxWrites       = 1000      // in one commit
	MaxFollowUps    = 1000      // in one commit
	MaxCommitSize   = 2 << 20
	MaxSteps        = 10_000 // steps, sleeps and spawns of one job
	MaxChildren     = 1_000_000
	MaxSpawnSize    = 64 << 20 // an encoded Spawn; no request of any Call is larger
	MaxListEntries  = 1000     // in one reply to CallList
	MaxHTTPBodySize = 16 << 20 // of a request or a response
	MaxHTTPHeaders  = 1000     // of a request or a response
)
