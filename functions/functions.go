// Package functions runs WebAssembly handlers in a sandbox. It inspects, meters and
// compiles a module, pools its instances, and answers its host calls. It knows
// nothing of Redis: whatever a job does to the world beyond HTTP goes through a Host.
//
//	engine := functions.NewEngine(functions.Config{})
//	defer engine.Close()
//	fn, err := engine.Load(ctx, wasm, functions.Options{Name: "hello"})
//	if err != nil {
//		return err
//	}
//	defer fn.Close()
//	result := fn.Run(ctx, &functions.Job{Payload: payload, Host: host})
package functions

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/wasmrunner/wasm-runner/sdk/abi"
)

// Limits, in bytes.
const (
	MaxModuleSize = 64 << 20
	MaxLogSize    = 64 << 10 // of one attempt, before the line that says it was cut
	MaxErrorSize  = 8 << 10
	// MaxMemory is the most that a 32-bit module can address, less a page.
	MaxMemory = 4<<30 - 64<<10
)

// Defaults for Options.
const (
	DefaultTimeout = 30 * time.Second
	DefaultMemory  = 128 << 20
)

var (
	// ErrTimeout matches the error of an attempt that ran past its timeout.
	ErrTimeout = errors.New("timed out")
	// ErrClosed is the error of using a Function or an Engine after Close.
	ErrClosed = errors.New("the function has been unloaded")
)

// Options are a function's settings.
type Options struct {
	Name string
	// Timeout limits each attempt. Zero means DefaultTimeout.
	Timeout time.Duration
	// Memory limits each instance, in bytes. Zero means DefaultMemory.
	Memory int64
	// Fresh gives each job clean memory. WASI commands always get it.
	Fresh bool
	// Entry names the export of an Extism plug-in that has several.
	Entry string
	// Args follow Name in the guest's arguments.
	Args []string
	// Env and Secrets are the guest's environment, and an Extism plug-in's
	// configuration. The values of Secrets are masked in logs and errors.
	Env, Secrets map[string]string
	AllowedHosts []string
}

// Job is one attempt at a job. It must not be copied once it is in use.
type Job struct {
	ID          string
	Attempt     int
	Payload     []byte
	ScheduledAt time.Time
	Trigger     string
	Tick        time.Time
	// Host may be nil: then logs and progress are dropped, and state calls fail.
	Host Host

	mu      sync.Mutex
	cause   error
	running *guard
}

// Stop ends the attempt with cause, also inside a sleep or an HTTP call. It can be
// called from any goroutine, before or during Run, and does not wait. The first
// cause wins, and nil stands for context.Canceled.
func (j *Job) Stop(cause error) {
	if cause == nil {
		cause = context.Canceled
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.cause == nil {
		j.cause = cause
	}
	if j.running != nil {
		j.running.halt(cause)
	}
}

// attach routes Stop to g until detach, unless Stop has come already: then it
// returns the cause.
func (j *Job) attach(g *guard) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.cause == nil {
		j.running = g
	}
	return j.cause
}

func (j *Job) detach() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.running = nil
}

// Result is how an attempt ended.
type Result struct {
	// Output belongs to the caller. It is nil if Err is not.
	Output []byte
	// Err carries the guest's own message and stack, with secrets masked, in
	// MaxErrorSize at most. After Stop it matches the cause.
	Err error
	// Permanent asks for no retry.
	Permanent bool
	// Later asks for another attempt after RetryAfter, which spends no retry.
	Later      bool
	RetryAfter time.Duration
	// Cold is set if the attempt had to start an instance first.
	Cold bool
}

// Host is the worker's side of one attempt. Its methods are called on the goroutine
// that called Run.
//
// Every call that takes a context comes between Block and Unblock, and the context
// ends at the timeout or at Stop. Errors from state calls go to the guest, which can
// catch them. Byte slices given to state calls are the Host's to keep.
type Host interface {
	// Log receives one masked line of text, ending in \n, that is valid only during
	// the call.
	Log(line []byte)
	Progress(fraction float64, message string)

	// Block comes before any wait, and frees the worker's turn on a CPU. An error
	// refuses the call that would have waited, and Unblock does not follow.
	Block() error
	// Unblock comes after the wait, and may itself wait for a turn. However long it
	// takes is added to the attempt's deadline, whatever it returns.
	Unblock() time.Duration

	Get(ctx context.Context, key string) (value []byte, found bool, err error)
	List(ctx context.Context, prefix, after string, limit int) ([]abi.Entry, error)
	Set(key string, value []byte, ttl time.Duration) error
	Delete(key string) error
	Add(key string, delta int64) error
	Enqueue(ctx context.Context, job abi.NewJob) error

	BeginStep(ctx context.Context, name string) (result []byte, done bool, err error)
	EndStep(ctx context.Context, name string, result []byte) error
	AbortStep(name string) error
	// Sleep and Await return false when the job is suspending. The guest's later
	// calls are then refused, and the Result means nothing.
	Sleep(ctx context.Context, name string, d time.Duration) (over bool, err error)
	Spawn(ctx context.Context, name string, jobs []abi.NewJob) error
	Await(ctx context.Context, name string) (done bool, err error)
	// Results returns the next page in spawn order, and nothing at the end.
	Results(ctx context.Context, name string, offset int) ([]abi.ChildResult, error)
}
