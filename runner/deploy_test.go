//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

func TestDeployReportsEachChangeAndRollsBack(t *testing.T) {
	s := newSite(t)
	s.setenv("RUNNER_REDIS_URL", schedtest.Embedded(t).URL)
	const one = "[functions.one]\nwasm = 'GUEST'\n"
	s.write("runner.toml", one+"env.V = '1'\n[functions.two]\nwasm = 'COMMAND'\n[cron.old]\nfunction = 'one'\nschedule = '@yearly'")

	equal(t, s.ok("deploy", "--dry-run"), "one v1 would be created: added trigger old\ntwo v1 would be created\n")
	equal(t, s.ok("functions", "list", "--json"), "")
	first := s.start("deploy", "--label", "first")
	equal(t, first.ends(0, "Deploying to namespace default at redis://"), "one v1 created: added trigger old\ntwo v1 created\n")
	equal(t, s.ok("deploy"), "one v1 unchanged\ntwo v1 unchanged\n")
	s.serve(1)
	equal(t, s.ok("invoke", "two", "--data", "quiet"), "QUIET")

	s.write("runner.toml", one+"env.V = '2'\nsecrets = ['ABSENT']\n[cron.new]\nfunction = 'one'\nschedule = '@yearly'")
	second := s.start("deploy").ends(0, "RUNNER_SECRET_ABSENT", `"two" is deployed but is not in runner.toml`)
	equal(t, second, "one v2 updated: changed env, secrets; added trigger new; removed trigger old\n")
	s.fails(1, "RUNNER_SECRET_ABSENT", "invoke", "one")

	contains(t, s.ok("functions", "rollback", "one"), "one is at v1", "added trigger old")
	equal(t, s.ok("invoke", "one", "--data", "env V"), "1")
	contains(t, s.ok("functions", "versions", "one"), "v2", "v1 (current)", "first")

	s.check(os.Remove(filepath.Join(s.dir, "runner.toml")))
	contains(t, s.ok("deploy", "one", "--wasm", module("command"), "--json"), `"action":"updated"`, `"module_changed":true`)
	equal(t, s.ok("invoke", "one", "--data", "env V"), "ENV V")
	equal(t, decode[scheduler.Function](s, s.ok("functions", "show", "one", "--json"))[0].Settings.Env["V"], "1")
	contains(t, s.ok("cron", "list"), "old")
}

func TestDeployOfABadModuleChangesNothing(t *testing.T) {
	s := newSite(t)
	s.setenv("RUNNER_REDIS_URL", schedtest.Embedded(t).URL)
	good, err := os.ReadFile(module("command"))
	s.check(err)
	// A module that exports _start and imports one function, of a four-letter module.
	importing := func(module string) string {
		return "\x00asm\x01\x00\x00\x00\x01\x04\x01\x60\x00\x00\x02\x0b\x01\x04" + module + "\x02fn\x00\x00" +
			"\x03\x02\x01\x00\x07\x0a\x01\x06_start\x00\x01\x0a\x04\x01\x02\x00\x0b"
	}
	s.write("runner.toml", "[functions.a]\nwasm = 'COMMAND'\n[functions.b]\nwasm = 'b.wasm'")
	for content, why := range map[string]string{
		"#!/bin/sh\n":               "not a WebAssembly module",
		"":                          "not a WebAssembly module",
		string(good[:len(good)/2]):  "ends too early",
		"\x00asm\x0d\x00\x01\x00":   "component",
		importing("gojs"):           "GOOS=wasip1",
		importing("host"):           `imports "fn" from "host"`,
		strings.Repeat("x", 65<<20): "64MiB",
	} {
		s.write("b.wasm", content)
		s.start("deploy").ends(2, "nothing was deployed", `"b"`, why)
	}
	for project, why := range map[string]string{
		"wasm = 'missing.wasm'":                          "no such file",
		"source = 'nowhere'":                             "is not a folder",
		"wasm = 'x.wasm'\nbuild = 'true'":                "did not write",
		"wasm = 'x.wasm'\nbuild = 'echo oops; exit 3'":   "exit status 3\noops",
		"wasm = 'x.wasm'\nbuild = 'PATH=. cargo build'":  "https://rustup.rs",
		"wasm = 'x.wasm'\nbuild = 'PATH=. clang main.c'": "apt install clang",
	} {
		s.write("runner.toml", "[functions.a]\nwasm = 'COMMAND'\n[functions.b]\n"+project)
		s.start("deploy").ends(1, "nothing was deployed", `cannot build "b"`, why)
	}
	s.write("runner.toml", "[functions.a]\nwasm = 'COMMAND'\n[functions.b]\nwasm = 'PLUGIN'")
	s.fails(2, "entry", "deploy")
	equal(t, s.ok("functions", "list", "--json"), "")

	s.write("runner.toml", "[functions.a]\nsource = '.'")
	s.setenv("PATH", s.dir)
	s.fails(1, "install Go from", "build")
}

func TestProfileChoosesTheTarget(t *testing.T) {
	s := newSite(t)
	url := schedtest.Embedded(t).URL
	s.write("runner.toml", "redis = '"+url+"'\n[functions.f]\nwasm = 'COMMAND'\n[profiles.live]\nnamespace = 'live'\nredis = '"+url+"'")
	s.fails(2, "RUNNER_REDIS_URL names", "deploy", "--profile", "live")

	s.setenv("RUNNER_REDIS_URL", "")
	deployed := s.start("deploy", "--profile", "live")
	deployed.ends(0, "namespace live")
	lacks(t, deployed.all(), url)
	equal(t, len(s.status().Functions), 0)
	s.setenv("RUNNER_PROFILE", "live")
	equal(t, len(s.status().Functions), 1)
}
