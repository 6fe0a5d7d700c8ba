// Package functest builds and runs the programs that tests need: guests, and the runner binary.
package functest

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/gofrs/flock"
)

// Version is what the binary from [Runner] gives as its version.
const Version = "1.2.3"

// Runner returns the path of the runner binary, whose folder holds nothing else.
// Built without the race detector, it compiles modules at full speed however the tests are run.
var Runner = sync.OnceValues(func() (string, error) {
	name := "runner"
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	return build(name, nil, "-ldflags=-s -w -X main.version="+Version, "github.com/wasmrunner/wasm-runner/runner")
})

// Guest builds a Go package as a handler or plug-in or, given -buildmode=exe, as a command.
func Guest(pkg string, flags ...string) ([]byte, error) {
	// With nothing of the checkout in its bytes, it stays in the cache of compiled code.
	args := append([]string{"-trimpath", "-buildmode=c-shared"}, flags...)
	path, err := build("guest.wasm", []string{"GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0"}, append(args, pkg)...)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// build writes to the same file in every run, as the go command does not link
// again when its output is up to date. Packages that are tested at once take turns.
func build(name string, env []string, args ...string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("go env: %w", err)
	}
	pkg, err := exec.Command("go", "list", "-e", "-find", args[len(args)-1]).Output()
	if err != nil {
		return "", fmt.Errorf("go list: %w", err)
	}
	key := sha256.Sum256(fmt.Append(nil, goMod, pkg, args))
	dir := filepath.Join(cache, "runner", "test-builds", fmt.Sprintf("%x", key[:8]))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	lock := flock.New(dir + ".lock")
	defer lock.Close()
	if err := lock.Lock(); err != nil {
		return "", err
	}
	path := filepath.Join(dir, name)
	cmd := exec.Command("go", append([]string{"build", "-buildvcs=false", "-o", path}, args...)...)
	cmd.Env = append(os.Environ(), env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return path, nil
}
