package egress

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/wasmrunner/wasm-runner/sdk/abi"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// site is a loopback server that counts its connections.
type site struct {
	*httptest.Server
	host        string
	connections atomic.Int32
}

func serve(t *testing.T, handler http.HandlerFunc) *site {
	s := &site{Server: httptest.NewUnstartedServer(handler)}
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.connections.Add(1)
		}
	}
	s.Start()
	s.host = s.Listener.Addr().String()
	t.Cleanup(s.Close)
	return s
}

func allow(t *testing.T, hosts ...string) *Client {
	t.Helper()
	c, err := New(hosts, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	w.Header()["Tag"] = r.Header["Tag"]
	w.WriteHeader(http.StatusTeapot)
	_, _ = fmt.Fprintf(w, "%s %s", r.Method, body)
}

func wantDenied(t *testing.T, c *Client, request abi.HTTPRequest, host string) {
	t.Helper()
	_, err := c.Do(t.Context(), request)
	if !errors.Is(err, ErrDenied) || !strings.Contains(err.Error(), host) || !strings.Contains(err.Error(), "allowed_hosts") {
		t.Errorf("got %v, want a denial that names %s and the setting", err, host)
	}
}

func TestExchangesShareAConnection(t *testing.T) {
	s := serve(t, echo)
	c := allow(t, s.host)
	tags := []abi.Header{{Name: "Tag", Value: "a"}, {Name: "Tag", Value: "b"}}
	for range 3 {
		got, err := c.Do(t.Context(), abi.HTTPRequest{Method: "PUT", URL: s.URL, Headers: tags, Body: []byte("\x00\xff")})
		if err != nil || got.Status != http.StatusTeapot || string(got.Body) != "PUT \x00\xff" || !slices.Equal(got.Headers[len(got.Headers)-2:], tags) {
			t.Fatalf("got %+v, %v", got, err)
		}
	}
	if n := s.connections.Load(); n != 1 {
		t.Errorf("made %d connections, want 1", n)
	}
}

func TestTLSIsVerified(t *testing.T) {
	s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Proto) }))
	s.EnableHTTP2 = true
	s.StartTLS()
	defer s.Close()
	request := abi.HTTPRequest{URL: s.URL}
	if _, err := allow(t, "127.0.0.1").Do(t.Context(), request); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("an unknown certificate gave %v", err)
	}
	trusting := allow(t, "127.0.0.1")
	trusting.pool.TLSClientConfig = s.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
	if got, err := trusting.Do(t.Context(), request); err != nil || string(got.Body) != "HTTP/2.0" {
		t.Errorf("got %q, %v", got.Body, err)
	}
}

func TestUnlistedHostsAreNeverConnectedTo(t *testing.T) {
	s, other := serve(t, echo), serve(t, echo)
	byName := strings.Replace(s.host, "127.0.0.1", "localhost", 1)
	wantDenied(t, allow(t), abi.HTTPRequest{URL: s.URL}, s.host)
	wantDenied(t, allow(t, other.host), abi.HTTPRequest{URL: s.URL}, s.host)
	wantDenied(t, allow(t, "*"), abi.HTTPRequest{URL: s.URL}, s.host)
	wantDenied(t, allow(t, "*", s.host), abi.HTTPRequest{URL: "http://" + byName}, byName)
	if n := s.connections.Load(); n != 0 {
		t.Errorf("made %d connections", n)
	}
}

func TestAnOpenConnectionServesOnlyItsOwnList(t *testing.T) {
	s := serve(t, echo)
	if _, err := allow(t, s.host).Do(t.Context(), abi.HTTPRequest{URL: s.URL}); err != nil {
		t.Fatal(err)
	}
	wantDenied(t, allow(t, "*"), abi.HTTPRequest{URL: s.URL}, s.host)
}

func TestEachRedirectIsChecked(t *testing.T) {
	target := serve(t, echo)
	front := serve(t, http.RedirectHandler(target.URL, http.StatusTemporaryRedirect).ServeHTTP)
	request := abi.HTTPRequest{Method: "POST", URL: front.URL, Body: []byte("x"), Redirects: 1}
	wantDenied(t, allow(t, front.host), request, target.host)
	wantDenied(t, allow(t, front.host, "*"), request, target.host)
	if n := target.connections.Load(); n != 0 {
		t.Errorf("made %d connections", n)
	}

	both := allow(t, front.host, target.host)
	if got, err := both.Do(t.Context(), request); err != nil || string(got.Body) != "POST x" {
		t.Errorf("followed: got %q, %v", got.Body, err)
	}
	request.Redirects = 0
	if got, err := both.Do(t.Context(), request); err != nil || got.Status != http.StatusTemporaryRedirect {
		t.Errorf("not followed: got %d, %v", got.Status, err)
	}
}

func TestBodiesAreCapped(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		size := abi.MaxHTTPBodySize + 1
		var body io.Writer = w
		switch r.URL.Path {
		case "/largest":
			size--
		case "/declared":
			w.Header().Set("Content-Length", strconv.Itoa(size))
		case "/compressed":
			w.Header().Set("Content-Encoding", "gzip")
			zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
			defer func() { _ = zipped.Close() }()
			body = zipped
		}
		_, _ = body.Write(make([]byte, size))
	})
	c := allow(t, s.host)
	if got, err := c.Do(t.Context(), abi.HTTPRequest{URL: s.URL + "/largest"}); err != nil || len(got.Body) != abi.MaxHTTPBodySize {
		t.Errorf("got %d bytes, %v", len(got.Body), err)
	}
	if _, err := c.Do(t.Context(), abi.HTTPRequest{Method: "HEAD", URL: s.URL + "/declared"}); err != nil {
		t.Errorf("HEAD of a large file: %v", err)
	}
	for _, request := range []abi.HTTPRequest{
		{URL: s.URL + "/declared"},
		{URL: s.URL + "/chunked"},
		{URL: s.URL + "/compressed"},
		{URL: s.URL + "/largest", Body: make([]byte, abi.MaxHTTPBodySize+1)},
	} {
		if _, err := c.Do(t.Context(), request); err == nil || !strings.Contains(err.Error(), "16 MiB") {
			t.Errorf("%s: got %v", request.URL, err)
		}
	}
}

func TestAStalledBodyIsInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		if r.URL.Path == "/cancel" {
			cancel()
		}
		<-r.Context().Done()
	})
	c := allow(t, s.host)
	if _, err := c.Do(ctx, abi.HTTPRequest{URL: s.URL + "/cancel"}); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: got %v", err)
	}
	if _, err := c.Do(t.Context(), abi.HTTPRequest{URL: s.URL, Timeout: 20 * time.Millisecond}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("timed out: got %v", err)
	}
}

func TestInvalidRequestsAreNotSent(t *testing.T) {
	s := serve(t, echo)
	c := allow(t, s.host)
	for want, request := range map[string]abi.HTTPRequest{
		"http://":      {URL: "ftp://" + s.host},
		"invalid port": {URL: s.URL + "x/?token=hunter2"},
		"CONNECT":      {Method: "CONNECT", URL: s.URL},
		"Host header":  {URL: s.URL, Headers: []abi.Header{{Name: "host", Value: "other.test"}}},
		"header field": {URL: s.URL, Headers: []abi.Header{{Name: "Tag", Value: "a\r\nOther: b"}}},
		"256 KiB":      {URL: s.URL + "/" + strings.Repeat("x", maxHeaderBytes)},
	} {
		if _, err := c.Do(t.Context(), request); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want an error about %q", err, want)
		}
	}
	if n := s.connections.Load(); n != 0 {
		t.Errorf("made %d connections", n)
	}
}

type tagger struct{ next http.RoundTripper }

func (t tagger) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Tag", "traced")
	return t.next.RoundTrip(r)
}

func TestWrapSeesRequestsAndKeepsTheRules(t *testing.T) {
	s, other := serve(t, echo), serve(t, echo)
	c, err := New([]string{s.host}, func(next http.RoundTripper) http.RoundTripper { return tagger{next} })
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	got, err := c.Do(t.Context(), abi.HTTPRequest{URL: s.URL})
	if err != nil || !slices.Contains(got.Headers, abi.Header{Name: "Tag", Value: "traced"}) {
		t.Errorf("got %v, %v", got.Headers, err)
	}
	wantDenied(t, c, abi.HTTPRequest{URL: other.URL}, other.host)
}
