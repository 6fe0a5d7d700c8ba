//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/wasmrunner/wasm-runner/functions/functest"
	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

// These tests use the real binary, as a user would.

// builtDir holds a project with the modules of testdata.
var builtDir string

func TestMain(m *testing.M) {
	var err error
	if builtDir, err = os.MkdirTemp("", "runner-test-"); err != nil {
		panic(err)
	}
	code := m.Run()
	_ = os.RemoveAll(builtDir)
	os.Exit(code)
}

var buildOnce = sync.OnceValue(func() error {
	testdata, err := filepath.Abs("testdata")
	if err != nil {
		return err
	}
	var project strings.Builder
	for _, name := range []string{"guest", "command", "plugin"} {
		fmt.Fprintf(&project, "[functions.%s]\nsource = %q\n", name, filepath.Join(testdata, name))
	}
	config := filepath.Join(builtDir, "runner.toml")
	if err := os.WriteFile(config, []byte(project.String()), 0o600); err != nil {
		return err
	}
	program, err := functest.Runner()
	if err != nil {
		return err
	}
	cmd := exec.Command(program, "build", "--config", config)
	cmd.Env = functest.Environ()
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
})

func binary() string {
	program, _ := functest.Runner() // newSite has reported any error
	return program
}

// module returns the path of a module that was built from testdata.
func module(name string) string { return filepath.Join(builtDir, ".runner", "build", name+".wasm") }

// site is a folder and an environment in which commands run.
type site struct {
	*testing.T
	dir string
	env []string
	// dev is the `runner dev` that commands are to find. Without it they are
	// pointed at a socket of the test's own, never at the default Redis.
	dev *process
}

func newSite(t *testing.T) *site {
	t.Helper()
	t.Parallel()
	if err := buildOnce(); err != nil {
		t.Fatal(err)
	}
	s := &site{T: t, dir: filepath.Join(t.TempDir(), "my projéct"), env: functest.Environ()}
	s.write(".keep", "")
	s.setenv("PATH", filepath.Dir(binary())+string(os.PathListSeparator)+os.Getenv("PATH"))
	s.setenv("RUNNER_REDIS_URL", "unix://"+filepath.Join(builtDir, "no-redis.sock"))
	return s
}

// sub runs a step of a test in the same folder.
func (s *site) sub(name string, step func(s *site)) {
	s.Run(name, func(t *testing.T) { step(&site{T: t, dir: s.dir, env: slices.Clone(s.env), dev: s.dev}) })
}

func (s *site) setenv(name, value string) { s.env = append(s.env, name+"="+value) }

// write replaces a file at once, as an editor does. In the text, GUEST, COMMAND
// and PLUGIN in quotes stand for the paths of those modules.
func (s *site) write(name, text string) {
	s.Helper()
	for _, built := range []string{"guest", "command", "plugin"} {
		text = strings.ReplaceAll(text, "'"+strings.ToUpper(built)+"'", "'"+module(built)+"'")
	}
	path, draft := filepath.Join(s.dir, name), filepath.Join(s.dir, ".draft")
	s.check(os.MkdirAll(filepath.Dir(path), 0o700))
	s.check(os.WriteFile(draft, []byte(text), 0o600))
	s.check(os.Rename(draft, path))
}

func (s *site) read(name string) string {
	s.Helper()
	text, err := os.ReadFile(filepath.Join(s.dir, name))
	s.check(err)
	return string(text)
}

func (s *site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) command(program string, args ...string) *exec.Cmd {
	s.Helper()
	if s.dev != nil && s.dev.exited.Err() != nil {
		s.Fatalf("runner dev has ended:\n%s", s.dev.stderr.String())
	}
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

// process is a command that ends with its test at the latest.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr functest.Output
	exited         context.Context
}

func (s *site) start(args ...string) *process { return s.launch(s.command(binary(), args...)) }

func (s *site) launch(cmd *exec.Cmd) *process {
	s.Helper()
	exited, exit := context.WithCancel(context.Background())
	p := &process{t: s.T, cmd: cmd, exited: exited}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.stderr
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	s.check(cmd.Start())
	go func() {
		_ = cmd.Wait()
		exit()
	}()
	s.Cleanup(func() {
		if exited.Err() == nil {
			p.signal(syscall.SIGKILL)
			<-exited.Done()
		}
	})
	return p
}

// signal goes to the process's own group, as one from a terminal does.
func (p *process) signal(signal syscall.Signal) { _ = syscall.Kill(-p.cmd.Process.Pid, signal) }

func (p *process) all() string { return p.stdout.String() + p.stderr.String() }

// await waits until the process has printed text, on either stream.
func (p *process) await(text string) {
	p.t.Helper()
	p.until(fmt.Sprintf("%q", text), func() bool { return strings.Contains(p.all(), text) })
}

func (p *process) until(what string, holds func() bool) {
	p.t.Helper()
	// A first build, with nothing in any cache, can take long on a busy machine.
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(5 * time.Millisecond) {
		over := p.exited.Err() != nil || time.Now().After(deadline)
		if holds() {
			return
		}
		if over {
			p.t.Fatalf("%s never gave %s; it printed:\n%s", p.cmd.Args[1:], what, p.all())
		}
	}
}

// ends waits for the process, checks its exit code and what it said on stderr,
// and returns its stdout.
func (p *process) ends(code int, stderr ...string) string {
	p.t.Helper()
	select {
	case <-p.exited.Done():
	case <-time.After(3 * time.Minute):
		p.t.Fatalf("%s did not end; it printed:\n%s", p.cmd.Args[1:], p.all())
	}
	if got := p.cmd.ProcessState.ExitCode(); got != code {
		p.t.Fatalf("%.200q exited with %d, want %d; it printed:\n%.4000s", p.cmd.Args[1:], got, code, p.all())
	}
	contains(p.t, p.stderr.String(), stderr...)
	return p.stdout.String()
}

// ok runs a command that must succeed, and returns its stdout.
func (s *site) ok(args ...string) string {
	s.Helper()
	return s.start(args...).ends(0)
}

// fails runs a command that must print no result, and say why on stderr.
func (s *site) fails(code int, why string, args ...string) {
	s.Helper()
	if stdout := s.start(args...).ends(code, why); stdout != "" {
		s.Errorf("%q failed but printed the result %q", args, stdout)
	}
}

func (s *site) piped(stdin string, args ...string) *process {
	cmd := s.command(binary(), args...)
	cmd.Stdin = strings.NewReader(stdin)
	return s.launch(cmd)
}

// enqueue returns the id of a new job.
func (s *site) enqueue(args ...string) string {
	s.Helper()
	return strings.TrimSpace(s.ok(append([]string{"enqueue"}, args...)...))
}

func (s *site) job(id string) scheduler.Job {
	s.Helper()
	return decode[scheduler.Job](s, s.ok("jobs", "show", id, "--json"))[0]
}

func (s *site) jobs(filters ...string) []scheduler.Job {
	s.Helper()
	return decode[scheduler.Job](s, s.ok(append([]string{"jobs", "list", "--json", "--limit", "0"}, filters...)...))
}

func (s *site) status() scheduler.Status {
	s.Helper()
	return decode[scheduler.Status](s, s.ok("status", "--json"))[0]
}

func (s *site) eventually(what string, holds func() bool) {
	s.Helper()
	schedtest.Eventually(s.T, what, holds)
}

// startDev starts `runner dev`, for later commands to find.
func (s *site) startDev(args ...string) *process {
	s.Helper()
	s.setenv("RUNNER_REDIS_URL", "")
	s.dev = s.start(append([]string{"dev", "--listen", "127.0.0.1:0"}, args...)...)
	s.dev.await("Ready")
	return s.dev
}

// serve starts workers, and waits until all have registered.
func (s *site) serve(count int, args ...string) []*process {
	s.Helper()
	before := len(s.status().Workers)
	workers := make([]*process, count)
	for i := range workers {
		workers[i] = s.start(append([]string{"serve"}, args...)...)
	}
	s.eventually("the workers to register", func() bool { return len(s.status().Workers) == before+count })
	return workers
}

// decode reads JSON Lines.
func decode[T any](s *site, text string) []T {
	s.Helper()
	var values []T
	for line := range strings.Lines(text) {
		var value T
		if err := json.Unmarshal([]byte(line), &value); err != nil {
			s.Fatalf("%v in %q", err, line)
		}
		values = append(values, value)
	}
	return values
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.4000s", part, text)
		}
	}
}

func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q should not be in:\n%.4000s", part, text)
		}
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %.500q, want %.500q", fmt.Sprint(got), fmt.Sprint(want))
	}
}
