package project

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

const sample = `namespace = "shop"

[worker]
queues = ["high", "low"]
lease = "20s"

[defaults]
timeout = "1m"
retries = 3
env = { REGION = "eu", GREETING = "grüß dich" }

[functions.mail]
source = "handlers/mail"
retries = 5
env.SENDER = "shop"
secrets = ["KEY"]

[functions.resize]
wasm = "out/resize.wasm"
build = """
make
make install"""
watch = ["src"]
keep = "7d"

[cron.nightly]
function = "mail"
schedule = "30 2 * * *"
timezone = "Europe/Berlin"
payload = { id = 9007199254740993, tags = ["a<b"], day = 2027-03-01 }

[profiles.production]
redis = "rediss://redis.example.com"
defaults.retries = 9
defaults.timeout = "2m"
functions.mail.env.REGION = "us"
functions.resize.source = "handlers/resize"
cron.nightly.enabled = false
cron.nightly.payload = { all = true }
`

func load(t *testing.T, dir, text, profile string) (*Project, error) {
	t.Helper()
	path := filepath.Join(dir, FileName)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path, profile)
}

func mustLoad(t *testing.T, dir, text, profile string) *Project {
	t.Helper()
	p, err := load(t, dir, text, profile)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func TestDefaultsUnderlieEachFunction(t *testing.T) {
	dir := t.TempDir()
	p := mustLoad(t, dir, sample, "")
	equal(t, "target", p.Target, Target{Namespace: "shop"})
	equal(t, "worker", p.Worker, Worker{
		Concurrency: 128, Queues: []string{"high", "low"},
		Lease: scheduler.Duration(20 * time.Second), ShutdownGrace: scheduler.Duration(35 * time.Second),
	})

	want := scheduler.DefaultSettings()
	want.Timeout, want.Retries, want.Secrets = scheduler.Duration(time.Minute), 5, []string{"KEY"}
	want.Env = map[string]string{"REGION": "eu", "GREETING": "grüß dich", "SENDER": "shop"}
	equal(t, "mail", p.Functions[0], Function{
		Name: "mail", Recipe: Recipe{Source: filepath.Join(dir, "handlers", "mail")}, Settings: want,
		Triggers: []scheduler.Trigger{{
			Name: "nightly", Function: "mail", Schedule: "30 2 * * *", Timezone: "Europe/Berlin",
			Payload: `{"day":"2027-03-01","id":9007199254740993,"tags":["a<b"]}`,
		}},
	})
	resize := p.Functions[1]
	equal(t, "resize's recipe", resize.Recipe, Recipe{
		Wasm: filepath.Join(dir, "out", "resize.wasm"), Build: "make\nmake install", Watch: []string{filepath.Join(dir, "src")},
	})
	equal(t, "resize's env, which mail's must not leak into", resize.Settings.Env, map[string]string{"REGION": "eu", "GREETING": "grüß dich"})
	equal(t, "resize's keep", resize.Settings.Keep, scheduler.Duration(7*24*time.Hour))
}

func TestProfileIsLaidOverTheFile(t *testing.T) {
	dir := t.TempDir()
	p := mustLoad(t, dir, sample, "production")
	mail, resize := p.Functions[0], p.Functions[1]
	equal(t, "target", p.Target, Target{Redis: "rediss://redis.example.com", Namespace: "shop"})
	equal(t, "the profile's own target", p.ProfileTarget, Target{Redis: "rediss://redis.example.com"})
	equal(t, "retries that a function sets itself", mail.Settings.Retries, 5)
	equal(t, "retries from the profile's defaults", resize.Settings.Retries, 9)
	equal(t, "env", mail.Settings.Env, map[string]string{"REGION": "us", "GREETING": "grüß dich", "SENDER": "shop"})
	equal(t, "a source in place of a wasm", resize.Recipe, Recipe{Source: filepath.Join(dir, "handlers", "resize")})
	equal(t, "the trigger", mail.Triggers, []scheduler.Trigger{{
		Name: "nightly", Function: "mail", Schedule: "30 2 * * *", Timezone: "Europe/Berlin", Payload: `{"all":true}`, Disabled: true,
	}})
}

func TestFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "my projéct")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	want := mustLoad(t, dir, sample, "")
	crlf := strings.ReplaceAll(sample, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"byte-order mark": "\uFEFF" + sample, "CRLF": crlf, "UTF-16": utf16, "CR": strings.ReplaceAll(sample, "\n", "\r"),
		"no final newline": strings.TrimSpace(sample), "long line": "# " + strings.Repeat("x", 1<<20) + "\n" + sample,
	} {
		equal(t, name, mustLoad(t, dir, text, ""), want)
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	const hello = "[functions.hello]\nsource = '.'\n"
	for _, test := range []struct{ text, profile, want string }{
		{hello + "timout = '1s'", "", `:3: unknown key "timout" in [functions.hello]; did you mean "timeout"?`},
		{hello + "Timeout = '1s'", "", `:3: unknown key "Timeout" in [functions.hello]; did you mean "timeout"?`},
		{"\n[function.hello]", "", `:2: unknown key "function" at the top level; did you mean "functions"?`},
		{hello + "redis = 'x'", "", `:3: unknown key "redis" in [functions.hello]; it belongs at the top`},
		{"[worker]\nzzzzzzzz = 1", "", `:2: unknown key "zzzzzzzz" in [worker]; the keys there are concurrency, lease`},
		{"[defaults]\nsource = '.'", "", `:2: unknown key "source" in [defaults]; it belongs in [functions.NAME]`},
		{hello + "[profiles.other]\n\nfunctions.hello = { retrys = 1 }", "", `:5: unknown key "retrys" in [profiles.other.functions.hello]`},
		{hello + "timeout = 30", "", `:3: functions.hello.timeout: it must be a string with a unit`},
		{hello + "timeout = '30 secs'", "", `:3: functions.hello.timeout: "30 secs" is not a duration`},
		{hello + "priority = 5000", "", `:3: functions.hello.priority: priority is 5000; it must be from -1000 to 1000`},
		{hello + "retries = '3'", "", `:3: functions.hello.retries: it must be a whole number`},
		{hello + "args = 'x'", "", `:3: functions.hello.args: it must be a list of strings`},
		{hello + "env = { PORT = 80 }", "", `:3: functions.hello.env: the value of PORT must be a string`},
		{hello + "allowed_hosts = ['https://a.example/x']", "", `:3: functions.hello.allowed_hosts: `},
		{hello + "secrets = ['A']\nenv.A = 'x'", "", `:1: function "hello": "A" is in both env and secrets`},
		{hello + "wasm = 'x.wasm'", "", `:1: function "hello" has a source`},
		{"\n[functions.hello]", "", `:2: function "hello" needs a source`},
		{"[functions]\nsource = '.'", "", `:2: source belongs in a table that names its function`},
		{"[[functions]]\nsource = '.'", "", `:1: functions must be a table`},
		{"[functions.'a b']\nsource = '.'", "", `:1: "a b" is not a valid function name`},
		{"[worker]\nlisten = '7700'", "", `:2: worker.listen: write a host and port`},
		{hello + "[cron.c]\nfunction = 'helo'\nschedule = '@daily'", "", `:3: trigger "c" names the function "helo", which is not in this file; did you mean "hello"?`},
		{hello + "[cron.c]\nfunction = 'hello'\nschedule = '0 0 30 2 *'", "", `:5: cron.c.schedule: `},
		{hello + "[cron.c]\nfunction = 'hello'\ntimezone = 'Mars/Base'", "", `:5: cron.c.timezone: `},
		{hello + "[cron.c]\nfunction = 'hello'", "", `:3: trigger "c" needs a function and a schedule`},
		{hello + "[cron.c]\npayload = { x = nan }", "", `:4: cron.c.payload: it cannot be sent as JSON`},
		{hello + "[profiles.production]", "prodution", `there is no [profiles.prodution]; did you mean "production"?`},
		{hello + "source = '..'", "", `:3:1: not valid TOML`},
		{hello + "queue =\u00a0'a'", "", `:3:8: not valid TOML: the character U+00A0`},
		{hello + "queue = “a”", "", `:3:9: not valid TOML: the character U+201C`},
		{hello + "env.A = 'caf\xe9'", "", `not valid TOML: this is not UTF-8`},
		{"#" + strings.Repeat("x", MaxFileSize), "", "is over the limit of 4MiB"},
	} {
		_, err := load(t, t.TempDir(), test.text, test.profile)
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("for\n%.200s\n got: %v\nwant: %s", test.text, err, test.want)
		}
	}
}

func TestSyntaxErrorShowsNoPassword(t *testing.T) {
	_, err := load(t, t.TempDir(), `redis = "redis://:hunter2@host`, "")
	if err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestManyMistakesAreListedInOrderAndCut(t *testing.T) {
	var text strings.Builder
	for i := 5000; i > 0; i-- {
		fmt.Fprintf(&text, "key%d = 1\n", i)
	}
	_, err := load(t, t.TempDir(), text.String(), "")
	lines := strings.Split(fmt.Sprint(err), "\n")
	if len(lines) != maxProblems+1 || !strings.Contains(lines[0], `:1: unknown key "key5000"`) || lines[maxProblems] != "and 4990 more" {
		t.Errorf("got %v", err)
	}
}

func TestFindLooksUpwards(t *testing.T) {
	dir := t.TempDir()
	mustLoad(t, dir, "", "")
	equal(t, "from below", Find(filepath.Join(dir, "a", "b")), filepath.Join("..", "..", FileName))
	equal(t, "from beside", Find(dir), FileName)
}

func TestDamagedFilesAreRefusedOrReadButNeverPanic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		start := rapid.IntRange(0, len(sample)).Draw(t, "start")
		end := rapid.IntRange(start, len(sample)).Draw(t, "end")
		patch := rapid.StringOfN(rapid.SampledFrom([]rune("[]{}=.,'\"\n é1a")), 0, 4, -1).Draw(t, "patch")
		doc, err := parse(FileName, []byte(sample[:start]+patch+sample[end:]))
		if err == nil {
			doc.resolve(&Project{Profile: "production"})
			err = doc.err()
		}
		if err != nil && !strings.HasPrefix(err.Error(), FileName+":") {
			t.Fatalf("the error does not name the file: %v", err)
		}
	})
}
