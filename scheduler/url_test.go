package scheduler_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

func TestRedactURL(t *testing.T) {
	t.Parallel()
	for raw, want := range map[string]string{
		"redis://host:6379/2":                                             "redis://host:6379/2",
		"redis://user:hunter2@host":                                       "redis://user:xxxxx@host",
		"rediss://:hunter2@host":                                          "rediss://:xxxxx@host",
		"redis://hunter2@host":                                            "redis://xxxxx@host",
		"redis://user:hun@ter2@host":                                      "redis://user:xxxxx@host",
		"unix://user:hunter2@/run/redis.sock":                             "unix://user:xxxxx@/run/redis.sock",
		"redis+cluster://a:1?addr=b:2&PassWord=hunter2":                   "redis+cluster://a:1?PassWord=xxxxx&addr=b:2",
		"redis+sentinel://:hunter2@a:1?master_name=main&password=hunter2": "redis+sentinel://:xxxxx@a:1?master_name=main&password=xxxxx",
	} {
		if got := scheduler.RedactURL(raw); got != want {
			t.Errorf("%s is shown as %s, want %s", raw, got, want)
		}
	}
}

// openError returns why a URL cannot be opened, which must not show the password "hunter2" or its halves.
func openError(t *testing.T, url string, kind error, mentions ...string) {
	t.Helper()
	s, err := scheduler.Open(t.Context(), scheduler.Options{URL: url})
	if err == nil {
		_ = s.Close()
	}
	if !errors.Is(err, kind) {
		t.Fatalf("%s gave the error %v, want one of kind %q", url, err, kind)
	}
	for _, words := range mentions {
		if !strings.Contains(err.Error(), words) {
			t.Errorf("%s: %q does not mention %q", url, err, words)
		}
	}
	if strings.Contains(err.Error(), "hun") || strings.Contains(err.Error(), "ter2") {
		t.Errorf("%s: %q shows the password", url, err)
	}
}

// closedAddress is that of a server of the test's own, which has ended.
func closedAddress(t *testing.T) string { return "127.0.0.1:" + schedtest.FreePort(t) }

func TestBadURLsAreExplainedWithoutTheirPasswords(t *testing.T) {
	t.Parallel()
	address := closedAddress(t)
	for url, mention := range map[string]string{
		":hunter2@HOST":                                              "redis://",
		"http://:hunter2@HOST":                                       "redis://",
		"redis+ring://:hunter2@HOST":                                 "redis+cluster",
		"redis://user:hun/ter2@HOST":                                 "percent-encoded",
		"redis://user:hun?ter2@HOST":                                 "percent-encoded",
		"redis://user:hun#ter2@HOST":                                 "percent-encoded",
		"redis://user:hun%ter2@HOST":                                 "percent-encoded",
		"redis://:12/hunter2@HOST":                                   "percent-encoded",
		"redis://:12?hun=ter2@HOST":                                  "percent-encoded",
		"redis://:hunter2@HOST/first":                                "database number",
		"redis://:hunter2@HOST?colour=red":                           "colour",
		"redis://:hunter2@HOST?tls_ca=ca.pem":                        "rediss",
		"rediss://:hunter2@HOST?tls_ca=absent.pem":                   "absent.pem",
		"rediss://:hunter2@HOST?tls_ca=url_test.go":                  "no PEM certificate",
		"rediss://:hunter2@HOST?tls_cert=absent.pem":                 "tls_key",
		"redis+sentinel://HOST?password=hunter2":                     "master_name",
		"redis+sentinel://HOST?master_name=main&password=hun&ter2":   "percent-encoded",
		"redis+sentinel://HOST?master_name=main&route_randomly=true": "route_randomly",
		"redis+sentinel://HOST?master_name=main&replica_only=true":   "replica_only",
	} {
		t.Run(url, func(t *testing.T) {
			openError(t, strings.Replace(url, "HOST", address, 1), scheduler.ErrInvalid, mention)
		})
	}
}

func TestAbsentRedisIsNamed(t *testing.T) {
	t.Parallel()
	address, socket := closedAddress(t), filepath.Join(t.TempDir(), "absent.sock")
	openError(t, "redis://user:hunter2@"+address, scheduler.ErrUnavailable, address)
	openError(t, "redis+cluster://:hunter2@"+address, scheduler.ErrUnavailable, address)
	openError(t, "redis+sentinel://:hunter2@"+address+"?master_name=main&password=hunter2", scheduler.ErrUnavailable, address)
	openError(t, "unix://:hunter2@"+socket, scheduler.ErrUnavailable, socket)
}
