package cli

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/runner/internal/api"
	"github.com/wasmrunner/wasm-runner/runner/internal/project"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

const devAddress = "127.0.0.1:7700"

func (a *app) devCommand() *cli.Command {
	listen := listenFlag("serve the dashboard and HTTP API at `ADDRESS` (default " + devAddress + ", or a free port)")
	concurrency := concurrencyFlag()
	return a.leaf(command{
		name: "dev", summary: "build, deploy and serve the project, and again after every edit",
		about: "Jobs are kept in a store inside the process, and end with it, unless --redis names\n" +
			"a Redis. Other commands that run in the project find it by themselves.",
		examples: []string{"runner dev", "runner dev --redis redis://127.0.0.1:6379"},
		flags:    []cli.Flag{listen, concurrency},
		run: func(ctx context.Context, _ []string) error {
			p, err := a.needProject()
			if err != nil {
				return err
			}
			lock, err := p.LockDev(ctx)
			if err != nil {
				return err
			}
			defer lock.Release()
			settings := p.Worker
			settings.Queues, settings.Concurrency, settings.Listen = nil, concurrency.or(settings.Concurrency), listen.value
			return a.dev(ctx, p, lock, settings)
		},
	})
}

func (a *app) dev(ctx context.Context, p *project.Project, lock *project.DevLock, settings project.Worker) error {
	logger := a.newLogger("text", slog.LevelWarn)
	s, target, closeStore, err := a.openDevStore(ctx, p, logger)
	if err != nil {
		return err
	}
	defer closeStore()
	if err := lock.Announce(project.Dev{Target: target}); err != nil {
		return err
	}

	listener, err := net.Listen("tcp", cmp.Or(settings.Listen, devAddress))
	if err != nil && settings.Listen == "" {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return err
	}
	defer listener.Close()
	ownToken := os.Getenv(api.TokenVariable)
	token := cmp.Or(ownToken, api.NewToken())
	n, err := a.newNode(ctx, nodeConfig{scheduler: s, settings: settings, logger: logger, observer: a.printAttempt, listener: listener, token: token})
	if err != nil {
		return err
	}
	defer n.close()

	ctx, release := interruptible(ctx, n.worker.Abort)
	defer release()
	loop := &editLoop{app: a, project: p, scheduler: s, engine: n.engine, embedded: !a.redis.given}
	return n.runBeside(ctx, loop.embedded, func(ctx context.Context) error {
		return loop.run(ctx, func() error {
			if ownToken == "" {
				a.Notef("Dashboard: %s", api.SignInLink(listener.Addr(), token))
			} else {
				a.Notef("Dashboard: http://%s/ (sign in with your %s)", listener.Addr(), api.TokenVariable)
			}
			a.Notef("Ready, and watching for edits. Ctrl-C stops.")
			return lock.Announce(project.Dev{Target: target, Ready: true})
		})
	})
}

// openDevStore uses a Redis only if --redis names it. One that the file or a
// variable names may be shared, and must not be deployed to at every save.
func (a *app) openDevStore(ctx context.Context, p *project.Project, logger *slog.Logger) (*scheduler.Scheduler, project.Target, func(), error) {
	elsewhere := cmp.Or(os.Getenv(project.RedisVariable), p.Target.Redis)
	target := project.Target{Redis: a.redis.value, Namespace: a.namespace.or(cmp.Or(os.Getenv(project.NamespaceVariable), p.Target.Namespace))}
	if elsewhere != "" && elsewhere != target.Redis {
		a.Notef("Warning: %s names the Redis %s, so other commands will go there and not to this `runner dev`; unset it, or give it to --redis",
			pick(os.Getenv(project.RedisVariable) != "", project.RedisVariable, p.Path), scheduler.RedactURL(elsewhere))
	}
	if target.Redis != "" {
		s, err := open(ctx, target, logger)
		if err != nil {
			return nil, target, nil, err
		}
		a.Notef("Deploying to %s.", describeTarget(s))
		return s, target, func() { _ = s.Close() }, nil
	}
	s, url, stop, err := openEmbedded(ctx, target.Namespace, logger)
	if target.Redis = url; err == nil {
		a.Notef("Using an embedded store: its jobs end with this process (--redis URL keeps them).")
	}
	return s, target, stop, err
}
