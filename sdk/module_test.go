package sdk_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wasmrunner/wasm-runner/functions"
	"github.com/wasmrunner/wasm-runner/functions/functest"
)

func compile(t testing.TB, engine *functions.Engine, pkg string) func(testing.TB, ...string) *probe {
	wasm, err := functest.Guest(pkg)
	if err != nil {
		t.Fatal(err)
	}
	load := func(t testing.TB, allowedHosts ...string) *probe {
		fn, err := engine.Load(t.Context(), wasm, functions.Options{Name: "probe", Timeout: time.Hour, AllowedHosts: allowedHosts})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(fn.Close)
		return &probe{t: t, fn: fn}
	}
	load(t) // holds the compiled code for the loads that follow
	return load
}

// probe runs jobs one at a time, so they share an instance until it is dropped.
type probe struct {
	functions.Host
	t       testing.TB
	fn      *functions.Function
	reports strings.Builder
}

func (p *probe) Log(line []byte)                    { p.reports.Write(line) }
func (p *probe) Progress(done float64, text string) { fmt.Fprintln(&p.reports, done, text) }
func (*probe) Block() error                         { return nil }
func (*probe) Unblock() time.Duration               { return 0 }

func (p *probe) run(payload string) functions.Result {
	return p.fn.Run(context.Background(), &functions.Job{Payload: []byte(payload), Host: p})
}

func (p *probe) want(payload, output string) {
	p.t.Helper()
	if got := p.run(payload); got.Err != nil || string(got.Output) != output {
		p.t.Errorf("%s: got %q, %v; want %q", payload, got.Output, got.Err, output)
	}
}

func TestInsideAModule(t *testing.T) {
	engine := functions.NewEngine(functions.Config{})
	t.Cleanup(func() { _ = engine.Close() })
	load := compile(t, engine, "./testdata/probe")

	t.Run("job", func(t *testing.T) {
		p, tick := load(t), time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
		got := p.fn.Run(t.Context(), &functions.Job{
			ID: "j1", Attempt: 3, ScheduledAt: tick.Add(time.Second), Trigger: "nightly", Tick: tick, Payload: []byte("job"),
		})
		if want := "{j1 probe 3 2030-01-02 03:04:06 +0000 UTC nightly 2030-01-02 03:04:05 +0000 UTC}"; string(got.Output) != want {
			t.Errorf("got %q, %v", got.Output, got.Err)
		}
		p.want("deadline", "1h0m0s")
		p.want("zone Australia/Adelaide", "21:30 ACST")
		p.want("report half", "")
		if got := p.reports.String(); !strings.HasSuffix(got, "INFO reporting arg=half\n0.5 half\n") {
			t.Errorf("reported %q", got)
		}
	})

	t.Run("errors keep the instance", func(t *testing.T) {
		p := load(t)
		if got := p.run("permanent"); !got.Permanent || fmt.Sprint(got.Err) != "outer: inner" {
			t.Errorf("got %+v", got)
		}
		if got := p.run("later"); !got.Later || got.RetryAfter != time.Minute {
			t.Errorf("got %+v", got)
		}
		p.want("jobs", "3")
	})

	t.Run("a panic drops it", func(t *testing.T) {
		p := load(t)
		got := p.run("panic boom")
		if text := fmt.Sprint(got.Err); got.Permanent || !strings.Contains(text, "panic: boom") || !strings.Contains(text, "probe/main.go:") {
			t.Errorf("got %+v", got)
		}
		p.want("jobs", "1")
	})

	t.Run("only a goroutine that stays drops it", func(t *testing.T) {
		p := load(t)
		p.want("tidy", "")
		p.want("jobs", "2")
		p.want("leak", "")
		p.want("jobs", "1")
	})

	t.Run("garbage is collected between short jobs", func(t *testing.T) {
		p := load(t)
		for range 20_000 {
			p.want("garbage", "")
		}
		if heap, err := strconv.Atoi(string(p.run("heap").Output)); err != nil || heap > 16<<20 {
			t.Errorf("the heap is %d bytes after 80 MB of garbage, %v", heap, err)
		}
		p.want("jobs", "20002")
	})

	t.Run("http", func(t *testing.T) { testHTTP(t, load) })
}

func testHTTP(t *testing.T, load func(testing.TB, ...string) *probe) {
	unlisted := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("an unlisted host was reached") }))
	defer unlisted.Close()
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header()["Tag"] = r.Header["Tag"]
		w.WriteHeader(http.StatusCreated)
		_, _ = fmt.Fprintf(w, "%s %s %s", r.Method, r.URL, body)
	})
	mux.HandleFunc("/stall", func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	mux.Handle("/moved", http.RedirectHandler("/new", http.StatusTemporaryRedirect))
	mux.Handle("/away", http.RedirectHandler(unlisted.URL, http.StatusFound))
	server := httptest.NewServer(mux)
	defer server.Close()

	p := load(t, server.Listener.Addr().String())
	p.want("get "+server.URL+"/a?b=c", "201 Created [] GET /a?b=c ")
	for _, client := range []string{"post ", "clone "} {
		p.want(client+server.URL+"/moved", "201 Created [a b] POST /new \x00body")
		for _, url := range []string{unlisted.URL, server.URL + "/away"} {
			got := p.run(client + url)
			if text := string(got.Output); !strings.HasPrefix(text, "denied") || !strings.Contains(text, unlisted.Listener.Addr().String()+" is not in this function's allowed_hosts") {
				t.Errorf("%s%s: got %q, %v", client, url, text, got.Err)
			}
		}
	}
	p.want("impatient "+server.URL+"/stall", "true")
	p.want("keep", "")
	p.want("stale "+server.URL, "true true")
	p.want("jobs", "11") // no request left a goroutine behind
}

func BenchmarkWarmCall(b *testing.B) {
	engine := functions.NewEngine(functions.Config{})
	b.Cleanup(func() { _ = engine.Close() })
	for _, example := range []string{"echo", "hello"} {
		b.Run(example, func(b *testing.B) {
			p := compile(b, engine, "../examples/"+example)(b)
			for b.Loop() {
				if got := p.run(`{"name":"Ada"}`); got.Err != nil {
					b.Fatal(got.Err)
				}
			}
		})
	}
}
