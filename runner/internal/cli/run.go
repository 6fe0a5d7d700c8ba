package cli

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/runner/internal/build"
	"github.com/wasmrunner/wasm-runner/runner/internal/project"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

// fileFunction is the name that a module runs under when it comes from a file.
const fileFunction = "main"

// runFlags override the settings of the function that is run.
type runFlags struct {
	data, entry *option[string]
	env         *option[[][2]string]
	args, hosts *option[[]string]
	timeout     *option[time.Duration]
	memory      *option[scheduler.Size]
}

func (a *app) runCommand() *cli.Command {
	f := &runFlags{
		data:    dataFlag(),
		env:     listFlag("env", "set the variable `NAME=VALUE` for the handler; can be repeated", parseEnv),
		args:    listFlag("arg", "pass the argument `TEXT`, in place of the function's args; can be repeated", parseArg),
		entry:   nameFlag("entry", "the `EXPORT` of an Extism plug-in to call"),
		timeout: durationFlag("timeout", "stop an attempt after this `DURATION`"),
		memory:  newOption("memory", "limit the handler's memory to this `SIZE`", parseSize),
		hosts:   listFlag("allow-host", "also let the handler reach `HOST`; can be repeated", commaSeparated(parseName)),
	}
	return a.leaf(command{
		name: "run", args: "NAME|FILE.wasm", summary: "run a function once, here, with no Redis and no retries",
		about: "The output goes to stdout and the logs to stderr. Steps, sleeps, children, follow-up\n" +
			"jobs and the key-value store all work, in a store that ends with the command.",
		examples: []string{`runner run hello --data '{"name":"Ada"}'`, "runner run wc.wasm --arg -l --data @book.txt"},
		flags:    []cli.Flag{f.data, f.env, f.args, f.entry, f.timeout, f.memory, f.hosts, a.json},
		run:      func(ctx context.Context, args []string) error { return a.run(ctx, args[0], f) },
	})
}

func parseEnv(text string) ([][2]string, error) {
	name, value, ok := strings.Cut(text, "=")
	if !ok || name == "" {
		return nil, fmt.Errorf("%q is not NAME=VALUE", text)
	}
	return [][2]string{{name, value}}, nil
}

func parseArg(text string) ([]string, error) { return []string{text}, nil }

func parseSize(text string) (size scheduler.Size, err error) {
	err = size.UnmarshalText([]byte(text))
	return size, err
}

func (f *runFlags) over(s scheduler.Settings) scheduler.Settings {
	env := map[string]string{}
	maps.Copy(env, s.Env)
	for _, pair := range f.env.value {
		env[pair[0]] = pair[1]
	}
	s.Secrets = slices.DeleteFunc(slices.Clone(s.Secrets), func(name string) bool {
		_, given := env[name]
		return given
	})
	s.Env, s.Args, s.Entry, s.Memory = env, f.args.or(s.Args), f.entry.or(s.Entry), f.memory.or(s.Memory)
	s.Timeout = scheduler.Duration(f.timeout.or(time.Duration(s.Timeout)))
	s.AllowedHosts = slices.Concat(s.AllowedHosts, f.hosts.value)
	return s
}

func (a *app) run(ctx context.Context, what string, f *runFlags) error {
	payload, err := a.readData(f.data.value, "payload", scheduler.MaxPayload)
	if err != nil {
		return err
	}
	t := &trial{app: a}
	if t.project, t.main, err = a.findRunnable(ctx, what); err != nil {
		return err
	}
	t.main.Function.Settings = f.over(t.main.Function.Settings)

	logger := a.newLogger("text", slog.LevelWarn)
	s, _, closeStore, err := openEmbedded(ctx, "", logger)
	if err != nil {
		return err
	}
	defer closeStore()
	n, err := a.newNode(ctx, nodeConfig{scheduler: s, settings: project.DefaultWorker(), logger: logger, observer: t.observe})
	if err != nil {
		return err
	}
	defer n.close()
	t.scheduler, t.engine = s, n.engine
	if err := t.start(ctx, payload); err != nil {
		return err
	}
	ctx, release := interruptible(ctx, nil)
	defer release()
	return n.runBeside(ctx, true, t.finish)
}

// findRunnable returns a module from a file, or builds one from the project.
func (a *app) findRunnable(ctx context.Context, what string) (*project.Project, build.Result, error) {
	if filepath.Ext(what) == ".wasm" || strings.ContainsAny(what, "/"+string(os.PathSeparator)) {
		name := strings.TrimSuffix(filepath.Base(what), ".wasm")
		if scheduler.CheckName("function", name) != nil {
			name = fileFunction
		}
		module, err := build.ReadModule(what)
		function := project.Function{Name: name, Settings: scheduler.DefaultSettings()}
		return &project.Project{}, build.Result{Function: function, Module: module}, asUsage(err)
	}
	p, err := a.needProject()
	if err != nil {
		return nil, build.Result{}, err
	}
	results, err := a.build(ctx, p, what)
	if err != nil {
		return nil, build.Result{}, err
	}
	return p, results[0], nil
}
