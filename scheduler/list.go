package scheduler

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// Filter selects jobs. Its zero value selects all.
type Filter struct {
	States   []State
	Function string
	Group    string
	// Version is that of the latest attempt.
	Version int
	// Since is the earliest time of enqueue.
	Since time.Time
	// Error is text that the job's error contains.
	Error string
	// Bodies loads payloads and outputs over 4 KiB, which are otherwise empty, and not in the JSON.
	Bodies bool
}

func (f *Filter) matches(job *Job) bool {
	return slices.Contains(f.States, job.State) && (f.Group == "" || job.Group == f.Group) &&
		(f.Version == 0 || job.Version == f.Version) && strings.Contains(job.Error, f.Error)
}

// Page is a part of a listing.
type Page struct {
	Jobs []*Job `json:"jobs"`
	// Next is the cursor of the page after, or empty on the last.
	Next string `json:"next,omitempty"`
}

// A page ends early once it has looked at so many jobs, or loaded so many bytes.
const (
	pageScan  = 2000
	pageBytes = 32 << 20
	readBatch = 250
)

// List returns up to limit jobs, newest first, from a cursor that is empty for the
// first page. A page may be short, even empty, and still not the last.
func (s *Scheduler) List(ctx context.Context, filter Filter, cursor string, limit int) (Page, error) {
	if err := checkRange("limit", limit, 1, maxListedEntries); err != nil {
		return Page{}, err
	}
	if cursor == "" {
		cursor = strings.Repeat("9", idLength)
	} else if !validID(cursor) {
		return Page{}, errorf(ErrInvalid, "%.40q is not a cursor from an earlier page", cursor)
	}
	functions, err := s.resolveFilter(ctx, &filter)
	if err != nil {
		return Page{}, err
	}
	page := Page{Jobs: []*Job{}, Next: cursor}
	bytes := 0
	for scanned, want := 0, limit+1; scanned < pageScan; scanned, want = scanned+want, maxListedEntries {
		ids, err := s.newestIDs(ctx, &filter, functions, page.Next, want)
		if err != nil {
			return Page{}, err
		}
		for chunk := range slices.Chunk(ids, readBatch) {
			jobs, err := s.readStored(ctx, chunk)
			if err != nil {
				return Page{}, err
			}
			for i, job := range jobs {
				if len(page.Jobs) == limit || bytes >= pageBytes {
					return page, nil
				}
				if page.Next = chunk[i]; job == nil || !filter.matches(&job.Job) {
					continue
				}
				if filter.Bodies {
					if err := s.loadBodies(ctx, job); errors.Is(err, ErrNotFound) {
						continue
					} else if err != nil {
						return Page{}, err
					}
				}
				page.Jobs, bytes = append(page.Jobs, &job.Job), bytes+len(job.Payload)+len(job.Output)
			}
		}
		if len(ids) < want {
			page.Next = ""
			break
		}
		if len(page.Jobs) == limit {
			break
		}
	}
	return page, nil
}

// resolveFilter checks a filter, fills in its states, and returns its functions.
func (s *Scheduler) resolveFilter(ctx context.Context, filter *Filter) ([]string, error) {
	for _, state := range filter.States {
		if !slices.Contains(States(), state) {
			return nil, checkChoice("state", string(state), stateNames(States())...)
		}
	}
	if filter.States = slices.Compact(slices.Sorted(slices.Values(filter.States))); len(filter.States) == 0 {
		filter.States = States()
	}
	var names *redis.StringSliceCmd
	if err := s.read(ctx, func(pipe redis.Pipeliner) { names = pipe.HKeys(ctx, s.key("counts")) }); err != nil {
		return nil, err
	}
	switch {
	case filter.Function == "":
		return names.Val(), nil
	case slices.Contains(names.Val(), filter.Function):
		return []string{filter.Function}, nil
	}
	return nil, s.notDeployed(ctx, filter.Function)
}

func stateNames(states []State) []string {
	names := make([]string, len(states))
	for i, state := range states {
		names[i] = string(state)
	}
	return names
}

// newestIDs merges the newest ids of each function.
func (s *Scheduler) newestIDs(ctx context.Context, filter *Filter, functions []string, below string, limit int) ([]string, error) {
	above := "0"
	if since := filter.Since.UnixMilli(); since > 0 {
		above = itoa(min(since, 9e12)*1000 - 1)
	}
	var ids []string
	for len(functions) > 0 {
		r := newRequest(pageScript, below, above, itoa(limit))
		r.addList(stateNames(filter.States))
		r.addList(functions[:min(len(functions), 1000)])
		reply, err := s.query(ctx, r)
		if err != nil {
			return nil, err
		}
		functions, ids = functions[atoi(reply[0]):], append(ids, reply[1:]...)
		slices.SortFunc(ids, func(a, b string) int { return strings.Compare(b, a) })
		if len(ids) >= limit {
			ids, above = ids[:limit], ids[limit-1]
		}
	}
	return ids, nil
}

// Jobs yields every job that the filter selects, newest first, and stops at an error.
func (s *Scheduler) Jobs(ctx context.Context, filter Filter) iter.Seq2[*Job, error] {
	return func(yield func(*Job, error) bool) {
		// Pages grow, as most callers want only the first few.
		for cursor, limit := "", 50; ; limit = min(4*limit, maxListedEntries) {
			page, err := s.List(ctx, filter, cursor, limit)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, job := range page.Jobs {
				if !yield(job, nil) {
					return
				}
			}
			if cursor = page.Next; cursor == "" {
				return
			}
		}
	}
}
