// Package build turns a project's recipes into modules.
package build

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/wasmrunner/wasm-runner/functions"
	"github.com/wasmrunner/wasm-runner/runner/internal/project"
	"github.com/wasmrunner/wasm-runner/runner/internal/watch"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

// Result is the outcome of building one function.
type Result struct {
	Function project.Function
	Path     string
	Module   []byte
	// Inputs are known even when the build fails, so that a fix is noticed.
	Inputs watch.Inputs
	Err    error
}

// All builds functions of a project, and returns a Result for each, in order.
// Functions that share a source or a command share its one build.
func All(ctx context.Context, p *project.Project, list []project.Function) []Result {
	results := make([]Result, len(list))
	sources := map[string][]*Result{}
	commands := map[string]error{}
	modules := map[[2]string][]byte{} // by command and file
	for i, f := range list {
		r := &results[i]
		r.Function = f
		if f.Recipe.Source != "" {
			sources[f.Recipe.Source] = append(sources[f.Recipe.Source], r)
			continue
		}
		// Commands run one at a time, as they may share their folders.
		r.Path, r.Inputs = f.Recipe.Wasm, KnownInputs(p, f.Recipe)
		if _, done := commands[f.Recipe.Build]; !done && f.Recipe.Build != "" {
			commands[f.Recipe.Build] = runCommand(ctx, p.Dir, f.Recipe.Build)
		}
		origin := [2]string{f.Recipe.Build, r.Path}
		if r.Module, r.Err = modules[origin], commands[f.Recipe.Build]; r.Module == nil && r.Err == nil {
			if r.Module, r.Err = ReadModule(r.Path); r.Err == nil {
				modules[origin] = r.Module
			}
		}
		if errors.Is(r.Err, os.ErrNotExist) && f.Recipe.Build != "" {
			r.Err = fmt.Errorf("its build command did not write %s; set wasm to the file that it makes", r.Path)
		}
	}
	if len(sources) > 0 {
		buildSources(ctx, p, sources)
	}
	for i := range results {
		if r := &results[i]; r.Err != nil {
			r.Err = fmt.Errorf("cannot build %q: %w", r.Function.Name, r.Err)
		}
	}
	return results
}

func buildSources(ctx context.Context, p *project.Project, sources map[string][]*Result) {
	// Another runner in this project would write the same files.
	lockPath, lockErr := p.State("build.lock")
	if lockErr == nil {
		lock := flock.New(lockPath)
		defer lock.Close()
		_, lockErr = lock.TryLockContext(ctx, 20*time.Millisecond)
	}
	var group errgroup.Group
	// The first runs alone: with an empty cache, each would compile the standard library.
	group.SetLimit(1)
	first := true
	for _, sharing := range sources {
		group.Go(func() error {
			built := Result{Err: lockErr}
			if lockErr == nil {
				built = buildGo(ctx, p, sharing[0].Function)
			}
			for _, r := range sharing {
				r.Path, r.Module, r.Inputs, r.Err = built.Path, built.Module, built.Inputs, built.Err
				r.Inputs.Trees = slices.Concat(r.Function.Recipe.Watch, built.Inputs.Trees)
			}
			return nil
		})
		if first {
			_ = group.Wait()
			group.SetLimit(runtime.GOMAXPROCS(0))
			first = false
		}
	}
	_ = group.Wait()
}

// ReadModule reads a module's file, but no more of it than a module may take.
func ReadModule(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	module, err := io.ReadAll(io.LimitReader(file, functions.MaxModuleSize+1))
	if len(module) > functions.MaxModuleSize {
		return nil, fmt.Errorf("%s is %w: the limit for a module is %s", path, scheduler.ErrTooLarge, scheduler.Size(functions.MaxModuleSize))
	}
	return module, err
}
