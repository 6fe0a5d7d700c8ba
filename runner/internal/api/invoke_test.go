package api_test

import (
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/wasmrunner/wasm-runner/runner/internal/api"
	"github.com/wasmrunner/wasm-runner/runner/internal/api/apitest"
	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

func TestInvoke(t *testing.T) {
	c := setup(t)
	apitest.Deploy(t, c.Scheduler, "guest", func(s *scheduler.Settings) { s.Backoff = 0 })
	c.Work()
	const invoke = "POST /v1/functions/guest/invoke?wait=5m"

	for output, contentType := range map[string]string{
		`{"n": 9007199254740993}`:         "application/json",
		"<!doctype html><h1>a page</h1>":  "text/plain; charset=utf-8",
		"":                                "text/plain; charset=utf-8",
		"\x89PNG\r\n\x1a\n":               "application/octet-stream",
		strings.Repeat("\xff\x00", 1<<21): "application/octet-stream",
	} {
		r := c.as(apitest.ProducerToken).with("Accept", "text/html").expect(200, invoke, output)
		equal(t, "the output", r.body, output)
		equal(t, "its type", r.header.Get("Content-Type"), contentType)
		equal(t, "sniffing", r.header.Get("X-Content-Type-Options"), "nosniff")
	}

	const failing = `{"log": "dialling", "step": "charge", "progress": "half way", "fail": "card declined"}`
	c.expect(502, invoke, failing).has(`"job_failed"`, "card declined", `"attempts":1`)
	id := c.expect(502, invoke+"&retries=2", failing).has(`"attempts":3`).header.Get("Runner-Job-Id")
	c.expect(502, "GET /v1/jobs/"+id+"/output").has("card declined")
	c.expect(200, "GET /v1/jobs/"+id).has(`"logs":"dialling`, `"name":"charge"`)
	equal(t, "attempts that a producer sees", len(c.as(apitest.ProducerToken).expect(200, "GET /v1/jobs/"+id).job().History), 0)
	equal(t, "jobs with that error", c.count("error=declined&version=1"), 2)

	parent := c.expect(200, invoke, `{"children": [1, 2]}`).header.Get("Runner-Job-Id")
	c.expect(200, "GET /v1/jobs/"+parent)
	c.expect(200, "GET /v1/status").has(`"capacity"`)
}

func TestInvokeThatOutlastsItsWaitAnswersWithTheJob(t *testing.T) {
	c := setup(t)
	cancelled := c.expect(202, "POST /v1/functions/idle/invoke?wait=0s").job().ID
	c.expect(200, "POST /v1/jobs/"+cancelled+"/cancel")
	c.expect(409, "GET /v1/jobs/"+cancelled+"/output?wait=1m").has("job_cancelled")

	r := c.expect(202, "POST /v1/functions/idle/invoke?wait=20ms").has(`"state":"ready"`)
	output := "GET " + r.header.Get("Location") + "/output"
	c.expect(202, output)
	c.Work()
	c.expect(200, output+"?wait=1m")
}

// invokeMany starts invokes of "idle", and returns once they are all queued.
func (c client) invokeMany(n, wantStatus int) *sync.WaitGroup {
	var callers sync.WaitGroup
	for range n {
		callers.Go(func() {
			equal(c.t, "the status", c.send("POST /v1/functions/idle/invoke?wait=5m", nil).status, wantStatus)
		})
	}
	schedtest.Eventually(c.t, "every invoke to be queued", func() bool {
		function, err := c.Scheduler.Function(c.t.Context(), "idle")
		return err == nil && function.Jobs[scheduler.Ready] == int64(n)
	})
	return &callers
}

func TestWaitingInvokesShareRedisConnections(t *testing.T) {
	t.Parallel()
	server := schedtest.Redis(t)
	c := connect(t, server.Open(t))
	callers := c.invokeMany(2000, 200)

	admin := redis.NewClient(&redis.Options{Addr: server.Addr})
	defer admin.Close()
	connections, err := strconv.Atoi(admin.InfoMap(t.Context(), "clients").Item("Clients", "connected_clients"))
	if err != nil || connections > 50 {
		t.Errorf("2000 waiting invokes hold %d connections (%v)", connections, err)
	}
	c.Work()
	callers.Wait()
}

func TestShutdownAnswersWaitingInvokes(t *testing.T) {
	c := setup(t)
	callers := c.invokeMany(3, 202)
	spare, err := net.Dial("tcp", c.Address.String())
	apitest.Check(t, err)
	defer spare.Close()
	c.Stop()
	callers.Wait()
}

func TestReadinessFollowsTheWorker(t *testing.T) {
	var ready atomic.Bool
	c := setup(t, func(config *api.Config) { config.Ready = ready.Load })
	c.expect(503, "GET /readyz").has("not taking jobs")
	c.expect(200, "GET /healthz?from=probe")
	ready.Store(true)
	c.expect(200, "GET /readyz")
}

func TestRedisThatIsFullOrDown(t *testing.T) {
	t.Parallel()
	server := schedtest.Redis(t)
	c := connect(t, server.Open(t))
	admin := redis.NewClient(&redis.Options{Addr: server.Addr, MaxRetries: -1})
	defer admin.Close()

	apitest.Check(t, admin.ConfigSet(t.Context(), "maxmemory", "1").Err())
	c.expect(503, "POST /v1/functions/idle/jobs").has("redis_full")
	c.expect(200, "GET /v1/status")
	c.expect(200, "GET /v1/activity")

	admin.ShutdownNoSave(t.Context())
	c.expect(503, "GET /readyz")
	c.expect(200, "GET /healthz")
	c.expect(200, "GET /metrics").has("runner_redis_up 0")

	// Closed, the scheduler gives a read at once the error that it would give after waiting for Redis to return.
	apitest.Check(t, c.Scheduler.Close())
	equal(t, "Retry-After", c.expect(503, "GET /v1/status").has("unavailable").header.Get("Retry-After"), "1")
}
