package scaffold_test

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wasmrunner/wasm-runner/runner/internal/scaffold"
)

// The tests in examples/ build and run each template with the real program.

func initIn(t *testing.T, lang string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "my project")
	if _, err := scaffold.Init(dir, lang); err != nil {
		t.Fatal(err)
	}
	return dir
}

func put(t *testing.T, dir, name, content string) {
	t.Helper()
	name = filepath.Join(dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(content), 0o755)); err != nil {
		t.Fatal(err)
	}
}

func read(dir, name string) string {
	content, _ := os.ReadFile(filepath.Join(dir, name))
	return string(content)
}

func TestInitNamesWhatItWrites(t *testing.T) {
	for _, lang := range scaffold.Languages() {
		dir := t.TempDir()
		files, err := scaffold.Init(dir, lang)
		if err != nil || !slices.Contains(files, "runner.toml") {
			t.Fatalf("%s: got %v, %v", lang, files, err)
		}
		for _, name := range files {
			if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
				t.Error(err)
			}
		}
		if !strings.Contains(read(dir, ".gitignore"), ".runner/\n") {
			t.Errorf("%s does not ignore .runner/", lang)
		}
	}
	if _, err := scaffold.Init(t.TempDir(), "hello"); !errors.Is(err, scaffold.ErrLanguage) {
		t.Errorf("an unknown language gave %v", err)
	}
}

func TestInitNeverOverwrites(t *testing.T) {
	for _, name := range []string{"main.go", "runner-sdk/notes"} {
		dir := t.TempDir()
		put(t, dir, name, "mine")
		_, err := scaffold.Init(dir, "go")
		if entries, _ := os.ReadDir(dir); !errors.Is(err, fs.ErrExist) || len(entries) != 1 || read(dir, name) != "mine" {
			t.Errorf("beside %s: got %v, leaving %v", name, err, entries)
		}
	}
}

func TestInitAddsToAGitignore(t *testing.T) {
	dir := t.TempDir()
	put(t, dir, ".gitignore", "out/\r\n*.log")
	if _, err := scaffold.Init(dir, "c"); err != nil || read(dir, ".gitignore") != "out/\r\n*.log\n.runner/\n" {
		t.Errorf("got %q, %v", read(dir, ".gitignore"), err)
	}
}

func TestRefreshSDKRestoresAWorkingCopy(t *testing.T) {
	dir := initIn(t, "go")
	put(t, dir, "runner-sdk/sdk/handle.go", "old")
	put(t, dir, "runner-sdk/sdk/removed.go", "old")
	put(t, dir, "imports.go", `package main
import _ "github.com/wasmrunner/wasm-runner/sdk/kv"
import _ "github.com/wasmrunner/wasm-runner/sdk/sdkhttp"`)
	before, _ := os.ReadDir(dir)
	if err := scaffold.RefreshSDK(dir); err != nil {
		t.Fatal(err)
	}
	if after, _ := os.ReadDir(dir); len(after) != len(before) {
		t.Errorf("the project went from %v to %v", before, after)
	}
	test := exec.Command("go", "test", "-vet=off", "./...")
	test.Dir, test.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	if output, err := test.CombinedOutput(); err != nil || !strings.HasPrefix(string(output), "ok") {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestRefreshSDKTouchesOnlyItsOwnCopy(t *testing.T) {
	dir := initIn(t, "c")
	if err := scaffold.RefreshSDK(dir); err == nil || !strings.Contains(err.Error(), "does not use") {
		t.Errorf("in a C project: %v", err)
	}
	put(t, dir, "runner-sdk/go.mod", "module mine")
	if err := scaffold.RefreshSDK(dir); err == nil || read(dir, "runner-sdk/go.mod") != "module mine" {
		t.Errorf("over another folder: %v", err)
	}
}

// buildWithOnly runs a template's build with nothing on PATH but the plain tools
// that it uses and the given scripts.
func buildWithOnly(t *testing.T, lang string, scripts map[string]string) (dir, output string, err error) {
	dir, bin := initIn(t, lang), t.TempDir()
	for _, tool := range []string{"sh", "cat", "cp", "mkdir"} {
		found, err := exec.LookPath(tool)
		if err != nil && os.Getenv("CI") != "true" {
			t.Skipf("needs %s", tool)
		}
		if err := os.Symlink(found, filepath.Join(bin, tool)); err != nil {
			t.Fatal(err)
		}
	}
	for name, script := range scripts {
		put(t, bin, name, "#!/bin/sh\n"+script)
	}
	build := exec.Command("sh", "build.sh")
	build.Dir, build.Env = dir, []string{"PATH=" + bin, "SYSTEM_RUSTC="}
	combined, err := build.CombinedOutput()
	return dir, string(combined), err
}

func TestAMissingToolchainSaysHowToInstallIt(t *testing.T) {
	for lang, want := range map[string]string{"c": "apt install clang", "rust": "rustup target add", "assemblyscript": "Install Node.js"} {
		if _, output, err := buildWithOnly(t, lang, nil); err == nil || !strings.Contains(output, want) {
			t.Errorf("%s: got %v\n%s", lang, err, output)
		}
	}
}

func TestRustUsesWhicheverTargetIsInstalled(t *testing.T) {
	for _, target := range []string{"wasm32-wasi", "wasm32-wasip1"} {
		dir, output, err := buildWithOnly(t, "rust", map[string]string{
			"rustc": `if [ "$4" = ` + target + ` ]; then echo .; else echo absent; fi`,
			"cargo": `mkdir -p "target/$4/release" && printf "$4" > "target/$4/release/hello.wasm"`,
		})
		if got := read(dir, "out/hello.wasm"); err != nil || got != target {
			t.Errorf("built %q, want %s: %v\n%s", got, target, err, output)
		}
	}
}
