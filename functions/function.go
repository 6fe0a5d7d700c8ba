package functions

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/wasmrunner/wasm-runner/functions/internal/egress"
	"github.com/wasmrunner/wasm-runner/functions/internal/mask"
)

// Function is a compiled module with its settings. It is safe for concurrent use.
type Function struct {
	engine  *Engine
	module  *module
	options Options
	entry   string
	fresh   bool

	args, environ []string
	config        map[string]string // Env and Secrets together
	secrets       mask.Secrets
	http          *egress.Client
	timedOut      error

	poolState
}

// Load checks wasm and options, and compiles the module unless a loaded function
// has the same bytes. It runs none of the module's code, and keeps neither argument.
func (e *Engine) Load(ctx context.Context, wasm []byte, options Options) (*Function, error) {
	f, err := e.newFunction(options)
	if err != nil {
		return nil, err
	}
	if f.module, err = e.acquire(ctx, wasm, f.options); err != nil {
		return nil, err
	}
	if f.entry, err = f.module.info.entry(f.options); err == nil {
		f.fresh = options.Fresh || f.entry == exportCommand
		err = e.register(f)
	}
	if err != nil {
		e.release(f.module)
		return nil, err
	}
	return f, nil
}

func (e *Engine) newFunction(options Options) (*Function, error) {
	if options.Timeout < 0 || options.Memory < 0 {
		return nil, fmt.Errorf("timeout (%v) and memory (%d) cannot be negative", options.Timeout, options.Memory)
	}
	options.Timeout = min(cmp.Or(options.Timeout, DefaultTimeout), forever)
	options.Memory = min(cmp.Or(options.Memory, DefaultMemory), MaxMemory, math.MaxInt)
	f := &Function{
		engine:   e,
		options:  Options{Name: options.Name, Timeout: options.Timeout, Memory: options.Memory, Entry: options.Entry},
		args:     append([]string{cmp.Or(options.Name, "handler")}, options.Args...),
		config:   map[string]string{},
		secrets:  mask.New(options.Secrets),
		timedOut: fmt.Errorf("%w after %v; raise the function's timeout if it needs longer", ErrTimeout, options.Timeout),
	}
	maps.Copy(f.config, options.Env)
	maps.Copy(f.config, options.Secrets)
	for _, name := range slices.Sorted(maps.Keys(f.config)) {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(f.config[name], "\x00") {
			return nil, fmt.Errorf("%q cannot be an environment variable: it needs a name without =, and no NUL byte", name)
		}
		f.environ = append(f.environ, name+"="+f.config[name])
	}
	if strings.Contains(strings.Join(f.args, ""), "\x00") {
		return nil, fmt.Errorf("args cannot hold a NUL byte: %q", options.Args)
	}
	var err error
	f.http, err = egress.New(options.AllowedHosts, e.config.WrapTransport)
	return f, err
}

func (e *Engine) register(f *Function) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.functions == nil {
		return ErrClosed
	}
	e.functions[f] = struct{}{}
	return nil
}

// Info describes the function's module.
func (f *Function) Info() Info {
	info := f.module.info
	info.Entries = slices.Clone(info.Entries)
	return info
}

// Run makes one attempt on the caller's goroutine, and returns only once the guest
// has stopped. ctx only carries values, to the Host and to outbound HTTP: Job.Stop
// is the way to end an attempt early.
func (f *Function) Run(ctx context.Context, job *Job) Result {
	in, ok := f.engine.pool.take(f)
	if !ok {
		return Result{Err: ErrClosed}
	}
	cold := in == nil
	if cold {
		var err error
		if in, err = f.instantiate(); err != nil {
			f.engine.pool.give(f, nil)
			return Result{Err: fmt.Errorf("starting an instance: %w", err)}
		}
	}
	result, reusable := in.run(ctx, job)
	if result.Cold = cold; !reusable {
		in.close()
		in = nil
	}
	f.engine.pool.give(f, in)
	return result
}

// Close unloads the function. Runs in flight finish, and the last frees it.
func (f *Function) Close() { f.engine.pool.close(f) }

// free follows Close, once the function has no instances.
func (f *Function) free() {
	f.http.Close()
	f.engine.mu.Lock()
	delete(f.engine.functions, f)
	f.engine.mu.Unlock()
	f.engine.release(f.module)
}

// CheckAllowedHosts reports what Load would about Options.AllowedHosts.
func CheckAllowedHosts(hosts []string) error { return egress.Validate(hosts) }
