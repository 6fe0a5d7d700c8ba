// Package client enqueues Runner jobs from a Go program, and waits for them. It
// talks straight to Redis, and does not link the WebAssembly runtime.
//
//	c, err := client.Open(ctx, client.Options{URL: "redis://127.0.0.1:6379"})
//	if err != nil {
//		return err
//	}
//	defer c.Close()
//	id, err := c.Enqueue(ctx, client.Request{Function: "hello", Payload: []byte(`{"name":"Ada"}`)})
package client

import (
	"cmp"
	"context"
	"os"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

type (
	// Request asks for a job. Only Function is required; set Priority or Retries with new(5).
	Request = scheduler.JobSpec
	// Enqueued is the answer to one of many requests.
	Enqueued = scheduler.Enqueued
	// Job is a job as it stood when it was read.
	Job = scheduler.Job
	// State is where a job is in its life.
	State = scheduler.State
	// Options say which namespace to use. An empty URL or Namespace is taken from
	// RUNNER_REDIS_URL or RUNNER_NAMESPACE, and failing that is 127.0.0.1:6379 or "default".
	Options = scheduler.Options
)

// The states of a job. The last three are final.
const (
	Scheduled = scheduler.Scheduled
	Waiting   = scheduler.Waiting
	Ready     = scheduler.Ready
	Running   = scheduler.Running
	Succeeded = scheduler.Succeeded
	Failed    = scheduler.Failed
	Cancelled = scheduler.Cancelled
)

// Client is safe for concurrent use, and is best shared: concurrent calls go to
// Redis in batches, and all waits use one connection.
type Client struct{ scheduler *scheduler.Scheduler }

// Open connects to Redis.
func Open(ctx context.Context, options Options) (*Client, error) {
	options.URL = cmp.Or(options.URL, os.Getenv("RUNNER_REDIS_URL"))
	options.Namespace = cmp.Or(options.Namespace, os.Getenv("RUNNER_NAMESPACE"))
	opened, err := scheduler.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	return &Client{scheduler: opened}, nil
}

// Close releases the connections.
func (c *Client) Close() error { return c.scheduler.Close() }

// Enqueue returns the id of a new job, or of the one that already has the
// request's key. A trace in ctx continues through the job.
func (c *Client) Enqueue(ctx context.Context, request Request) (id string, err error) {
	made, err := c.scheduler.Enqueue(ctx, request)
	return made.ID, err
}

// EnqueueMany makes jobs in order, and returns one answer for each request even
// if it returns an error. A refused request does not stop the others; the error
// is then that of the first.
func (c *Client) EnqueueMany(ctx context.Context, requests []Request) ([]Enqueued, error) {
	answers, err := c.scheduler.EnqueueMany(ctx, requests)
	for i := 0; err == nil && i < len(answers); i++ {
		err = answers[i].Err
	}
	return answers, err
}

// Invoke makes a job, waits for it, and returns its output. The job gets no
// retries unless the request asks. Once it has been made, any error is a [*JobError].
func (c *Client) Invoke(ctx context.Context, request Request) ([]byte, error) {
	job, err := c.scheduler.Invoke(ctx, request)
	if job == nil {
		return nil, err
	}
	return job.Output, outcome(job, err)
}

// Wait returns a job once it has finished, with a [*JobError] unless it succeeded.
func (c *Client) Wait(ctx context.Context, id string) (*Job, error) {
	job, err := c.scheduler.Wait(ctx, id)
	if err != nil {
		return nil, err
	}
	return job, outcome(job, nil)
}

// Get returns a job as it stands.
func (c *Client) Get(ctx context.Context, id string) (*Job, error) { return c.scheduler.Get(ctx, id) }

// Cancel ends an unfinished job and its children, stopping it if it is running.
func (c *Client) Cancel(ctx context.Context, id string) error {
	return c.apply(ctx, scheduler.ActionCancel, id)
}

// Retry starts a failed or cancelled job again, with all its retries.
func (c *Client) Retry(ctx context.Context, id string) error {
	return c.apply(ctx, scheduler.ActionRetry, id)
}

// Delete removes a job, cancelling it first if it is unfinished.
func (c *Client) Delete(ctx context.Context, id string) error {
	return c.apply(ctx, scheduler.ActionDelete, id)
}

func (c *Client) apply(ctx context.Context, action scheduler.Action, id string) error {
	applied, err := c.scheduler.Apply(ctx, action, id)
	if err != nil {
		return err
	}
	return applied[0].Err
}
