package examples_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

// advice is part of what runner says when a language's toolchain is missing.
var advice = map[string]string{"c": "apt install clang", "rust": "rustup target add", "assemblyscript": "Install Node.js"}

// buildWithOnly builds a template with nothing on PATH but the plain tools that it
// uses and the given scripts.
func buildWithOnly(t *testing.T, lang string, scripts map[string]string) (p project, output string, err error) {
	p, bin := initProject(t, lang), t.TempDir()
	for _, tool := range []string{"sh", "cp", "mkdir"} {
		if err := os.Symlink(schedtest.Need(t, tool), filepath.Join(bin, tool)); err != nil {
			t.Fatal(err)
		}
	}
	for name, script := range scripts {
		if err := os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	build := p.command(t.Context(), "build")
	build.Env = append(build.Env, "PATH="+bin, "SYSTEM_RUSTC=", "WASI_SDK_PATH=")
	combined, err := build.CombinedOutput()
	return p, string(combined), err
}

func TestAMissingToolchainSaysOnceHowToInstallIt(t *testing.T) {
	for lang, want := range advice {
		if _, output, err := buildWithOnly(t, lang, nil); err == nil || strings.Count(output, want) != 1 {
			t.Errorf("%s: got %v\n%s", lang, err, output)
		}
	}
}

func TestRustUsesWhicheverTargetIsInstalled(t *testing.T) {
	for _, target := range []string{"wasm32-wasi", "wasm32-wasip1"} {
		p, output, _ := buildWithOnly(t, "rust", map[string]string{ // what it builds is no module
			"rustc": `if [ "$4" = ` + target + ` ]; then echo .; else echo absent; fi`,
			"cargo": `mkdir -p "target/$4/release" && printf "$4" > "target/$4/release/hello.wasm"`,
		})
		if got := read(t, filepath.Join(string(p), "out/hello.wasm")); got != target {
			t.Errorf("built %q, want %s\n%s", got, target, output)
		}
	}
}

// reusePackages lends p what npm installed for the same package.json in an earlier
// run. If there was none, p's build installs it, and it is kept.
func reusePackages(t *testing.T, p project) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return
	}
	hash := sha256.Sum256([]byte(read(t, filepath.Join(string(p), "package.json"))))
	kept := filepath.Join(cache, "runner", fmt.Sprintf("test-npm-%x", hash[:8]), "node_modules")
	own := filepath.Join(string(p), "node_modules")
	if _, err := os.Stat(filepath.Join(kept, ".bin/asc")); err == nil && os.Symlink(kept, own) == nil {
		return
	}
	t.Cleanup(func() {
		if !t.Failed() && !t.Skipped() && os.MkdirAll(filepath.Dir(kept), 0o755) == nil {
			_ = os.Rename(own, kept) // if it cannot move, the next run installs again
		}
	})
}
