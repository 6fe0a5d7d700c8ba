package worker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/wasmrunner/wasm-runner/functions"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

// versions are the function versions that a shift has compiled. Each stays while
// it is current or an attempt uses it.
type versions struct {
	shift   *shift
	changed signal
	loads   *semaphore.Weighted // bounds the modules that are in memory as bytes

	mu       sync.Mutex
	byKey    map[versionKey]*version
	revision string
	// The module that was fetched last, as functions often share one.
	lastHash   string
	lastModule []byte
}

type versionKey struct {
	name   string
	number int
}

type version struct {
	versionKey
	done     chan struct{} // closed once the next four are set
	settings scheduler.Settings
	function *functions.Function
	err      error
	// absent is set if err is Redis's, and says nothing about the version.
	absent   bool
	loadedAt atomic.Int64

	users   int  // guarded by versions.mu, like retired
	retired bool // it is no longer in byKey
	parked  int  // guarded by floor.mu: claims that wait for it to load
}

const (
	// maxPreloaded bounds the distinct modules that are compiled before any job asks.
	maxPreloaded = 32
	// retryLoadAfter is how long a version that would not load goes on failing its jobs.
	retryLoadAfter = 10 * time.Second
)

func newVersions(s *shift) *versions {
	return &versions{shift: s, changed: newSignal(), loads: semaphore.NewWeighted(4), byKey: map[versionKey]*version{}}
}

func (v *version) isLoaded() bool { return v.loadedAt.Load() != 0 }

// assign gives each attempt its version, and starts loading those that are new.
func (vs *versions) assign(attempts []attempt) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	var v *version
	for i := range attempts {
		claim := attempts[i].claim
		if key := (versionKey{claim.Function, claim.Version}); v == nil || v.versionKey != key {
			v = vs.lookUp(key)
		}
		v.users++
		attempts[i].version = v
	}
}

// lookUp needs vs.mu.
func (vs *versions) lookUp(key versionKey) *version {
	v := vs.byKey[key]
	if v != nil && v.isLoaded() && v.err != nil && (v.absent || time.Since(time.Unix(0, v.loadedAt.Load())) > retryLoadAfter) {
		vs.retire(v)
		v = nil
	}
	if v == nil {
		v = &version{versionKey: key, done: make(chan struct{}), users: 1} // its loader
		vs.byKey[key] = v
		go vs.load(v)
	}
	return v
}

func (vs *versions) release(attempts []*attempt) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	for _, a := range attempts {
		vs.drop(a.version)
	}
}

// drop and retire need vs.mu.
func (vs *versions) drop(v *version) {
	if v.users--; v.users == 0 && v.retired && v.function != nil {
		v.function.Close()
	}
}

func (vs *versions) retire(v *version) {
	delete(vs.byKey, v.versionKey)
	v.retired, v.users = true, v.users+1
	vs.drop(v)
}

// close follows the end of the shift's last guest.
func (vs *versions) close() {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	for _, a := range vs.shift.floor.held {
		vs.drop(a.version)
	}
	for _, v := range vs.byKey {
		vs.retire(v)
	}
}

func (vs *versions) load(v *version) {
	if v.err = vs.loads.Acquire(vs.shift.ctx, 1); v.err == nil {
		v.absent, v.err = vs.compile(v)
		vs.loads.Release(1)
	}
	if v.absent && vs.shift.ctx.Err() == nil {
		vs.shift.trouble.report(fmt.Sprintf("cannot fetch version %d of function %q", v.number, v.name), v.err)
		pause(vs.shift.ctx, 100*time.Millisecond) // as its jobs go back, and may come straight here again
	}
	v.loadedAt.Store(time.Now().UnixNano())
	close(v.done)
	vs.shift.floor.loaded(v)
	vs.mu.Lock()
	defer vs.mu.Unlock()
	vs.drop(v)
}

func (vs *versions) compile(v *version) (absent bool, err error) {
	s := vs.shift
	stored, err := s.scheduler.Version(s.ctx, v.name, v.number)
	if err != nil {
		return true, err
	}
	v.settings = stored.Settings
	options := Options(v.name, stored.Settings)
	options.Secrets = map[string]string{}
	for _, name := range stored.Settings.Secrets {
		value, set := s.secrets[name]
		if !set {
			return false, fmt.Errorf("secret %s is missing: set %s%s in the environment of worker %s, and restart it",
				name, scheduler.SecretPrefix, name, s.session.ID())
		}
		options.Secrets[name] = value
	}
	module, err := vs.module(stored.Module)
	if err != nil {
		return true, err
	}
	if v.function, err = s.config.Engine.Load(s.ctx, module, options); err != nil {
		return false, fmt.Errorf("cannot load version %d: %w", v.number, err)
	}
	return false, nil
}

func (vs *versions) module(hash string) ([]byte, error) {
	vs.mu.Lock()
	module, cached := vs.lastModule, vs.lastHash == hash
	vs.mu.Unlock()
	if cached {
		return module, nil
	}
	module, err := vs.shift.scheduler.Module(vs.shift.ctx, hash)
	if err == nil {
		vs.mu.Lock()
		vs.lastHash, vs.lastModule = hash, module
		vs.mu.Unlock()
	}
	return module, err
}

func (vs *versions) revised(revision string) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	if vs.revision != revision {
		vs.revision = revision
		vs.changed.raise()
	}
}

// preload follows the catalog: it compiles new versions ahead of their first job,
// and lets go of those that are no longer current.
func (vs *versions) preload() {
	s := vs.shift
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-vs.changed:
		}
		deployed, err := s.scheduler.Functions(s.ctx)
		if err != nil {
			vs.revised("") // so that the next renewal brings it up again
			pause(s.ctx, time.Second)
			continue
		}
		served := scheduler.Worker{Queues: s.config.Queues}
		deployed = slices.DeleteFunc(deployed, func(f scheduler.Function) bool { return !served.Serves(f.Settings.Queue) })
		// New versions load before old ones go, so that a module they share stays compiled.
		vs.loadAhead(deployed)
		vs.retireAllBut(deployed)
	}
}

func (vs *versions) loadAhead(deployed []scheduler.Function) {
	newest := map[string]time.Time{}
	for _, f := range deployed {
		if f.DeployedAt.After(newest[f.Module]) {
			newest[f.Module] = f.DeployedAt.Time
		}
	}
	slices.SortFunc(deployed, func(a, b scheduler.Function) int {
		return cmp.Or(newest[b.Module].Compare(newest[a.Module]), strings.Compare(a.Module, b.Module))
	})
	modules := map[string]bool{}
	for _, f := range deployed {
		if modules[f.Module] = true; len(modules) > maxPreloaded {
			return
		}
		vs.mu.Lock()
		v := vs.lookUp(versionKey{f.Name, f.Version})
		vs.mu.Unlock()
		select {
		case <-v.done:
		case <-vs.shift.ctx.Done():
			return
		}
	}
}

func (vs *versions) retireAllBut(deployed []scheduler.Function) {
	current := map[string]int{}
	for _, f := range deployed {
		current[f.Name] = f.Version
	}
	vs.mu.Lock()
	defer vs.mu.Unlock()
	vs.lastHash, vs.lastModule = "", nil
	for key, v := range vs.byKey {
		// After a later change, the next round knows better what is current.
		if current[key.name] != key.number && (key.number < current[key.name] || len(vs.changed) == 0) {
			vs.retire(v)
		}
	}
}
