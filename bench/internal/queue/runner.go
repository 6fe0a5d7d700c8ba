package queue

import (
	"context"
	"errors"
	"os/exec"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/wasmrunner/wasm-runner/bench/internal/rig"
	"github.com/wasmrunner/wasm-runner/functions"
	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/sdk/client"
)

// Runner is the real binary as the worker, and sdk/client as the producer.
type Runner struct {
	workers
	Client *client.Client
	// Scheduler sets up and checks. It is never behind a proxy.
	Scheduler *scheduler.Scheduler
	// Env is added to the variables of the commands that start from now on.
	Env []string

	rig     *rig.Rig
	setup   Setup
	program string
}

// Module returns the module of a function: an example, or else programs/handler.
func Module(ctx context.Context, r *rig.Rig, kind string) ([]byte, error) {
	if kind == "echo" || kind == "hello" {
		return r.Reactor(ctx, "examples/"+kind)
	}
	return r.Reactor(ctx, "bench/programs/handler")
}

// Kind returns the work that a function does.
func Kind(function string) string {
	kind, _, _ := strings.Cut(function, ".")
	return kind
}

// OpenRunner deploys the functions. The Queue is a *Runner.
func OpenRunner(ctx context.Context, r *rig.Rig, setup Setup) (_ Queue, err error) {
	q := &Runner{rig: r, setup: setup}
	if q.program, err = r.Program(ctx, "runner"); err != nil {
		return nil, err
	}
	if q.Scheduler, err = scheduler.Open(ctx, scheduler.Options{URL: "redis://" + r.Redis.Address}); err != nil {
		return nil, err
	}
	if q.Client, err = client.Open(ctx, client.Options{URL: "redis://" + setup.Address, Namespace: q.Scheduler.Namespace()}); err != nil {
		return nil, errors.Join(err, q.Scheduler.Close())
	}
	if err := q.deploy(ctx); err != nil {
		q.Close()
		return nil, err
	}
	return q, nil
}

func (q *Runner) deploy(ctx context.Context) (err error) {
	var deployments []scheduler.Deployment
	modules := map[string][]byte{}
	for _, name := range q.setup.Functions {
		kind, settings := Kind(name), scheduler.DefaultSettings()
		if modules[kind] == nil {
			if modules[kind], err = Module(ctx, q.rig, kind); err != nil {
				return err
			}
		}
		if settings.Env = map[string]string{"WORK": kind}; q.setup.Settings != nil {
			q.setup.Settings(&settings)
		}
		deployments = append(deployments, scheduler.Deployment{Name: name, Module: modules[kind], Kind: string(functions.KindHandler), Settings: &settings})
	}
	_, err = q.Scheduler.Deploy(ctx, deployments, scheduler.DeployOptions{})
	return err
}

// Command returns a command line of the binary, pointed at the rig's Redis.
func (q *Runner) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := rig.Command(ctx, q.rig.Dir, q.program, append([]string{"--redis", "redis://" + q.setup.Address}, args...)...)
	cmd.Env = append(cmd.Env, q.Env...)
	return cmd
}

// Serve implements Queue.
func (q *Runner) Serve(ctx context.Context) error { return q.serve(ctx, q.Command(ctx, "serve")) }

func (q *Runner) serve(ctx context.Context, cmd *exec.Cmd) error {
	return q.start(ctx, q.rig, cmd, "worker is ready")
}

// Listen is Serve with the HTTP API on.
func (q *Runner) Listen(ctx context.Context) (*API, error) {
	api, err := NewAPI()
	if err != nil {
		return nil, err
	}
	return api, q.serve(ctx, api.ServedBy(q.Command(ctx, "serve")))
}

// Request returns the job as sdk/client takes it.
func (j *Job) Request() client.Request {
	return client.Request{Function: j.Function, Payload: j.Payload, Priority: &j.Priority, Delay: j.Delay, Lock: j.Lock, Key: j.Key, Group: j.Group}
}

// Enqueue implements Queue.
func (q *Runner) Enqueue(ctx context.Context, jobs []Job, pace Pace) (Sent, error) {
	return pace.Send(ctx, jobs, func(ctx context.Context, batch []Job) error {
		if len(batch) == 1 {
			_, err := q.Client.Enqueue(ctx, batch[0].Request())
			return err
		}
		requests := make([]client.Request, len(batch))
		for i := range batch {
			requests[i] = batch[i].Request()
		}
		_, err := q.Client.EnqueueMany(ctx, requests)
		return err
	})
}

// Pause implements Queue.
func (q *Runner) Pause(ctx context.Context, paused bool) error {
	var group errgroup.Group
	group.SetLimit(16)
	for _, name := range q.setup.Functions {
		group.Go(func() error { return q.Scheduler.PauseFunction(ctx, name, paused) })
	}
	return group.Wait()
}

// Tick implements Ticker.
func (q *Runner) Tick(ctx context.Context, schedule string) error {
	return q.Scheduler.AddTrigger(ctx, scheduler.Trigger{Name: "tick", Function: "stamp", Schedule: schedule, Payload: "{}"})
}

// Unfinished implements Queue.
func (q *Runner) Unfinished(ctx context.Context) (int, error) {
	counts, err := q.Scheduler.Counts(ctx)
	total := counts[scheduler.Scheduled] + counts[scheduler.Waiting] + counts[scheduler.Ready] + counts[scheduler.Running]
	return int(total), errors.Join(err, q.err())
}

// Results implements Queue.
func (q *Runner) Results(ctx context.Context) (results []Result, err error) {
	for job, err := range q.Scheduler.Jobs(ctx, scheduler.Filter{States: []scheduler.State{scheduler.Succeeded, scheduler.Failed}, Bodies: true}) {
		if err != nil {
			return nil, err
		}
		result := Result{Function: job.Function, Payload: job.Payload, Output: job.Output}
		if job.State == scheduler.Failed {
			result.Failed, result.Output = true, []byte(job.Error)
		}
		results = append(results, result)
	}
	return results, nil
}

// Close implements Queue.
func (q *Runner) Close() {
	q.StopWorkers()
	_ = q.Client.Close()
	_ = q.Scheduler.Close()
}
