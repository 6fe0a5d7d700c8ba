package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/runner/internal/api"
	"github.com/wasmrunner/wasm-runner/runner/internal/project"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

// serveFlags override the [worker] table, and say how to log.
type serveFlags struct {
	concurrency       *option[int]
	queues            *option[[]string]
	lease, grace      *option[time.Duration]
	listen, logFormat *option[string]
	logLevel          *option[slog.Level]
	logJobs           *toggle
}

func (a *app) serveCommand() *cli.Command {
	f := &serveFlags{
		concurrency: concurrencyFlag(),
		queues:      listFlag("queues", "serve only these `QUEUES`, strictly in order: high,low", commaSeparated(parseName)),
		lease:       durationFlag("lease", "a silent worker loses its jobs after this `DURATION` (default 15s)"),
		grace:       durationFlag("shutdown-grace", "at shutdown, let running jobs go on for this `DURATION` (default 35s)"),
		listen:      listenFlag("serve the HTTP API, dashboard and metrics at `ADDRESS`"),
		logFormat:   choiceFlag("log-format", "the `FORMAT` of logs", "auto", "text", "json").fromEnv("RUNNER_LOG_FORMAT"),
		logLevel:    newOption("log-level", "the lowest `LEVEL` to log: debug, info, warn, error", parseLevel).fromEnv("RUNNER_LOG_LEVEL"),
		logJobs:     toggleFlag("log-jobs", "log every attempt with its handler's logs, and not only failures"),
	}
	f.logJobs.EnvVars = []string{"RUNNER_LOG_JOBS"}
	return a.leaf(command{
		name: "serve", summary: "run a worker; needs no runner.toml and no source",
		about: "SIGINT or SIGTERM lets running jobs finish for the shutdown grace, and a second\n" +
			"signal stops them at once. Stopped jobs go back in the queue with no retry spent.",
		examples: []string{"runner serve --redis redis://redis.example.com:6379", "runner serve --queues high,low --listen 127.0.0.1:7700"},
		flags:    []cli.Flag{f.concurrency, f.queues, f.lease, f.grace, f.listen, f.logFormat, f.logLevel, f.logJobs},
		run:      func(ctx context.Context, _ []string) error { return a.serve(ctx, f) },
	})
}

func concurrencyFlag() *option[int] {
	return numberFlag("concurrency", "hold at most `N` jobs at once (default 128)", 1)
}

func listenFlag(usage string) *option[string] {
	return newOption("listen", usage, func(address string) (string, error) { return address, project.CheckAddress(address) })
}

func parseLevel(text string) (level slog.Level, err error) {
	if level.UnmarshalText([]byte(text)) != nil {
		err = fmt.Errorf("%q is not one of debug, info, warn and error", text)
	}
	return level, err
}

func (f *serveFlags) over(p *project.Project) project.Worker {
	file := project.DefaultWorker()
	if p != nil {
		file = p.Worker
	}
	return project.Worker{
		Concurrency: f.concurrency.or(file.Concurrency), Queues: f.queues.or(file.Queues), Listen: f.listen.or(file.Listen),
		Lease:         scheduler.Duration(f.lease.or(time.Duration(file.Lease))),
		ShutdownGrace: scheduler.Duration(f.grace.or(time.Duration(file.ShutdownGrace))),
	}
}

func (a *app) serve(ctx context.Context, f *serveFlags) error {
	p, err := a.findProject()
	if err != nil {
		return err
	}
	logger := a.newLogger(f.logFormat.or("auto"), f.logLevel.value)
	config := nodeConfig{settings: f.over(p), logger: logger, observer: logAttempts(logger, f.logJobs.on), token: os.Getenv(api.TokenVariable)}
	if err := config.settings.Validate(); err != nil {
		return asUsage(err)
	}
	if config.scheduler, err = a.connect(ctx, p, logger); err != nil {
		return err
	}
	defer config.scheduler.Close()
	if config.settings.Listen != "" {
		if config.listener, err = net.Listen("tcp", config.settings.Listen); err != nil {
			return err
		}
		defer config.listener.Close()
	}
	n, err := a.newNode(ctx, config)
	if err != nil {
		return err
	}
	defer n.close()
	ctx, release := interruptible(ctx, n.worker.Abort)
	defer release()
	logger.Info("starting", "version", a.version, "redis", config.scheduler.Address(), "namespace", config.scheduler.Namespace())
	if config.listener != nil {
		logger.Info("listening", "address", config.listener.Addr().String())
	}
	return n.run(ctx)
}
