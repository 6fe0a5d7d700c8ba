package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/runner/internal/console"
	"github.com/wasmrunner/wasm-runner/runner/internal/project"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

const (
	configVariable  = "RUNNER_CONFIG"
	profileVariable = "RUNNER_PROFILE"
)

// addGlobalFlags leaves the variables to be read later, since a flag and a
// variable do not weigh the same against a profile.
func (a *app) addGlobalFlags() {
	a.redis = nameFlag("redis", "the Redis at `URL` [$"+project.RedisVariable+"]")
	a.namespace = nameFlag("namespace", "the namespace `NAME` in that Redis [$"+project.NamespaceVariable+"]")
	a.config = nameFlag("config", "the project's `FILE`, if not the nearest runner.toml [$"+configVariable+"]")
	a.profile = nameFlag("profile", "lay the file's profile `NAME` over the rest [$"+profileVariable+"]")
}

func (a *app) globalFlags() []cli.Flag { return []cli.Flag{a.redis, a.namespace, a.config, a.profile} }

// findProject returns the project that the command runs in, or nil.
func (a *app) findProject() (*project.Project, error) {
	path, profile := a.config.or(os.Getenv(configVariable)), a.profile.or(os.Getenv(profileVariable))
	if path == "" {
		dir, err := os.Getwd()
		if err != nil {
			return nil, err
		}
		path = project.Find(dir)
	}
	if path == "" && profile != "" {
		return nil, usagef("there is no %s here or above to hold the profile %q; name one with --config", project.FileName, profile)
	}
	if path == "" {
		return nil, nil
	}
	p, err := project.Load(path, profile)
	return p, asUsage(err)
}

// needProject is findProject for commands that cannot do without one.
func (a *app) needProject() (*project.Project, error) {
	p, err := a.findProject()
	if p == nil && err == nil {
		err = usagef("there is no %s here or above; start a project with `runner init DIR`, or name one with --config", project.FileName)
	}
	return p, err
}

func (a *app) locate(p *project.Project) (project.Target, *project.Dev, error) {
	flags := project.Target{Redis: a.redis.value, Namespace: a.namespace.value}
	env := project.Target{Redis: os.Getenv(project.RedisVariable), Namespace: os.Getenv(project.NamespaceVariable)}
	target, dev, err := project.Locate(flags, env, p)
	return target, dev, asUsage(err)
}

// connect opens the command's target. p and logger may be nil.
func (a *app) connect(ctx context.Context, p *project.Project, logger *slog.Logger) (*scheduler.Scheduler, error) {
	target, dev, err := a.locate(p)
	if err != nil {
		return nil, err
	}
	if dev != nil && dev.Ready {
		a.Notef("Using the `runner dev` of this project.")
	} else if dev != nil {
		a.Notef("Using the `runner dev` of this project, once it has finished its first build.")
		for dev != nil && !dev.Ready {
			time.Sleep(20 * time.Millisecond)
			dev = p.RunningDev()
		}
	}
	s, err := open(ctx, target, logger)
	if target.Redis == "" && errors.Is(err, scheduler.ErrUnavailable) {
		err = fmt.Errorf("%w\nName another with --redis or %s, or start `runner dev` in a project to work without one", err, project.RedisVariable)
	}
	return s, err
}

func open(ctx context.Context, target project.Target, logger *slog.Logger) (*scheduler.Scheduler, error) {
	return scheduler.Open(ctx, scheduler.Options{
		URL: target.Redis, Namespace: target.Namespace, Logger: cmp.Or(logger, slog.New(slog.DiscardHandler)),
	})
}

// connected runs use with the command's target open.
func (a *app) connected(ctx context.Context, use func(*scheduler.Scheduler) error) error {
	p, err := a.findProject()
	if err != nil {
		return err
	}
	s, err := a.connect(ctx, p, nil)
	if err != nil {
		return err
	}
	defer s.Close()
	return use(s)
}

// describeTarget is how a command that deploys or deletes says where.
func describeTarget(s *scheduler.Scheduler) string {
	return "namespace " + s.Namespace() + " at " + s.Address()
}

// confirm asks before something is destroyed, unless --yes was given.
func (a *app) confirm(yes *toggle, what string) error {
	switch {
	case yes.on:
		return nil
	case !console.IsTerminal(a.In):
		return usagef("this would %s; add --yes to go ahead", what)
	case !a.Ask("This will " + what + ". Go ahead?"):
		return errDeclined
	}
	return nil
}
