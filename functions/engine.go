package functions

import (
	"cmp"
	"context"
	"crypto/sha256"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/wasmrunner/wasm-runner/functions/internal/diskcache"

	"github.com/wasmrunner/wasm-runner/functions/internal/linear"
	"github.com/wasmrunner/wasm-runner/functions/internal/meter"
)

const (
	// defaultMaxIdle keeps a few instances warm for each of a thousand functions.
	defaultMaxIdle = 4096
	// defaultIdleTimeout outlasts the gap between the jobs of a trigger that fires each minute.
	defaultIdleTimeout = 90 * time.Second
	// defaultCacheBytes holds about fifty Go handlers.
	defaultCacheBytes = 1 << 30
)

// Config configures an Engine. The zero value works.
type Config struct {
	// CacheDir holds compiled code. The default is under os.UserCacheDir. A cache
	// that cannot be used is bypassed.
	CacheDir string
	// CacheBytes bounds CacheDir. The default is 1 GiB.
	CacheBytes int64
	// MaxIdle and MaxIdleBytes bound the idle instances of all functions together.
	// The defaults are 4,096, and half of what the process may use. Memories count
	// by their size, though much of that is shared or untouched.
	MaxIdle      int
	MaxIdleBytes int64
	// IdleTimeout is how long Run lets an instance stay unused. The default is 90 s.
	IdleTimeout time.Duration
	// Logger hears about trouble with the cache. The default discards.
	Logger *slog.Logger
	// OnInstanceStart is called for each new instance.
	OnInstanceStart func()
	// WrapTransport wraps outbound HTTP. Requests carry the values of Run's context.
	WrapTransport func(http.RoundTripper) http.RoundTripper
}

// Engine compiles modules and keeps their idle instances. It is safe for concurrent use.
type Engine struct {
	config   Config
	cache    diskcache.Cache
	newImage func([]meter.Segment) (linear.Image, error)
	pool     pool

	mu        sync.Mutex
	modules   map[[sha256.Size]byte]*module
	functions map[*Function]struct{} // nil once closed
}

// NewEngine returns an Engine. It starts no goroutine.
func NewEngine(config Config) *Engine {
	if dir, err := os.UserCacheDir(); config.CacheDir == "" && err == nil {
		config.CacheDir = filepath.Join(dir, "runner", "compiled")
	}
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	config.IdleTimeout = cmp.Or(config.IdleTimeout, defaultIdleTimeout)
	return &Engine{
		config:    config,
		cache:     diskcache.Cache{Root: config.CacheDir, MaxBytes: cmp.Or(config.CacheBytes, defaultCacheBytes)},
		newImage:  linear.NewImage,
		pool:      pool{maxCount: cmp.Or(config.MaxIdle, defaultMaxIdle), maxBytes: cmp.Or(config.MaxIdleBytes, availableMemory()/2)},
		modules:   map[[sha256.Size]byte]*module{},
		functions: map[*Function]struct{}{},
	}
}

// Run drops instances that stay idle, until ctx ends, and then returns nil. All
// else works without it: the pool and the cache are bounded as they are added to.
func (e *Engine) Run(ctx context.Context) error {
	e.cache.Trim()
	ticker := time.NewTicker(e.config.IdleTimeout / sweepsPerTimeout)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
			e.pool.sweep()
		}
	}
}

// Close closes every Function. Runs in flight finish, and free what they hold.
func (e *Engine) Close() error {
	e.mu.Lock()
	functions := e.functions
	e.functions = nil
	e.mu.Unlock()
	for f := range functions {
		f.Close()
	}
	return nil
}

// Stats counts what an Engine holds.
type Stats struct {
	Modules, Functions, IdleInstances int
	IdleBytes                         int64
}

// Stats returns the current counts.
func (e *Engine) Stats() Stats {
	e.mu.Lock()
	stats := Stats{Modules: len(e.modules), Functions: len(e.functions)}
	e.mu.Unlock()
	stats.IdleInstances, stats.IdleBytes = e.pool.size()
	return stats
}

// availableMemory is the limit of the process's container, or else the machine's memory.
func availableMemory() int64 {
	limit, err := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)()
	if err != nil {
		return 4 << 30
	}
	return int64(min(limit, 1<<50))
}
