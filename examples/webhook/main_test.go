package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/wasmrunner/wasm-runner/sdk"
	"github.com/wasmrunner/wasm-runner/sdk/sdktest"
)

func send(t *testing.T, job *sdktest.Job, receiver http.HandlerFunc) error {
	t.Setenv("WEBHOOK_SECRET", "s3cret")
	server := httptest.NewServer(receiver)
	defer server.Close()
	_, err := job.Run(fmt.Appendf(nil, `{"url":%q,"event":{"n": 9007199254740993}}`, server.URL))
	return err
}

func TestEveryAttemptIsSignedUnderOneID(t *testing.T) {
	job := sdktest.Job{Info: sdk.Job{ID: "j1"}}
	for _, status := range []int{http.StatusBadGateway, http.StatusNoContent} {
		err := send(t, &job, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			mac := hmac.New(sha256.New, []byte("s3cret"))
			_, _ = fmt.Fprintf(mac, "j1.%s.%s", r.Header.Get("Webhook-Timestamp"), body)
			if r.Header.Get("Webhook-Signature") != "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)) ||
				r.Header.Get("Webhook-Id") != "j1" || string(body) != `{"n": 9007199254740993}` {
				t.Errorf("received %v %s", r.Header, body)
			}
			w.WriteHeader(status)
		})
		if (err == nil) != (status == http.StatusNoContent) {
			t.Errorf("status %d gave %v", status, err)
		}
	}
}

func TestWhatIsRetried(t *testing.T) {
	for _, c := range []struct {
		status, earlier int
		retryAfter      string
		permanent       bool
		wait            time.Duration
	}{
		{status: 500},
		{status: 408},
		{status: 429},
		{status: 429, retryAfter: "7", wait: 7 * time.Second},
		{status: 429, retryAfter: "7", earlier: patientAttempts},
		{status: 503, retryAfter: time.Now().AddDate(1, 0, 0).UTC().Format(http.TimeFormat), wait: longestWait},
		{status: 410, permanent: true},
		{status: 302, permanent: true},
	} {
		err := send(t, &sdktest.Job{Info: sdk.Job{Attempt: c.earlier}}, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", c.retryAfter)
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
		})
		if wait, _ := sdktest.RetryDelay(err); err == nil || sdktest.IsPermanent(err) != c.permanent || wait != c.wait {
			t.Errorf("%+v: got %v, permanent %t, wait %v", c, err, sdktest.IsPermanent(err), wait)
		}
	}
}
