package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const modulePath = "github.com/wasmrunner/wasm-runner/"

// dependencies returns all that some packages import from outside the standard library, directly or not.
func dependencies(t *testing.T, goos string, packages ...string) []string {
	t.Helper()
	list := exec.Command("go", append([]string{"list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}"}, packages...)...)
	list.Dir, list.Env = "..", append(os.Environ(), "GOOS="+goos, "GOARCH="+map[string]string{"linux": "amd64", "wasip1": "wasm"}[goos])
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Fields(strings.ReplaceAll(string(output), modulePath, "./"))
}

func TestImportRules(t *testing.T) {
	t.Parallel()
	const wazero, redis = "github.com/tetratelabs/wazero", "github.com/redis/go-redis"
	for packages, forbidden := range map[string][]string{
		"./scheduler/...": {"./functions", "./runner", "./sdk", wazero},
		"./functions/...": {"./scheduler", "./runner", redis},
		"./sdk/client":    {"./functions", "./runner", wazero, "github.com/alicebob/miniredis"},
	} {
		for _, dependency := range dependencies(t, "linux", packages) {
			if slices.ContainsFunc(forbidden, func(prefix string) bool { return strings.HasPrefix(dependency, prefix) }) {
				t.Errorf("%s must not depend on %s", packages, dependency)
			}
		}
	}
	for _, dependency := range dependencies(t, "wasip1", "./sdk", "./sdk/kv", "./sdk/sdkhttp", "./sdk/sdktest") {
		if !strings.HasPrefix(dependency, "./sdk") || dependency == "./sdk/client" {
			t.Errorf("what handlers import must not depend on %s", dependency)
		}
	}
}

func TestRunnersOwnPackagesAreInternal(t *testing.T) {
	t.Parallel()
	for _, dependency := range dependencies(t, "linux", "./runner") {
		if strings.HasPrefix(dependency, "./runner/") && !strings.HasPrefix(dependency, "./runner/internal/") {
			t.Errorf("%s should be internal", dependency)
		}
	}
}
