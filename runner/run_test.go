//go:build unix

package main

import (
	"strings"
	"syscall"
	"testing"

	"github.com/wasmrunner/wasm-runner/functions/functest"
)

func TestRunNeedsNoRedis(t *testing.T) {
	s := newSite(t)
	equal(t, s.piped("in", "run", module("command"), "--arg", "-x", "--data", "-", "--arg", "a, b", "--env", "SUFFIX==").ends(0), "-x|a, b=IN")
	equal(t, s.ok("run", module("plugin"), "--entry", "no"), "n")
	equal(t, s.start("run", module("guest"), "--data", "log aloud").ends(0, "aloud\n"), "aloud")
	s.fails(1, "not on attempt 1", "run", module("guest"), "--data", "flaky 2")
	s.fails(1, "timed out", "run", module("guest"), "--data", "hold on", "--timeout", "50ms")
	s.fails(2, "no such file", "run", "missing.wasm")

	held := s.start("run", module("guest"), "--data", "hold on")
	held.await("holding")
	held.signal(syscall.SIGINT)
	held.ends(130)
}

func TestRunFollowsAWorkflowAcrossFunctions(t *testing.T) {
	s := newSite(t)
	s.write("runner.toml", "[functions.guest]\nwasm = 'GUEST'\nsecrets = ['KEY']\n[functions.upper]\nwasm = 'COMMAND'\n"+
		"[functions.other]\nwasm = 'GUEST'\n[functions.unused]\nwasm = 'x.wasm'\nbuild = 'exit 1'\n"+
		"[cron.often]\nfunction = 'unused'\nschedule = '* * * * * *'")
	s.fails(1, "RUNNER_SECRET_KEY", "run", "guest")
	equal(t, s.ok("run", "guest", "--env", "KEY=given", "--data", "env KEY"), "given")

	s.setenv("RUNNER_SECRET_KEY", "opensesame")
	equal(t, s.ok("run", "guest", "--data", "flow upper"), "[ONE TWO] 1")
	s.start("run", "guest", "--data", "then other then upper the end").ends(0, "THE END")
	s.start("run", "guest", "--data", "then other fail too late").ends(1, "too late", "1 follow-up job failed")
	s.start("run", "guest", "--data", "later other").ends(0, "Did not run 1 follow-up job")
	s.fails(1, `cannot build "unused"`, "run", "guest", "--data", "flow unused")
	s.fails(2, `did you mean "guest"?`, "run", "gust")
}

func TestBuildRecognisesEachKindOfGoProgram(t *testing.T) {
	s := newSite(t)
	var kinds []string
	for _, built := range decode[struct{ Function, Kind string }](s, s.ok("build", "--json", "--config", builtDir+"/runner.toml")) {
		kinds = append(kinds, built.Function+" "+built.Kind)
	}
	equal(t, strings.Join(kinds, ", "), "command command, guest handler, plugin extism")
}

func TestInitAndUpdateTheSDK(t *testing.T) {
	s := newSite(t)
	s.ok("init", ".")
	s.fails(2, "already", "init", ".")
	original := s.read("runner-sdk/sdk/handle.go")
	s.write("runner-sdk/sdk/handle.go", "package outdated")
	contains(t, s.ok("sdk", "update"), "runner "+functest.Version)
	equal(t, s.read("runner-sdk/sdk/handle.go"), original)
}
