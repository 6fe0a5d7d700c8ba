package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

// problem is an error in the form of RFC 9457.
type problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	// Code names the kind, for programs.
	Code   string         `json:"code"`
	Detail string         `json:"detail"`
	Job    *scheduler.Job `json:"job,omitempty"`
}

func (p *problem) Error() string { return p.Detail }

// kinds gives the status and code of each error. The first with a status also
// gives the code of the problems that this package makes with it.
var kinds = []struct {
	err    error
	status int
	code   string
}{
	// First, as it may wrap another whose promise of "nothing changed" is void.
	{scheduler.ErrOutcomeUnknown, http.StatusGatewayTimeout, "outcome_unknown"},
	{scheduler.ErrInvalid, http.StatusBadRequest, "invalid"},
	{nil, http.StatusUnauthorized, "unauthorized"},
	{nil, http.StatusForbidden, "forbidden"},
	{scheduler.ErrNotFound, http.StatusNotFound, "not_found"},
	{scheduler.ErrNotDeployed, http.StatusNotFound, "not_deployed"},
	{nil, http.StatusMethodNotAllowed, "method_not_allowed"},
	{nil, http.StatusRequestTimeout, "too_slow"},
	{scheduler.ErrConflict, http.StatusConflict, "conflict"},
	{scheduler.ErrTooLarge, http.StatusRequestEntityTooLarge, "too_large"},
	{nil, http.StatusUnsupportedMediaType, "encoded"},
	{nil, http.StatusUnprocessableEntity, "key_reused"},
	{scheduler.ErrQueueFull, http.StatusTooManyRequests, "queue_full"},
	{nil, http.StatusInternalServerError, "internal"},
	{nil, http.StatusBadGateway, "job_failed"},
	{scheduler.ErrUnavailable, http.StatusServiceUnavailable, "unavailable"},
	{scheduler.ErrRedisFull, http.StatusServiceUnavailable, "redis_full"},
	{context.DeadlineExceeded, http.StatusGatewayTimeout, "outcome_unknown"},
	{context.Canceled, http.StatusGatewayTimeout, "outcome_unknown"},
}

func problemf(status int, format string, args ...any) *problem {
	p := &problem{Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
	for _, kind := range slices.Backward(kinds) {
		if kind.status == status {
			p.Code = kind.code
		}
	}
	return p
}

func problemOf(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	for _, kind := range kinds {
		if errors.Is(err, kind.err) {
			p := problemf(kind.status, "%v", err)
			p.Code = kind.code
			return p
		}
	}
	return problemf(http.StatusInternalServerError, "%v", err)
}

// refuse answers with an error, and logs one of no known kind.
func (s *Server) refuse(r *http.Request, err error) answer {
	p := problemOf(err)
	if p.Status == http.StatusInternalServerError {
		s.log.Error("an HTTP request failed", "route", r.Pattern, "error", err)
	}
	reply, _ := withJSON(p.Status, p) // a problem always encodes
	reply.contentType = "application/problem+json"
	if p.Job != nil {
		reply.job = p.Job.ID
	}
	return reply
}
