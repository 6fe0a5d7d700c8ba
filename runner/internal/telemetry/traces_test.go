package telemetry_test

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/wasmrunner/wasm-runner/functions/functest"
	"github.com/wasmrunner/wasm-runner/runner/internal/api/apitest"
	"github.com/wasmrunner/wasm-runner/runner/internal/telemetry"
	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

// The caller's trace and span.
const traceID, callerSpan = "0123456789abcdef0123456789abcdef", "00000000000000aa"

func TestTracesAreOffUnlessAskedFor(t *testing.T) {
	s := schedtest.Embedded(t).Open(t)
	collector := startCollector(t)
	endpoint := "OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.URL
	for variables, want := range map[string]string{
		"OTEL_SERVICE_NAME=x": "off",
		endpoint:              "on",
		"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=" + collector.URL + "/v1/traces":                            "on",
		endpoint + " OTEL_SDK_DISABLED=TRUE":                                                            "off",
		endpoint + " OTEL_TRACES_EXPORTER=none":                                                         "off",
		endpoint + " OTEL_TRACES_EXPORTER=zipkin":                                                       "must be otlp or none",
		endpoint + " OTEL_EXPORTER_OTLP_PROTOCOL=grpc":                                                  "usually 4318",
		endpoint + " OTEL_EXPORTER_OTLP_PROTOCOL=grpc OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf": "on",
		strings.Replace(endpoint, "http://", "", 1):                                                     "not an http or https URL",
	} {
		t.Run(want, func(t *testing.T) {
			for variable := range strings.FieldsSeq(variables) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, value)
			}
			signals, err := telemetry.New(t.Context(), telemetry.Config{Scheduler: s})
			if err != nil {
				if len(want) <= len("off") || !strings.Contains(err.Error(), want) {
					t.Fatalf("%s: %v", variables, err)
				}
				return
			}
			defer signals.Close()
			if got := map[bool]string{true: "on", false: "off"}[signals.Tracer() != nil]; got != want {
				t.Errorf("%s: traces are %s", variables, got)
			}
		})
	}
}

// collector receives OTLP at /v1/traces. At any other path it stands for an API
// that a handler calls, and notes the trace context that came.
type collector struct {
	*httptest.Server
	mu       sync.Mutex
	spans    map[string]*tracepb.Span // by id
	exported string                   // everything, as text
	called   []string
}

func startCollector(t *testing.T) *collector {
	c := &collector{spans: map[string]*tracepb.Span{}}
	c.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if r.URL.Path != "/v1/traces" {
			c.called = append(c.called, r.Header.Get("Traceparent")+" "+r.Header.Get("Tracestate"))
			return
		}
		var export collectorpb.ExportTraceServiceRequest
		body, _ := io.ReadAll(r.Body)
		if err := proto.Unmarshal(body, &export); err != nil {
			t.Error(err)
		}
		c.exported += export.String()
		for _, resource := range export.ResourceSpans {
			for _, scope := range resource.ScopeSpans {
				for _, span := range scope.Spans {
					c.spans[hex.EncodeToString(span.SpanId)] = span
				}
			}
		}
	}))
	t.Cleanup(c.Close)
	return c
}

// lineage returns the kinds of a span and its ancestors, up to the first that was not exported.
func (c *collector) lineage(id string) string {
	span := c.spans[id]
	if span == nil {
		return id
	}
	return strings.TrimPrefix(span.Kind.String(), "SPAN_KIND_") + " < " + c.lineage(hex.EncodeToString(span.ParentSpanId))
}

// invokeTraced runs a job whose child calls the collector, as part of the caller's trace.
func invokeTraced(t *testing.T, s *scheduler.Scheduler, server string, c *collector) {
	apitest.Deploy(t, s, "guest", func(settings *scheduler.Settings) { settings.AllowedHosts = []string{c.Listener.Addr().String()} })
	payload := fmt.Sprintf(`{"children": [{"get": "%s/hooks/private-path?private-query"}]}`, c.URL)
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, server+"/v1/functions/guest/invoke?wait=5m", strings.NewReader(payload))
	request.Header.Set("Authorization", "Bearer "+apitest.Token)
	request.Header.Set("Traceparent", "00-"+traceID+"-"+callerSpan+"-01")
	request.Header.Set("Tracestate", "vendor=1")
	answer, err := http.DefaultClient.Do(request)
	apitest.Check(t, err)
	defer answer.Body.Close()
	if body, _ := io.ReadAll(answer.Body); answer.StatusCode != http.StatusOK {
		t.Fatalf("status %d: %s", answer.StatusCode, body)
	}
}

// serveOne has a worker process run the traced job, and returns once it has exited.
func serveOne(t *testing.T, binary string, c *collector, variables ...string) *scheduler.Scheduler {
	redis := schedtest.Embedded(t)
	s, address := redis.Open(t), "127.0.0.1:"+schedtest.FreePort(t)
	serve := exec.CommandContext(t.Context(), binary, "serve", "--redis", redis.URL, "--namespace", s.Namespace(), "--listen", address)
	serve.Dir, serve.Stderr = t.TempDir(), t.Output()
	serve.Env = append(append(functest.Environ(), "RUNNER_TOKEN="+apitest.Token), variables...)
	apitest.Check(t, serve.Start())
	defer func() { apitest.Check(t, errors.Join(serve.Process.Signal(os.Interrupt), serve.Wait())) }()
	schedtest.Eventually(t, "the worker to be ready", func() bool {
		answer, err := http.Get("http://" + address + "/readyz")
		return err == nil && answer.Body.Close() == nil && answer.StatusCode == http.StatusOK
	})
	invokeTraced(t, s, "http://"+address, c)
	return s
}

func TestTraceRunsThroughTheRealBinary(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs to interrupt a process")
	}
	binary, err := functest.Runner()
	apitest.Check(t, err)
	t.Run("passed on", func(t *testing.T) { testPassedOn(t, binary) })
	t.Run("exported", func(t *testing.T) { testExported(t, binary) })
}

func testPassedOn(t *testing.T, binary string) {
	c := startCollector(t)
	serveOne(t, binary, c)
	c.mu.Lock()
	defer c.mu.Unlock()
	if want := "[00-" + traceID + "-" + callerSpan + "-01 vendor=1]"; fmt.Sprint(c.called) != want {
		t.Errorf("the handler's request carried %v, want %s", c.called, want)
	}
}

func testExported(t *testing.T, binary string) {
	c := startCollector(t)
	s := serveOne(t, binary, c, "OTEL_EXPORTER_OTLP_ENDPOINT="+c.URL, "OTEL_SERVICE_NAME=billing-jobs")
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.called) != 1 || !strings.HasPrefix(c.called[0], "00-"+traceID) || !strings.HasSuffix(c.called[0], "-01 vendor=1") {
		t.Fatalf("the handler's request carried %q", c.called)
	}
	// The request, the child's attempt, the parent's attempt, the invoke.
	if got, want := c.lineage(strings.Split(c.called[0], "-")[2]), "CLIENT < CONSUMER < CONSUMER < SERVER < "+callerSpan; got != want {
		t.Errorf("the spans are %s, want %s", got, want)
	}
	for _, span := range c.spans {
		if hex.EncodeToString(span.TraceId) != traceID {
			t.Errorf("span %s is in another trace", span.Name)
		}
	}
	if !strings.Contains(c.exported, "billing-jobs") || strings.Contains(c.exported, "private-") {
		t.Errorf("the export lacks the service's name, or gives away a URL: %s", c.exported)
	}

	activity, err := s.Activity(t.Context(), time.Hour)
	apitest.Check(t, err)
	var succeeded int64
	for _, point := range activity.Points {
		succeeded += point.Succeeded
	}
	if succeeded != 2 {
		t.Errorf("the worker recorded %d successes before it left, want 2", succeeded)
	}
}
