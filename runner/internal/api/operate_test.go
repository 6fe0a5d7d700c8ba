package api_test

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

func TestListJobs(t *testing.T) {
	c := setup(t)
	c.expect(200, "GET /v1/jobs").has(`"jobs":[]`)
	large := strings.Repeat("x", 5000)
	want := []string{c.enqueue("group=a"), c.enqueue("group=b"), c.enqueue("group=a&delay=1h"), c.enqueue(""), c.enqueue("", large)}
	slices.Reverse(want)

	var got []string
	for cursor, more := "", true; more; more = cursor != "" {
		page := decoded[scheduler.Page](c.expect(200, "GET /v1/jobs?limit=2&cursor="+url.QueryEscape(cursor)))
		for _, job := range page.Jobs {
			got = append(got, job.ID)
		}
		cursor = page.Next
	}
	equal(t, "the ids", strings.Join(got, " "), strings.Join(want, " "))

	for query, want := range map[string]int{
		"state=ready": 4, "state=ready,scheduled": 5, "state=failed&state=scheduled": 1,
		"function=idle&group=a": 2, "since=1h": 5, "since=2070-01-01": 0,
	} {
		equal(t, query, c.count(query), want)
	}
	c.expect(200, "GET /v1/jobs?bodies=true").has(large)
	for _, query := range []string{"state=done", "limit=0", "limit=1001", "cursor=nonsense", "since=lately"} {
		c.expect(400, "GET /v1/jobs?"+query)
	}
}

func TestControlOneJob(t *testing.T) {
	c := setup(t)
	job := "/v1/jobs/" + c.enqueue("")
	c.expect(409, "POST "+job+"/retry").has("ready")
	c.expect(200, "POST "+job+"/cancel").has(`"state":"cancelled"`)
	c.expect(200, "POST "+job+"/retry").has(`"state":"ready"`)
	c.expect(204, "DELETE "+job)
	for _, line := range []string{"GET " + job, "GET " + job + "?wait=1m", "GET " + job + "/payload", "DELETE " + job, "GET /v1/jobs/abc"} {
		c.expect(404, line).has("not_found")
	}
}

func TestControlManyJobs(t *testing.T) {
	c := setup(t)
	a, b, _ := c.enqueue("group=a"), c.enqueue("group=a"), c.enqueue("group=b")
	for _, query := range []string{"", "dry_run=false", "all=false", "state=ready&group=", "state=ready&grop=a", "id=" + a + "&group=a", "state=redy"} {
		c.expect(400, "POST /v1/jobs/delete?"+query)
	}
	c.expect(200, "POST /v1/jobs/cancel?group=a&dry_run=true").has(`"matched":2,"changed":0`)
	c.expect(200, "POST /v1/jobs/cancel?dry_run=true&id="+a).has(`"matched":1,"changed":0`)
	equal(t, "ready jobs", c.count("state=ready"), 3)

	c.expect(200, "POST /v1/jobs/cancel?id="+a).has(`"matched":1,"changed":1`)
	c.expect(200, "POST /v1/jobs/retry?id="+a+"&id="+b).has(`"changed":1`, `"refused":[{"id":"`+b)
	c.expect(200, "POST /v1/jobs/delete?group=a").has(`"changed":2`)
	c.expect(200, "POST /v1/jobs/delete?all=true").has(`"changed":1`)
	equal(t, "jobs", c.count(""), 0)
}

func TestLifeOfAFunction(t *testing.T) {
	c := setup(t)
	const function = "/v1/functions/report"
	c.expect(200, "PUT "+function+"?dry_run=true", emptyCommand).has(`"dry_run":true`, `"action":"created"`)
	c.expect(400, "PUT "+function, "package main")
	c.expect(400, "PUT "+function).has("empty")
	c.expect(404, "GET "+function)

	c.expect(200, "PUT "+function+"?label=first", emptyCommand).has(`"version":1`)
	c.expect(200, "POST /v1/deployments", `{"functions": [{"name": "report", "settings": {"timeout": "5s", "env": {"A": "1"}},
		"triggers": [{"name": "nightly", "schedule": "30 2 * * *", "payload": {"all": true}}]}]}`).has(`"version":2`, "nightly", "timeout")
	c.expect(200, "PUT "+function, emptyCommand).has(`"action":"unchanged"`)
	c.expect(200, "GET "+function).has(`"timeout":"5s"`, `"retries":12`)
	c.expect(200, "GET "+function+"/versions").has(`"label":"first"`, `"version":2`)
	c.expect(200, "GET /v1/triggers/nightly").has(`"source":"file"`, `"payload":"{\"all\": true}"`)

	c.expect(404, "POST "+function+"/rollback?version=9")
	c.expect(200, "POST "+function+"/rollback").has("nightly")
	c.expect(200, "POST "+function+"/pause").has(`"paused":true`, `"timeout":"30s"`)
	c.expect(200, "POST "+function+"/resume").has(`"paused":false`)
	c.expect(200, "GET /v1/functions").has(`"name":"idle"`, `"name":"report"`)

	c.expect(202, "POST "+function+"/jobs")
	c.expect(409, "DELETE "+function)
	c.expect(204, "DELETE "+function+"?force=true")
	c.expect(404, "GET "+function)
}

func TestDeploymentIsAllOrNothing(t *testing.T) {
	c := setup(t)
	good := `{"name": "good", "module_base64": "` + base64.StdEncoding.EncodeToString([]byte(emptyCommand)) + `"}`
	for bad, want := range map[string]string{
		`{"name": "bad", "module_base64": "AAAA"}`:                                         "bad",
		`{"name": "idle", "settings": {"timout": "1s"}}`:                                   "timout",
		`{"name": "idle", "settings": {"timeout": "soon"}}`:                                "not a duration",
		`{"name": "idle", "triggers": []}`:                                                 "send both",
		`{"name": "idle", "settings": {}, "triggers": [{"name": "t", "schedule": "* *"}]}`: "* *",
	} {
		c.expect(400, "POST /v1/deployments", `{"functions": [`, good, ",", bad, `]}`).has(want)
	}
	c.expect(400, "POST /v1/deployments", `{}`)
	c.expect(404, "GET /v1/functions/good")
	c.expect(200, "POST /v1/deployments", `{"functions": [`, good, `]}`).has(`"created"`)
}

func TestLifeOfATrigger(t *testing.T) {
	c := setup(t)
	c.expect(200, "GET /v1/triggers").has(`"triggers":[]`)
	c.expect(400, "POST /v1/triggers", `{"name": "t", "function": "idle", "schedule": "0 0 30 2 *"}`)
	c.expect(404, "POST /v1/triggers", `{"name": "t", "function": "absent", "schedule": "@daily"}`)
	c.expect(201, "POST /v1/triggers", `{"name": "t", "function": "idle", "schedule": "0 9 1 1 *", "timezone": "Asia/Tokyo", "payload": "go"}`).has(`"source":"manual"`)
	c.expect(200, "POST /v1/triggers/t/pause").has(`"paused":true`)
	c.expect(200, "POST /v1/triggers/t/resume").has(`"paused":false`)

	fired := c.expect(202, "POST /v1/triggers/t/fire?tick=2026-01-01T00:00:00Z")
	c.expect(200, "GET "+fired.header.Get("Location")).has(`"trigger":"t"`, `"tick":"2026-01-01T00:00:00.000Z"`, `"payload":"go"`)
	c.expect(200, "GET /v1/triggers").has(fired.job().ID)
	c.expect(204, "DELETE /v1/triggers/t")
	c.expect(404, "GET /v1/triggers/t")
	c.expect(404, "POST /v1/triggers/t/fire")
}

func TestTicks(t *testing.T) {
	c := setup(t)
	got := decoded[struct{ Ticks []scheduler.Time }](c.expect(200, "GET /v1/ticks?schedule=30+9+*+*+MON&timezone=Asia/Tokyo&from=2027-01-01&count=2"))
	equal(t, "ticks", len(got.Ticks), 2)
	equal(t, "the second", got.Ticks[1].UTC().Format(scheduler.TimeLayout), "2027-01-11T00:30:00.000Z")
	c.expect(400, "GET /v1/ticks").has("schedule")
	c.expect(400, "GET /v1/ticks?schedule=@daily&timezone=Mars/Olympus").has("Mars/Olympus")
}

func TestStore(t *testing.T) {
	c := setup(t)
	const value = "/v1/stores/idle/value?key="
	c.expect(204, "PUT "+value+"a/../b", "<b>1</b>")
	c.expect(204, "PUT "+value+"a2&ttl=1h", "\xff")
	c.expect(204, "PUT "+value+"z")
	c.expect(413, "PUT "+value+"z", strings.Repeat("x", scheduler.MaxStoreValue+1))
	equal(t, "the value", c.expect(200, "GET "+value+"a/../b").body, "<b>1</b>")

	c.expect(200, "GET /v1/stores/idle/entries?prefix=a&limit=1").has(`"next":"a/../b"`)
	last := c.expect(200, "GET /v1/stores/idle/entries?prefix=a&limit=1&cursor=a/../b").has(`"value_base64":"/w=="`)
	equal(t, "a further page", strings.Contains(last.body, "next"), false)

	c.expect(204, "DELETE "+value+"a2")
	c.expect(404, "GET "+value+"a2")
	c.expect(400, "GET /v1/stores/idle/value").has("key")
}

func TestStatusAndActivity(t *testing.T) {
	c := setup(t)
	c.enqueue("")
	c.expect(200, "GET /v1/status").has(`"ready":1`, `"unserved":true`, `"workers":[]`)
	c.expect(200, "GET /v1/activity?span=1d").has(`"backlog":1`)
	c.expect(400, "GET /v1/activity?span=2h").has("15m")
}
