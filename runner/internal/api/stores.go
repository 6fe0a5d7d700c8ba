package api

import "github.com/wasmrunner/wasm-runner/scheduler"

// A key is a query parameter, as a path cannot carry every key: "a//b" and
// ".." would be rewritten on the way.

func (s *Server) listEntries(r *request) (answer, error) {
	q := &r.query
	prefix, cursor, limit := q.text("prefix"), q.text("cursor"), q.count("limit", defaultPage, maxPage)
	if q.err != nil {
		return answer{}, q.err
	}
	store := s.scheduler.Store(r.name())
	entries, err := store.List(r.ctx, prefix, cursor, limit)
	var next string
	if err == nil && len(entries) > 0 {
		// A page may be short without being the last, so look past its end.
		last := entries[len(entries)-1].Key
		var more []scheduler.Entry
		if more, err = store.List(r.ctx, prefix, last, 1); len(more) > 0 {
			next = last
		}
	}
	return found(struct {
		Entries []scheduler.Entry `json:"entries"`
		Next    string            `json:"next,omitempty"`
	}{orEmpty(entries), next}, err)
}

func (s *Server) getValue(r *request) (answer, error) {
	key := r.query.required("key")
	if r.query.err != nil {
		return answer{}, r.query.err
	}
	entry, err := s.scheduler.Store(r.name()).Get(r.ctx, key)
	return withBytes(entry.Value), err
}

func (s *Server) setValue(r *request) (answer, error) {
	key, ttl := r.query.required("key"), r.query.duration("ttl")
	if r.query.err != nil {
		return answer{}, r.query.err
	}
	value, err := r.body("the value", scheduler.MaxStoreValue)
	if err != nil {
		return answer{}, err
	}
	return done(s.scheduler.Store(r.name()).Set(r.ctx, key, value, ttl))
}

func (s *Server) deleteValue(r *request) (answer, error) {
	key := r.query.required("key")
	if r.query.err != nil {
		return answer{}, r.query.err
	}
	return done(s.scheduler.Store(r.name()).Delete(r.ctx, key))
}
