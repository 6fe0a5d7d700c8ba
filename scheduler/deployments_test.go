//go:build unix

package scheduler_test

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2/server"

	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

// at opens the namespace "default" by a URL.
func at(t *testing.T, url string) *harness {
	t.Helper()
	server := &schedtest.Server{URL: url}
	return &harness{Scheduler: server.OpenNamespace(t, "default"), t: t, tb: t, ctx: t.Context(), server: server}
}

// exercise uses every kind of connection and command: scripts, blobs, reads, a blocking pop and a subscription.
func (h *harness) exercise() {
	h.t.Helper()
	h.deploy("f", nil, scheduler.Trigger{Name: "yearly", Function: "f", Schedule: "@yearly"})
	w, large := h.join(), bytes.Repeat([]byte("large"), 20_000)
	made, err := h.Submit(h.ctx, spec{Function: "f", Payload: large, Key: "key", Lock: "lock", Group: "group"})
	h.must(err)
	schedtest.Eventually(h.tb, "a wake-up", func() bool {
		woken, _ := w.AwaitWork(h.ctx)
		return woken
	})
	claim := w.claim(1)[0]
	h.must(h.LoadPayload(h.ctx, claim))
	transaction := h.Begin(claim, "f")
	h.must(transaction.Add("n", 1))
	h.must(w.report(scheduler.Report{Claim: claim, Verb: scheduler.VerbSucceed, Output: claim.Payload, Transaction: transaction}))
	job, err := h.Wait(h.ctx, made.ID)
	h.must(err)
	equal(h, "whether the output is whole", bytes.Equal(job.Output, large), true)
	equal(h, "the counter", h.entry("n"), "1")
	_, err = h.RecordActivity(h.ctx, scheduler.ActivitySample{})
	h.must(err)
	page, err := h.List(h.ctx, scheduler.Filter{}, "", 10)
	h.must(err)
	equal(h, "the number of jobs listed", len(page.Jobs), 1)
	h.do(scheduler.ActionDelete, made.ID)
	h.sweep()
	h.must(w.Leave(h.ctx))
	h.redisStatus()
}

func (h *harness) entry(key string) string {
	h.t.Helper()
	entry, err := h.Store("f").Get(h.ctx, key)
	h.must(err)
	return string(entry.Value)
}

func (h *harness) redisStatus() (status scheduler.RedisStatus, warnings string) {
	h.t.Helper()
	all, err := h.Status(h.ctx)
	h.must(err)
	return all.Redis, strings.Join(all.Warnings, "\n")
}

func TestPassword(t *testing.T) {
	t.Parallel()
	const password = "hun/?#@%&;+ter2"
	address := schedtest.Redis(t, "--requirepass", password).Addr
	at(t, "redis://:"+url.QueryEscape(password)+"@"+address+"/3").exercise()
	openError(t, "redis://:hunter2@"+address, scheduler.ErrUnavailable, "refused the user or password")
	openError(t, "redis://"+address, scheduler.ErrUnavailable, "refused the user or password")
}

// addDocumentedUser runs the command of the deployment guide, with the password "hunter2".
func addDocumentedUser(t *testing.T, server *schedtest.Server, moreRules ...any) {
	t.Helper()
	guide, err := os.ReadFile("../docs/deployment.md")
	if err != nil {
		t.Fatal(err)
	}
	var command []any
	for word := range strings.FieldsSeq(string(regexp.MustCompile(`ACL SETUSER .*`).Find(guide))) {
		command = append(command, strings.Replace(word, "PASSWORD", "hunter2", 1))
	}
	schedtest.Do(t, server.Client(t, ""), append(command, moreRules...)...)
}

func TestDocumentedUser(t *testing.T) {
	t.Parallel()
	server, _ := schedtest.Replicated(t)
	url := "redis://runner:hunter2@" + server.Addr
	addDocumentedUser(t, server)
	at(t, url).exercise()
	for _, denial := range server.Client(t, "").ACLLog(t.Context(), 100).Val() {
		if denial.Object != "config|get" {
			t.Errorf("the user was denied %s", denial.Object)
		}
	}
	if _, err := scheduler.Open(t.Context(), scheduler.Options{URL: url, Namespace: "other"}); err == nil {
		t.Error("the user could open another namespace")
	}
	addDocumentedUser(t, server, "resetchannels")
	openError(t, url, scheduler.ErrUnavailable, "&runner:{default}:*")
}

func TestServerThatTellsNothing(t *testing.T) {
	t.Parallel()
	h := at(t, schedtest.Redis(t, "--rename-command", "CONFIG", "", "--rename-command", "INFO", "").URL)
	h.exercise()
	status, _ := h.redisStatus()
	equal(h, "the persistence", status.Persistence, "unknown")
}

func TestTLS(t *testing.T) {
	t.Parallel()
	cert, key := schedtest.Certificate(t)
	files := "tls_ca=" + cert + "&tls_cert=" + cert + "&tls_key=" + key
	secure := func(port string, more ...string) []string {
		return append(more, "--tls-port", port, "--tls-cert-file", cert, "--tls-key-file", key, "--tls-ca-cert-file", cert)
	}
	port := schedtest.FreePort(t)
	schedtest.Redis(t, secure(port, "--requirepass", "hunter2")...)
	base := "rediss://:hunter2@127.0.0.1:" + port + "?"
	at(t, base+files).exercise()
	other, _ := schedtest.Certificate(t)
	openError(t, base+strings.Replace(files, cert, other, 1), scheduler.ErrUnavailable, "certificate")
	openError(t, base+"tls_ca="+cert, scheduler.ErrUnavailable, port)

	t.Run("sentinel", func(t *testing.T) {
		config, own := filepath.Join(t.TempDir(), "sentinel.conf"), schedtest.FreePort(t)
		if err := os.WriteFile(config, []byte("sentinel monitor main 127.0.0.1 "+port+" 1\nsentinel auth-pass main hunter2\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		schedtest.Configured(t, config, secure(own, "--requirepass", "own", "--tls-replication", "yes", "--sentinel")...)
		base := "rediss+sentinel://:own@127.0.0.1:" + own + "/2?password=hunter2&" + files
		at(t, base+"&master_name=main").exercise()
		openError(t, base+"&master_name=mistyped", scheduler.ErrUnavailable, "mistyped", "knows no primary")
	})
	t.Run("cluster", func(t *testing.T) {
		port := schedtest.FreePort(t)
		node := schedtest.Redis(t, secure(port, "--cluster-enabled", "yes", "--cluster-port", schedtest.FreePort(t), "--tls-cluster", "yes")...)
		schedtest.Do(t, node.Client(t, ""), "cluster", "addslotsrange", 0, 16383)
		at(t, "rediss+cluster://127.0.0.1:"+port+"?"+files).exercise()
	})
}

func TestUnixSocket(t *testing.T) {
	t.Parallel()
	socket := filepath.Join(t.TempDir(), "s")
	schedtest.Redis(t, "--unixsocket", socket, "--requirepass", "hunter2")
	at(t, "unix://:hunter2@"+socket+"?db=1").exercise()
}

func TestUnfitServersAreRefused(t *testing.T) {
	t.Parallel()
	openError(t, schedtest.Redis(t, "--maxmemory-policy", "allkeys-lru").URL, scheduler.ErrUnavailable, "allkeys-lru", "noeviction")
	openError(t, schedtest.Redis(t, "--maxmemory-policy", "allkeys-lfu", "--rename-command", "CONFIG", "").URL, scheduler.ErrUnavailable, "allkeys-lfu")
	_, replica := schedtest.Replicated(t)
	openError(t, replica.URL, scheduler.ErrUnavailable, "it is a replica")
	openError(t, "redis://"+schedtest.SharedCluster(t).Addr, scheduler.ErrUnavailable, "redis+cluster://")

	old, err := server.NewServer("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer old.Close()
	_ = old.Register("INFO", func(c *server.Peer, _ string, _ []string) { c.WriteBulk("# Server\r\nredis_version:6.2.14\r\n") })
	_ = old.Register("HGET", func(c *server.Peer, _ string, _ []string) { c.WriteNull() })
	openError(t, "redis://"+old.Addr().String(), scheduler.ErrUnavailable, "6.2.14", "7.0 or later")
}

func TestStatusSaysWhatARestartWouldLose(t *testing.T) {
	t.Parallel()
	for want, server := range map[string]*schedtest.Server{
		"none": schedtest.Redis(t), "snapshots": schedtest.Redis(t, "--save", "3600", "1"), "aof": schedtest.Configured(t, "../docs/redis.conf"),
	} {
		h := newHarness(t, server)
		status, warnings := h.redisStatus()
		equal(h, "the persistence", status.Persistence, want)
		equal(h, "whether there is a warning", warnings != "", want != "aof")
	}
}

// produce enqueues from several goroutines until it is stopped, and then checks
// that each request was acknowledged and made exactly one job.
func (h *harness) produce() (more func(), stop func()) {
	ctx, cancel := context.WithCancel(h.ctx)
	var producers sync.WaitGroup
	var acknowledged sync.Map
	var count atomic.Int64
	for range 4 {
		producers.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(2 * time.Millisecond) {
				made, err := h.Enqueue(h.ctx, spec{Function: "f"})
				if err != nil && h.ctx.Err() == nil {
					h.tb.Errorf("an enqueue failed: %v", err)
				}
				acknowledged.Store(made.ID, nil)
				count.Add(1)
			}
		})
	}
	h.tb.Cleanup(producers.Wait)
	more = func() {
		goal := count.Load() + 50
		schedtest.Eventually(h.tb, "more enqueues", func() bool { return count.Load() >= goal })
	}
	return more, func() {
		cancel()
		producers.Wait()
		equal(h, "the number of jobs", h.count(scheduler.Ready), int(count.Load()))
		for job, err := range h.Jobs(h.ctx, scheduler.Filter{States: []scheduler.State{scheduler.Ready}}) {
			h.must(err)
			_, known := acknowledged.Load(job.ID)
			equal(h, "whether job "+job.ID+" was acknowledged", known, true)
		}
	}
}

func TestFailoverLosesNoAcknowledgedJob(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(*schedtest.Sentinel, testing.TB){
		"crash": (*schedtest.Sentinel).Crash, "switch": (*schedtest.Sentinel).Switch,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sentinel := schedtest.NewSentinel(t)
			h := at(t, sentinel.URL)
			h.exercise()
			more, stop := h.produce()
			more()
			fail(sentinel, t)
			more()
			stop()
			w := h.join()
			w.succeed(w.claim(10)...)
			equal(h, "the number that succeeded", h.count(scheduler.Succeeded), 10)
		})
	}
}

func TestStalledReplicaLeavesTheOutcomeUnknown(t *testing.T) {
	t.Parallel()
	primary, replica := schedtest.Replicated(t)
	h := newHarness(t, primary)
	h.deploy("f", nil)
	copied := replica.Client(t, "")
	for range 20 {
		equal(h, "whether the replica has an acknowledged job", copied.HExists(h.ctx, h.key("jobs"), h.add("", spec{})).Val(), true)
	}
	h.must(replica.Process.Signal(syscall.SIGSTOP))
	_, err := h.Enqueue(h.ctx, spec{Function: "f", Key: "once"})
	h.refused(err, scheduler.ErrOutcomeUnknown, "outcome unknown", "replica")
	h.must(replica.Process.Signal(syscall.SIGCONT))
	h.add("", spec{Key: "once"})
	equal(h, "the number of jobs", h.count(scheduler.Ready), 21)
}

// Sentinel promotes a replica first, and tells clients a second or two later.
func TestPrimaryPausesWhenItsReplicaLeaves(t *testing.T) {
	t.Parallel()
	primary, replica := schedtest.Replicated(t)
	h := newHarness(t, primary)
	h.deploy("f", nil)
	schedtest.Do(t, replica.Client(t, ""), "replicaof", "no", "one")
	schedtest.Eventually(t, "the primary to notice", func() bool { return !strings.Contains(h.raw.Info(h.ctx, "replication").Val(), "state=online") })

	soon, cancel := context.WithTimeout(h.ctx, time.Second)
	defer cancel()
	_, err := primary.OpenNamespace(t, h.Namespace()).Enqueue(soon, spec{Function: "f", Payload: []byte("a")})
	h.refused(err, scheduler.ErrOutcomeUnknown)
	h.add("b", spec{})
	equal(h, "what ran", h.join().drain(), "a b")
}

func TestCluster(t *testing.T) {
	t.Parallel()
	cluster := schedtest.NewCluster(t)
	t.Run("namespaces on every node", func(t *testing.T) {
		for used := map[int]bool{}; len(used) < len(cluster.Nodes); {
			h := newHarness(t, cluster.Server)
			if node := cluster.NodeOf(t, h.key("")); !used[node] {
				used[node] = true
				h.exercise()
			}
		}
	})
	t.Run("documented user", func(t *testing.T) {
		for _, node := range cluster.Nodes {
			addDocumentedUser(t, node)
		}
		at(t, "redis+cluster://runner:hunter2@"+cluster.Addr).exercise()
	})
	t.Run("slot that moves", func(t *testing.T) {
		h := newHarness(t, cluster.Server)
		h.deploy("f", nil)
		id, w := h.add("held", spec{Lock: "lock"}), h.join()
		held := w.take("held")
		more, stop := h.produce()
		more()
		cluster.MoveSlot(t, h.key(""), func() {
			schedtest.Eventually(t, "a request to be turned away", func() bool {
				return regexp.MustCompile("errorstat_(TRYAGAIN|ASK)").MatchString(h.raw.Info(h.ctx, "errorstats").Val())
			})
		})
		more()
		w.succeed(held)
		h.is(id, scheduler.Succeeded)
		stop()
	})
}

func TestLabelsThatLookLikeKeys(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", func(s *settings) {
			s.GroupConcurrency, s.GroupRate = 1, scheduler.Rate{Count: 1, Per: scheduler.Duration(time.Hour)}
		})
		names := []string{"{a}", "{b}", "{", "}", "{}", "}{", ":", "a", "a:", ":a", "a:b", "f:a", "a b", "*", "runner:{other}:jobs"}
		ids := h.addMany(2*len(names), func(i int) spec {
			name := names[i%len(names)]
			return spec{Function: "f", Key: name, Lock: name, Group: name, Payload: []byte(name)}
		})
		equal(h, "the ids of the second requests", fmt.Sprint(ids[len(names):]), fmt.Sprint(ids[:len(names)]))
		w := h.join()
		claims := w.claim(len(ids))
		equal(h, "the number that run at once", len(claims), len(names))
		w.succeed(claims...)
		for i, name := range names {
			job := h.job(ids[i])
			equal(h, "the job's labels", [3]string{job.Key, job.Lock, job.Group}, [3]string{name, name, name})
			h.do(scheduler.ActionDelete, job.ID)
		}
		equal(h, "what is left", fmt.Sprint(h.leftovers()), "[]")
	})
}
