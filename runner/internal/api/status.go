package api

import (
	"cmp"
	"context"
	"net/http"
	"time"
)

// readyTimeout is under the second that probes usually allow.
const readyTimeout = 800 * time.Millisecond

func (s *Server) status(r *request) (answer, error) {
	return found(s.scheduler.Status(r.ctx))
}

func (s *Server) activity(r *request) (answer, error) {
	span := cmp.Or(r.query.duration("span"), time.Hour)
	if r.query.err != nil {
		return answer{}, r.query.err
	}
	return found(s.scheduler.Activity(r.ctx, span))
}

// healthy does not ask Redis: restarting a worker does not mend an outage.
func (s *Server) healthy(*request) (answer, error) { return withBytes([]byte("ok\n")), nil }

// readiness needs no token, so it leaves the cause of an outage to the log.
func (s *Server) readiness(r *request) (answer, error) {
	ctx, cancel := context.WithTimeout(r.ctx, readyTimeout)
	defer cancel()
	if s.scheduler.Ping(ctx) != nil {
		return answer{}, problemf(http.StatusServiceUnavailable, "Redis does not answer")
	}
	if s.ready != nil && !s.ready() {
		return answer{}, problemf(http.StatusServiceUnavailable, "the worker is not taking jobs: it is starting, stopping, or has lost its lease")
	}
	return s.healthy(r)
}
