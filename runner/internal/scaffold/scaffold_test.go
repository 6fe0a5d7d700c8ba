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
