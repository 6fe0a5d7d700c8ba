// Package scheduler keeps everything that Runner stores in Redis: functions,
// jobs, triggers, leases, locks and key-value stores. It knows nothing of
// WebAssembly.
//
// A [Scheduler] is one namespace, which is one hash tag and so one Cluster
// slot. Every change is a Lua script that is safe to send twice. Producers
// and operators call the Scheduler's methods; a worker opens a [Session].
//
// Programs that only enqueue jobs should import sdk/client instead.
package scheduler
