package schedtest

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
)

// A full copy from disk starts at once; one without waits for more replicas.
var promptSync = []string{"--repl-diskless-sync", "no"}

// Replicated starts a primary and its replica.
func Replicated(t testing.TB) (primary, replica *Server) {
	t.Helper()
	primary, replica = Redis(t, promptSync...), Redis(t, promptSync...)
	replica.follow(t, primary)
	return primary, replica
}

func (s *Server) follow(t testing.TB, primary *Server) {
	t.Helper()
	host, port, _ := net.SplitHostPort(primary.Addr)
	own, other := s.Client(t, ""), primary.Client(t, "")
	Do(t, own, "replicaof", host, port)
	Eventually(t, "the replica to catch up", func() bool {
		return strings.Contains(own.Info(t.Context(), "replication").Val(), "master_link_status:up") &&
			strings.Contains(other.Info(t.Context(), "replication").Val(), "state=online")
	})
}

// Sentinel is a primary and a replica, watched by one Sentinel.
type Sentinel struct {
	*Server          // for whichever is the primary
	Primary, Replica *Server
	client           *redis.SentinelClient
}

const primaryName = "main"

// NewSentinel starts the three servers.
func NewSentinel(t testing.TB) *Sentinel {
	t.Helper()
	s := &Sentinel{}
	s.Primary, s.Replica = Replicated(t)
	file := filepath.Join(t.TempDir(), "sentinel.conf")
	config := fmt.Sprintf("sentinel monitor %[1]s %s 1\nsentinel down-after-milliseconds %[1]s 2000\nsentinel failover-timeout %[1]s 4000\n",
		primaryName, strings.Replace(s.Primary.Addr, ":", " ", 1))
	if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	watcher := Configured(t, file, "--sentinel")
	s.Server = &Server{URL: "redis+sentinel://" + watcher.Addr + "?master_name=" + primaryName, Addr: watcher.Addr}
	s.primary = func() *Server { return s.Primary }
	s.client = redis.NewSentinelClient(&redis.Options{Addr: watcher.Addr})
	t.Cleanup(func() { _ = s.client.Close() })
	s.awaitReplica(t)
	return s
}

func (s *Sentinel) awaitReplica(t testing.TB) {
	t.Helper()
	Eventually(t, "Sentinel to see the replica", func() bool {
		replicas := s.client.Replicas(t.Context(), primaryName).Val()
		return len(replicas) == 1 && replicas[0]["flags"] == "slave" && replicas[0]["role-reported"] == "slave" && replicas[0]["runid"] != ""
	})
}

func (s *Sentinel) awaitPromotion(t testing.TB) {
	t.Helper()
	Eventually(t, "Sentinel to promote the replica", func() bool {
		primary := s.client.Master(t.Context(), primaryName).Val()
		return net.JoinHostPort(primary["ip"], primary["port"]) == s.Replica.Addr
	})
	s.Primary, s.Replica = s.Replica, s.Primary
}

// Crash kills the primary, and returns once the replica has its place.
func (s *Sentinel) Crash(t testing.TB) {
	t.Helper()
	s.Primary.Kill()
	s.awaitPromotion(t)
}

// Switch has Sentinel promote the replica while the primary still takes writes,
// as an operator does before maintenance.
func (s *Sentinel) Switch(t testing.TB) {
	t.Helper()
	Eventually(t, "Sentinel to start a failover", func() bool { return s.client.Failover(t.Context(), primaryName).Err() == nil })
	s.awaitPromotion(t)
}

// Rejoin makes the former primary a replica, which drops whatever it alone had.
func (s *Sentinel) Rejoin(t testing.TB) {
	t.Helper()
	if s.Replica.exited.Err() != nil {
		s.Replica.Restart(t)
	}
	s.Replica.follow(t, s.Primary)
	s.awaitReplica(t)
}
