package functions

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestDeploysLeaveNothingBehind(t *testing.T) {
	engine := ownEngine(t, Config{})
	deploy := func(from, to int) (heap int64, mappings int) {
		for n := from; n < to; n++ {
			f := must(engine.Load(t.Context(), numbered(n), Options{}))
			succeed(t, f, "")
			f.Close()
		}
		runtime.GC()
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		maps, _ := os.ReadFile("/proc/self/maps") // empty on other platforms
		return int64(stats.HeapAlloc), bytes.Count(maps, []byte("runner-image"))
	}
	heapBefore, mappingsBefore := deploy(0, 20)
	heap, mappings := deploy(20, 220)
	if engine.Stats() != (Stats{}) || heap > heapBefore+1<<20 || mappings != mappingsBefore {
		t.Fatalf("the engine holds %+v, the heap grew by %d, and image mappings by %d", engine.Stats(), heap-heapBefore, mappings-mappingsBefore)
	}
}

func TestHammerClosingOneOfTwoFunctionsWithTheSameModule(t *testing.T) {
	engine := ownEngine(t, Config{MaxIdle: 2})
	kept := loadOn(t, engine, numbered(1), Options{})
	var group sync.WaitGroup
	for range 3 {
		group.Go(func() {
			for i := range 50 {
				// Alternately the shared module, and one that all the goroutines load and free.
				f := must(engine.Load(t.Context(), numbered(1+i%2), Options{}))
				group.Go(f.Close)
				for range 5 {
					if err := runWith(f, nil, "").Err; err != nil && !errors.Is(err, ErrClosed) {
						t.Error(err)
					}
					if err := runWith(kept, nil, "").Err; err != nil {
						t.Error(err)
					}
				}
			}
		})
	}
	group.Wait()
	if stats := engine.Stats(); stats.Modules != 1 || stats.Functions != 1 {
		t.Fatalf("the engine holds %+v", stats)
	}
}

func TestARunInFlightOutlivesClose(t *testing.T) {
	engine := ownEngine(t, Config{})
	f := loadOn(t, engine, command(transfer(1, stderr, 16, "i32.const 1 i32.const 16 i32.const 10 i32.store 0")+transfer(1, stdout, 16, "i32.const 1")).Bytes(), Options{})
	result := runWith(f, &recorder{onLog: func() { engine.Close() }}, "")
	if string(result.Output) != "\n" || engine.Stats() != (Stats{}) {
		t.Fatalf("got %+v, and the engine holds %+v", result, engine.Stats())
	}
	_, loadErr := engine.Load(t.Context(), numbered(1), Options{})
	if runErr := runWith(f, nil, "").Err; !errors.Is(runErr, ErrClosed) || !errors.Is(loadErr, ErrClosed) {
		t.Fatalf("after Close, Run gave %v and Load gave %v", runErr, loadErr)
	}
}

func TestThePoolIsBoundedAcrossFunctions(t *testing.T) {
	for name, config := range map[string]Config{"count": {MaxIdle: 3}, "bytes": {MaxIdleBytes: 3 << 16}} {
		t.Run(name, func(t *testing.T) {
			starts := 0
			config.OnInstanceStart = func() { starts++ }
			engine := ownEngine(t, config)
			busy := loadOn(t, engine, numbered(1), Options{})
			for range 10 {
				succeed(t, busy, "")
				succeed(t, loadOn(t, engine, numbered(1), Options{}), "")
			}
			// The function in steady use has kept its one instance.
			if stats := engine.Stats(); stats != (Stats{Modules: 1, Functions: 11, IdleInstances: 3, IdleBytes: 3 << 16}) || starts != 11 {
				t.Fatalf("the engine holds %+v after %d starts", stats, starts)
			}
		})
	}
}

func TestIdleInstancesAreDropped(t *testing.T) {
	var starts atomic.Int32
	engine := ownEngine(t, Config{IdleTimeout: 10 * time.Millisecond, OnInstanceStart: func() { starts.Add(1) }})
	f := loadOn(t, engine, numbered(1), Options{})
	for range 3 * sweepsPerTimeout {
		succeed(t, f, "")
		engine.pool.sweep()
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	done := make(chan error)
	go func() { done <- engine.Run(ctx) }()
	for engine.Stats().IdleInstances > 0 && ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	cancel()
	if err := <-done; err != nil {
		t.Fatal(err)
	}
	if succeed(t, f, ""); starts.Load() != 2 {
		t.Fatalf("%d instances started, want one before the idle time and one after", starts.Load())
	}
}

// useCache loads and runs a module on a new engine, and returns what that logged.
func useCache(t *testing.T, config Config, wasm []byte) string {
	t.Helper()
	var log bytes.Buffer
	config.Logger = slog.New(slog.NewTextHandler(&log, nil))
	succeed(t, loadOn(t, ownEngine(t, config), wasm, Options{}), "")
	return log.String()
}

func cachedCode(dir string) []string {
	return must(filepath.Glob(filepath.Join(dir, "*", "*", "*[0-9a-f]")))
}

func TestACorruptCacheHeals(t *testing.T) {
	config := Config{CacheDir: t.TempDir()}
	useCache(t, config, numbered(1))
	file := cachedCode(config.CacheDir)[0]
	good, first := must(os.ReadFile(file)), must(os.Stat(file))
	if useCache(t, config, numbered(1)); !os.SameFile(first, must(os.Stat(file))) {
		t.Fatal("a good entry was not used")
	}
	damaged := [][]byte{nil, good[:len(good)/2]}
	for at := 0; at < 64; at += 5 { // the header, which wazero's own checksum leaves out
		bad := bytes.Clone(good)
		bad[at] ^= 0x40
		damaged = append(damaged, bad)
	}
	for _, bad := range damaged {
		if err := os.WriteFile(file, bad, 0o600); err != nil {
			t.Fatal(err)
		}
		if log := useCache(t, config, numbered(1)); log != "" || !bytes.Equal(must(os.ReadFile(file)), good) {
			t.Fatalf("the entry was not written again: %s", log)
		}
	}
}

func TestAnUnusableCacheIsBypassed(t *testing.T) {
	// Permissions do not bind root, so a file stands where the directory should.
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	wantText(t, useCache(t, Config{CacheDir: file}, numbered(1)), "compiled without the disk cache")
}

func TestTheCacheIsBounded(t *testing.T) {
	config := Config{CacheDir: t.TempDir()}
	stranger := filepath.Join(config.CacheDir, "not-ours")
	if err := os.Mkdir(stranger, 0o700); err != nil {
		t.Fatal(err)
	}
	useCache(t, config, numbered(0))
	oldest := cachedCode(config.CacheDir)[0]
	if err := os.Chtimes(filepath.Dir(filepath.Dir(oldest)), time.Time{}, time.Now().Add(-time.Hour)); err != nil {
		t.Fatal(err)
	}
	config.CacheBytes = must(os.Stat(oldest)).Size() * 7 / 2
	for n := 1; n < 10; n++ {
		useCache(t, config, numbered(n))
	}
	_, oldestErr := os.Stat(oldest)
	if _, err := os.Stat(stranger); err != nil || oldestErr == nil || len(cachedCode(config.CacheDir)) != 3 {
		t.Fatalf("the cache holds %q; the other directory: %v", cachedCode(config.CacheDir), err)
	}
}
