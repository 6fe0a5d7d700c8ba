package api_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/wasmrunner/wasm-runner/runner/internal/api"
	"github.com/wasmrunner/wasm-runner/runner/internal/api/apitest"
	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

// emptyCommand is a WASI command that does nothing. Most tests never run their
// jobs, and need no larger module than this.
const emptyCommand = "\x00asm\x01\x00\x00\x00" +
	"\x01\x04\x01\x60\x00\x00" + "\x03\x02\x01\x00" + "\x05\x03\x01\x00\x01" + // one type, function and memory
	"\x07\x13\x02\x06_start\x00\x00\x06memory\x02\x00" + "\x0a\x04\x01\x02\x00\x0b"

// client calls a server, and checks every answer against openapi.yaml.
type client struct {
	*apitest.Stack
	t      *testing.T
	header http.Header
}

// setup starts a server on the embedded store with the function "idle" deployed, and no worker.
func setup(t *testing.T, adjust ...func(*api.Config)) client {
	t.Parallel()
	return connect(t, schedtest.Embedded(t).Open(t), adjust...)
}

func connect(t *testing.T, s *scheduler.Scheduler, adjust ...func(*api.Config)) client {
	_, err := s.Deploy(t.Context(), []scheduler.Deployment{{Name: "idle", Module: []byte(emptyCommand), Kind: "command"}}, scheduler.DeployOptions{})
	apitest.Check(t, err)
	c := client{Stack: apitest.Start(t, s, adjust...), t: t, header: http.Header{}}
	return c.as(apitest.Token)
}

func (c client) with(name, value string) client {
	c.header = c.header.Clone()
	c.header.Set(name, value)
	return c
}

func (c client) as(token string) client { return c.with("Authorization", "Bearer "+token) }

type response struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

// send makes a request such as "GET /v1/status". Any goroutine may call it.
func (c client) send(line string, body io.Reader) response {
	c.t.Helper()
	method, target, _ := strings.Cut(line, " ")
	request, _ := http.NewRequestWithContext(c.t.Context(), method, c.URL+target, body)
	request.Header = c.header
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		c.t.Errorf("%s: %v", line, err)
		return response{t: c.t}
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	if err == nil {
		answer.Body = io.NopCloser(bytes.NewReader(text))
		err = conforms(request, answer)
	}
	if err != nil {
		c.t.Errorf("%s: %.1500v", line, err)
	}
	return response{c.t, answer.StatusCode, answer.Header, string(text)}
}

// expect makes a request, and ends the test if its status is another.
func (c client) expect(status int, line string, body ...string) response {
	c.t.Helper()
	r := c.send(line, strings.NewReader(strings.Join(body, "")))
	if r.status != status {
		c.t.Fatalf("%s: status %d, want %d: %.500s", line, r.status, status, r.body)
	}
	return r
}

// enqueue makes a job of "idle", and returns its id.
func (c client) enqueue(query string, payload ...string) string {
	c.t.Helper()
	return c.expect(202, "POST /v1/functions/idle/jobs?"+query, payload...).job().ID
}

// count returns how many jobs a filter lists.
func (c client) count(query string) int {
	c.t.Helper()
	return len(decoded[scheduler.Page](c.expect(200, "GET /v1/jobs?"+query)).Jobs)
}

func decoded[T any](r response) (value T) {
	r.t.Helper()
	apitest.Check(r.t, json.Unmarshal([]byte(r.body), &value))
	return value
}

func (r response) job() scheduler.Job { return decoded[scheduler.Job](r) }

// has checks that the body contains each piece of text.
func (r response) has(pieces ...string) response {
	r.t.Helper()
	for _, piece := range pieces {
		if !strings.Contains(r.body, piece) {
			r.t.Errorf("no %s in: %.1000s", piece, r.body)
		}
	}
	return r
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %.200v, want %.200v", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}
