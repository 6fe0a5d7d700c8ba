package scheduler

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

// catalog is the functions and triggers at one revision, and edits to them.
type catalog struct {
	now       time.Time
	revision  string
	triggers  map[string]definition
	functions map[string]*catalogEntry // only those that were asked for

	edits   [][]string
	modules map[string][]byte // that must be uploaded
}

type catalogEntry struct {
	current     *Version // nil if it is not deployed
	versions    []Version
	lastVersion int // numbers outlive a function, so that none ever means two things
	counts      counts
}

func (c *catalog) edit(name string, args ...string) {
	c.edits = append(c.edits, append([]string{name}, args...))
}

// editCatalog has plan work out edits, and applies them if nothing has changed
// meanwhile. Otherwise it starts again.
func (s *Scheduler) editCatalog(ctx context.Context, functions []string, plan func(*catalog) error) error {
	for {
		c, err := s.readCatalog(ctx, functions)
		if err != nil {
			return err
		}
		if err := plan(c); err != nil || len(c.edits) == 0 {
			return err
		}
		if reply, err := s.applyEdits(ctx, c); err != nil || reply == "ok" {
			return err
		}
	}
}

func (s *Scheduler) applyEdits(ctx context.Context, c *catalog) (string, error) {
	r := newRequest(catalogScript, c.revision)
	hashes := slices.Collect(maps.Keys(c.modules))
	r.addList(hashes)
	for _, hash := range hashes {
		r.blobs = append(r.blobs, blob{key: "module:" + hash, body: c.modules[hash]})
		r.blobBytes += len(c.modules[hash])
	}
	r.add(itoa(len(c.edits)))
	for _, edit := range c.edits {
		r.add(edit[0])
		r.addList(edit[1:])
	}
	return s.evalText(ctx, r)
}

// editNow applies one edit that holds whatever else has changed.
func (s *Scheduler) editNow(ctx context.Context, name string, args ...string) error {
	var c catalog
	c.edit(name, args...)
	_, err := s.applyEdits(ctx, &c)
	return err
}

func (s *Scheduler) readCatalog(ctx context.Context, functions []string) (*catalog, error) {
	type entryReplies struct {
		policy, last, counts *redis.StringCmd
		versions             *redis.MapStringStringCmd
	}
	var now *redis.TimeCmd
	var revision *redis.StringCmd
	var triggers *redis.MapStringStringCmd
	replies := make([]entryReplies, len(functions))
	err := s.read(ctx, func(pipe redis.Pipeliner) {
		now, revision, triggers = pipe.Time(ctx), pipe.HGet(ctx, s.key("meta"), "revision"), pipe.HGetAll(ctx, s.key("triggers"))
		for i, name := range functions {
			replies[i] = entryReplies{
				policy: pipe.HGet(ctx, s.key("policies"), name), last: pipe.HGet(ctx, s.key("last-versions"), name),
				counts: pipe.HGet(ctx, s.key("counts"), name), versions: pipe.HGetAll(ctx, s.key("versions", name)),
			}
		}
	})
	if err != nil {
		return nil, err
	}
	c := &catalog{now: now.Val(), revision: itoa(atoi64(revision.Val())), functions: map[string]*catalogEntry{}, modules: map[string][]byte{}}
	if c.triggers, err = decodeAll[definition](triggers.Val()); err != nil {
		return nil, err
	}
	for i, reply := range replies {
		entry := &catalogEntry{lastVersion: atoi(reply.last.Val())}
		c.functions[functions[i]] = entry
		if reply.policy.Val() == "" {
			continue
		}
		if entry.counts, err = decode[counts](reply.counts.Val()); err != nil {
			return nil, err
		}
		if entry.versions, entry.current, err = decodeVersions(reply.versions.Val(), reply.policy.Val()); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// decodeVersions returns a function's versions, newest first, and the current one.
func decodeVersions(texts map[string]string, policyText string) (versions []Version, current *Version, err error) {
	active, err := decode[policy](policyText)
	if err != nil {
		return nil, nil, err
	}
	byNumber, err := decodeAll[Version](texts)
	if err != nil {
		return nil, nil, err
	}
	versions = slices.SortedFunc(maps.Values(byNumber), func(a, b Version) int { return b.Number - a.Number })
	for i := range versions {
		if versions[i].Number == active.Version {
			current = &versions[i]
			current.Current = true
		}
	}
	return versions, current, nil
}

func decode[T any](text string) (value T, err error) {
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return value, fmt.Errorf("a stored %T is damaged: %w", value, err)
	}
	return value, nil
}

func decodeAll[T any](texts map[string]string) (values map[string]T, err error) {
	values = make(map[string]T, len(texts))
	for name, text := range texts {
		if values[name], err = decode[T](text); err != nil {
			return nil, err
		}
	}
	return values, nil
}
