package scheduler

import "time"

// JobSpec is a request for a job. Only Function is required.
type JobSpec struct {
	Function string
	Payload  []byte
	// Priority and Retries default to the function's settings.
	Priority *int
	Retries  *int
	// Delay or At hold the job back, by Redis's clock.
	Delay time.Duration
	At    time.Time
	// Key makes a request return the unfinished job of the same function and
	// key, if there is one. KeyWindow keeps that up for so long after the first
	// request, even once the job has finished. Debounce delays the job, and
	// lets each request replace its payload and restart the delay until it starts.
	Key       string
	KeyWindow time.Duration
	Debounce  time.Duration
	// Lock keeps the job from overlapping any other with the same lock.
	Lock string
	// Group names a tenant. Groups take turns, and each has its own limits.
	Group string
	// After lists jobs that must succeed first.
	After []string
	// Trace is the producer's W3C traceparent, then a space and its tracestate
	// if it has one. See [TraceOf].
	Trace string
}

// Enqueued is the answer to one [JobSpec].
type Enqueued struct {
	ID string
	// Duplicate is set when the key matched an earlier job, whose id this is.
	Duplicate bool
	// Err is why the job was refused.
	Err error

	state    State
	priority int
	runAt    int64
}

// Job returns the job that was made for a spec, as it began, without asking
// Redis. It is for an answer that is neither a duplicate nor an error.
func (e Enqueued) Job(spec JobSpec) *Job {
	job := &Job{
		ID: e.ID, Function: spec.Function, State: e.state, Priority: e.priority, Payload: spec.Payload,
		EnqueuedAt: enqueuedAt(e.ID), Key: spec.Key, Lock: spec.Lock, Group: spec.Group, After: spec.After,
	}
	if job.RunAt = job.EnqueuedAt; e.runAt != 0 {
		job.RunAt = fromMillis(e.runAt)
	}
	return job
}

// Validate returns an error that names what is wrong with the request. It does
// not ask Redis, so it cannot tell whether the function is deployed.
func (s *JobSpec) Validate() error {
	if s.Function == "" || len(s.Function) > MaxName || checkText("", s.Function, MaxName) != nil {
		return CheckName("function", s.Function)
	}
	if len(s.Payload) > MaxPayload {
		return errorf(ErrTooLarge, "the payload is %d bytes; the limit is %s", len(s.Payload), Size(MaxPayload))
	}
	if s.Priority != nil {
		if err := checkRange("priority", *s.Priority, -MaxPriority, MaxPriority); err != nil {
			return err
		}
	}
	if s.Retries != nil {
		if err := checkRange("retries", *s.Retries, 0, MaxRetries); err != nil {
			return err
		}
	}
	for _, err := range []error{
		checkText("key", s.Key, MaxLabel),
		checkText("lock", s.Lock, MaxLabel),
		checkText("group", s.Group, MaxLabel),
		checkText("trace context", s.Trace, maxTrace),
		checkRange("delay", Duration(s.Delay), 0, Duration(MaxDelay)),
		checkRange("key window", Duration(s.KeyWindow), 0, Duration(MaxDelay)),
		checkRange("debounce", Duration(s.Debounce), 0, Duration(MaxDelay)),
		checkRange("the number of jobs to wait for", len(s.After), 0, MaxAfter),
	} {
		if err != nil {
			return err
		}
	}
	for _, id := range s.After {
		if !validID(id) {
			return jobNotFound(id)
		}
	}
	timed := s.Delay > 0 || !s.At.IsZero()
	switch {
	case s.Delay > 0 && !s.At.IsZero():
		return errorf(ErrInvalid, "give a delay or a time to run at, not both")
	case !s.At.IsZero() && time.Until(s.At) > MaxDelay:
		return errorf(ErrInvalid, "%s is more than 50 years away", s.At.Format(time.RFC3339))
	case s.Key == "" && (s.KeyWindow > 0 || s.Debounce > 0):
		return errorf(ErrInvalid, "a key window or debounce needs a key")
	case s.KeyWindow > 0 && s.Debounce > 0:
		return errorf(ErrInvalid, "give a key window or a debounce, not both")
	case s.Debounce > 0 && timed:
		return errorf(ErrInvalid, "a debounce is the job's delay; leave out the other delay or time")
	}
	return nil
}
