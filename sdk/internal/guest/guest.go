// Package guest runs a handler and carries its calls to the host: the worker
// when built for WebAssembly, and package sdktest otherwise.
package guest

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/wasmrunner/wasm-runner/sdk/abi"
)

// Host answers the calls of one attempt.
type Host interface {
	Call(call abi.Call, request []byte) (abi.Status, []byte)
	TimeLeft() time.Duration
}

// Handler turns a payload into an output.
type Handler func(ctx context.Context, payload []byte) ([]byte, error)

// Registered is the module's handler.
var Registered Handler

// Errors of Call, which the public packages export and explain.
var (
	ErrSuspended = errors.New("the job is suspended and will resume later; return this error from the handler")
	ErrNoJob     = errors.New("this context does not belong to the running job; pass on the ctx that the handler was given")
	ErrDenied    = errors.New("request denied")
)

var errNoHandler = &Failure{
	Kind: abi.FailPermanent,
	Err:  errors.New("no handler is registered: call sdk.Handle or sdk.HandleBytes from func init (main is never run)"),
}

// Failure is an error that says how its job is retried.
type Failure struct {
	Kind       abi.FailureKind
	RetryAfter time.Duration
	Err        error
}

func (f *Failure) Error() string { return f.Err.Error() }
func (f *Failure) Unwrap() error { return f.Err }

// Panic is the error of a handler that panicked.
type Panic struct{ Message, Stack string }

func (p *Panic) Error() string { return "panic: " + p.Message }

// Run makes one attempt with handler.
func Run(host Host, handler Handler, payload []byte) (output []byte, err error) {
	if handler == nil {
		return nil, errNoHandler
	}
	ctx := &jobContext{host: host}
	current(ctx)
	defer func() {
		ctx.end()
		if value := recover(); value != nil {
			output, err = nil, &Panic{Message: fmt.Sprint(value), Stack: string(debug.Stack())}
		}
	}()
	return handler(ctx, payload)
}

// Describe returns the wire form of an error that Run returned.
func Describe(err error) abi.Failure {
	described := abi.Failure{Message: err.Error()}
	if f, ok := errors.AsType[*Failure](err); ok {
		described.Kind, described.RetryAfter = f.Kind, f.RetryAfter
	}
	if p, ok := errors.AsType[*Panic](err); ok {
		described.Stack = p.Stack
	}
	return described
}

// HasJob reports whether ctx descends from the context of any job, past or present.
func HasJob(ctx context.Context) bool { return ctx.Value(jobKey{}) != nil }

// Call makes a host call for the job that ctx belongs to. It reports
// abi.StatusAbsent as found being false, and the other statuses as errors.
func Call(ctx context.Context, call abi.Call, request []byte) (reply []byte, found bool, err error) {
	job, ok := ctx.Value(jobKey{}).(*jobContext)
	if !ok || job.ended.Load() {
		return nil, false, ErrNoJob
	}
	switch status, reply := job.host.Call(call, request); status {
	case abi.StatusOK:
		return reply, true, nil
	case abi.StatusAbsent:
		return nil, false, nil
	case abi.StatusSuspended:
		return nil, false, ErrSuspended
	case abi.StatusDenied:
		return nil, false, denied(reply)
	default:
		return nil, false, errors.New(string(reply))
	}
}

// Send makes a call that has no reply.
func Send(ctx context.Context, call abi.Call, request []byte) error {
	_, _, err := Call(ctx, call, request)
	return err
}

// Ask makes a call whose reply is a message.
func Ask(ctx context.Context, call abi.Call, request []byte, reply abi.Message) error {
	data, _, err := Call(ctx, call, request)
	if err != nil {
		return err
	}
	return abi.Decode(data, reply)
}

// YieldPage passes on one page of a paged call, or the error of asking for it,
// and reports whether to ask for the next.
func YieldPage[T any](page []T, err error, yield func(T, error) bool) (more bool) {
	if err != nil {
		yield(*new(T), err)
		return false
	}
	for _, item := range page {
		if !yield(item, nil) {
			return false
		}
	}
	return len(page) > 0
}

// denied is the host's reason for an ErrDenied.
type denied string

func (d denied) Error() string { return string(d) }
func (d denied) Unwrap() error { return ErrDenied }
