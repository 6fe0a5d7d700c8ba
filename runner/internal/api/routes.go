package api

import (
	"context"
	_ "embed"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/wasmrunner/wasm-runner/runner/internal/dashboard"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

// handler returns its answer, or an error that becomes a problem.
type handler func(*request) (answer, error)

// route is one operation. A test holds the routes and openapi.yaml together.
type route struct {
	pattern string
	role    role
	handle  handler
	// params are the query parameters that it takes; any other is refused.
	params string
	traits trait
}

type trait int

const (
	slow   trait = 1 << iota // gets longTimeout
	traced                   // makes jobs, which continue the caller's trace
)

const (
	jobParams    = "priority delay at retries key key_window debounce lock group after"
	filterParams = "state function group version since error"
	bulkParams   = filterParams + " id all dry_run"
)

func (s *Server) routes() []route {
	return []route{
		{"GET /healthz", anyone, s.healthy, "", 0},
		{"GET /readyz", anyone, s.readiness, "", 0},

		{"POST /v1/functions/{name}/jobs", producer, s.enqueue, jobParams, traced},
		{"POST /v1/functions/{name}/invoke", producer, s.invoke, jobParams + " wait", traced | slow},
		{"POST /v1/jobs", producer, s.enqueueMany, "", traced},
		{"GET /v1/jobs/{id}", producer, s.getJob, "wait", slow},
		{"GET /v1/jobs/{id}/payload", producer, s.getPayload, "", 0},
		{"GET /v1/jobs/{id}/output", producer, s.getOutput, "wait", slow},

		{"GET /v1/jobs", operator, s.listJobs, filterParams + " bodies limit cursor", 0},
		{"POST /v1/jobs/{id}/cancel", operator, s.applyToOne(scheduler.ActionCancel), "", 0},
		{"POST /v1/jobs/{id}/retry", operator, s.applyToOne(scheduler.ActionRetry), "", 0},
		{"DELETE /v1/jobs/{id}", operator, s.applyToOne(scheduler.ActionDelete), "", 0},
		{"POST /v1/jobs/cancel", operator, s.applyToMany(scheduler.ActionCancel), bulkParams, slow},
		{"POST /v1/jobs/retry", operator, s.applyToMany(scheduler.ActionRetry), bulkParams, slow},
		{"POST /v1/jobs/delete", operator, s.applyToMany(scheduler.ActionDelete), bulkParams, slow},

		{"GET /v1/functions", operator, s.listFunctions, "", 0},
		{"GET /v1/functions/{name}", operator, s.getFunction, "", 0},
		{"PUT /v1/functions/{name}", operator, s.deployModule, "label dry_run", slow},
		{"DELETE /v1/functions/{name}", operator, s.deleteFunction, "force", slow},
		{"GET /v1/functions/{name}/versions", operator, s.listVersions, "", 0},
		{"POST /v1/functions/{name}/rollback", operator, s.rollback, "version", 0},
		{"POST /v1/functions/{name}/pause", operator, pause(s.scheduler.PauseFunction, true, s.getFunction), "", 0},
		{"POST /v1/functions/{name}/resume", operator, pause(s.scheduler.PauseFunction, false, s.getFunction), "", 0},
		{"POST /v1/deployments", operator, s.deployMany, "label dry_run", slow},

		{"GET /v1/triggers", operator, s.listTriggers, "", 0},
		{"POST /v1/triggers", operator, s.addTrigger, "", 0},
		{"GET /v1/triggers/{name}", operator, s.getTrigger, "", 0},
		{"DELETE /v1/triggers/{name}", operator, s.deleteTrigger, "", 0},
		{"POST /v1/triggers/{name}/pause", operator, pause(s.scheduler.PauseTrigger, true, s.getTrigger), "", 0},
		{"POST /v1/triggers/{name}/resume", operator, pause(s.scheduler.PauseTrigger, false, s.getTrigger), "", 0},
		{"POST /v1/triggers/{name}/fire", operator, s.fireTrigger, "tick", 0},
		{"GET /v1/ticks", operator, listTicks, "schedule timezone from count", 0},

		{"GET /v1/stores/{name}/entries", operator, s.listEntries, "prefix limit cursor", 0},
		{"GET /v1/stores/{name}/value", operator, s.getValue, "key", 0},
		{"PUT /v1/stores/{name}/value", operator, s.setValue, "key ttl", 0},
		{"DELETE /v1/stores/{name}/value", operator, s.deleteValue, "key", 0},

		{"GET /v1/status", operator, s.status, "", 0},
		{"GET /v1/activity", operator, s.activity, "span", 0},
		{"GET /v1/openapi.yaml", operator, describe, "", 0},
	}
}

func (s *Server) register() {
	for _, route := range s.routes() {
		s.mux.Handle(route.pattern, s.serve(route))
	}
	s.mux.Handle("GET /metrics", s.telemetry.Handler())
	if _, set := s.tokens[operator]; set {
		dashboard.Register(s.mux)
	}
	s.mux.HandleFunc("/", s.unrouted)
}

// serve takes a request through what every route shares.
func (s *Server) serve(route route) http.HandlerFunc {
	params, timeout := strings.Fields(route.params), handleTimeout
	if route.traits&slow != 0 {
		timeout = longTimeout
	}
	overdue := fmt.Errorf("the request reached its limit of %s, and may be done in part: %w", scheduler.Duration(timeout), context.DeadlineExceeded)
	handle := func(ctx context.Context, r *http.Request, caller role) answer {
		ctx, cancel := context.WithTimeoutCause(ctx, timeout, overdue)
		defer cancel()
		req := &request{Request: r, ctx: ctx, caller: caller}
		// Probes and proxies add parameters of their own to health checks.
		if route.role != anyone {
			if err := req.query.parse(r.URL.RawQuery, params); err != nil {
				return s.refuse(r, err)
			}
		}
		reply, err := route.handle(req)
		if err != nil {
			return s.refuse(r, err)
		}
		return reply
	}
	return func(w http.ResponseWriter, r *http.Request) {
		caller, err := s.tokens.authorize(r, route.role)
		switch {
		case err != nil:
			s.refuse(r, err).write(w)
		case route.traits&traced != 0:
			ctx, end := s.telemetry.ContinueTrace(r)
			reply := handle(ctx, r, caller)
			end(reply.status)
			reply.write(w)
		default:
			handle(r.Context(), r, caller).write(w)
		}
	}
}

// unrouted answers as the mux would, but with a problem.
func (s *Server) unrouted(w http.ResponseWriter, r *http.Request) {
	allowed := slices.DeleteFunc([]string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete}, func(method string) bool {
		_, pattern := s.mux.Handler(&http.Request{Method: method, URL: r.URL})
		return pattern == "/"
	})
	err := problemf(http.StatusNotFound, "nothing is at this address; GET /v1/openapi.yaml lists the routes")
	if len(allowed) > 0 {
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		err = problemf(http.StatusMethodNotAllowed, "this address takes %s", strings.Join(allowed, " or "))
	} else if _, set := s.tokens[operator]; !set && r.URL.Path == "/" {
		err = problemf(http.StatusNotFound, "the dashboard is off; start the worker with %s set", TokenVariable)
	}
	s.refuse(r, err).write(w)
}

// pause makes the handler that pauses or resumes something, and then shows it.
func pause(set func(ctx context.Context, name string, paused bool) error, paused bool, show handler) handler {
	return func(r *request) (answer, error) {
		if err := set(r.ctx, r.name(), paused); err != nil {
			return answer{}, err
		}
		return show(r)
	}
}

//go:embed openapi.yaml
var openAPI []byte

func describe(*request) (answer, error) {
	return answer{status: http.StatusOK, contentType: "application/yaml", body: openAPI}, nil
}
