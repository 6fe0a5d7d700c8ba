package api

import (
	"context"
	"math"
	"net/http"
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

const (
	defaultInvokeWait = 30 * time.Second
	maxWait           = 5 * time.Minute
	defaultPage       = 100
	maxPage           = 1000
)

// wait reads how long the caller will wait for a job to finish.
func (r *request) wait(fallback time.Duration) time.Duration {
	if !r.query.values.Has("wait") {
		return fallback
	}
	wait := r.query.duration("wait")
	if wait > maxWait {
		r.query.fail("wait is %s; the limit is %s, after which you can ask again", scheduler.Duration(wait), scheduler.Duration(maxWait))
	}
	return wait
}

// await returns a job as soon as it has finished, or as it stands once the wait
// has passed or the server begins to stop.
func (s *Server) await(ctx context.Context, id string, wait time.Duration) (*scheduler.Job, error) {
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	defer context.AfterFunc(s.stopping, cancel)()
	if job, err := s.scheduler.Wait(waiting, id); err == nil || waiting.Err() == nil {
		return job, err
	}
	return s.scheduler.Get(ctx, id)
}

// outcome answers with a job's output, with why it has none, or with the job
// itself while it is unfinished.
func outcome(job *scheduler.Job) (answer, error) {
	var p *problem
	switch job.State {
	case scheduler.Succeeded:
		reply := withBytes(job.Output)
		reply.job = job.ID
		return reply, nil
	case scheduler.Failed:
		p = problemf(http.StatusBadGateway, "job %s failed: %s", job.ID, job.Error)
	case scheduler.Cancelled:
		p = problemf(http.StatusConflict, "job %s was cancelled", job.ID)
		p.Code = "job_cancelled"
	default:
		return accepted(job)
	}
	p.Job = job
	return answer{}, p
}

// awaited returns the job that the path names, after any wait that the query asks for.
func (s *Server) awaited(r *request) (*scheduler.Job, error) {
	wait := r.wait(0)
	if r.query.err != nil {
		return nil, r.query.err
	}
	if wait == 0 {
		return s.scheduler.Get(r.ctx, r.PathValue("id"))
	}
	return s.await(r.ctx, r.PathValue("id"), wait)
}

// getJob keeps logs and the rest of a job's history from producers.
func (s *Server) getJob(r *request) (answer, error) {
	if r.caller < operator {
		return found(s.awaited(r))
	}
	if r.query.values.Has("wait") {
		if _, err := s.awaited(r); err != nil {
			return answer{}, err
		}
	}
	return found(s.scheduler.Inspect(r.ctx, r.PathValue("id")))
}

func (s *Server) getPayload(r *request) (answer, error) {
	job, err := s.scheduler.Get(r.ctx, r.PathValue("id"))
	if err != nil {
		return answer{}, err
	}
	return withBytes(job.Payload), nil
}

func (s *Server) getOutput(r *request) (answer, error) {
	job, err := s.awaited(r)
	if err != nil {
		return answer{}, err
	}
	return outcome(job)
}

func (r *request) filter() scheduler.Filter {
	q := &r.query
	filter := scheduler.Filter{
		Function: q.text("function"), Group: q.text("group"), Version: q.count("version", 0, math.MaxInt32),
		Since: q.since("since"), Error: q.text("error"), Bodies: q.boolean("bodies"),
	}
	for _, state := range q.list("state") {
		filter.States = append(filter.States, scheduler.State(state))
	}
	return filter
}

func (s *Server) listJobs(r *request) (answer, error) {
	filter, cursor, limit := r.filter(), r.query.text("cursor"), r.query.count("limit", defaultPage, maxPage)
	if r.query.err != nil {
		return answer{}, r.query.err
	}
	return found(s.scheduler.List(r.ctx, filter, cursor, limit))
}
