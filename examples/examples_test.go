package examples_test

import (
	"encoding/json"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
)

const webhookSecret = "not-a-real-secret"

// goExamples joins the Go examples' own runner.toml files into one project, with
// their addresses changed to servers of the test.
func goExamples(t *testing.T, site, receiver string) project {
	var toml strings.Builder
	for _, dir := range []string{"..", "webhook", "thumbnail", "uptime"} {
		absolute, err := filepath.Abs(dir)
		if err != nil {
			t.Fatal(err)
		}
		toml.WriteString(strings.NewReplacer(
			`source = "`, `source = "`+filepath.ToSlash(absolute)+"/",
			"127.0.0.1:7700", site,
			`["*"]`, `["*", "`+receiver+`"]`,
		).Replace(read(t, filepath.Join(dir, "runner.toml"))))
	}
	p := project(t.TempDir())
	p.configure(t, toml.String())
	return p
}

func TestGoExamples(t *testing.T) {
	t.Parallel()
	var deliveries atomic.Int32
	site := serve(t, func(http.ResponseWriter, *http.Request, string) {})
	receiver := serve(t, func(w http.ResponseWriter, r *http.Request, body string) {
		if body != `{"type":"paid"}` || !strings.HasPrefix(r.Header.Get("Webhook-Signature"), "v1,") {
			t.Errorf("received %v %s", r.Header, body)
		}
		switch deliveries.Add(1) {
		case 1:
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusTooManyRequests)
		case 2:
			w.WriteHeader(http.StatusBadGateway)
		}
	})
	p := goExamples(t, site, receiver)
	printed := p.dev(t)

	t.Run("hello and echo", func(t *testing.T) {
		p.want(t, "invoke", "hello", `{"name":"Ada"}`, `{"greeting":"Hello, Ada!"}`)
		p.want(t, "invoke", "echo", "\x00\xff\n", "\x00\xff\n")
	})

	const order = `{"customer":"ada","cents":1250,"packing":"50ms"}`
	t.Run("order", func(t *testing.T) {
		notice := p.must(t, order, "invoke", "order", "--data", "-")
		if charged := p.must(t, "", "kv", "get", "order", "charged/ada"); charged != "1250" {
			t.Errorf("charged %q", charged)
		}
		var followUp struct{ ID string }
		if err := json.Unmarshal([]byte(p.must(t, "", "jobs", "list", "--group", "ada", "--json")), &followUp); err != nil {
			t.Fatalf("want exactly one follow-up job: %v", err)
		}
		if sent := p.must(t, "", "jobs", "wait", followUp.ID); sent != notice {
			t.Errorf("sent %q, want %q", sent, notice)
		}
	})

	text := fmt.Sprintf(`{"text":%q,"part_size":16}`, strings.Repeat("To be, or not to be. ", 100))
	const counts = `{"be":200,"not":100,"or":100,"to":200}`
	t.Run("wordcount", func(t *testing.T) {
		p.want(t, "invoke", "wordcount", text, counts)
		if jobs := strings.Count(p.must(t, "", "jobs", "list", "--function", "wordcount", "--limit", "0", "--json"), "\n"); jobs < 100 {
			t.Errorf("%d jobs did the counting", jobs)
		}
	})

	t.Run("workflows under run", func(t *testing.T) {
		p.want(t, "run", "wordcount", text, counts)
		if got := p.must(t, order, "run", "order", "--data", "-"); !regexp.MustCompile(`^{"customer":"ada","receipt":"\w+"}$`).MatchString(got) {
			t.Errorf("got %q", got)
		}
	})

	t.Run("webhook", func(t *testing.T) {
		const delivery = `{"url":"http://%s/","event":{"type":"paid"}}`
		// The 429 spends no retry, so one is enough.
		got := p.must(t, fmt.Sprintf(delivery, receiver), "invoke", "webhook", "--retries", "1", "--data", "-")
		if got != `{"status":200}` || deliveries.Load() != 3 {
			t.Errorf("got %s after %d deliveries", got, deliveries.Load())
		}
		p.wantFailure(t, "invoke", "webhook", fmt.Sprintf(delivery, site), "not at a public address")
	})

	t.Run("thumbnail", func(t *testing.T) {
		var photo strings.Builder
		if err := jpeg.Encode(&photo, image.NewRGBA(image.Rect(0, 0, 640, 480)), nil); err != nil {
			t.Fatal(err)
		}
		small, err := png.DecodeConfig(strings.NewReader(p.must(t, photo.String(), "invoke", "thumbnail", "--data", "-")))
		if err != nil || small.Width != 128 || small.Height != 96 {
			t.Errorf("got %d by %d, %v", small.Width, small.Height, err)
		}
	})

	t.Run("uptime", func(t *testing.T) {
		p.must(t, "", "jobs", "wait", strings.TrimSpace(p.must(t, "", "cron", "trigger", "uptime")))
		if state := p.must(t, "", "kv", "get", "uptime", "state/http://"+site+"/healthz"); state != "up" {
			t.Errorf("the site is %q", state)
		}
	})

	t.Run("the root trigger fires", func(t *testing.T) {
		printed.await(t, "Hello, cron!")
	})
}
