package cli

import (
	"strings"
	"testing"

	"github.com/wasmrunner/wasm-runner/runner/internal/console"
)

func TestFlagsGoAnywhere(t *testing.T) {
	for given, want := range map[string]string{
		"invoke f --data x":                  "runner invoke --data=x -- f",
		"--redis r invoke -d x f --json":     "runner invoke --redis=r --data=x --json -- f",
		"--json jobs --limit=5 list":         "runner jobs list --json --limit=5 --",
		"jobs list --version 3":              "runner jobs list --version=3 --",
		"invoke --data --help f":             "runner invoke --data=--help -- f",
		"invoke help --data - --priority -3": "runner invoke --data=- --priority=-3 -- help",
		"kv set s k -5":                      "runner kv set -- s k -5",
		"kv set s --json -- --key --json":    "runner kv set --json -- s --key --json",
	} {
		line, err := parseLine(newApp(&console.Console{}, "").commands(), strings.Fields(given))
		if err != nil {
			t.Errorf("%s: %v", given, err)
		} else if got := strings.Join(line.ordered(), " "); got != want || line.help || line.version {
			t.Errorf("%s:\n got %s (%+v)\nwant %s", given, got, line, want)
		}
	}
}
