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
	for lang, missing := range advice {
		t.Run(lang, func(t *testing.T) {
			t.Parallel()
			p := initProject(t, lang)
			if lang == "assemblyscript" {
				reusePackages(t, p)
			}
			if _, err := p.try(t, "", "build"); err != nil {
				_, noShell := exec.LookPath("sh")
				absent := noShell != nil || strings.Contains(err.Error(), missing) || strings.Contains(err.Error(), "npm error")
				if absent && os.Getenv("CI") != "true" {
					t.Skipf("needs the toolchain for %s: %v", lang, err)
				}
				t.Fatal(err)
			}
			settings := read(t, filepath.Join(string(p), "runner.toml"))
			if lang == "assemblyscript" { // too slow to build again, as dev would
				settings = "[functions.hello]\nwasm = \"out/hello.wasm\"\n"
			}
			testTemplate(t, p, settings)
		})
	}
}

func testTemplate(t *testing.T, p project, settings string) {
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
	p.configure(t, settings+strings.ReplaceAll(variants, "API", api))
	printed := p.dev(t)

	const ada, greeting = `{"name":"Ada"}`, `{"greeting":"Hello, Ada!"}`
	p.want(t, "invoke", "hello", ada, greeting)
	p.want(t, "invoke", "hello", "\ufeff{\r\n \"name\" : \"Zoë \\\"Z\\\" \\\\\"\r\n}", `{"greeting":"Hello, Zoë \"Z\" \\!"}`)
	p.want(t, "invoke", "hello", "", `{"greeting":"Hello, !"}`)
	p.want(t, "invoke", "hello", `{"id":7,"pet":{"name":"Rex"},"tags":["name",{"name":"x"}],"é":"}\"name\":","key":"name","name":"Ada"}`, greeting)
	p.want(t, "invoke", "hello", `{"pet":{"name":"Rex"}}`, `{"greeting":"Hello, !"}`)
	for _, malformed := range []string{`{"name":"Ad\`, `{"name":7}`, `{"id":7`, `"Ada"`} {
		p.wantFailure(t, "invoke", "hello", malformed, "must look like")
	}
	printed.await(t, "made a greeting of 26 bytes")

	p.wantFailure(t, "invoke", "denied", ada, "allowed_hosts")
	p.want(t, "invoke", "notify", ada, greeting)
	if got := posted.String(); got != "POST application/json "+greeting {
		t.Errorf("the API received %q", got)
	}
	p.wantFailure(t, "invoke", "notify", `{"name":"Bob"}`, "answered 404: who?")
}
