//go:build unix

package main

import (
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

const operatedProject = `
[defaults]
backoff = "10ms"

[functions.guest]
wasm = 'GUEST'
secrets = ["TOKEN"]
store = "shared"

[functions.bulk]
wasm = 'GUEST'

[functions.narrow]
wasm = 'GUEST'
max_queued = 3
`

func TestOperatingTheEmbeddedStore(t *testing.T) {
	s := newSite(t)
	s.write("runner.toml", operatedProject)
	s.setenv("RUNNER_SECRET_TOKEN", "opensesame")
	s.startDev()
	operate(s)
}

func TestOperatingARedisWithSeveralWorkers(t *testing.T) {
	s := newSite(t)
	s.write("runner.toml", operatedProject)
	s.setenv("RUNNER_SECRET_TOKEN", "opensesame")
	s.setenv("RUNNER_REDIS_URL", schedtest.Redis(t).URL)
	s.ok("deploy")
	s.serve(3)
	operate(s)

	served := map[string]bool{}
	for range 9 {
		served[decode[scheduler.Job](s, s.ok("invoke", "guest", "--json"))[0].Worker] = true
	}
	equal(t, len(served), 3)
}

func operate(s *site) {
	s.sub("invoke", invoking)
	s.sub("job flags", flaggingJobs)
	s.sub("lines", enqueueingLines)
	s.sub("logs", followingLogs)
	s.sub("control", controllingJobs)
	s.sub("cron", managingTriggers)
	s.sub("kv", editingStores)
	s.sub("terminal", usingATerminal)
}

func invoking(s *site) {
	const raw = "\x00\xff\x1b[2J\r\n9007199254740993"
	equal(s, s.piped(raw, "invoke", "guest", "--data", "-").ends(0), raw)
	s.write("pay load", raw)
	job := decode[scheduler.Job](s, s.ok("--json", "invoke", "--data", "@pay load", "guest"))[0]
	equal(s, string(job.Output), raw)
	equal(s, s.ok("invoke", "guest", "-d", "env TOKEN"), "opensesame")

	equal(s, s.start("invoke", "guest", "--data", "fail it broke").ends(1, "| it broke\n", "failed: it broke"), "")
	equal(s, s.jobs("--error", "it broke")[0].Attempts, 1)
	retried := s.start("invoke", "guest", "--data", "flaky 3", "--retries", "5")
	equal(s, retried.ends(0, "Attempt 1 failed: not on attempt 1", "Attempt 2 failed"), "at last")

	s.fails(1, `did you mean "guest"?`, "invoke", "gest")
	s.fails(1, "not finished after 50ms", "invoke", "guest", "--delay", "1h", "--wait", "50ms")
	s.fails(1, "does not exist", "jobs", "show", "1234567890123456")
}

func flaggingJobs(s *site) {
	s.setenv("TZ", "Asia/Tokyo")
	later := s.start("enqueue", "guest", "--at", "2040-03-01 09:00", "--priority", "-7", "--key", "k", "--group", "acme", "--lock", "l")
	id := strings.TrimSpace(later.ends(0, "2040-03-01T09:00:00+09:00"))
	job := s.job(id)
	equal(s, fmt.Sprintln(job.State, job.Priority, job.Key, job.Group, job.Lock, job.RunAt.Format(time.RFC3339)),
		"scheduled -7 k acme l 2040-03-01T00:00:00Z\n")
	equal(s, s.start("enqueue", "guest", "--key", "k").ends(0, "already has the key"), id+"\n")

	dependent := s.enqueue("guest", "--after", id)
	contains(s, s.ok("jobs", "show", dependent), "waiting", id)
	s.ok("jobs", "cancel", id)
	s.fails(1, id, "jobs", "wait", dependent)

	debounced := s.enqueue("guest", "--key", "d", "--debounce", "1h", "--data", "old")
	equal(s, s.enqueue("guest", "--key", "d", "--debounce", "1ms", "--data", "new"), debounced)
	equal(s, s.ok("jobs", "wait", debounced), "new")

	flow := decode[scheduler.Job](s, s.ok("invoke", "guest", "--data", "flow bulk", "--json"))[0]
	contains(s, s.ok("jobs", "show", flow.ID), "[one two] 1", "first", "nap", "words")
}

func enqueueingLines(s *site) {
	var want strings.Builder
	for i := range 150 {
		fmt.Fprintf(&want, "número %d\n", i)
	}
	s.write("my lines.txt", "\uFEFF"+strings.ReplaceAll(want.String(), "\n", "\r\n\r\n"))
	ids := strings.Fields(s.ok("enqueue", "bulk", "--lines", "my lines.txt", "--group", "lines"))
	equal(s, s.ok(append([]string{"jobs", "wait"}, ids...)...), want.String())
	equal(s, len(s.jobs("--group", "lines", "--state", "succeeded", "--since", "1h")), 150)
	equal(s, strings.Count(s.start("jobs", "list", "--limit", "7").ends(0, "There are more"), "\n"), 1+7)

	full := s.piped("a\nb\n\nc\nd\ne\n", "enqueue", "narrow", "--lines", "-", "--delay", "1h")
	equal(s, len(strings.Fields(full.ends(1, "Lines 5 to 6: ", "max_queued", "enqueued 3 jobs"))), 3)
	contains(s, s.piped("x\n", "enqueue", "narrow", "--lines", "-", "--json").ends(1), `{"line":1,"error":"`)

	long := s.piped("fine\n"+strings.Repeat("x", scheduler.MaxPayload+1)+"\nnever\n", "enqueue", "bulk", "--lines", "-")
	equal(s, len(strings.Fields(long.ends(2, "Line 2: ", "4MiB", "nothing after line 2"))), 1)

	cmd := s.command(binary(), "enqueue", "bulk", "--lines", "-")
	stdin, err := cmd.StdinPipe()
	s.check(err)
	streaming := s.launch(cmd)
	_, err = io.WriteString(stdin, "first\nunfinis")
	s.check(err)
	streaming.until("an id before the input ends", func() bool { return streaming.stdout.String() != "" })
	streaming.signal(syscall.SIGINT)
	streaming.ends(130, "enqueued 1 job", "nothing after line 1")
}

func followingLogs(s *site) {
	id := s.enqueue("guest", "--data", "hold gate")
	following := s.start("jobs", "logs", id, "--follow")
	following.await("holding")
	equal(s, s.job(id).State, scheduler.Running)
	s.ok("kv", "set", "guest", "gate", "open")
	equal(s, following.ends(0), "holding\nlet go\n")
	equal(s, s.ok("jobs", "logs", id, "--json"), `{"attempt":1,"logs":"holding\nlet go\n"}`+"\n")

	leaky := s.enqueue("guest", "--data", "fail opensesame", "--retries", "0")
	lacks(s, s.start("jobs", "wait", leaky).ends(1)+s.ok("jobs", "logs", leaky), "opensesame")
}

func controllingJobs(s *site) {
	running := s.enqueue("guest", "--data", "hold for ever")
	s.eventually("the job to run", func() bool { return s.job(running).State == scheduler.Running })
	contains(s, s.ok("jobs", "cancel", running), "Cancelled 1 job")
	s.fails(1, "was cancelled", "jobs", "wait", running)
	s.fails(1, "cannot cancel", "jobs", "cancel", running)

	ids := strings.Fields(s.piped("flaky 2\nflaky 2\n", "enqueue", "guest", "--lines", "-", "--retries", "0", "--group", "g").ends(0))
	wait := append([]string{"jobs", "wait"}, ids...)
	s.start(wait...).ends(1, ids...)
	contains(s, s.ok("jobs", "retry", "--group", "g", "--dry-run"), ids[0], ids[1], "Would retry 2 jobs")
	equal(s, len(s.jobs("--group", "g", "--state", "failed")), 2)
	equal(s, s.ok("jobs", "retry", "--group", "g", "--json"), `{"action":"retry","dry_run":false,"matched":2,"changed":2}`+"\n")
	equal(s, s.ok(wait...), "at last\nat last\n")

	s.fails(2, "would delete 2 jobs from namespace default", "jobs", "delete", "--group", "g")
	contains(s, s.ok("jobs", "delete", "--group", "g", "--yes"), "Deleted 2 jobs")
	equal(s, len(s.jobs("--group", "g")), 0)

	s.ok("functions", "pause", "bulk")
	held := s.enqueue("bulk", "--data", "held")
	contains(s, s.ok("jobs", "show", held), "is paused")
	contains(s, s.ok("status"), "bulk (paused)")
	s.ok("functions", "resume", "bulk")
	equal(s, s.ok("jobs", "wait", held), "held")

	s.fails(2, "3 unfinished jobs", "functions", "delete", "narrow")
	s.ok("functions", "delete", "narrow", "--yes")
	lacks(s, s.ok("functions", "list"), "narrow")
}

func managingTriggers(s *site) {
	s.ok("cron", "add", "often", "--function", "guest", "--schedule", "* * * * * *", "--data", "count ticks")
	s.eventually("a tick's job to succeed", func() bool { return strings.Contains(s.ok("kv", "list", "guest"), "ticks") })
	s.ok("cron", "pause", "often")
	equal(s, decode[scheduler.TriggerStatus](s, s.ok("cron", "list", "--json"))[0].Paused, true)
	s.ok("cron", "resume", "often")
	contains(s, s.ok("functions", "show", "guest"), "often", "manual", "timeout = '30s'")
	id := strings.TrimSpace(s.ok("cron", "trigger", "often", "--tick", "2020-01-01T00:00Z"))
	equal(s, s.job(id).Tick.Year(), 2020)
	s.ok("cron", "delete", "often")
	s.fails(1, `no trigger "often"`, "cron", "trigger", "often")
}

func editingStores(s *site) {
	s.piped("\xff\x00", "kv", "set", "guest", "k/binary", "-", "--ttl", "1d").ends(0)
	s.ok("kv", "set", "shared", "k/number", "-5")
	equal(s, s.ok("kv", "get", "shared", "k/binary"), "\xff\x00")
	contains(s, s.ok("kv", "list", "guest", "--prefix", "k/"), "not text", "in 24h", "-5")
	s.ok("kv", "delete", "guest", "k/binary")
	s.fails(1, "k/binary", "kv", "get", "guest", "k/binary")
	equal(s, len(decode[struct{}](s, s.ok("kv", "list", "shared", "--prefix", "k/", "--json"))), 1)
	s.start("kv", "list", "shred").ends(0, `did you mean "shared"?`)
}

// onTerminal runs a command on a terminal, types to it, and returns the screen.
func (s *site) onTerminal(code int, typed string, args ...string) string {
	s.Helper()
	screen, terminal, err := pty.Open()
	s.check(err)
	defer screen.Close()
	cmd := s.command(binary(), args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	p := s.launch(cmd)
	s.check(terminal.Close())
	_, _ = io.WriteString(screen, typed)
	shown, _ := io.ReadAll(screen) // it ends with an error when the command does
	p.ends(code)
	return string(shown)
}

func usingATerminal(s *site) {
	const hostile = "\x1b]0;title\a\u009b2J"
	id := s.enqueue("guest", "--data", "fail "+hostile, "--retries", "0", "--group", "tty")
	s.ok("kv", "set", "guest", "hostile", hostile)
	for _, screen := range []string{
		s.onTerminal(1, "", "jobs", "wait", id),
		s.onTerminal(0, "", "invoke", "guest", "--data", hostile),
		s.onTerminal(0, "", "jobs", "list", "--group", "tty"),
		s.onTerminal(0, "", "jobs", "show", id),
		s.onTerminal(0, "", "jobs", "show", id, "--json"),
		s.onTerminal(0, "", "jobs", "logs", id),
		s.onTerminal(0, "", "kv", "get", "guest", "hostile"),
		s.onTerminal(0, "", "kv", "list", "guest"),
	} {
		contains(s, screen, "title")
		lacks(s, screen, "\x1b", "\a", "\u009b")
	}
	contains(s, s.onTerminal(1, "n\n", "jobs", "delete", "--group", "tty"), "delete 1 job", "nothing was changed")
	contains(s, s.onTerminal(0, "y\n", "jobs", "delete", "--group", "tty"), "Deleted 1 job")

	s.write("three", "1\n2\n3\n")
	contains(s, s.onTerminal(0, "", "enqueue", "bulk", "--lines", "three"), "3 lines", "Enqueued 3 jobs")
}
