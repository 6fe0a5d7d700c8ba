// Package deploy checks that modules can run with their settings, and only
// then stores them. The command line and the HTTP API both deploy through it.
package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/wasmrunner/wasm-runner/functions"
	"github.com/wasmrunner/wasm-runner/runner/internal/worker"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

// Report says what a deploy changed or, in a dry run, would change.
type Report struct {
	DryRun  bool               `json:"dry_run"`
	Changes []scheduler.Change `json:"changes"`
	// Warnings are reasons why the functions' jobs might not run.
	Warnings []string `json:"warnings"`
}

// Apply deploys all of the functions or none. It fills in each one's Kind. A
// Module or Settings left nil is kept, and checked together with the new half.
// The error for a module that cannot run matches [scheduler.ErrInvalid].
func Apply(ctx context.Context, s *scheduler.Scheduler, engine *functions.Engine,
	deployments []scheduler.Deployment, options scheduler.DeployOptions,
) (*Report, error) {
	workers, err := s.Workers(ctx)
	if err != nil {
		return nil, err
	}
	report := &Report{DryRun: options.DryRun, Warnings: []string{}}
	deployments = slices.Clone(deployments)
	var refusals []error
	for i := range deployments {
		d := &deployments[i]
		module, settings, err := complete(ctx, s, d)
		if err != nil {
			return nil, err
		}
		kind, err := Check(ctx, engine, d.Name, module, settings)
		d.Kind, refusals = string(kind), append(refusals, err)
		report.Warnings = append(report.Warnings, warnings(d.Name, settings, workers)...)
	}
	if err := errors.Join(refusals...); err != nil {
		return nil, err
	}
	if report.Changes, err = s.Deploy(ctx, deployments, options); err != nil {
		return nil, err
	}
	return report, nil
}

// Check compiles a module as a worker would, and returns its kind.
func Check(ctx context.Context, engine *functions.Engine, name string, module []byte, settings scheduler.Settings) (functions.Kind, error) {
	if len(module) > functions.MaxModuleSize {
		return "", fmt.Errorf("the module of %q is %w: the limit is %s", name, scheduler.ErrTooLarge, scheduler.Size(functions.MaxModuleSize))
	}
	if err := settings.Validate(); err != nil {
		return "", fmt.Errorf("function %q: %w", name, err)
	}
	loaded, err := engine.Load(ctx, module, worker.Options(name, settings))
	if err != nil {
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		return "", refusal{fmt.Errorf("function %q: %w", name, err)}
	}
	defer loaded.Close()
	return loaded.Info().Kind, nil
}

// refusal is the sandbox's reason not to run a module.
type refusal struct{ error }

func (r refusal) Unwrap() []error { return []error{r.error, scheduler.ErrInvalid} }

// complete returns the module and settings that a function will have.
func complete(ctx context.Context, s *scheduler.Scheduler, d *scheduler.Deployment) ([]byte, scheduler.Settings, error) {
	module, settings := d.Module, scheduler.DefaultSettings()
	if err := scheduler.CheckName("function", d.Name); err != nil {
		return nil, settings, err
	}
	if d.Module == nil || d.Settings == nil {
		current, err := s.Function(ctx, d.Name)
		if err == nil {
			if settings = current.Settings; module == nil {
				module, err = s.Module(ctx, current.Module)
			}
		}
		if isNew := d.Module != nil && errors.Is(err, scheduler.ErrNotDeployed); err != nil && !isNew {
			return nil, settings, err
		}
	}
	if d.Settings != nil {
		settings = *d.Settings
	}
	return module, settings, nil
}

// warnings compares a function with the live workers. Having none at all is
// usual before a first start, and earns no warning.
func warnings(name string, settings scheduler.Settings, workers []scheduler.Worker) []string {
	if len(workers) > 0 && !slices.ContainsFunc(workers, func(w scheduler.Worker) bool { return w.Serves(settings.Queue) }) {
		return []string{fmt.Sprintf("no live worker serves the queue %q, so jobs of %q will wait", settings.Queue, name)}
	}
	return scheduler.MissingSecrets(name, settings, workers)
}
