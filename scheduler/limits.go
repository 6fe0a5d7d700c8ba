package scheduler

import "time"

// Limits on what can be stored. Input past one is refused with [ErrTooLarge]
// or [ErrInvalid], and nothing is changed.
const (
	MaxPayload        = 4 << 20  // bytes in a payload or an output
	MaxName           = 64       // bytes in the name of a namespace, function, queue, trigger or store
	MaxLabel          = 256      // bytes in a job's key, lock or group, a step's name or a version's label
	MaxPriority       = 1000     // priorities run from -MaxPriority to MaxPriority
	MaxRetries        = 10_000   // retries of one job
	MaxAfter          = 100      // jobs that one job can wait for
	MaxTriggerPayload = 64 << 10 // bytes in a trigger's payload
	MaxSettings       = 64 << 10 // bytes in a function's settings, as JSON

	MaxStoreKey      = 512       // bytes in a key of a store
	MaxStoreValue    = 512 << 10 // bytes in a value of a store, or in a step's result
	MaxCommitWrites  = 1000      // keys written in one commit
	MaxCommitJobs    = 1000      // follow-up jobs in one commit
	MaxCommitBytes   = 2 << 20   // bytes of keys, values and small payloads in one commit
	MaxSteps         = 10_000    // steps, sleeps and batches of children of one job
	MaxChildren      = 1_000_000 // children in one batch
	MaxCounter       = 1<<53 - 1 // magnitude of a counter in a store
	MaxDelay         = 50 * 365 * 24 * time.Hour
	KeptVersions     = 20 // versions kept for each function
	maxTrace         = 768
	maxListedEntries = 1000
)

// Sizes that keep one script short. Lua hashes every byte that it is handed,
// so larger bodies go to keys of their own, which scripts only name.
const (
	maxInlineBody = 4 << 10
	maxBatchJobs  = 1000
	maxBatchBytes = 512 << 10
)
