//go:build unix

package main

import (
	"net"
	"strings"
	"testing"

	"github.com/wasmrunner/wasm-runner/functions/functest"
	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

// The site's Redis does not exist, so an exit code of 2 also shows that each
// mistake is found before Redis is asked.
func TestWrongUsageNamesTheCause(t *testing.T) {
	s := newSite(t)
	s.write("big", strings.Repeat("x", scheduler.MaxPayload+1))
	s.write("typo.toml", "\n[worker]\nconcurency = 1")
	for line, why := range map[string]string{
		"":                                     "name one of the commands",
		"jobs":                                 "name one of the commands",
		"invok f":                              `did you mean "invoke"?`,
		"jobs lst":                             `did you mean "list"?`,
		"invoke":                               "NAME is missing",
		"invoke f {}":                          `unexpected argument "{}"; give a payload with --data`,
		"status extra":                         `unexpected argument "extra"`,
		"invoke f --dta x":                     `did you mean "--data"?`,
		"invoke f --data":                      "--data needs a value",
		"invoke f --data @absent":              "no such file",
		"invoke f --data @big":                 "the limit is 4MiB",
		"invoke f --data @/dev/zero":           "the limit is 4MiB",
		"enqueue f --delay soon":               `--delay: "soon" is not a duration`,
		"enqueue f --delay 1s --at 2030-01-01": "not both",
		"enqueue f --at 01/02/2030":            "put the year first",
		"enqueue f --priority 1001":            "from -1000 to 1000",
		"enqueue f --priority high":            "not a whole number",
		"enqueue f --debounce 1s":              "needs a key",
		"enqueue f --lock=":                    "--lock: the value is empty",
		"enqueue f --lines big --key k":        "drop the other payloads",
		"enqueue f --lines absent":             "no such file",
		"jobs list --state done":               `"done" is not one of`,
		"jobs delete":                          "either by id, or with filters",
		"jobs delete --function= --yes":        "the value is empty",
		"jobs cancel 1 --state ready":          "either by id, or with filters",
		"cron add c --function f":              "both --function and --schedule",
		"cron next @sometimes":                 "@sometimes",
		"cron next @daily --timezone Mars":     "Mars",
		"serve --concurrency 0":                "the least is 1",
		"serve --lease 0s":                     "at least 500ms",
		"serve --listen 7700":                  "write a host and port",
		"serve --log-level loud":               "not one of debug",
		"deploy":                               "no runner.toml",
		"deploy --wasm x.wasm":                 "exactly one function",
		"status --profile live":                "no runner.toml",
		"status --config typo.toml":            `typo.toml:3: unknown key "concurency" in [worker]; did you mean "concurrency"?`,
		"status --namespace a/b":               "not a valid namespace",
		"status --redis http://x.invalid":      "redis://",
		"init x --lang cobol":                  `"cobol" is not one of`,
		"run x.wasm --env NOVALUE":             "not NAME=VALUE",
	} {
		s.fails(2, why, strings.Fields(line)...)
	}
}

func TestUnreachableRedisIsNamedWithoutItsPassword(t *testing.T) {
	s := newSite(t)
	// The port stays the test's own, and hangs up on everyone.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	address, socket := listener.Addr().String(), builtDir+"/no-redis.sock"
	for url, named := range map[string]string{
		"redis://user:hunter2@" + address:                                 address,
		"redis+sentinel://" + address + "?master_name=m&password=hunter2": address,
		"unix://:hunter2@" + socket:                                       socket,
	} {
		var started []*process
		for _, line := range []string{"serve", "invoke f", "status", "deploy f --wasm " + module("command")} {
			started = append(started, s.start(append(strings.Fields(line), "--redis", url)...))
		}
		for _, p := range started {
			equal(t, p.ends(1, named), "")
			lacks(t, p.all(), "hunter2")
			equal(t, strings.Count(p.all(), "\n"), 1)
		}
	}
}

func TestCommandsThatNeedNothing(t *testing.T) {
	s := newSite(t)
	equal(t, s.ok("--version"), "runner "+functest.Version+"\n")
	equal(t, s.ok("help", "jobs", "list"), s.ok("jobs", "list", "--state", "failed", "-h"))
	equal(t, s.ok("cron", "next", "--count", "2", "30 1 * * *", "--from", "2027-11-06T12:00Z", "--timezone", "America/New_York"),
		"2027-11-07T01:30:00-04:00\n2027-11-08T01:30:00-05:00\n")
}

func TestBashCompletes(t *testing.T) {
	s := newSite(t)
	bash := schedtest.Need(t, "bash")
	s.write("runner.toml", "[functions.hello]\nsource = '.'\n[functions.help-desk]\nsource = '.'")
	for line, want := range map[string]string{
		"de":                    "dev deploy",
		"--redis x jobs l":      "list logs",
		"invoke hel":            "hello help-desk",
		"invoke hello --ke":     "--key --key-window",
		"invoke hello --data h": "",
		"jobs list --state s":   "scheduled succeeded",
	} {
		script := `eval "$(runner completion bash)"; COMP_WORDS=(runner $1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _runner; echo "${COMPREPLY[@]}"`
		equal(t, s.launch(s.command(bash, "-c", script, "bash", line)).ends(0), want+"\n")
	}
}
