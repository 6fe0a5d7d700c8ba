package abi

import "time"

// Job describes the running job.
type Job struct {
	ID       string
	Function string
	// Attempt counts from 1.
	Attempt int
	// ScheduledAt is when the job was due to run.
	ScheduledAt time.Time
	// Trigger and Tick are the name of the trigger that made the job, and the
	// tick that it runs for. They are zero for any other job.
	Trigger string
	Tick    time.Time
}

func (m *Job) fields(c *codec) {
	blob(c, &m.ID)
	blob(c, &m.Function)
	u32(c, &m.Attempt)
	instant(c, &m.ScheduledAt)
	blob(c, &m.Trigger)
	instant(c, &m.Tick)
}

// FailureKind says what happens to a job whose attempt failed.
type FailureKind uint32

// The kinds of failure.
const (
	FailRetry      FailureKind = 0 // spend a retry, after the function's backoff
	FailPermanent  FailureKind = 1 // fail the job now
	FailRetryAfter FailureKind = 2 // run again after Failure.RetryAfter, spending no retry
)

// Failure fails the attempt.
type Failure struct {
	Kind       FailureKind
	RetryAfter time.Duration
	Message    string
	Stack      string // of a panic; otherwise empty
}

func (m *Failure) fields(c *codec) {
	u32(c, &m.Kind)
	if c.mode == decoding && m.Kind > FailRetryAfter {
		c.reject("unknown kind of failure")
	}
	i64(c, &m.RetryAfter)
	blob(c, &m.Message)
	blob(c, &m.Stack)
}

// Progress reports how far the job has got.
type Progress struct {
	Fraction float64 // 0 to 1
	Message  string
}

func (m *Progress) fields(c *codec) {
	f64(c, &m.Fraction)
	if c.mode == decoding && !(m.Fraction >= 0 && m.Fraction <= 1) {
		c.reject("progress must be a fraction from 0 to 1")
	}
	blob(c, &m.Message)
}

// Header is one value of an HTTP header. A name may repeat.
type Header struct{ Name, Value string }

func headers(c *codec, v *[]Header) {
	list(c, v, 8, MaxHTTPHeaders, func(c *codec, h *Header) {
		blob(c, &h.Name)
		blob(c, &h.Value)
	})
}

// HTTPRequest is an outbound request.
type HTTPRequest struct {
	Method  string // empty means GET
	URL     string
	Headers []Header
	Body    []byte
	// Timeout, if positive, limits the whole exchange. The attempt's own timeout
	// always applies.
	Timeout time.Duration
	// Redirects is how many redirects the host follows. The response that it
	// stops at is the reply, even if that is a redirect.
	Redirects int
}

func (m *HTTPRequest) fields(c *codec) {
	blob(c, &m.Method)
	blob(c, &m.URL)
	headers(c, &m.Headers)
	blob(c, &m.Body)
	i64(c, &m.Timeout)
	u32(c, &m.Redirects)
}

// HTTPResponse is the answer to an HTTPRequest, whatever its status.
type HTTPResponse struct {
	Status  int
	Headers []Header
	Body    []byte
}

func (m *HTTPResponse) fields(c *codec) {
	u32(c, &m.Status)
	headers(c, &m.Headers)
	blob(c, &m.Body)
}
