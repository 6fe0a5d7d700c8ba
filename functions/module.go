package functions

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/tetratelabs/wazero"

	"github.com/wasmrunner/wasm-runner/functions/internal/linear"
	"github.com/wasmrunner/wasm-runner/functions/internal/meter"
	"github.com/wasmrunner/wasm-runner/functions/internal/precompile"
)

// module is compiled code and its memory image, shared by every function with the
// same bytes. It has a wazero runtime of its own, so that closing it frees all it
// took, and so that a bad cache entry can be bypassed for it alone.
type module struct {
	hash  [sha256.Size]byte
	users int           // guarded by Engine.mu
	ready chan struct{} // closed once the rest is set, or compiling has failed

	info       Info
	initialize string // the export that sets an instance up, if any
	restorable bool
	image      linear.Image
	runtime    wazero.Runtime
	cache      wazero.CompilationCache
	compiled   wazero.CompiledModule
}

// acquire returns the module for wasm, which the caller must release. It compiles
// only if nobody else has, and only if options suit the module.
func (e *Engine) acquire(ctx context.Context, wasm []byte, options Options) (*module, error) {
	if err := checkHeader(wasm); err != nil {
		return nil, err
	}
	hash := sha256.Sum256(wasm)
	for {
		e.mu.Lock()
		m, found := e.modules[hash]
		if !found {
			m = &module{hash: hash, ready: make(chan struct{})}
			e.modules[hash] = m
		}
		m.users++
		e.mu.Unlock()

		if !found {
			return m, e.build(ctx, m, wasm, options)
		}
		select {
		case <-ctx.Done():
			e.release(m)
			return nil, ctx.Err()
		case <-m.ready:
			if m.image != nil {
				return m, nil
			}
			// The failure may have come from the other caller's context or options.
		}
	}
}

func (e *Engine) release(m *module) {
	e.mu.Lock()
	m.users--
	last := m.users == 0 && e.modules[m.hash] == m
	if last {
		delete(e.modules, m.hash)
	}
	e.mu.Unlock()
	if last {
		m.image.Close()
		m.closeRuntime()
	}
}

// build fills m in, or takes it out of the engine.
func (e *Engine) build(ctx context.Context, m *module, wasm []byte, options Options) (err error) {
	defer func() {
		if err != nil {
			m.closeRuntime()
			e.mu.Lock()
			delete(e.modules, m.hash)
			e.mu.Unlock()
		}
		close(m.ready)
	}()
	parsed, info, err := inspect(wasm)
	if err != nil {
		return err
	}
	if _, err := info.entry(options); err != nil {
		return err
	}
	metered, err := parsed.Rewrite()
	if err != nil {
		return invalidModule(err)
	}
	if err := e.compile(ctx, m, metered.Wasm); ctx.Err() != nil {
		return ctx.Err()
	} else if errors.Is(err, precompile.ErrFailed) {
		return fmt.Errorf("%w; try a smaller module, or another level of optimisation", err)
	} else if err != nil {
		return invalidModule(err)
	}
	if err := provide(ctx, m.runtime, parsed.Imports); err != nil {
		return err
	}
	m.info, m.restorable = info, metered.Restorable
	for _, name := range initializers {
		if m.initialize == "" && slices.Contains(parsed.Exports, meter.Export{Name: name}) {
			m.initialize = name
		}
	}
	m.image, err = e.newImage(metered.Data)
	return err
}

// smallModule is the size up to which compiling takes about as long as starting a process.
const smallModule = 32 << 10

// compile goes through the disk cache, and around it if anything goes wrong.
func (e *Engine) compile(ctx context.Context, m *module, wasm []byte) error {
	if e.cache.Root == "" {
		return m.compile(ctx, wasm)
	}
	entry, cacheErr := e.cache.Open(wasm)
	if cacheErr == nil {
		m.cache, cacheErr = wazero.NewCompilationCacheWithDir(string(entry))
	}
	if cacheErr == nil && len(wasm) > smallModule && entry.Empty() {
		if err := precompile.Into(ctx, string(entry), wasm); err != nil {
			entry.Remove()
			return err
		}
		entry.Seal()
		defer e.cache.Trim()
	}
	if cacheErr == nil {
		cacheErr = m.compile(ctx, wasm)
	}
	if cacheErr == nil {
		if entry.Seal() {
			e.cache.Trim()
		}
		return nil
	}
	m.closeRuntime()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	entry.Remove()
	if err := m.compile(ctx, wasm); err != nil {
		return err
	}
	e.config.Logger.Warn("compiled without the disk cache", "dir", e.cache.Root, "error", cacheErr)
	return nil
}

// compile stays on one goroutine, so that a panic in the compiler can be recovered.
func (m *module) compile(ctx context.Context, wasm []byte) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%w: %v", precompile.ErrFailed, r)
		}
	}()
	config := wazero.NewRuntimeConfig()
	if m.cache != nil {
		config = config.WithCompilationCache(m.cache)
	}
	m.runtime = wazero.NewRuntimeWithConfig(ctx, config)
	m.compiled, err = m.runtime.CompileModule(ctx, wasm)
	return err
}

// closeRuntime drops errors, which only instances with open files could cause.
func (m *module) closeRuntime() {
	if m.runtime != nil {
		_ = m.runtime.Close(context.Background())
	}
	if m.cache != nil {
		_ = m.cache.Close(context.Background())
	}
	m.runtime, m.cache, m.compiled = nil, nil, nil
}
