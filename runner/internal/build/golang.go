package build

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wasmrunner/wasm-runner/runner/internal/project"
	"github.com/wasmrunner/wasm-runner/runner/internal/watch"
)

// sdkGuest is the package in which the SDK exports a handler.
const sdkGuest = "github.com/wasmrunner/wasm-runner/sdk/internal/guest"

// goFlags keep the folder and the commit out of a module, so that the same
// source gives the same bytes, and put time zones in, as a guest has no files.
var goFlags = []string{"-trimpath", "-buildvcs=false", "-tags=timetzdata"}

// goPackage is the part of `go list -json` that is asked for.
type goPackage struct {
	ImportPath, Name, Dir string
	GoFiles, EmbedFiles   []string
	Module                *goModule
}

type goModule struct {
	Version, GoMod string
	Replace        *goModule
}

// local reports whether the module is edited in place, and not downloaded.
func (m *goModule) local() bool { return m != nil && (m.Version == "" || m.Replace.local()) }

// exports reports whether the package makes its program a library of exports,
// as SDK handlers and Extism plug-ins are, and not a command.
func (p goPackage) exports() bool {
	return p.ImportPath == sdkGuest || p.Module.local() && slices.ContainsFunc(p.GoFiles, func(name string) bool {
		text, _ := os.ReadFile(filepath.Join(p.Dir, name)) // the build reports one that cannot be read
		return bytes.Contains(text, []byte("\n//go:wasmexport "))
	})
}

func buildGo(ctx context.Context, p *project.Project, f project.Function) Result {
	source := f.Recipe.Source
	r := Result{
		Path:   filepath.Join(p.Dir, project.StateDir, "build", f.Name+".wasm"),
		Inputs: watch.Inputs{Packages: []string{source}, Files: []string{filepath.Join(source, "go.mod"), filepath.Join(p.Dir, "go.mod")}},
	}
	if info, err := os.Stat(source); err != nil || !info.IsDir() {
		r.Err = fmt.Errorf("its source, %s, is not a folder; name the folder of a Go main package, relative to %s", source, project.FileName)
		return r
	}
	// The go command names files relative to where it runs, and a reader wants
	// them relative to the project. That works when both are in one module.
	dir, pattern := source, "."
	if relative, err := filepath.Rel(p.Dir, source); err == nil && moduleRoot(source) == moduleRoot(p.Dir) {
		dir, pattern = p.Dir, "./"+filepath.ToSlash(relative)
	}
	packages, err := listPackages(ctx, dir, pattern)
	if err != nil {
		r.Err = err
		return r
	}
	args := []string{"-o", r.Path}
	if slices.ContainsFunc(packages, goPackage.exports) {
		args = append(args, "-buildmode=c-shared")
	}
	for _, pkg := range packages {
		addInputs(&r.Inputs, pkg)
	}
	r.Inputs.Files = slices.Compact(slices.Sorted(slices.Values(r.Inputs.Files)))
	if root := packages[len(packages)-1]; root.Name != "" && root.Name != "main" {
		r.Err = fmt.Errorf("its source, %s, is package %s; a function must be package main", source, root.Name)
		return r
	}
	if _, r.Err = runGo(ctx, dir, "build", append(args, pattern)...); r.Err == nil {
		r.Module, r.Err = ReadModule(r.Path)
	}
	return r
}

// moduleRoot returns the nearest folder from dir upwards that has a go.mod.
func moduleRoot(dir string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}

// listPackages returns a package's dependencies and, last, the package itself.
func listPackages(ctx context.Context, dir, pattern string) ([]goPackage, error) {
	listing, err := runGo(ctx, dir, "list", "-e", "-deps", "-json=ImportPath,Name,Dir,GoFiles,EmbedFiles,Module", pattern)
	if err != nil {
		return nil, err
	}
	var packages []goPackage
	for decoder := json.NewDecoder(bytes.NewReader(listing)); len(packages) == 0 || decoder.More(); {
		var pkg goPackage
		if err := decoder.Decode(&pkg); err != nil {
			return nil, fmt.Errorf("reading the output of go list: %w", err)
		}
		packages = append(packages, pkg)
	}
	return packages, nil
}

func addInputs(inputs *watch.Inputs, pkg goPackage) {
	if !pkg.Module.local() {
		return
	}
	inputs.Packages = append(inputs.Packages, pkg.Dir)
	inputs.Files = append(inputs.Files, pkg.Module.GoMod, strings.TrimSuffix(pkg.Module.GoMod, ".mod")+".sum")
	for _, name := range pkg.EmbedFiles {
		inputs.Files = append(inputs.Files, filepath.Join(pkg.Dir, name))
		// A file added to an embedded folder is embedded too.
		if folder, _, nested := strings.Cut(name, "/"); nested && !slices.Contains(inputs.Trees, filepath.Join(pkg.Dir, folder)) {
			inputs.Trees = append(inputs.Trees, filepath.Join(pkg.Dir, folder))
		}
	}
}

func runGo(ctx context.Context, dir, verb string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "go", slices.Concat([]string{verb}, goFlags, args)...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0")
	var complaints strings.Builder
	cmd.Stderr = &complaints
	stopWithChildren(cmd)
	out, err := cmd.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("the go command is not on PATH; install Go from https://go.dev/dl")
	case err != nil:
		return nil, fmt.Errorf("go %s: %w\n%s", verb, err, strings.TrimSpace(complaints.String()))
	}
	return out, nil
}
