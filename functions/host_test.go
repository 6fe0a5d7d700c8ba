package functions

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wasmrunner/wasm-runner/sdk/abi"
)

func TestSecretsAreMasked(t *testing.T) {
	const token, key = `s3cr3t "token"&`, "-----BEGIN KEY-----\nMIIBOgIBAAJBAKj34\n-----END KEY-----\n"
	f := loadShared(t, handlerGuest(), Options{Secrets: map[string]string{"TOKEN": token, "KEY": key}})
	for _, payload := range []string{
		"print " + token, "log " + token, "progress " + token, "fail " + token, "panic " + token, "die " + token,
		"print " + key, "log " + key, "fail " + key,
		// Cuts fall inside these.
		"print " + strings.Repeat("x", maxLine-8) + token,
		"fail " + strings.Repeat("x", MaxErrorSize-8) + token,
		"progress " + strings.Repeat("x", maxProgressMessage-8) + token,
	} {
		host := new(recorder)
		result := runWith(f, host, payload)
		shown := fmt.Sprint(host.logs, host.progress, result.Err)
		if strings.Contains(shown, "s3cr") || strings.Contains(shown, "MIIB") || !strings.Contains(shown, "***") {
			t.Errorf("%.30q showed %q", payload, strings.ReplaceAll(shown, "xx", ""))
		}
	}
	wantOutput(t, f, "echo "+token, token)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestHTTP(t *testing.T) {
	var forbiddenHits, allowedHits atomic.Int32
	forbidden := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { forbiddenHits.Add(1) }))
	defer forbidden.Close()
	allowed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		allowedHits.Add(1)
		if r.URL.Path == "/away" {
			http.Redirect(w, r, forbidden.URL, http.StatusFound)
		}
		fmt.Fprint(w, "hello")
	}))
	defer allowed.Close()

	type traceKey struct{}
	var trace atomic.Value
	wasm := handlerGuest()
	shared.config.WrapTransport = func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			trace.Store(fmt.Sprint(r.Context().Value(traceKey{})))
			return next.RoundTrip(r)
		})
	}
	defer func() { shared.config.WrapTransport = nil }()
	f := loadShared(t, wasm, Options{AllowedHosts: []string{allowed.Listener.Addr().String()}})

	result := f.Run(context.WithValue(t.Context(), traceKey{}, "span"), &Job{Payload: []byte("get " + allowed.URL)})
	if string(result.Output) != "200 hello" || trace.Load() != "span" {
		t.Fatalf("got %q, %v, traced as %v", result.Output, result.Err, trace.Load())
	}
	for _, url := range []string{forbidden.URL, allowed.URL + "/away"} {
		wantText(t, succeed(t, f, "get "+url), fmt.Sprint("caught ", abi.StatusDenied), forbidden.Listener.Addr().String(), "allowed_hosts")
	}
	result = runWith(f, &recorder{onBlock: func() error { return errors.New("the lease was lost") }}, "get "+allowed.URL)
	wantText(t, string(result.Output), "caught", "the lease was lost")
	if forbiddenHits.Load() != 0 || allowedHits.Load() != 2 {
		t.Fatalf("the forbidden server had %d requests, and the allowed one %d", forbiddenHits.Load(), allowedHits.Load())
	}
}

// stateHost is a Host that notes each state call, and whether it came inside a wait.
// It formats them only afterwards, so it would show a slice that was not a copy.
type stateHost struct {
	recorder
	calls [][]any
}

func (s *stateHost) note(call ...any) error {
	if s.blocked {
		call = append([]any{"waiting:"}, call...)
	}
	s.calls = append(s.calls, call)
	return nil
}

func (s *stateHost) Get(_ context.Context, key string) ([]byte, bool, error) {
	return []byte("found"), key == "present", s.note("get", key)
}

func (s *stateHost) List(_ context.Context, prefix, after string, _ int) (entries []abi.Entry, _ error) {
	if after == "" {
		entries = []abi.Entry{{Key: "p1", Value: []byte("one")}}
	}
	return entries, s.note("list", prefix, after)
}

func (s *stateHost) Set(key string, value []byte, ttl time.Duration) error {
	return s.note("set", key, value, ttl)
}
func (s *stateHost) Delete(key string) error           { return errors.New("cannot delete " + key) }
func (s *stateHost) Add(key string, delta int64) error { return s.note("add", key, delta) }
func (s *stateHost) AbortStep(name string) error       { return s.note("abort", name) }

func (s *stateHost) Enqueue(_ context.Context, job abi.NewJob) error {
	return s.note("enqueue", job.Function, job.Payload)
}

func (s *stateHost) BeginStep(_ context.Context, name string) ([]byte, bool, error) {
	return []byte("9"), name == "done", s.note("begin", name)
}

func (s *stateHost) EndStep(_ context.Context, name string, result []byte) error {
	return s.note("end", name, result)
}

func (s *stateHost) Sleep(_ context.Context, name string, d time.Duration) (bool, error) {
	return name == "over", s.note("sleep", name, d)
}

func (s *stateHost) Spawn(_ context.Context, name string, jobs []abi.NewJob) error {
	return s.note("spawn", name, jobs[0].Function, jobs[0].Payload)
}

func (s *stateHost) Await(_ context.Context, name string) (bool, error) {
	return true, s.note("await", name)
}

func (s *stateHost) Results(_ context.Context, name string, offset int) (page []abi.ChildResult, _ error) {
	if offset == 0 {
		page = []abi.ChildResult{{State: abi.Succeeded, Output: []byte("6")}}
	}
	return page, s.note("results", name, offset)
}

func TestStateCallsReachTheHost(t *testing.T) {
	f, host := loadShared(t, handlerGuest(), Options{Fresh: true}), new(stateHost)
	result := runWith(f, host, "state")
	wantSeen := []string{
		"found true <nil>", "false <nil>", "<nil> <nil> cannot delete refused", "p1 one <nil>", "<nil>",
		"9 <nil>", "2 <nil>", `0 step "bad": no`, "[6] <nil>", "<nil>", "true true",
	}
	if seen := strings.Split(string(result.Output), "\n"); !slices.Equal(seen, wantSeen) {
		t.Errorf("the handler saw %q and ended with %v, want %q", seen, result.Err, wantSeen)
	}
	var calls []string
	for _, call := range host.calls {
		for i, arg := range call {
			if b, ok := arg.([]byte); ok {
				call[i] = string(b)
			}
		}
		calls = append(calls, strings.TrimSpace(fmt.Sprintln(call...)))
	}
	wantCalls := []string{
		"waiting: get present", "waiting: get absent", "set key value 1h0m0s", "add count -2", "waiting: list p", "waiting: list p p1",
		"waiting: enqueue next payload", "waiting: begin done", "waiting: begin new", "waiting: end new 2", "waiting: begin bad", "abort bad",
		"waiting: spawn children child 3", "waiting: await children", "waiting: results children 0", "waiting: results children 1",
		"waiting: sleep over 1s", "waiting: sleep long 1h0m0s",
	}
	if !slices.Equal(calls, wantCalls) {
		t.Errorf("the host saw\n%q, want\n%q", calls, wantCalls)
	}

	// The suspension ended with that attempt.
	next := new(recorder)
	if runWith(f, next, "progress half way"); next.progress != "0.5 half way" {
		t.Errorf("the next job reported %q", next.progress)
	}
	wantText(t, string(runWith(f, nil, "state").Output), "runs without a store")
}
