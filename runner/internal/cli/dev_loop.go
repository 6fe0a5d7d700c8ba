package cli

import (
	"context"
	"reflect"
	"slices"

	"github.com/wasmrunner/wasm-runner/functions"
	"github.com/wasmrunner/wasm-runner/runner/internal/build"
	"github.com/wasmrunner/wasm-runner/runner/internal/deploy"
	"github.com/wasmrunner/wasm-runner/runner/internal/project"
	"github.com/wasmrunner/wasm-runner/runner/internal/watch"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

// projectFile stands for runner.toml among the names of what is watched. No
// function can have it.
const projectFile = ""

// editLoop keeps the deployed functions in step with a project's files. Whatever
// fails, the version that was deployed before keeps serving.
type editLoop struct {
	*app
	project   *project.Project
	scheduler *scheduler.Scheduler
	engine    *functions.Engine
	embedded  bool

	// built is each function's latest build, and modules its latest good one.
	built   map[string]build.Result
	modules map[string][]byte
	// deployed is each function as the file had it when it was last deployed.
	deployed map[string]project.Function
}

// run calls ready after the first round, and returns nil when ctx ends.
func (l *editLoop) run(ctx context.Context, ready func() error) error {
	known := map[string]watch.Inputs{}
	for _, f := range l.project.Functions {
		known[f.Name] = build.KnownInputs(l.project, f.Recipe)
	}
	watcher, err := watch.New(known)
	if err != nil {
		return err
	}
	defer watcher.Close()
	l.built, l.modules, l.deployed = map[string]build.Result{}, map[string][]byte{}, map[string]project.Function{}

	watcher.Build(func() map[string]watch.Inputs { return l.round(ctx, nil) })
	if ctx.Err() != nil {
		return nil
	}
	if err := ready(); err != nil {
		return err
	}
	for {
		changed, _ := watcher.Wait(ctx)
		if ctx.Err() != nil {
			return nil
		}
		watcher.Build(func() map[string]watch.Inputs { return l.round(ctx, changed) })
	}
}

// round builds and deploys what has changed, and returns what to watch next.
func (l *editLoop) round(ctx context.Context, changed []string) map[string]watch.Inputs {
	if slices.Contains(changed, projectFile) {
		l.reload(ctx)
	}
	stale := slices.DeleteFunc(slices.Clone(l.project.Functions), func(f project.Function) bool {
		return !slices.Contains(changed, f.Name) && reflect.DeepEqual(f.Recipe, l.built[f.Name].Function.Recipe)
	})
	if what := describeBuild(stale); what != "" {
		l.eventf("%s", what)
	}
	results := build.All(ctx, l.project, stale)
	if ctx.Err() != nil {
		return nil
	}
	for _, r := range results {
		name := r.Function.Name
		if l.built[name] = r; r.Err != nil {
			l.complain(ctx, name, r.Err)
			continue
		}
		l.modules[name] = r.Module
		delete(l.deployed, name)
	}
	if pending := slices.DeleteFunc(slices.Clone(l.project.Functions), func(f project.Function) bool {
		return l.modules[f.Name] == nil || reflect.DeepEqual(f, l.deployed[f.Name])
	}); len(pending) > 0 {
		l.deploy(ctx, pending)
	}

	inputs := map[string]watch.Inputs{projectFile: {Files: []string{l.project.File()}}}
	for _, name := range l.project.Names() {
		inputs[name] = l.built[name].Inputs
	}
	return inputs
}

func (l *editLoop) reload(ctx context.Context) {
	old := l.project
	p, err := project.Load(old.Path, old.Profile)
	if err != nil {
		l.eventf("%v\nThe settings from before this edit stay in use.", err)
		return
	}
	l.project = p
	if p.Target != old.Target || !reflect.DeepEqual(p.Worker, old.Worker) {
		l.eventf("Changes to redis, namespace and [worker] take effect when `runner dev` is restarted.")
	}
	for _, name := range old.Names() {
		if slices.Contains(p.Names(), name) {
			continue
		}
		delete(l.built, name)
		delete(l.modules, name)
		delete(l.deployed, name)
		if !l.embedded {
			l.warn([]string{strayWarning(p, name)})
		} else if l.scheduler.DeleteFunction(ctx, name, true) == nil {
			l.eventf("%s deleted, as it is no longer in %s", name, p.Path)
		}
	}
}

// deploy sends functions together, so that a trigger can move from one to
// another, but does not let one that is refused hold back the rest.
func (l *editLoop) deploy(ctx context.Context, changed []project.Function) {
	deployments := make([]scheduler.Deployment, len(changed))
	for i, f := range changed {
		if l.embedded {
			f.Settings.KeepMax = min(f.Settings.KeepMax, embeddedKeep)
		}
		deployments[i] = deploymentOf(f, l.modules[f.Name])
	}
	result, err := deploy.Apply(ctx, l.scheduler, l.engine, deployments, scheduler.DeployOptions{Label: "dev"})
	switch {
	case ctx.Err() != nil:
	case err != nil && len(changed) == 1:
		l.complain(ctx, changed[0].Name, err)
	case err != nil:
		for alone := range slices.Chunk(changed, 1) {
			l.deploy(ctx, alone)
		}
	default:
		for _, f := range changed {
			l.deployed[f.Name] = f
		}
		for _, change := range result.Changes {
			l.eventf("%s", describeChange(change, false))
		}
		l.warn(result.Warnings)
	}
}

func (l *editLoop) complain(ctx context.Context, name string, err error) {
	if current, lookErr := l.scheduler.Function(ctx, name); lookErr == nil {
		l.eventf("%v\n%s %s keeps serving.", err, name, version(current.Version))
	} else if ctx.Err() == nil {
		l.eventf("%v", err)
	}
}
