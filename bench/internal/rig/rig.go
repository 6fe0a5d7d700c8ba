// Package rig is what the measures stand on: a Redis of their own, programs built
// from the checkout, and child processes. Everything listens on loopback.
package rig

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Rig is not safe for concurrent use.
type Rig struct {
	// Root is the checkout, and Dir a folder that Close removes.
	Root, Dir string
	Redis     *Redis
	built     map[string]string
}

// New starts a Redis. The working folder must be inside the bench module.
func New(ctx context.Context) (*Rig, error) {
	root, err := Output(Command(ctx, "", "go", "list", "-m", "-f", "{{.Dir}}", "github.com/wasmrunner/wasm-runner"))
	if err != nil {
		return nil, err
	}
	r := &Rig{Root: strings.TrimSpace(string(root)), built: map[string]string{}}
	if r.Dir, err = os.MkdirTemp("", "runner-bench-"); err != nil {
		return nil, err
	}
	if r.Redis, err = startRedis(ctx, r.Dir); err != nil {
		return nil, errors.Join(err, os.RemoveAll(r.Dir))
	}
	return r, nil
}

// Close stops Redis and removes what was built.
func (r *Rig) Close() {
	r.Redis.stop()
	_ = os.RemoveAll(r.Dir)
}

// Program builds a main package, named by its path in the checkout, as releases
// are built, and returns the executable's path.
func (r *Rig) Program(ctx context.Context, pkg string) (string, error) {
	return r.build(ctx, pkg, []string{"CGO_ENABLED=0"})
}

// Reactor returns the module of a Go package that exports its entry points.
func (r *Rig) Reactor(ctx context.Context, pkg string) ([]byte, error) {
	return r.module(ctx, pkg, "-buildmode=c-shared")
}

// WASICommand returns the module of a Go package that runs from main.
func (r *Rig) WASICommand(ctx context.Context, pkg string) ([]byte, error) { return r.module(ctx, pkg) }

// CCommand returns the module of a C file, built by wasi-sdk if WASI_SDK_PATH is
// set and by the system's clang otherwise.
func (r *Rig) CCommand(ctx context.Context, file string) ([]byte, error) {
	compiler, target := "clang", "wasm32-wasi"
	if sdk := os.Getenv("WASI_SDK_PATH"); sdk != "" {
		compiler, target = filepath.Join(sdk, "bin", "clang"), "wasm32-wasip1"
	}
	path := filepath.Join(r.Dir, "c.wasm")
	if _, err := Output(Command(ctx, r.Root, compiler, "--target="+target, "-O2", "-Wl,--strip-debug", "-o", path, file)); err != nil {
		return nil, fmt.Errorf("this needs a C compiler for WebAssembly, as in docs/languages.md: %w", err)
	}
	return os.ReadFile(path)
}

func (r *Rig) module(ctx context.Context, pkg string, flags ...string) ([]byte, error) {
	path, err := r.build(ctx, pkg, []string{"GOOS=wasip1", "GOARCH=wasm"}, flags...)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

func (r *Rig) build(ctx context.Context, pkg string, env []string, flags ...string) (string, error) {
	if path, ok := r.built[pkg]; ok {
		return path, nil
	}
	path := filepath.Join(r.Dir, "built", filepath.Base(pkg))
	args := append([]string{"build", "-buildvcs=false", "-o", path}, flags...)
	cmd := Command(ctx, filepath.Join(r.Root, pkg), "go", args...)
	cmd.Env = append(cmd.Env, env...)
	if _, err := Output(cmd); err != nil {
		return "", err
	}
	r.built[pkg] = path
	return path, nil
}

// FreeAddress returns a loopback address that nothing listened on a moment ago.
func FreeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// Until polls until done says so. The pauses grow with the wait, so that polling
// adds little to a short one and takes little CPU from a long one.
func Until(ctx context.Context, what string, done func() (bool, error)) error {
	for start := time.Now(); ; {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", what, context.Cause(ctx))
		case <-time.After(min(max(time.Since(start)/100, 200*time.Microsecond), 10*time.Millisecond)):
		}
	}
}
