package api_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wasmrunner/wasm-runner/runner/internal/api/apitest"
	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

// configure replaces the settings of "idle".
func (c client) configure(settings string) {
	c.t.Helper()
	c.expect(200, "POST /v1/deployments", `{"functions": [{"name": "idle", "settings": `, settings, `}]}`)
}

// The answer to an enqueue is not read from Redis, so it could drift from what is there.
func TestEnqueueAnswersWithTheStoredJob(t *testing.T) {
	c := setup(t).as(apitest.ProducerToken)
	c.as(apitest.Token).configure(`{"priority": 7}`)
	first := c.enqueue("")
	for query, want := range map[string]string{
		"":                                 `"state":"ready","priority":7`,
		"priority=-3&group=acme&retries=0": `"priority":-3`,
		"delay=1h":                         `"state":"scheduled"`,
		"at=2070-03-01T14:30:00%2B01:00":   `"run_at":"2070-03-01T13:30:00.000Z"`,
		"at=2070-03-01+14:30":              `"run_at":"2070-03-01T14:30:00.000Z"`,
		"at=2001-01-01":                    `"state":"ready"`,
		"key=k&debounce=1m":                `"key":"k"`,
		"lock=account:1":                   `"lock":"account:1"`,
		"after=" + first:                   `"state":"waiting"`,
	} {
		r := c.expect(202, "POST /v1/functions/idle/jobs?"+query, "\xff\x00").has(want, `"payload_base64":"/wA="`)
		equal(t, "the job of ?"+query, r.body, c.expect(200, "GET "+r.header.Get("Location")).body)
	}
}

func TestPayloadIsUnchangedWhateverItsType(t *testing.T) {
	c := setup(t).with("Content-Type", "application/x-www-form-urlencoded")
	for _, payload := range []string{"", "priority=5&a=%zz", "\uFEFF9007199254740993\r\n", strings.Repeat("\xfe", scheduler.MaxPayload)} {
		equal(t, "the payload", c.expect(200, "GET /v1/jobs/"+c.enqueue("", payload)+"/payload").body, payload)
	}
}

func TestBadEnqueueNamesItsCauseAndStoresNothing(t *testing.T) {
	c := setup(t)
	for query, want := range map[string]string{
		"priorty=1":                    `did you mean \"priority\"`,
		"wait=1s":                      "not a parameter",
		"priority=high":                "whole number",
		"priority=1001":                "-1000 to 1000",
		"priority=1&priority=2":        "2 times",
		"delay=soon":                   "30s",
		"delay=-1s":                    "duration",
		"key=":                         "key is empty",
		"at=01/02/2070":                "a time such as",
		"at=2070-01-02T10:00:00+01:00": "%2B",
		"debounce=1s":                  "needs a key",
		"lock=a%0Ab":                   "control characters",
		"lock=%zz":                     "cannot be read",
	} {
		c.expect(400, "POST /v1/functions/idle/jobs?"+query).has(`"code":"invalid"`, want)
	}
	c.expect(404, "POST /v1/functions/idel/jobs").has(`"not_deployed"`, `did you mean \"idle\"`)
	c.expect(404, "POST /v1/functions/idle/jobs?after=1000000000000000").has("1000000000000000")
	c.with("Content-Encoding", "gzip").expect(415, "POST /v1/functions/idle/jobs", "x")
	c.expect(400, "POST /v1/functions/idle/invoke?wait=6m").has("5m")
	equal(t, "the allowed method", c.expect(405, "GET /v1/functions/idle/jobs").header.Get("Allow"), "POST")
	equal(t, "the type", c.expect(404, "GET /v2/jobs").header.Get("Content-Type"), "application/problem+json")

	unsized := io.MultiReader(strings.NewReader(strings.Repeat("x", scheduler.MaxPayload+1)))
	equal(t, "the status of a long stream", c.send("POST /v1/functions/idle/jobs", unsized).has("4MiB").status, 413)
	equal(t, "the status of a long body that is not sent", c.declare(scheduler.MaxPayload+1, false), 413)
	equal(t, "the status of half a body", c.declare(10, true), 400)
	equal(t, "jobs", c.count(""), 0)
}

// declare starts an enqueue of so many bytes, sends one, and returns the status.
func (c client) declare(length int, hangUp bool) int {
	conn, err := net.Dial("tcp", c.Address.String())
	apitest.Check(c.t, err)
	defer conn.Close()
	fmt.Fprintf(conn, "POST /v1/functions/idle/jobs HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\nx", apitest.Token, length)
	if hangUp {
		apitest.Check(c.t, conn.(*net.TCPConn).CloseWrite())
	}
	apitest.Check(c.t, conn.SetReadDeadline(time.Now().Add(30*time.Second)))
	answer, err := http.ReadResponse(bufio.NewReader(conn), nil)
	apitest.Check(c.t, err)
	defer answer.Body.Close()
	return answer.StatusCode
}

func TestFullQueueSaysWhenToRetry(t *testing.T) {
	c := setup(t)
	c.configure(`{"max_queued": 1}`)
	c.enqueue("")
	equal(t, "Retry-After", c.expect(429, "POST /v1/functions/idle/jobs").has("queue_full").header.Get("Retry-After"), "1")
	c.expect(429, "POST /v1/jobs", `{"jobs": [{"function": "idle"}, {"function": "idle"}]}`)
}

func TestIdempotencyKey(t *testing.T) {
	c := setup(t)
	keyed := c.with("Idempotency-Key", "order-1")
	var racing sync.WaitGroup
	for range 20 {
		racing.Go(func() {
			equal(t, "the status", keyed.send("POST /v1/functions/idle/jobs", strings.NewReader("a")).status, 202)
		})
	}
	racing.Wait()
	equal(t, "jobs", c.count(""), 1)

	id := c.with("Idempotency-Key", `"order-1"`).enqueue("", "a")
	keyed.expect(422, "POST /v1/functions/idle/jobs", "b").has("key_reused", id)
	keyed.expect(400, "POST /v1/functions/idle/jobs?key=other", "a")

	c.Work()
	c.expect(200, "GET /v1/jobs/"+id+"?wait=1m").has(`"state":"succeeded"`)
	again := keyed.expect(202, "POST /v1/functions/idle/jobs", "a").has(id, `"state":"succeeded"`)
	equal(t, "Runner-Duplicate", again.header.Get("Runner-Duplicate"), "true")
	equal(t, "the job invoked", keyed.expect(200, "POST /v1/functions/idle/invoke", "a").header.Get("Runner-Job-Id"), id)
	equal(t, "jobs", c.count(""), 1)
}

func TestIdempotencyKeyOutlivesRetentionButNotADelete(t *testing.T) {
	c := setup(t).with("Idempotency-Key", "order-1")
	c.configure(`{"keep": "0s"}`)
	deleted := c.enqueue("")
	c.expect(204, "DELETE /v1/jobs/"+deleted)
	dropped := c.enqueue("")
	equal(t, "the deleted job came back", dropped == deleted, false)

	c.Work()
	schedtest.Eventually(t, "retention to drop the job", func() bool { return c.send("GET /v1/jobs/"+dropped, nil).status == 404 })
	c.expect(409, "POST /v1/functions/idle/jobs").has("job_gone", dropped)
	c.expect(409, "POST /v1/functions/idle/invoke").has("job_gone", dropped)
	c.with("Idempotency-Key", "").expect(200, "POST /v1/functions/idle/invoke?wait=1m")
}

type bulkAnswer struct {
	Accepted, Refused int
	Jobs              []struct {
		ID        string
		Duplicate bool
		Error     struct{ Code string }
	}
}

func TestBulkEnqueue(t *testing.T) {
	c := setup(t).with("Idempotency-Key", "batch")
	const body = "\uFEFF" + `{"jobs": [
		{"function": "idle", "payload": "text\n"},
		{"function": "idle", "payload": {"n": 9007199254740993}, "priority": 5, "delay": "1d", "key": "own"},
		{"function": "idle", "payload_base64": "/wA="}
	]}` + "\r\n"
	first := decoded[bulkAnswer](c.expect(202, "POST /v1/jobs", body))
	again := decoded[bulkAnswer](c.expect(202, "POST /v1/jobs", body))
	for i, want := range []string{"text\n", `{"n": 9007199254740993}`, "\xff\x00"} {
		equal(t, "the payload", c.expect(200, "GET /v1/jobs/"+first.Jobs[i].ID+"/payload").body, want)
		equal(t, "the id sent again", again.Jobs[i].ID, first.Jobs[i].ID)
		equal(t, "duplicate", again.Jobs[i].Duplicate, true)
	}
	c.expect(200, "GET /v1/jobs/"+first.Jobs[1].ID).has(`"state":"scheduled","priority":5`, `"key":"own"`)
	c.expect(202, "POST /v1/jobs", `{"jobs": []}`).has(`"jobs":[]`)
}

func TestBulkEnqueueSaysWhichJobsItRefused(t *testing.T) {
	c := setup(t)
	c.configure(`{"max_queued": 1}`)
	const good = `{"function": "idle"}`
	for body, want := range map[string]string{
		``:                    "empty",
		`[` + good + `]`:      "JSON array",
		`{"jobs": {}}`:        "must be an array",
		`{"jobs": []} {}`:     "one object",
		`{"jobs": [` + good:   "cannot be read",
		"{\"jobs\":\"\xff\"}": "UTF-8",
		`{"jobs": [` + good + `, {"function": "idle", "priority": 5000}]}`:                       "jobs[1]: priority",
		`{"jobs": [` + good + `, {"function": "idle", "priority": "5"}]}`:                        "jobs[1] cannot have a JSON string as priority",
		`{"jobs": [` + good + `, {"function": "idle", "dealy": "5s"}]}`:                          "dealy",
		`{"jobs": [` + good + `, {"function": "idle", "payload": 1, "payload_base64": "AA=="}]}`: "give one",
	} {
		c.expect(400, "POST /v1/jobs", body).has(want)
	}
	c.expect(413, "POST /v1/jobs", `{"jobs": [`, strings.Repeat(good+",", 10_000), good, `]}`).has("10000")
	equal(t, "jobs", c.count(""), 0)

	got := decoded[bulkAnswer](c.expect(207, "POST /v1/jobs", `{"jobs": [{"function": "absent"},`, good, ",", good, `]}`))
	equal(t, "the tally", [2]int{got.Accepted, got.Refused}, [2]int{1, 2})
	equal(t, "the codes", [3]string{got.Jobs[0].Error.Code, got.Jobs[1].Error.Code, got.Jobs[2].Error.Code}, [3]string{"not_deployed", "", "queue_full"})
}
