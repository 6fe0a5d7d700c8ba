// Package deploy checks that modules can run with their settings, and only
// then stores them. The command line and the HTTP API both deploy through it.
package deploy

import (
	"cmp"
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
	candidates := make([]candidate, len(deployments))
	for i := range deployments {
		if candidates[i], err = complete(ctx, s, &deployments[i]); err != nil {
			return nil, err
		}
		report.Warnings = append(report.Warnings, warnings(deployments[i].Name, candidates[i].settings, workers)...)
	}
	if err := check(ctx, engine, candidates); err != nil {
		return nil, err
	}
	if report.Changes, err = s.Deploy(ctx, deployments, options); err != nil {
		return nil, err
	}
	return report, nil
}

// candidate is a deployment with the module and settings that it will have.
type candidate struct {
	*scheduler.Deployment
	module   []byte
	settings scheduler.Settings
}

// check loads each candidate as a worker would, and notes its kind.
func check(ctx context.Context, engine *functions.Engine, candidates []candidate) error {
	// The engine compiles a module once for as long as it stays loaded. So equal
	// modules are brought together, and each is kept until the next has loaded.
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(len(a.module), len(b.module)) })
	unload := func() {}
	defer func() { unload() }()
	var refusals []error
	for _, c := range candidates {
		loaded, err := c.load(ctx, engine)
		if ctx.Err() != nil && err != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			refusals = append(refusals, fmt.Errorf("function %q: %w", c.Name, err))
			continue
		}
		unload()
		c.Kind, unload = string(loaded.Info().Kind), loaded.Close
	}
	return errors.Join(refusals...)
}

func (c candidate) load(ctx context.Context, engine *functions.Engine) (*functions.Function, error) {
	if len(c.module) > functions.MaxModuleSize {
		return nil, fmt.Errorf("its module is %w: the limit is %s", scheduler.ErrTooLarge, scheduler.Size(functions.MaxModuleSize))
	}
	if err := c.settings.Validate(); err != nil {
		return nil, err
	}
	loaded, err := engine.Load(ctx, c.module, worker.Options(c.Name, c.settings))
	if err != nil {
		return nil, refusal{err}
	}
	return loaded, nil
}

// refusal is the sandbox's reason not to run a module.
type refusal struct{ error }

func (r refusal) Unwrap() []error { return []error{r.error, scheduler.ErrInvalid} }

// complete fetches whichever half a deployment leaves as it is.
func complete(ctx context.Context, s *scheduler.Scheduler, d *scheduler.Deployment) (candidate, error) {
	c := candidate{Deployment: d, module: d.Module, settings: scheduler.DefaultSettings()}
	if err := scheduler.CheckName("function", d.Name); err != nil {
		return c, err
	}
	if d.Module == nil || d.Settings == nil {
		current, err := s.Function(ctx, d.Name)
		if err == nil {
			if c.settings = current.Settings; d.Module == nil {
				c.module, err = s.Module(ctx, current.Module)
			}
		}
		if isNew := d.Module != nil && errors.Is(err, scheduler.ErrNotDeployed); err != nil && !isNew {
			return c, err
		}
	}
	if d.Settings != nil {
		c.settings = *d.Settings
	}
	return c, nil
}

// warnings compares a function with the live workers. Having none at all is
// usual before a first start, and earns no warning.
func warnings(name string, settings scheduler.Settings, workers []scheduler.Worker) []string {
	if len(workers) > 0 && !slices.ContainsFunc(workers, func(w scheduler.Worker) bool { return w.Serves(settings.Queue) }) {
		return []string{fmt.Sprintf("no live worker serves the queue %q, so jobs of %q will wait", settings.Queue, name)}
	}
	return scheduler.MissingSecrets(name, settings, workers)
}
