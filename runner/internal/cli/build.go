package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize/english"
	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/functions"
	"github.com/wasmrunner/wasm-runner/runner/internal/build"
	"github.com/wasmrunner/wasm-runner/runner/internal/project"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

// builtJSON is one line of `build --json`.
type builtJSON struct {
	Function string         `json:"function"`
	Kind     functions.Kind `json:"kind"`
	Size     int            `json:"size"`
	Path     string         `json:"path"`
}

func (a *app) buildCommand() *cli.Command {
	return a.leaf(command{
		name: "build", args: "[NAME...]", summary: "build the project's functions; needs no Redis",
		examples: []string{"runner build", "runner build hello"},
		flags:    []cli.Flag{a.json},
		run: func(ctx context.Context, names []string) error {
			p, err := a.needProject()
			if err != nil {
				return err
			}
			results, err := a.build(ctx, p, names...)
			if err != nil {
				return err
			}
			var built []builtJSON
			for _, r := range results {
				info, err := functions.Inspect(r.Module)
				if err != nil {
					return usagef("function %q: %w", r.Function.Name, err)
				}
				built = append(built, builtJSON{Function: r.Function.Name, Kind: info.Kind, Size: len(r.Module), Path: r.Path})
			}
			return listing[builtJSON]{
				heading: []string{"FUNCTION", "KIND", "SIZE", "MODULE"},
				row: func(b builtJSON) []string {
					return []string{b.Function, string(b.Kind), size(b.Size), shortPath(b.Path)}
				},
			}.print(a, built, nil)
		},
	})
}

// build builds the named functions, or all, and fails if any of them does.
func (a *app) build(ctx context.Context, p *project.Project, names ...string) ([]build.Result, error) {
	selected, err := p.Select(names...)
	if err != nil {
		return nil, asUsage(err)
	}
	ctx, release := interruptible(ctx, nil)
	defer release()
	if what := describeBuild(selected); what != "" {
		a.Notef("%s", what)
	}
	results := build.All(ctx, p, selected)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	var failures []error
	for _, r := range results {
		failures = append(failures, r.Err)
	}
	return results, errors.Join(failures...)
}

// describeBuild is "" when every function is a ready-made module.
func describeBuild(selected []project.Function) string {
	var names []string
	for _, f := range selected {
		if f.Recipe.Source != "" || f.Recipe.Build != "" {
			names = append(names, f.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf("Building %s…", pick(len(names) > 8, count(len(names), "function"), english.WordSeries(names, "and")))
}

func deploymentOf(f project.Function, module []byte) scheduler.Deployment {
	return scheduler.Deployment{Name: f.Name, Module: module, Settings: &f.Settings, Triggers: f.Triggers}
}

// shortPath is relative to the working folder, for a path that is inside it.
func shortPath(path string) string {
	dir, _ := os.Getwd()
	if short, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(short) {
		return short
	}
	return path
}
