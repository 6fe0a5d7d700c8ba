package scaffold

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/wasmrunner/wasm-runner/sdk"
)

const (
	// sdkDir is a module of its own, so "go test ./..." passes over it.
	sdkDir    = "runner-sdk"
	sdkModule = "github.com/wasmrunner/wasm-runner"
	goVersion = "1.26.0"

	// sdkMark starts the copy's go.mod. RefreshSDK replaces no folder without it.
	sdkMark  = "// A copy of the Runner SDK."
	sdkGoMod = sdkMark + " Commit it, but do not edit it: \"runner sdk update\" replaces it whole.\n" +
		"module " + sdkModule + "\n\ngo " + goVersion + "\n"
	projectGoMod = "module hello\n\ngo " + goVersion + "\n\n" +
		"require " + sdkModule + " v0.0.0\n\n" +
		"replace " + sdkModule + " => ./" + sdkDir + "\n"
)

// RefreshSDK replaces a Go project's copy of the SDK with the one in this binary.
func RefreshSDK(projectDir string) (err error) {
	target := filepath.Join(projectDir, sdkDir)
	goMod, err := os.ReadFile(filepath.Join(target, "go.mod"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	_, statErr := os.Lstat(target)
	present := statErr == nil
	if present && !bytes.Contains(goMod, []byte(sdkMark)) {
		return fmt.Errorf("%s was not written by runner, so it is left alone; move it away first", target)
	}
	if project, _ := os.ReadFile(filepath.Join(projectDir, "go.mod")); !present && !bytes.Contains(project, []byte("./"+sdkDir)) {
		return fmt.Errorf("%s does not use a copy of the SDK; a project made by \"runner init --lang go\" has one in %s", projectDir, sdkDir)
	}

	// The new copy is complete before the old one moves.
	staging, err := os.MkdirTemp(projectDir, "."+sdkDir+"-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(staging)) }()
	fresh := tree{}
	if err := fresh.addSDK(sdkDir); err != nil {
		return err
	}
	if err := fresh.write(staging); err != nil {
		return err
	}
	if present {
		if err := os.Rename(target, filepath.Join(staging, "old")); err != nil {
			return err
		}
	}
	return os.Rename(filepath.Join(staging, sdkDir), target)
}

func (t tree) addSDK(to string) error {
	files := tree{path.Join(to, "go.mod"): []byte(sdkGoMod)}
	err := files.add(sdk.Source(), ".", path.Join(to, "sdk"))
	maps.DeleteFunc(files, func(name string, _ []byte) bool {
		return strings.HasSuffix(name, "_test.go") || name == path.Join(to, "sdk/source.go")
	})
	maps.Copy(t, files)
	return err
}
