//go:build unix

package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

func TestDevRebuildsOnlyWhatChanged(t *testing.T) {
	s := newSite(t)
	word := func(text string) string { return "package word\n\nconst Text = " + text + "\n" }
	const project = "[functions.say]\nsource = 'say'\n[functions.made]\nwasm = 'src/made.wasm'\nwatch = ['src']\n" +
		"build = \"echo built >> src/builds.log && cp 'GUEST' src/made.wasm\"\n"
	s.write("go.mod", "module app\n\ngo 1.26\n")
	s.write("word/word.go", word(`"one"`))
	s.write("say/main.go", "package main\n\nimport (\n\t\"os\"\n\n\t\"app/word\"\n)\n\nfunc main() { os.Stdout.WriteString(word.Text) }\n")
	s.write("src/input.txt", "1")
	s.write("runner.toml", project)
	dev := s.startDev()
	contains(t, dev.all(), "its jobs end with this process")
	equal(t, s.start("invoke", "say").ends(0, "Using the `runner dev`"), "one")

	s.write("word/word.go", word(`oops`))
	dev.await("say v1 keeps serving")
	contains(t, dev.all(), "word/word.go:3:14: undefined: oops")
	equal(t, s.ok("invoke", "say"), "one")
	s.write("word/word.go", word(`"two"`))
	dev.await("say v2 updated: module changed")
	equal(t, s.ok("invoke", "say"), "two")

	s.write("src/input.txt", "22")
	dev.await("made v1 unchanged")

	s.write("runner.toml", project+"timout = '5s'")
	dev.await(`unknown key "timout"`)
	s.write("runner.toml", project+"timeout = '5s'")
	dev.await("made v2 updated: changed timeout")
	s.write("runner.toml", project[strings.Index(project, "[functions.made]"):])
	dev.await("say deleted")
	dev.await("made v3 updated")

	equal(t, s.read("src/builds.log"), "built\nbuilt\n")
	equal(t, strings.Count(dev.all(), "Building say"), 2)
}

func TestDevShowsJobsAndKeepsItsStorePrivate(t *testing.T) {
	s := newSite(t)
	s.write("runner.toml", "[functions.guest]\nwasm = 'GUEST'\n[functions.broken]\nwasm = 'missing.wasm'\n[functions.bad]\nwasm = 'runner.toml'")
	dev := s.startDev()
	contains(t, dev.all(), `cannot build "broken"`, `function "bad": the file is not a WebAssembly module`, "guest v1 created")

	s.ok("invoke", "guest", "--data", "log a \x1b[31mline")
	s.fails(1, "badly", "invoke", "guest", "--data", "fail badly")
	dev.await("! badly")
	contains(t, dev.all(), " succeeded in ", `| a \x1b[31mline`, " failed in ")
	equal(t, decode[scheduler.Function](s, s.ok("functions", "show", "guest", "--json"))[0].Settings.KeepMax, 1000)

	link := regexp.MustCompile(`(http://\S+)/#token=(\S+)`).FindStringSubmatch(dev.all())
	equal(t, s.post(link[1]+"/v1/functions/guest/invoke", link[2], "hi"), "200 OK hi")
	equal(t, s.read(".runner/.gitignore"), "*\n")
	address := regexp.MustCompile(`@([^"]+)`).FindStringSubmatch(s.read(".runner/dev.json"))[1]
	s.fails(1, "password", "status", "--redis", "redis://"+address)
	s.fails(1, "already running", "dev")

	s.enqueue("guest", "--data", "hold for ever")
	dev.signal(syscall.SIGINT)
	dev.ends(0)
	if _, err := os.Stat(filepath.Join(s.dir, ".runner", "dev.json")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the store's address was left behind: %v", err)
	}
}

func TestCommandWaitsForDevsFirstBuild(t *testing.T) {
	s := newSite(t)
	s.write("runner.toml", "[functions.guest]\nwasm = 'GUEST'\nbuild = 'until test -e .go; do sleep 0.02; done'")
	s.setenv("RUNNER_REDIS_URL", "")
	s.dev = s.start("dev", "--listen", "127.0.0.1:0")
	s.dev.await("Building guest")
	early := s.start("invoke", "guest", "--data", "early")
	early.await("once it has finished its first build")
	s.write(".go", "")
	equal(t, early.ends(0), "early")
}

func TestDevSeesAnEditDuringItsFirstBuild(t *testing.T) {
	s := newSite(t)
	s.write("input.txt", "old\n")
	s.write("runner.toml", "[functions.guest]\nwasm = 'GUEST'\nbuild = 'cat input.txt >> .seen; until test -e .go; do sleep 0.02; done'")
	s.write(".seen", "")
	s.setenv("RUNNER_REDIS_URL", "")
	dev := s.start("dev", "--listen", "127.0.0.1:0")
	dev.until("a build", func() bool { return s.read(".seen") != "" })
	s.write("input.txt", "edited\n")
	s.write(".go", "")
	dev.await("guest v1 unchanged")
	equal(t, s.read(".seen"), "old\nedited\n")
}

func TestDevUsesARedisOnlyWhenTheFlagSaysSo(t *testing.T) {
	s := newSite(t)
	url := schedtest.Embedded(t).URL
	s.write("runner.toml", "redis = '"+url+"'\n[functions.guest]\nwasm = 'GUEST'")
	dev := s.startDev()
	contains(t, dev.all(), "other commands will go there")
	equal(t, len(s.status().Functions), 0)
	dev.signal(syscall.SIGTERM)
	dev.ends(0)

	s.dev = nil
	dev = s.startDev("--redis", url)
	id := s.enqueue("guest", "--delay", "1h")
	dev.signal(syscall.SIGTERM)
	dev.ends(0)
	s.dev = nil
	equal(t, s.job(id).State, scheduler.Scheduled)
}
