package worker

import (
	"context"
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/sdk/abi"
)

// host answers a guest's calls for its attempt. It implements functions.Host.
type host struct{ *attempt }

func (h host) Log(line []byte) {
	h.updateLive(func(l *live) { l.logs = append(l.logs, line...) })
}

func (h host) Progress(fraction float64, message string) {
	h.updateLive(func(l *live) { l.progress = &scheduler.Progress{Fraction: fraction, Message: message} })
}

// Block is the fence on whatever leaves the worker: it comes before each request.
func (h host) Block() error {
	if !h.shift.leased() {
		h.job.Stop(scheduler.ErrLeaseLost)
		return scheduler.ErrLeaseLost
	}
	if h.transaction != nil && h.transaction.Err() != nil {
		return h.transaction.Err()
	}
	h.shift.floor.block(h.attempt)
	return nil
}

func (h host) Unblock() time.Duration {
	start := time.Now()
	h.shift.floor.unblock(h.attempt)
	return time.Since(start)
}

func (h host) state() *scheduler.Transaction {
	if h.transaction == nil {
		h.transaction = h.shift.scheduler.Begin(h.claim, h.version.settings.StoreOf(h.claim.Function))
	}
	return h.transaction
}

func (h host) Get(ctx context.Context, key string) ([]byte, bool, error) {
	return h.state().Get(ctx, key)
}

func (h host) List(ctx context.Context, prefix, after string, limit int) ([]abi.Entry, error) {
	entries, err := h.state().List(ctx, prefix, after, limit)
	return convert(entries, func(e scheduler.Entry) abi.Entry { return abi.Entry{Key: e.Key, Value: e.Value} }), err
}

func (h host) Set(key string, value []byte, ttl time.Duration) error {
	return h.state().Set(key, value, ttl)
}

func (h host) Delete(key string) error { return h.state().Delete(key) }

func (h host) Add(key string, delta int64) error { return h.state().Add(key, delta) }

func (h host) Enqueue(ctx context.Context, job abi.NewJob) error {
	return h.state().Enqueue(ctx, h.spec(job))
}

func (h host) BeginStep(ctx context.Context, name string) ([]byte, bool, error) {
	return h.state().BeginStep(ctx, name)
}

func (h host) EndStep(ctx context.Context, name string, result []byte) error {
	return h.state().EndStep(ctx, name, result)
}

func (h host) AbortStep(name string) error { return h.state().AbortStep(name) }

func (h host) Sleep(ctx context.Context, name string, d time.Duration) (bool, error) {
	return h.state().Sleep(ctx, name, d)
}

func (h host) Spawn(ctx context.Context, name string, jobs []abi.NewJob) error {
	return h.state().Spawn(ctx, name, convert(jobs, h.spec))
}

func (h host) Await(ctx context.Context, name string) (bool, error) {
	return h.state().Await(ctx, name)
}

func (h host) Results(ctx context.Context, name string, offset int) ([]abi.ChildResult, error) {
	results, err := h.state().Results(ctx, name, offset)
	return convert(results, func(r scheduler.ChildResult) abi.ChildResult {
		return abi.ChildResult{ID: r.ID, State: string(r.State), Output: r.Output, Error: r.Error}
	}), err
}

func (h host) spec(job abi.NewJob) scheduler.JobSpec {
	return scheduler.JobSpec{
		Function: job.Function, Payload: job.Payload, Priority: job.Priority, Retries: job.Retries,
		Delay: job.Delay, At: job.At, Key: job.Key, KeyWindow: job.KeyWindow, Debounce: job.Debounce,
		Lock: job.Lock, Group: job.Group, After: job.After, Trace: h.trace,
	}
}

func convert[From, To any](items []From, one func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = one(item)
	}
	return converted
}
