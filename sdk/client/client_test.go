package client_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
	"github.com/wasmrunner/wasm-runner/sdk/client"
)

// setup returns a client of a namespace that has the function "f", and that namespace.
func setup(t *testing.T) (*client.Client, *scheduler.Scheduler) {
	t.Helper()
	server := schedtest.Embedded(t)
	s := server.Open(t)
	settings := scheduler.DefaultSettings()
	settings.MaxQueued = 2
	_, err := s.Deploy(t.Context(), []scheduler.Deployment{{Name: "f", Module: []byte("module"), Settings: &settings}}, scheduler.DeployOptions{})
	must(t, err)
	t.Setenv("RUNNER_REDIS_URL", server.URL)
	c, err := client.Open(t.Context(), client.Options{Namespace: s.Namespace()})
	must(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c, s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func is(t *testing.T, err, kind error) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got %v, want %v", err, kind)
	}
}

func TestInvoke(t *testing.T) {
	c, s := setup(t)
	session, _, err := s.Join(t.Context(), scheduler.Worker{}, time.Hour)
	must(t, err)
	defer session.StopWaiting()
	invoke := func(ctx context.Context, whenClaimed func(*scheduler.Claim)) (output []byte, err error) {
		done := make(chan struct{})
		go func() {
			output, err = c.Invoke(ctx, client.Request{Function: "f", Payload: []byte("in")})
			close(done)
		}()
		schedtest.Eventually(t, "the job", func() bool {
			exchanged, _ := session.Exchange(t.Context(), nil, nil, scheduler.Want{Slots: 1, Budget: time.Second, Slice: time.Second})
			for i := range exchanged.Claims {
				whenClaimed(&exchanged.Claims[i])
			}
			return len(exchanged.Claims) > 0
		})
		<-done
		return output, err
	}
	reporting := func(verb scheduler.Verb, message string) func(*scheduler.Claim) {
		return func(claim *scheduler.Claim) {
			if claim.Retries != 0 {
				t.Errorf("an invoked job has %d retries", claim.Retries)
			}
			_, err := session.Exchange(t.Context(), []*scheduler.Report{{Claim: claim, Verb: verb, Output: []byte("out"), Error: message}}, nil, scheduler.Want{})
			must(t, err)
		}
	}

	if output, err := invoke(t.Context(), reporting(scheduler.VerbSucceed, "")); err != nil || string(output) != "out" {
		t.Errorf("got %q, %v", output, err)
	}
	_, err = invoke(t.Context(), reporting(scheduler.VerbFail, "boom"))
	is(t, err, client.ErrFailed)
	failure, _ := errors.AsType[*client.JobError](err)
	if failure.Job.Error != "boom" || !strings.HasSuffix(err.Error(), "of f failed: boom") {
		t.Errorf("got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err = invoke(ctx, func(*scheduler.Claim) { cancel() })
	is(t, err, context.Canceled)
}

func TestEnqueueAndControl(t *testing.T) {
	c, _ := setup(t)
	ctx := t.Context()
	_, err := c.Enqueue(ctx, client.Request{Function: "g"})
	is(t, err, client.ErrNotDeployed)
	answers, err := c.EnqueueMany(ctx, []client.Request{{Function: "f"}, {Function: "f", Priority: new(5000)}, {Function: "f"}, {Function: "f"}})
	is(t, err, client.ErrInvalid)
	must(t, errors.Join(answers[0].Err, answers[2].Err))
	is(t, answers[3].Err, client.ErrQueueFull)

	id := answers[0].ID
	is(t, c.Retry(ctx, id), client.ErrConflict)
	must(t, c.Cancel(ctx, id))
	_, err = c.Wait(ctx, id)
	is(t, err, client.ErrCancelled)
	must(t, c.Retry(ctx, id))
	if job, err := c.Get(ctx, id); err != nil || job.State != client.Ready {
		t.Errorf("got %+v, %v", job, err)
	}
	must(t, c.Delete(ctx, id))
	_, err = c.Get(ctx, id)
	is(t, err, client.ErrNotFound)
}
