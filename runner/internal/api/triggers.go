package api

import (
	"net/http"
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedule"
)

const (
	// maxTriggerSize has room for the largest payload with every byte escaped.
	maxTriggerSize = 8 * scheduler.MaxTriggerPayload
	defaultTicks   = 5
)

// newTrigger is a trigger as a client writes it: its payload may be any JSON.
type newTrigger struct {
	scheduler.Trigger
	Payload payload `json:"payload"`
}

func (t newTrigger) trigger() scheduler.Trigger {
	t.Trigger.Payload = string(t.Payload)
	return t.Trigger
}

func (s *Server) listTriggers(r *request) (answer, error) {
	list, err := s.scheduler.Triggers(r.ctx)
	return listed("triggers", list, err)
}

func (s *Server) getTrigger(r *request) (answer, error) {
	return found(s.scheduler.Trigger(r.ctx, r.name()))
}

func (s *Server) addTrigger(r *request) (answer, error) {
	given, err := decodeBody[newTrigger](r, maxTriggerSize)
	if err != nil {
		return answer{}, err
	}
	if err := s.scheduler.AddTrigger(r.ctx, given.trigger()); err != nil {
		return answer{}, err
	}
	reply, err := found(s.scheduler.Trigger(r.ctx, given.Name))
	reply.status = http.StatusCreated
	return reply, err
}

func (s *Server) deleteTrigger(r *request) (answer, error) {
	return done(s.scheduler.DeleteTrigger(r.ctx, r.name()))
}

func (s *Server) fireTrigger(r *request) (answer, error) {
	tick := r.query.time("tick")
	if r.query.err != nil {
		return answer{}, r.query.err
	}
	id, err := s.scheduler.FireTrigger(r.ctx, r.name(), tick)
	if err != nil {
		return answer{}, err
	}
	reply, err := withJSON(http.StatusAccepted, bulkResult{ID: id})
	reply.job = id
	return reply, err
}

func listTicks(r *request) (answer, error) {
	q := &r.query
	spec, zone, at, count := q.required("schedule"), q.text("timezone"), q.time("from"), q.count("count", defaultTicks, maxPage)
	if q.err != nil {
		return answer{}, q.err
	}
	parsed, err := schedule.Parse(spec, zone)
	if err != nil {
		return answer{}, problemf(http.StatusBadRequest, "%v", err)
	}
	if at.IsZero() {
		at = time.Now()
	}
	var ticks []string
	for tick := range parsed.Ticks(at, count) {
		ticks = append(ticks, tick.Format(time.RFC3339Nano))
	}
	return listed("ticks", ticks, nil)
}
