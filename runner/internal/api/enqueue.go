package api

import (
	"bytes"
	"cmp"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

// idempotencyWindow is how long an Idempotency-Key is remembered, unless
// key_window says otherwise.
const idempotencyWindow = 24 * time.Hour

// idempotencyKey returns the header's value, which may be in quotes.
func (r *request) idempotencyKey() string {
	return strings.TrimSuffix(strings.TrimPrefix(r.Header.Get("Idempotency-Key"), `"`), `"`)
}

// spec reads a job from the path, query and body.
func (r *request) spec() (spec scheduler.JobSpec, err error) {
	q := &r.query
	spec = scheduler.JobSpec{
		Function: r.name(), Priority: q.integer("priority"), Retries: q.integer("retries"),
		Delay: q.duration("delay"), At: q.time("at"),
		Key: q.text("key"), KeyWindow: q.duration("key_window"), Debounce: q.duration("debounce"),
		Lock: q.text("lock"), Group: q.text("group"), After: q.list("after"),
	}
	if key := r.idempotencyKey(); key != "" {
		if spec.Key != "" || spec.Debounce > 0 {
			q.fail("Idempotency-Key is the job's key; send it or the parameters key and debounce, not both")
		}
		spec.Key, spec.KeyWindow = key, cmp.Or(spec.KeyWindow, idempotencyWindow)
	}
	if q.err != nil {
		return spec, q.err
	}
	spec.Payload, err = r.body("the payload", scheduler.MaxPayload)
	return spec, err
}

// jobOf returns the job that a request made or matched. Only a match asks Redis.
func (s *Server) jobOf(r *request, spec scheduler.JobSpec, enqueued scheduler.Enqueued) (*scheduler.Job, error) {
	if !enqueued.Duplicate {
		return enqueued.Job(spec), nil
	}
	job, err := s.scheduler.Get(r.ctx, enqueued.ID)
	if errors.Is(err, scheduler.ErrNotFound) {
		p := problemf(http.StatusConflict, "key %q already made job %s, which has finished and is no longer kept; no new job was made", spec.Key, enqueued.ID)
		p.Code = "job_gone"
		return nil, p
	}
	if err == nil && r.idempotencyKey() != "" && !bytes.Equal(job.Payload, spec.Payload) {
		return nil, problemf(http.StatusUnprocessableEntity, "Idempotency-Key %q already made job %s, with another payload; use a new key for a new job", spec.Key, job.ID)
	}
	return job, err
}

func accepted(job *scheduler.Job) (answer, error) {
	reply, err := withJSON(http.StatusAccepted, job)
	reply.job = job.ID
	return reply, err
}

func (s *Server) enqueue(r *request) (answer, error) {
	spec, err := r.spec()
	if err != nil {
		return answer{}, err
	}
	enqueued, err := s.scheduler.Enqueue(r.ctx, spec)
	if err != nil {
		return answer{}, err
	}
	job, err := s.jobOf(r, spec, enqueued)
	if err != nil {
		return answer{}, err
	}
	reply, err := accepted(job)
	reply.replayed = enqueued.Duplicate
	return reply, err
}

func (s *Server) invoke(r *request) (answer, error) {
	wait := r.wait(defaultInvokeWait)
	spec, err := r.spec()
	if err != nil {
		return answer{}, err
	}
	spec.Retries = cmp.Or(spec.Retries, new(0))
	enqueued, err := s.scheduler.Submit(r.ctx, spec)
	if err != nil {
		return answer{}, err
	}
	job, err := s.jobOf(r, spec, enqueued)
	if err != nil {
		_, _ = s.await(r.ctx, enqueued.ID, 0) // only a Wait releases what Submit holds
		return answer{}, err
	}
	// The job exists. If Redis fails now, the caller needs its id more than an
	// error that invites a second one.
	if latest, err := s.await(r.ctx, job.ID, wait); err == nil {
		job = latest
	}
	reply, err := outcome(job)
	reply.replayed = enqueued.Duplicate
	return reply, err
}
