// Package precompile fills wazero's disk cache from a child process, on every core.
// wazero's parallel compiler runs on goroutines of its own, where a panic cannot be
// recovered, and a large module can take more memory than the machine has. In a
// child, either fails one module and not the worker.
//
// The child is this same program, which importing the package prepares for that.
package precompile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"
)

const (
	// childName is the child's first argument, in place of the program's name.
	childName = "runner-compiler"
	// patience is several times what the largest module needs on one core.
	patience = 10 * time.Minute
	// statusCrashed is how Go exits after a panic or a fatal error.
	statusCrashed = 2
)

// ErrFailed matches the error of a module that is not safe to compile in this process.
var ErrFailed = errors.New("the compiler failed")

func init() {
	if len(os.Args) != 2 || os.Args[0] != childName {
		return
	}
	if compile(os.Args[1]) != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

func compile(dir string) error {
	wasm, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	cache, err := wazero.NewCompilationCacheWithDir(dir)
	if err != nil {
		return err
	}
	ctx := experimental.WithCompilationWorkers(context.Background(), runtime.GOMAXPROCS(0))
	_, err = wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfig().WithCompilationCache(cache)).CompileModule(ctx, wasm)
	return err
}

// Into compiles wasm into the cache in dir. It fails only if the child crashed, was
// killed or took too long. After any other trouble the cache stays empty, and the
// caller's own compiler either succeeds or finds the reason.
func Into(ctx context.Context, dir string, wasm []byte) error {
	program, _ := os.Executable() // without one, the child does not start
	if runtime.GOOS == "linux" {
		program = "/proc/self/exe" // still this version after an upgrade has replaced the file
	}
	return run(ctx, program, dir, wasm)
}

func run(ctx context.Context, program, dir string, wasm []byte) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("%w: it took over %v", ErrFailed, patience))
	defer cancel()
	var stderr strings.Builder
	child := exec.CommandContext(ctx, program, dir)
	child.Args[0], child.Stdin, child.Stderr = childName, bytes.NewReader(wasm), &stderr
	exit, failed := errors.AsType[*exec.ExitError](child.Run())
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case failed && exit.ExitCode() == statusCrashed:
		reason, _, _ := strings.Cut(stderr.String(), "\n")
		return fmt.Errorf("%w: %s", ErrFailed, reason)
	case failed && exit.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL:
		return fmt.Errorf("%w: it was killed, probably for lack of memory", ErrFailed)
	}
	return nil
}
