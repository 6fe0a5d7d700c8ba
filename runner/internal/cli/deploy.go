package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/functions"
	"github.com/wasmrunner/wasm-runner/runner/internal/build"
	"github.com/wasmrunner/wasm-runner/runner/internal/console"
	"github.com/wasmrunner/wasm-runner/runner/internal/deploy"
	"github.com/wasmrunner/wasm-runner/runner/internal/project"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

func (a *app) deployCommand() *cli.Command {
	wasm := nameFlag("wasm", "deploy the module in `FILE`, keeping the function's settings and triggers")
	label := textFlag("label", "`TEXT` to keep with each new version, such as a commit")
	dryRun := toggleFlag("dry-run", "build and check, say what would change, and change nothing")
	return a.leaf(command{
		name: "deploy", args: "[NAME...]", summary: "build, check and upload functions with their triggers: all or nothing",
		about: "Running workers pick up a new version without a restart.",
		examples: []string{
			`runner deploy --profile production --label "$(git rev-parse --short HEAD)"`,
			"runner deploy hello --dry-run",
			"runner deploy resize --wasm resize.wasm",
		},
		flags: []cli.Flag{dryRun, label, wasm, a.json},
		run: func(ctx context.Context, names []string) error {
			if wasm.given && len(names) != 1 {
				return usagef("--wasm needs the name of exactly one function: runner deploy NAME --wasm FILE")
			}
			p, err := pick(wasm.given, a.findProject, a.needProject)()
			if err == nil && !wasm.given {
				_, err = p.Select(names...)
			}
			if err != nil {
				return asUsage(err)
			}
			s, err := a.connect(ctx, p, nil)
			if err != nil {
				return err
			}
			defer s.Close()
			a.Notef("%s %s.", pick(dryRun.on, "Dry run: comparing with", "Deploying to"), describeTarget(s))

			deployments, err := a.deployments(ctx, p, names, wasm.value)
			if err != nil {
				return notDeployed(err)
			}
			var strays []string
			if len(names) == 0 {
				if strays, err = strayFunctions(ctx, s, p); err != nil {
					return err
				}
			}
			engine := functions.NewEngine(functions.Config{})
			defer engine.Close()
			result, err := deploy.Apply(ctx, s, engine, deployments, scheduler.DeployOptions{Label: label.value, DryRun: dryRun.on})
			if err != nil {
				return notDeployed(err)
			}
			for _, name := range strays {
				result.Warnings = append(result.Warnings, strayWarning(p, name))
			}
			return a.printDeploy(result)
		},
	})
}

func (a *app) deployments(ctx context.Context, p *project.Project, names []string, wasm string) ([]scheduler.Deployment, error) {
	if wasm != "" {
		module, err := build.ReadModule(wasm)
		return []scheduler.Deployment{{Name: names[0], Module: module}}, asUsage(err)
	}
	results, err := a.build(ctx, p, names...)
	var deployments []scheduler.Deployment
	for _, r := range results {
		deployments = append(deployments, deploymentOf(r.Function, r.Module))
	}
	return deployments, err
}

func notDeployed(err error) error {
	if errors.Is(err, scheduler.ErrOutcomeUnknown) {
		return fmt.Errorf("%w; deploying again is safe", err)
	}
	return fmt.Errorf("nothing was deployed: %w", err)
}

// strayFunctions returns the deployed functions that the project does not have.
func strayFunctions(ctx context.Context, s *scheduler.Scheduler, p *project.Project) ([]string, error) {
	deployed, err := s.Functions(ctx)
	var strays []string
	known := p.Names()
	for _, f := range deployed {
		if !slices.Contains(known, f.Name) {
			strays = append(strays, f.Name)
		}
	}
	return strays, err
}

func strayWarning(p *project.Project, name string) string {
	return fmt.Sprintf("%q is deployed but is not in %s; if it is not needed: runner functions delete %s", name, p.Path, name)
}

func (a *app) printDeploy(result *deploy.Report) error {
	defer a.warn(result.Warnings)
	if a.json.on {
		return console.JSON(a.Console, result)
	}
	for _, change := range result.Changes {
		a.Printf("%s", describeChange(change, result.DryRun))
	}
	return nil
}

func (a *app) warn(warnings []string) {
	for _, warning := range warnings {
		a.Notef("Warning: %s", warning)
	}
}

func describeChange(change scheduler.Change, dryRun bool) string {
	action := change.Action
	if dryRun && action != "unchanged" {
		action = "would be " + action
	}
	return fmt.Sprintf("%s %s %s%s", change.Function, version(change.Version), action, describeDetails(change))
}

func describeDetails(change scheduler.Change) string {
	var details []string
	add := func(what string, names []string) {
		if len(names) > 0 {
			details = append(details, what+" "+strings.Join(names, ", "))
		}
	}
	if change.Action != "created" {
		if change.ModuleChanged {
			details = append(details, "module changed")
		}
		add("changed", change.SettingsChanged)
	}
	add("added trigger", change.TriggersAdded)
	add("changed trigger", change.TriggersChanged)
	add("removed trigger", change.TriggersRemoved)
	if len(details) == 0 {
		return ""
	}
	return ": " + strings.Join(details, "; ")
}
