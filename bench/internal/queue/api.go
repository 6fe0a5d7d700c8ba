package queue

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"

	"github.com/wasmrunner/wasm-runner/bench/internal/rig"
)

// API is a client of Runner's HTTP API.
type API struct {
	address, token string
	client         http.Client
}

// NewAPI picks a loopback address and a token, for a server that is yet to start.
func NewAPI() (*API, error) {
	address, err := rig.FreeAddress()
	return &API{address, rand.Text(), http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: Single.Callers}}}, err
}

// ServedBy makes a serve or dev command the server of this client.
func (a *API) ServedBy(cmd *exec.Cmd) *exec.Cmd {
	cmd.Args = append(cmd.Args, "--listen", a.address)
	cmd.Env = append(cmd.Env, "RUNNER_TOKEN="+a.token)
	return cmd
}

// Do returns the body of an answer, which must have the given status.
func (a *API) Do(ctx context.Context, method, path string, body []byte, status int) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+a.address+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+a.token)
	response, err := a.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != status {
		err = fmt.Errorf("%s %s: %s: %.300s", method, path, response.Status, answer)
	}
	return answer, err
}

// Invoke runs a job and returns its output.
func (a *API) Invoke(ctx context.Context, job Job) ([]byte, error) {
	return a.Do(ctx, http.MethodPost, "/v1/functions/"+job.Function+"/invoke", job.Payload, http.StatusOK)
}

// Enqueue is [Queue.Enqueue] over HTTP.
func (a *API) Enqueue(ctx context.Context, jobs []Job, pace Pace) (Sent, error) {
	return pace.Send(ctx, jobs, func(ctx context.Context, batch []Job) (err error) {
		path, body := fmt.Sprintf("/v1/functions/%s/jobs?priority=%d", batch[0].Function, batch[0].Priority), batch[0].Payload
		if len(batch) > 1 {
			path = "/v1/jobs"
			body, err = bulkBody(batch)
		}
		if err == nil {
			_, err = a.Do(ctx, http.MethodPost, path, body, http.StatusAccepted)
		}
		return err
	})
}

func bulkBody(jobs []Job) ([]byte, error) {
	type entry struct {
		Function string          `json:"function"`
		Payload  json.RawMessage `json:"payload"`
		Priority int             `json:"priority"`
	}
	entries := make([]entry, len(jobs))
	for i, job := range jobs {
		entries[i] = entry{job.Function, job.Payload, job.Priority}
	}
	return json.Marshal(map[string][]entry{"jobs": entries})
}
