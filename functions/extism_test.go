package functions

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

func entry(t *testing.T, name string, options Options) *Function {
	t.Helper()
	options.Entry = name
	return loadShared(t, pluginGuest(), options)
}

func TestPluginInputOutputAndErrors(t *testing.T) {
	for _, name := range []string{"echo", "echo_block"} {
		f := entry(t, name, Options{})
		for _, payload := range []string{strings.Repeat("long\x00\xff.", 50_000), "", "short", "exactly8"} {
			wantOutput(t, f, payload, payload)
		}
	}
	if got := wantFailure(t, entry(t, "fail", Options{}), "no such user").Err.Error(); got != "no such user" {
		t.Fatalf("got %q", got)
	}
	wantFailure(t, entry(t, "status", Options{}), "", "status returned 7")
	wantFailure(t, entry(t, "hoard", Options{Memory: 16 << 20}), "", "out of memory", "16 MiB")
}

func TestPluginConfigAndLogs(t *testing.T) {
	options := Options{Env: map[string]string{"region": "north"}, Secrets: map[string]string{"token": "hunter2"}}
	config := entry(t, "config", options)
	wantOutput(t, config, "region", "north")
	wantOutput(t, config, "token", "hunter2")
	wantOutput(t, config, "absent", "")
	wantFailure(t, entry(t, "fail", options), "bad hunter2", "bad ***")
	host := new(recorder)
	if runWith(entry(t, "log", options), host, "using hunter2"); !slices.Equal(host.logs, []string{"WARN using ***\n"}) {
		t.Fatalf("logged %q", host.logs)
	}
}

func TestPluginVariables(t *testing.T) {
	reused := entry(t, "swap", Options{})
	wantOutput(t, reused, "one", "")
	wantOutput(t, reused, "", "one")
	wantOutput(t, reused, "two", "")
	wantFailure(t, reused, strings.Repeat("x", maxVariablesSize), "variables are over the limit of 1.0 MiB")

	fresh := entry(t, "swap", Options{Fresh: true})
	wantOutput(t, fresh, "one", "")
	wantOutput(t, fresh, "two", "")

	// It hands the host far more than its limit, and leaves the freeing to the host.
	succeed(t, entry(t, "churn", Options{Memory: 16 << 20}), "")
}

func TestPluginHTTP(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Answer", "42")
		w.WriteHeader(http.StatusCreated)
		fmt.Fprintf(w, "%s %s %s", r.Method, r.Header.Get("X-Token"), must(io.ReadAll(r.Body)))
	}))
	defer server.Close()
	address := server.Listener.Addr().String()
	wantText(t, succeed(t, entry(t, "post", Options{AllowedHosts: []string{address}}), server.URL), "201 POST t ping {", `"x-answer":"42"`)
	wantFailure(t, entry(t, "post", Options{}), server.URL, address, "allowed_hosts")
}

// kitPlugin builds testdata/aspdk. That takes seconds, so the module is kept until
// its source or its pinned packages change.
func kitPlugin(t *testing.T) []byte {
	hash := sha256.Sum256(append(must(os.ReadFile("testdata/aspdk/package.json")), must(os.ReadFile("testdata/aspdk/plugin.ts"))...))
	kept := filepath.Join(cmp.Or(shared.config.CacheDir, t.TempDir()), fmt.Sprintf("aspdk-%x.wasm", hash[:8]))
	if wasm, err := os.ReadFile(kept); err == nil {
		if _, err := Inspect(wasm); err == nil {
			return wasm
		}
	}
	schedtest.Need(t, "npm")
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/aspdk")); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{
		{"install", "--include=dev", "--prefer-offline", "--no-audit", "--no-fund"},
		{"exec", "--", "asc", "plugin.ts", "--outFile", "plugin.wasm", "--use", "abort=plugin/trap"},
	} {
		npm := exec.Command("npm", args...)
		npm.Dir = dir
		if out, err := npm.CombinedOutput(); err != nil {
			t.Fatalf("npm %s: %v\n%s", args[0], err, out)
		}
	}
	wasm := must(os.ReadFile(filepath.Join(dir, "plugin.wasm")))
	_ = os.WriteFile(kept, wasm, 0o600) // if not, the next run builds again
	return wasm
}

func TestAPluginBuiltWithExtismsOwnKit(t *testing.T) {
	f := loadShared(t, kitPlugin(t), Options{Env: map[string]string{"region": "the north"}})
	wantOutput(t, f, "Ada", "Ada in the north, after nobody")
	wantOutput(t, f, "Grace", "Grace in the north, after Ada")
}
