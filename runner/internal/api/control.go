package api

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

func (s *Server) applyToOne(action scheduler.Action) handler {
	return func(r *request) (answer, error) {
		applied, err := s.scheduler.Apply(r.ctx, action, r.PathValue("id"))
		if err == nil {
			err = applied[0].Err
		}
		if err != nil || action == scheduler.ActionDelete {
			return done(err)
		}
		return found(s.scheduler.Get(r.ctx, applied[0].ID))
	}
}

// tally is the answer to an action on many jobs.
type tally struct {
	scheduler.Tally
	// Refused lists the jobs, of those named by id, that the action did not apply to.
	Refused []bulkResult `json:"refused,omitempty"`
}

func (s *Server) applyToMany(action scheduler.Action) handler {
	return func(r *request) (answer, error) {
		q := &r.query
		filter, ids, all, dryRun := r.filter(), q.list("id"), q.boolean("all"), q.boolean("dry_run")
		filtered := slices.ContainsFunc(strings.Fields(filterParams), q.values.Has)
		switch {
		case q.err != nil:
			return answer{}, q.err
		case len(ids) > 0 && (filtered || all):
			return answer{}, problemf(http.StatusBadRequest, "choose jobs by id or by a filter, not both")
		case len(ids) > maxPage:
			return answer{}, problemf(http.StatusBadRequest, "there are %d ids; the limit is %d, so use a filter or several requests", len(ids), maxPage)
		case len(ids) > 0:
			return found(s.applyToIDs(r, action, ids, dryRun))
		case !filtered && !all:
			return answer{}, problemf(http.StatusBadRequest, "say which jobs to %s: give id, a filter such as state or function, or all=true", action)
		}
		counted, err := s.scheduler.ApplyAll(r.ctx, action, filter, dryRun, nil)
		if err != nil && counted.Changed > 0 {
			err = fmt.Errorf("stopped after changing %d jobs: %w", counted.Changed, err)
		}
		return found(tally{Tally: counted}, err)
	}
}

func (s *Server) applyToIDs(r *request, action scheduler.Action, ids []string, dryRun bool) (tally, error) {
	counted, refused, err := s.scheduler.ApplyEach(r.ctx, action, ids, dryRun)
	result := tally{Tally: counted}
	for _, one := range refused {
		result.Refused = append(result.Refused, bulkResult{ID: one.ID, Error: problemOf(one.Err)})
	}
	return result, err
}
