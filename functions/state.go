package functions

import (
	"context"

	"github.com/wasmrunner/wasm-runner/sdk/abi"
)

// stateCalls are the calls that pass to the Host, which enforces their limits.
func stateCalls() map[abi.Call]answer {
	return map[abi.Call]answer{
		abi.CallSet: decoding(func(in *instance, m *abi.Set) ([]byte, error) {
			return nil, in.job.Host.Set(m.Key, m.Value, m.TTL)
		}),
		abi.CallAdd: decoding(func(in *instance, m *abi.Add) ([]byte, error) {
			return nil, in.job.Host.Add(m.Key, m.Delta)
		}),
		abi.CallDelete: func(in *instance, key []byte) ([]byte, error) {
			return nil, in.job.Host.Delete(string(key))
		},
		abi.CallAbortStep: func(in *instance, name []byte) ([]byte, error) {
			return nil, in.job.Host.AbortStep(string(name))
		},
		abi.CallGet: waiting(func(ctx context.Context, host Host, key []byte) ([]byte, error) {
			value, found, err := host.Get(ctx, string(key))
			return value, unless(found, errAbsent, err)
		}),
		abi.CallList: decoding(waiting(func(ctx context.Context, host Host, m *abi.List) ([]byte, error) {
			entries, err := host.List(ctx, m.Prefix, m.After, m.Limit)
			return abi.Encode((*abi.Entries)(&entries)), err
		})),
		abi.CallEnqueue: decoding(waiting(func(ctx context.Context, host Host, m *abi.NewJob) ([]byte, error) {
			return nil, host.Enqueue(ctx, *m)
		})),
		abi.CallBeginStep: waiting(func(ctx context.Context, host Host, name []byte) ([]byte, error) {
			result, done, err := host.BeginStep(ctx, string(name))
			return result, unless(done, errAbsent, err)
		}),
		abi.CallEndStep: decoding(waiting(func(ctx context.Context, host Host, m *abi.EndStep) ([]byte, error) {
			return nil, host.EndStep(ctx, m.Name, m.Result)
		})),
		abi.CallSleep: decoding(waiting(func(ctx context.Context, host Host, m *abi.Sleep) ([]byte, error) {
			over, err := host.Sleep(ctx, m.Name, m.Duration)
			return nil, unless(over, errSuspended, err)
		})),
		abi.CallSpawn: decoding(waiting(func(ctx context.Context, host Host, m *abi.Spawn) ([]byte, error) {
			return nil, host.Spawn(ctx, m.Name, m.Children)
		})),
		abi.CallAwait: waiting(func(ctx context.Context, host Host, name []byte) ([]byte, error) {
			done, err := host.Await(ctx, string(name))
			return nil, unless(done, errSuspended, err)
		}),
		abi.CallResults: decoding(waiting(func(ctx context.Context, host Host, m *abi.Results) ([]byte, error) {
			results, err := host.Results(ctx, m.Name, m.Offset)
			return abi.Encode((*abi.ChildResults)(&results)), err
		})),
	}
}

// waiting runs serve as a wait, since it may go to the store.
func waiting[R any](serve func(context.Context, Host, R) ([]byte, error)) func(*instance, R) ([]byte, error) {
	return func(in *instance, request R) (reply []byte, err error) {
		err = in.wait(func(ctx context.Context) (err error) {
			reply, err = serve(ctx, in.job.Host, request)
			return err
		})
		return reply, err
	}
}

// unless returns err, or else status unless ok.
func unless(ok bool, status, err error) error {
	if err == nil && !ok {
		return status
	}
	return err
}
