// Package schedtest gives tests a Redis of their own.
package schedtest

import (
	"context"
	"crypto/rand"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/embedded"
)

// Server is a store that ends with its test.
type Server struct {
	URL  string
	Addr string
	// Process is nil for the embedded store.
	Process *os.Process

	args   []string
	log    string
	exited context.Context
	// primary finds the server that a Sentinel's URL stands for.
	primary func() *Server
}

// Need returns the path of a program. Without it the test is skipped or, when CI=true, fails.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("%s is not installed, and CI must run every test", program)
	}
	if err != nil {
		t.Skipf("%s is not installed", program)
	}
	return path
}

// Eventually waits for a condition, and fails the test after a minute.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	Within(t, time.Minute, what, holds)
}

// Within is [Eventually] with a time limit of the caller's.
func Within(t testing.TB, patience time.Duration, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; !holds(); pause = min(2*pause, 25*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pause)
	}
}

// FreePort returns a loopback port that nothing listened on a moment ago.
func FreePort(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// Embedded starts the embedded store.
func Embedded(t testing.TB) *Server {
	t.Helper()
	store, err := embedded.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(store.Close)
	options, err := redis.ParseURL(store.URL())
	if err != nil {
		t.Fatal(err)
	}
	return &Server{URL: store.URL(), Addr: options.Addr}
}

// Open returns a scheduler on a new namespace.
func (s *Server) Open(t testing.TB) *scheduler.Scheduler {
	t.Helper()
	return s.OpenNamespace(t, "test-"+rand.Text()[:8])
}

// OpenNamespace returns a scheduler that is closed when the test ends.
func (s *Server) OpenNamespace(t testing.TB, namespace string) *scheduler.Scheduler {
	t.Helper()
	opened, err := scheduler.Open(t.Context(), scheduler.Options{URL: s.URL, Namespace: namespace})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = opened.Close() })
	return opened
}

// Client returns a plain connection to the node that has a key, for a test to look behind the scheduler.
func (s *Server) Client(t testing.TB, key string) *redis.Client {
	t.Helper()
	if s.primary != nil {
		return s.primary().Client(t, key)
	}
	if address, ok := strings.CutPrefix(s.URL, "redis+cluster://"); ok {
		cluster := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{address}})
		t.Cleanup(func() { _ = cluster.Close() })
		node, err := cluster.MasterForKey(t.Context(), key)
		if err != nil {
			t.Fatal(err)
		}
		return node
	}
	options, err := redis.ParseURL(s.URL)
	if err != nil {
		t.Fatal(err)
	}
	client := redis.NewClient(options)
	t.Cleanup(func() { _ = client.Close() })
	return client
}
