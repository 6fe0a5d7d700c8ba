//go:build unix

package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

const greeting = `{"greeting":"Hello, Ada!"}`

// blocks returns the code blocks of a page that are in a language.
func (s *site) blocks(page, language string) []string {
	var bodies []string
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(s.read(page), -1) {
		bodies = append(bodies, block[1])
	}
	return bodies
}

func (s *site) shell(command string) *process { return s.launch(s.command("sh", "-c", command)) }

// follow types in lines of the README. The one that starts `dev` gets a terminal of its own.
func (s *site) follow(lines string) (stdout string) {
	s.Helper()
	for line := range strings.Lines(lines) {
		command, _, _ := strings.Cut(line, " #")
		switch command = strings.TrimSpace(command); {
		case command == "make test": // this is it
		case strings.HasPrefix(command, "cd "):
			s.dir = strings.TrimSpace(s.shell(command + " && pwd").ends(0))
		case strings.HasSuffix(command, " dev"):
			s.dev = s.shell("exec " + command + " --listen 127.0.0.1:0")
			s.dev.await("Ready")
		default:
			stdout = s.shell(command).ends(0)
		}
	}
	return stdout
}

func (s *site) stopDev() {
	s.dev.signal(syscall.SIGINT)
	<-s.dev.exited.Done()
	s.dev = nil
}

// TestFromAClone installs what is committed in both ways, outside the checkout, and
// does what the README and the client's page say.
func TestFromAClone(t *testing.T) {
	s := newSite(t)
	for _, program := range []string{"git", "make", "tar"} {
		schedtest.Need(t, program)
	}
	root, err := filepath.Abs("..")
	s.check(err)
	if _, err := os.Stat(filepath.Join(root, ".git")); err != nil {
		t.Skip("this is not a git checkout")
	}
	home := t.TempDir()
	s.dir = home
	s.launch(s.command("git", "clone", "--quiet", "--depth", "1", "file://"+root, "wasm-runner")).ends(0)
	s.dir = filepath.Join(home, "wasm-runner")

	// With -trimpath, Go's build cache serves a clone wherever it is.
	flags, err := exec.Command("go", "env", "GOFLAGS").Output()
	s.check(err)
	s.setenv("GOFLAGS", strings.TrimSpace(string(flags))+" -trimpath")
	s.setenv("CGO_ENABLED", "0")
	s.setenv("GOBIN", filepath.Join(home, "bin"))
	s.setenv("PATH", filepath.Join(home, "bin")+":"+os.Getenv("PATH"))
	s.setenv("RUNNER_REDIS_URL", "")
	readme := s.blocks("README.md", "sh")
	ownProject := strings.ReplaceAll(readme[1], "~/", home+"/")

	s.sub("first screen", func(s *site) {
		contains(s, s.follow(readme[0]), greeting)
		s.dev.await("Hello, cron!")
		s.stopDev()
	})
	s.sub("go install", func(s *site) {
		s.follow(ownProject)
		contains(s, s.follow(`runner invoke hello --data '{"name":"Ada"}'`), greeting)
		s.stopDev()
	})
	s.sub("archive", func(s *site) {
		s.shell("make dist VERSION=9.9.9 PLATFORMS=" + runtime.GOOS + "/" + runtime.GOARCH).ends(0)
		name := "runner_9.9.9_" + runtime.GOOS + "_" + runtime.GOARCH
		contains(s, s.read("dist/checksums.txt"), fmt.Sprintf("%x  %s.tar.gz", sha256.Sum256([]byte(s.read("dist/"+name+".tar.gz"))), name))
		s.shell("tar -xzf dist/" + name + ".tar.gz -C " + home).ends(0)
		s.setenv("PATH", filepath.Join(home, name)+":"+os.Getenv("PATH"))
		contains(s, s.follow("runner --version"), "9.9.9")
		contains(s, s.follow("cd ..\nrunner init unpacked\ncd unpacked\nrunner dev\n"+`runner invoke hello --data '{"name":"Ada"}'`), greeting)
		s.stopDev()
	})
	s.sub("another module imports the client", func(s *site) {
		s.setenv("RUNNER_REDIS_URL", schedtest.Embedded(s.T).URL)
		s.ok("deploy", "hello")
		s.serve(1)
		setup, program := s.blocks("docs/client.md", "sh")[0], s.blocks("docs/client.md", "go")[0]
		s.dir = filepath.Join(home, "producer")
		s.write("main.go", program)
		s.write("go.sum", s.read("../wasm-runner/go.sum"))
		contains(s, s.follow("go mod init example.com/producer\n"+setup+"go run ."), greeting)
	})
}
