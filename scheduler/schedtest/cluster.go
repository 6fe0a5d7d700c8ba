package schedtest

import (
	"context"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"
)

// Cluster is a Redis Cluster of three primaries.
type Cluster struct {
	*Server // for all of them
	Nodes   []*Server
}

// NewCluster starts a Cluster, which takes two seconds.
func NewCluster(t testing.TB) *Cluster {
	t.Helper()
	const primaries, slots = 3, 16384
	c := &Cluster{}
	var clients []*redis.Client
	for i := range primaries {
		bus := FreePort(t)
		node := Redis(t, "--cluster-enabled", "yes", "--cluster-port", bus)
		client := node.Client(t, "")
		Do(t, client, "cluster", "addslotsrange", i*slots/primaries, (i+1)*slots/primaries-1)
		Do(t, client, "cluster", "set-config-epoch", i+1)
		host, port, _ := net.SplitHostPort(node.Addr)
		for _, earlier := range clients {
			Do(t, earlier, "cluster", "meet", host, port, bus)
		}
		c.Nodes, clients = append(c.Nodes, node), append(clients, client)
	}
	for _, client := range clients {
		Eventually(t, "the Cluster to form", func() bool {
			return strings.Contains(client.ClusterInfo(t.Context()).Val(), "cluster_state:ok")
		})
	}
	c.Server = &Server{URL: "redis+cluster://" + c.Nodes[0].Addr, Addr: c.Nodes[0].Addr}
	return c
}

// Do runs a command that must succeed.
func Do(t testing.TB, client *redis.Client, command ...any) {
	t.Helper()
	if err := client.Do(t.Context(), command...).Err(); err != nil {
		t.Fatalf("%.200v: %v", command, err)
	}
}

// NodeOf returns the index of the node that has a key.
func (c *Cluster) NodeOf(t testing.TB, key string) int {
	t.Helper()
	address := c.Client(t, key).Options().Addr
	return slices.IndexFunc(c.Nodes, func(node *Server) bool { return node.Addr == address })
}

// MoveSlot moves the slot of a key to the next node, as a resharding does. It
// calls midway when each of the two nodes has some of the keys.
func (c *Cluster) MoveSlot(t testing.TB, key string, midway func()) {
	t.Helper()
	ctx, at := t.Context(), c.NodeOf(t, key)
	next := c.Nodes[(at+1)%len(c.Nodes)]
	from, to, third := c.Nodes[at].Client(t, ""), next.Client(t, ""), c.Nodes[(at+2)%len(c.Nodes)].Client(t, "")
	slot, source, target := int(from.ClusterKeySlot(ctx, key).Val()), from.ClusterMyID(ctx).Val(), to.ClusterMyID(ctx).Val()
	host, port, _ := net.SplitHostPort(next.Addr)
	Do(t, to, "cluster", "setslot", slot, "importing", source)
	Do(t, from, "cluster", "setslot", slot, "migrating", target)
	for batch := 3; ; batch = 100 {
		keys, err := from.ClusterGetKeysInSlot(ctx, slot, batch).Result()
		if err != nil {
			t.Fatal(err)
		}
		if len(keys) == 0 {
			break
		}
		command := []any{"migrate", host, port, "", 0, 30_000, "keys"}
		for _, key := range keys {
			command = append(command, key)
		}
		if Do(t, from, command...); batch == 3 {
			midway()
		}
	}
	for _, client := range []*redis.Client{to, from, third} {
		Do(t, client, "cluster", "setslot", slot, "node", target)
	}
}

var shared struct {
	sync.Mutex
	cluster  *Cluster
	cleanups []func()
}

// SharedCluster returns one Cluster for all the tests of a package, each of which
// must keep to its own namespace. The package's TestMain must call [Main].
func SharedCluster(t testing.TB) *Server {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	if shared.cluster == nil {
		shared.cluster = NewCluster(outliving{t})
	}
	return shared.cluster.Server
}

// Main runs a package's tests, and then stops what they shared.
func Main(m *testing.M) {
	m.Run()
	for _, cleanup := range slices.Backward(shared.cleanups) {
		cleanup()
	}
}

// outliving is a test whose servers and folders last until [Main] ends.
type outliving struct{ testing.TB }

func (outliving) Cleanup(cleanup func()) { shared.cleanups = append(shared.cleanups, cleanup) }

func (outliving) Context() context.Context { return context.Background() }

func (o outliving) TempDir() string {
	dir, err := os.MkdirTemp("", "schedtest-")
	if err != nil {
		o.Fatal(err)
	}
	o.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}
