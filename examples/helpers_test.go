package examples_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wasmrunner/wasm-runner/functions/functest"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

// program is the runner binary.
var program string

func TestMain(m *testing.M) {
	var err error
	if program, err = functest.Runner(); err != nil {
		panic(err)
	}
	m.Run()
}

// project is a folder that commands run in.
type project string

func (p project) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = string(p)
	cmd.Env = append(functest.Environ(), "RUNNER_SECRET_WEBHOOK_SECRET="+webhookSecret)
	return cmd
}

// try runs a command. Its error includes what the command wrote to stderr.
func (p project) try(t *testing.T, stdin string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := p.command(t.Context(), args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("runner %s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return string(stdout), err
}

func (p project) must(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	stdout, err := p.try(t, stdin, args...)
	if err != nil {
		t.Fatal(err)
	}
	return stdout
}

// want checks the output of "runner VERB FUNCTION" for a payload.
func (p project) want(t *testing.T, verb, function, payload, output string) {
	t.Helper()
	if got := p.must(t, payload, verb, function, "--data", "-"); got != output {
		t.Errorf("%s %s %q gave %q, want %q", verb, function, payload, got, output)
	}
}

func (p project) wantFailure(t *testing.T, verb, function, payload, reason string) {
	t.Helper()
	if _, err := p.try(t, payload, verb, function, "--data", "-"); err == nil || !strings.Contains(err.Error(), reason) {
		t.Errorf("%s %s %q gave %v, want a failure about %q", verb, function, payload, err, reason)
	}
}

func (p project) configure(t *testing.T, toml string) {
	if err := os.WriteFile(filepath.Join(string(p), "runner.toml"), []byte(toml), 0o644); err != nil {
		t.Fatal(err)
	}
}

// dev runs "runner dev" until the test ends, and returns once it is serving.
func (p project) dev(t *testing.T) *transcript {
	printed := new(transcript)
	cmd := p.command(t.Context(), "dev", "--listen", "127.0.0.1:0")
	cmd.Stdout, cmd.Stderr = printed, printed
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() { _ = cmd.Wait(); close(exited) }()
	t.Cleanup(func() {
		if <-exited; t.Failed() {
			t.Logf("runner dev printed:\n%s", printed)
		}
	})
	const coldBuild = 5 * time.Minute
	schedtest.Within(t, coldBuild, "runner dev to be ready", func() bool {
		select {
		case <-exited:
			t.Fatal("runner dev exited")
		default:
		}
		return strings.Contains(printed.String(), "Ready")
	})
	return printed
}

// transcript is what a process has printed.
type transcript struct{ functest.Output }

func (t *transcript) await(test *testing.T, text string) {
	test.Helper()
	schedtest.Within(test, 30*time.Second, text+" to be printed", func() bool { return strings.Contains(t.String(), text) })
}

// serve starts a loopback server, and returns its host and port.
func serve(t *testing.T, handler func(w http.ResponseWriter, r *http.Request, body string)) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		handler(w, r, string(body))
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func read(t *testing.T, name string) string {
	content, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
