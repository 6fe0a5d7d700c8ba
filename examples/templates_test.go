package examples_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func initProject(t *testing.T, lang string) project {
	parent := t.TempDir()
	project(parent).must(t, "", "init", "my shop", "--lang", lang)
	return project(filepath.Join(parent, "my shop"))
}

func TestGoTemplate(t *testing.T) {
	t.Parallel()
	p := initProject(t, "go")
	p.dev(t)
	p.want(t, "invoke", "hello", `{"name":"Ada"}`, `{"greeting":"Hello, Ada!"}`)
}

func TestOtherTemplates(t *testing.T) {
	t.Parallel()
	for lang, missing := range map[string]string{"c": "No C compiler", "rust": "No Rust toolchain", "assemblyscript": "npm error"} {
		t.Run(lang, func(t *testing.T) {
			t.Parallel()
			p := initProject(t, lang)
			if _, err := p.try(t, "", "build"); err != nil {
				_, noShell := exec.LookPath("sh")
				absent := noShell != nil || strings.Contains(err.Error(), missing) || strings.Contains(err.Error(), "npm was not found")
				if absent && os.Getenv("CI") != "true" {
					t.Skipf("needs the toolchain for %s: %v", lang, err)
				}
				t.Fatal(err)
			}
			testTemplate(t, p)
		})
	}
}

func testTemplate(t *testing.T, p project) {
	posted := new(transcript)
	api := serve(t, func(w http.ResponseWriter, r *http.Request, body string) {
		fmt.Fprint(posted, r.Method, " ", r.Header.Get("Content-Type"), " ", body)
		if strings.Contains(body, "Bob") {
			http.Error(w, "who?", http.StatusNotFound)
		}
	})
	const variants = `
[functions.notify]
wasm = "out/hello.wasm"
env = { NOTIFY_URL = "http://API/" }
allowed_hosts = ["API"]

[functions.denied]
wasm = "out/hello.wasm"
env = { NOTIFY_URL = "http://API/" }
`
	p.configure(t, read(t, filepath.Join(string(p), "runner.toml"))+strings.ReplaceAll(variants, "API", api))
	printed := p.dev(t)

	const ada, greeting = `{"name":"Ada"}`, `{"greeting":"Hello, Ada!"}`
	p.want(t, "invoke", "hello", ada, greeting)
	p.want(t, "invoke", "hello", "\ufeff{\r\n \"name\" : \"Zoë \\\"Z\\\" \\\\\"\r\n}", `{"greeting":"Hello, Zoë \"Z\" \\!"}`)
	p.want(t, "invoke", "hello", "", `{"greeting":"Hello, !"}`)
	p.wantFailure(t, "invoke", "hello", `{"name":"Ad\`, "must look like")
	printed.await(t, "made a greeting of 26 bytes")

	p.wantFailure(t, "invoke", "denied", ada, "allowed_hosts")
	p.want(t, "invoke", "notify", ada, greeting)
	if got := posted.String(); got != "POST application/json "+greeting {
		t.Errorf("the API received %q", got)
	}
	p.wantFailure(t, "invoke", "notify", `{"name":"Bob"}`, "answered 404: who?")
}
