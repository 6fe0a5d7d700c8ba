//go:build unix

package main

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

// logLine is what the tests read of a worker's log.
type logLine struct{ Level, Msg, Job, Error, Logs, Address string }

func newServedSite(t *testing.T) *site {
	s := newSite(t)
	s.setenv("RUNNER_REDIS_URL", schedtest.Embedded(t).URL)
	s.ok("deploy", "guest", "--wasm", module("guest"))
	return s
}

func TestServeLogsFailuresAndOnlyOnRequestSuccesses(t *testing.T) {
	s := newServedSite(t)
	jobLines := func(args ...string) (lines []logLine) {
		worker := s.serve(1, args...)[0]
		s.ok("invoke", "guest", "--data", "log fine")
		s.fails(1, "broken", "invoke", "guest", "--data", "fail broken")
		worker.signal(syscall.SIGTERM)
		equal(t, worker.ends(0), "")
		for _, line := range decode[logLine](s, worker.stderr.String()) {
			if line.Job != "" {
				line.Job = ""
				lines = append(lines, line)
			}
		}
		return lines
	}
	quiet := jobLines()
	if len(quiet) != 1 || quiet[0] != (logLine{Level: "ERROR", Msg: "job failed", Error: "broken"}) {
		t.Errorf("by default: %+v", quiet)
	}
	all := jobLines("--log-jobs")
	if len(all) != 2 || all[0] != (logLine{Level: "INFO", Msg: "attempt succeeded", Logs: "fine\n"}) {
		t.Errorf("with --log-jobs: %+v", all)
	}
}

func TestServeShutsDownGracefullyAndThenAtOnce(t *testing.T) {
	s := newServedSite(t)
	worker := s.serve(1, "--log-format", "text")[0]
	short, long := s.enqueue("guest", "--data", "hold short"), s.enqueue("guest", "--data", "hold long", "--retries", "0")
	s.eventually("both jobs to run", func() bool { return s.status().Jobs[scheduler.Running] == 2 })

	worker.signal(syscall.SIGTERM)
	worker.await("waiting for running jobs")
	s.ok("kv", "set", "guest", "short", "go")
	equal(t, s.ok("jobs", "wait", short), "released")
	worker.signal(syscall.SIGINT)
	worker.ends(0)
	equal(t, s.job(long).State, scheduler.Ready)
	equal(t, len(s.status().Workers), 0)

	impatient := s.serve(1, "--shutdown-grace", "0s")[0]
	s.eventually("the job to run again", func() bool { return s.job(long).State == scheduler.Running })
	impatient.signal(syscall.SIGTERM)
	impatient.ends(0)
	equal(t, s.job(long).State, scheduler.Ready)
}

func TestInvokeWithNoWorkerSaysSoAndLeavesItsJob(t *testing.T) {
	s := newServedSite(t)
	s.serve(1, "--queues", "other", "--concurrency", "7")
	equal(t, s.status().Workers[0].Capacity, 7)
	invoke := s.start("invoke", "guest", "--data", "patient")
	invoke.await(`No worker is serving the queue "default"`)
	invoke.signal(syscall.SIGINT)
	id := s.jobs()[0].ID
	invoke.ends(130, "runner jobs wait "+id)
	contains(t, s.ok("status"), "no live worker serves")

	s.serve(1)
	equal(t, s.ok("jobs", "wait", id), "patient")
}

func TestServeListens(t *testing.T) {
	s := newServedSite(t)
	const token = "a-token-that-is-long-enough"
	s.setenv("RUNNER_TOKEN", token)
	s.write("runner.toml", "[worker]\nlisten = '127.0.0.1:0'")
	worker := s.serve(1)[0]
	address := regexp.MustCompile(`"address":"([^"]+)"`).FindStringSubmatch(worker.all())[1]
	equal(t, s.post("http://"+address+"/v1/functions/guest/invoke", token, "over HTTP"), "200 OK over HTTP")
	contains(t, s.post("http://"+address+"/v1/functions/guest/invoke", "wrong", ""), "401")
	s.fails(1, "address already in use", "serve", "--listen", address)
}

// post returns the status and body of the answer.
func (s *site) post(url, token, body string) string {
	s.Helper()
	request, err := http.NewRequestWithContext(s.Context(), http.MethodPost, url, strings.NewReader(body))
	s.check(err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	s.check(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	s.check(err)
	return response.Status + " " + string(answer)
}
