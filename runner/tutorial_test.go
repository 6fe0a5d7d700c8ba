//go:build unix

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

// TestTutorial does what docs/tutorial.md says. After its language, a block can have:
//
//	file=PATH, append=PATH  the block is saved there
//	background=NAME         its command keeps running, as in another terminal
//	output=NAME             it shows what that command prints next
//	stop=NAME               that command gets a Ctrl-C first
//
// Every line of output that is shown must be printed, with … for any text.
func TestTutorial(t *testing.T) {
	s := newSite(t)
	schedtest.Need(t, "redis-server")
	page, err := os.ReadFile("../docs/tutorial.md")
	s.check(err)
	text := strings.NewReplacer("8099", schedtest.FreePort(t), "6390", schedtest.FreePort(t)).Replace(string(page))
	s.setenv("RUNNER_REDIS_URL", "")
	terminals := map[string]*process{}

	blocks := regexp.MustCompile("(?s)```(\\w+)(.*?)\n(.*?)```").FindAllStringSubmatch(text, -1)
	for _, block := range blocks {
		language, body, options := block[1], block[3], map[string]string{}
		for option := range strings.FieldsSeq(block[2]) {
			name, value, _ := strings.Cut(option, "=")
			options[name] = value
		}
		if stopped := terminals[options["stop"]]; stopped != nil {
			stopped.signal(syscall.SIGINT)
			stopped.ends(0)
			s.dev = nil
		}
		switch {
		case options["file"] != "":
			s.write(options["file"], body)
		case options["append"] != "":
			s.write(options["append"], s.read(options["append"])+"\n"+body)
		case options["output"] != "":
			terminals[options["output"]].shows(body)
		case options["background"] != "":
			command, shown, _ := strings.Cut(strings.TrimPrefix(body, "$ "), "\n")
			p := s.launch(s.command("sh", "-c", "exec env "+command))
			p.shows(shown)
			terminals[options["background"]] = p
			if options["background"] == "dev" {
				s.dev = p
			}
		case language == "console":
			for _, step := range strings.Split("\n"+body, "\n$ ")[1:] {
				command, shown, _ := strings.Cut(step, "\n")
				s.typeIn(command, shown)
			}
		default:
			t.Fatalf("the test does not know what to do with:\n%s", block[0])
		}
	}
	terminals["receiver"].until("every event", func() bool { return strings.Count(terminals["receiver"].all(), "verified") == 21 })
}

func (s *site) typeIn(command, shown string) {
	s.Helper()
	if dir, ok := strings.CutPrefix(command, "cd "); ok {
		s.dir = filepath.Join(s.dir, dir)
	} else if variable, ok := strings.CutPrefix(command, "export "); ok {
		s.env = append(s.env, variable)
	} else {
		p := s.launch(s.command("sh", "-c", command))
		p.ends(0)
		p.shows(shown)
	}
}

func (p *process) shows(lines string) {
	p.t.Helper()
	for line := range strings.Lines(lines) {
		pattern := strings.ReplaceAll(strings.Join(strings.Fields(regexp.QuoteMeta(line)), " +"), "…", ".*")
		wanted := regexp.MustCompile("(?m)^" + pattern + "$")
		p.until(line, func() bool { return wanted.MatchString(p.stdout.String()) || wanted.MatchString(p.stderr.String()) })
	}
}
