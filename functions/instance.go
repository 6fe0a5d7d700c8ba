package functions

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/wasmrunner/wasm-runner/functions/internal/linear"
	"github.com/wasmrunner/wasm-runner/functions/internal/meter"
	"github.com/wasmrunner/wasm-runner/sdk/abi"
)

// instance is one sandbox, which runs one attempt at a time. It is also the context
// of every call into its guest, which is how host functions find it.
type instance struct {
	context.Context
	fn     *Function
	module api.Module
	memory *linear.Memory
	guard  guard

	setUp       []export // the guest's start-up code
	entry       export
	running     *export
	reset       api.Function
	stack       [1]uint64
	initialized bool

	closedFiles [stderr + 1]bool
	plugin      plugin
	attempt
	poolLinks
}

// attempt is the part of an instance that lasts for one job.
type attempt struct {
	job     *Job
	values  context.Context // given to Run
	waiting context.Context // made by the first wait
	inJob   bool            // start-up code has finished
	read    int             // how much of the payload stdin has given
	output  []byte
	logs    logs

	reply     []byte
	failure   *abi.Failure
	suspended bool
}

// moduleConfig matters little, as wazero's WASI is not used. Its default source of
// random bytes is slow to seed.
var moduleConfig = wazero.NewModuleConfig().WithName("").WithStartFunctions().WithRandSource(rand.Reader)

// instantiate makes an instance. None of the guest's code runs.
func (f *Function) instantiate() (*instance, error) {
	m := f.module
	memory, err := linear.New(m.image, int(m.info.MinMemory), int(f.options.Memory))
	if err != nil {
		return nil, err
	}
	allocator := experimental.MemoryAllocatorFunc(func(_, _ uint64) experimental.LinearMemory { return memory })
	module, err := m.runtime.InstantiateModule(experimental.WithMemoryAllocator(context.Background(), allocator), m.compiled, moduleConfig)
	if err != nil {
		memory.Free()
		return nil, err
	}
	in := &instance{Context: context.Background(), fn: f, module: module, memory: memory}
	in.entry = in.export(f.entry)
	in.guard.stop, in.guard.timedOut = module.ExportedGlobal(meter.ExportStop).(api.MutableGlobal), f.timedOut
	if module.ExportedFunction(meter.ExportStart) != nil {
		in.setUp = append(in.setUp, in.export(meter.ExportStart))
	}
	if m.initialize != "" && f.entry != exportCommand {
		in.setUp = append(in.setUp, in.export(m.initialize))
	}
	if f.fresh && m.restorable {
		in.reset = module.ExportedFunction(meter.ExportReset)
	}
	if started := f.engine.config.OnInstanceStart; started != nil {
		started()
	}
	return in, nil
}

// run makes one attempt, and reports whether the instance can make another.
func (in *instance) run(ctx context.Context, job *Job) (result Result, reusable bool) {
	if cause := job.attach(&in.guard); cause != nil {
		return Result{Err: cause}, true
	}
	in.job, in.values = job, ctx
	in.guard.start(in.fn.options.Timeout)
	returned, trap := in.call()
	job.detach()
	if in.failure != nil && in.guard.timeLeft() <= 0 {
		in.guard.halt(in.fn.timedOut) // the guest saw its deadline before the timer fired
	}
	cause := in.guard.finish()

	in.flushLogs()
	result, sound := in.outcome(returned, trap, cause)
	in.attempt = attempt{}
	in.plugin.endJob()
	if in.fn.fresh {
		return result, cause == nil && (trap == nil || isExit(trap)) && in.restore()
	}
	return result, sound
}

func (in *instance) call() (returned uint32, err error) {
	if !in.initialized {
		for i := range in.setUp {
			if err := in.enter(&in.setUp[i], nil); err != nil {
				return 0, err
			}
		}
		in.initialized = true
	}
	in.inJob, in.stack[0] = true, 0
	if in.fn.module.info.Kind == KindHandler {
		in.stack[0] = uint64(len(in.job.Payload))
	}
	err = in.enter(&in.entry, in.stack[:])
	return uint32(in.stack[0]), err
}

// restore makes the instance as it was before any of its code ran, if it can.
func (in *instance) restore() bool {
	in.initialized, in.closedFiles, in.plugin.vars = false, [len(in.closedFiles)]bool{}, variables{}
	return in.reset != nil && in.reset.CallWithStack(in, nil) == nil && in.memory.Restore(in.module.Memory())
}

func (in *instance) close() {
	in.guard.close()
	_ = in.module.Close(in) // frees the memory, and has no files that could fail to close
}

var errStopped = errors.New("stopped")

// checkStop ends a host call, and the attempt, if that has been stopped.
func (in *instance) checkStop() {
	if in.guard.halted.Load() {
		panic(errStopped)
	}
}

// abort ends the attempt from inside a host call.
func (in *instance) abort(cause error) {
	in.guard.halt(cause)
	panic(errStopped)
}

// wait runs something slow, without the worker's turn on a CPU. Its context ends
// when the attempt is stopped. Getting the turn back does not count as the job's time.
func (in *instance) wait(slow func(ctx context.Context) error) error {
	in.checkStack()
	host := in.job.Host
	if host != nil {
		if err := host.Block(); err != nil {
			return err
		}
	}
	if in.waiting == nil {
		in.waiting = in.guard.derive(in.values)
	}
	err := slow(in.waiting)
	if host != nil {
		left := in.guard.pause()
		host.Unblock()
		in.guard.start(left)
	}
	in.checkStop()
	return err
}

var errOutputTooLarge = fmt.Errorf("the output is over the limit of %s", byteSize(abi.MaxPayloadSize))

// appendOutput copies data to the end of the job's output.
func (in *instance) appendOutput(data []byte) {
	if len(in.output)+len(data) > abi.MaxPayloadSize {
		in.abort(errOutputTooLarge)
	}
	in.output = append(in.output, data...)
}

func (in *instance) setOutput(data []byte) {
	in.output = in.output[:0]
	in.appendOutput(data)
}
