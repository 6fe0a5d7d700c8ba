// Webhook delivers an event to a customer's URL, signed with HMAC-SHA256, and
// tells apart the failures that are worth retrying.
package main

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/wasmrunner/wasm-runner/sdk"
	"github.com/wasmrunner/wasm-runner/sdk/sdkhttp"
)

// Delivery is the payload. Event is sent as the body, exactly as it was given.
type Delivery struct {
	URL   string          `json:"url"`
	Event json.RawMessage `json:"event"`
}

// Receipt is the output.
type Receipt struct {
	Status int `json:"status"`
}

// Waiting at a receiver's request spends no retry, so these keep a receiver from
// holding a job for ever.
const (
	patientAttempts = 20
	longestWait     = time.Hour
)

var client = &http.Client{
	Transport: sdkhttp.Transport{},
	Timeout:   15 * time.Second,
	// A redirect would turn the POST into a GET and lose the event.
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func init() { sdk.Handle(deliver) }

func main() {}

func deliver(ctx context.Context, delivery Delivery) (Receipt, error) {
	job, err := sdk.CurrentJob(ctx)
	if err != nil {
		return Receipt{}, err
	}
	request, err := signedRequest(ctx, job.ID, delivery)
	if err != nil {
		return Receipt{}, sdk.Permanent(err)
	}
	response, err := client.Do(request)
	if errors.Is(err, sdkhttp.ErrDenied) {
		return Receipt{}, sdk.Permanent(err)
	}
	if err != nil {
		return Receipt{}, err
	}
	defer func() { _ = response.Body.Close() }()
	slog.Info("receiver answered", "host", request.URL.Host, "status", response.StatusCode)
	return Receipt{Status: response.StatusCode}, verdict(response, job.Attempt)
}

// signedRequest signs "id.timestamp.body". The id is the same on every attempt,
// so the receiver can drop repeats, and the timestamp lets it refuse replays.
func signedRequest(ctx context.Context, id string, delivery Delivery) (*http.Request, error) {
	secret := os.Getenv("WEBHOOK_SECRET")
	if secret == "" {
		return nil, errors.New("the secret WEBHOOK_SECRET is empty")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, delivery.URL, bytes.NewReader(delivery.Event))
	if err != nil || request.URL.Host == "" || len(delivery.Event) == 0 {
		return nil, errors.New(`the payload must look like {"url":"https://example.com/hook","event":{}}`)
	}
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(id + "." + timestamp + "."))
	mac.Write(delivery.Event)

	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Webhook-Id", id)
	request.Header.Set("Webhook-Timestamp", timestamp)
	request.Header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	return request, nil
}

func verdict(response *http.Response, attempt int) error {
	status := response.StatusCode
	if status < 300 {
		return nil
	}
	err := fmt.Errorf("the receiver answered %s", response.Status)
	if status < 500 && status != http.StatusTooManyRequests && status != http.StatusRequestTimeout {
		return sdk.Permanent(err)
	}
	if wait, asked := retryAfter(response.Header.Get("Retry-After")); asked && attempt <= patientAttempts {
		return sdk.RetryAfter(min(wait, longestWait), err)
	}
	return err
}

func retryAfter(header string) (wait time.Duration, ok bool) {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	date, err := http.ParseTime(header)
	return time.Until(date), err == nil
}
