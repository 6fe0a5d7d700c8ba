package scheduler

import (
	"context"
	"maps"
	"slices"

	"github.com/redis/go-redis/v9"
)

// Version is a function's module, settings and file-defined triggers, as one deploy left them.
type Version struct {
	Number int `json:"version"`
	// Module is the SHA-256 of the module, in hex, and Size its length.
	Module     string    `json:"module"`
	Size       int       `json:"size"`
	Kind       string    `json:"kind"`
	Label      string    `json:"label,omitempty"`
	DeployedAt Time      `json:"deployed_at"`
	Settings   Settings  `json:"settings"`
	Triggers   []Trigger `json:"triggers,omitempty"`
	Current    bool      `json:"current"`
}

// Function is a deployed function at its current version.
type Function struct {
	Name       string          `json:"name"`
	Version    int             `json:"version"`
	Kind       string          `json:"kind"`
	Module     string          `json:"module"`
	Size       int             `json:"size"`
	Label      string          `json:"label,omitempty"`
	DeployedAt Time            `json:"deployed_at"`
	Settings   Settings        `json:"settings"`
	Paused     bool            `json:"paused"`
	Jobs       map[State]int64 `json:"jobs"`
}

// counts is Counts in lua/prelude/functions.lua.
type counts struct {
	Scheduled, Waiting, Ready, Running int64
	Succeeded, Failed, Cancelled       int64
	FailedBytes                        int64
	Paused, Deleting                   bool
}

func (c counts) byState() map[State]int64 {
	return map[State]int64{
		Scheduled: c.Scheduled, Waiting: c.Waiting, Ready: c.Ready, Running: c.Running,
		Succeeded: c.Succeeded, Failed: c.Failed, Cancelled: c.Cancelled,
	}
}

func (c counts) unfinished() int64 { return c.Scheduled + c.Waiting + c.Ready + c.Running }

func decodeFunction(name, description, countsText string) (Function, counts, error) {
	v, err := decode[Version](description)
	if err != nil {
		return Function{}, counts{}, err
	}
	c, err := decode[counts](countsText)
	return Function{
		Name: name, Version: v.Number, Kind: v.Kind, Module: v.Module, Size: v.Size, Label: v.Label,
		DeployedAt: v.DeployedAt, Settings: v.Settings, Paused: c.Paused, Jobs: c.byState(),
	}, c, err
}

// Functions returns the deployed functions by name.
func (s *Scheduler) Functions(ctx context.Context) ([]Function, error) {
	functions, _, err := s.readFunctions(ctx)
	return functions, err
}

func (s *Scheduler) readFunctions(ctx context.Context) ([]Function, []counts, error) {
	var descriptions, tallies *redis.MapStringStringCmd
	err := s.read(ctx, func(pipe redis.Pipeliner) {
		descriptions, tallies = pipe.HGetAll(ctx, s.key("functions")), pipe.HGetAll(ctx, s.key("counts"))
	})
	if err != nil {
		return nil, nil, err
	}
	names := slices.Sorted(maps.Keys(descriptions.Val()))
	functions, all := make([]Function, len(names)), make([]counts, len(names))
	for i, name := range names {
		if functions[i], all[i], err = decodeFunction(name, descriptions.Val()[name], tallies.Val()[name]); err != nil {
			return nil, nil, err
		}
	}
	return functions, all, nil
}

// Function returns one deployed function.
func (s *Scheduler) Function(ctx context.Context, name string) (*Function, error) {
	var description, tally *redis.StringCmd
	err := s.read(ctx, func(pipe redis.Pipeliner) {
		description, tally = pipe.HGet(ctx, s.key("functions"), name), pipe.HGet(ctx, s.key("counts"), name)
	})
	if err != nil {
		return nil, err
	}
	if description.Val() == "" {
		return nil, s.notDeployed(ctx, name)
	}
	function, _, err := decodeFunction(name, description.Val(), tally.Val())
	return &function, err
}

// Versions returns a function's kept versions, newest first.
func (s *Scheduler) Versions(ctx context.Context, name string) ([]Version, error) {
	var active *redis.StringCmd
	var texts *redis.MapStringStringCmd
	err := s.read(ctx, func(pipe redis.Pipeliner) {
		active, texts = pipe.HGet(ctx, s.key("policies"), name), pipe.HGetAll(ctx, s.key("versions", name))
	})
	if err != nil {
		return nil, err
	}
	if active.Val() == "" {
		return nil, s.notDeployed(ctx, name)
	}
	versions, _, err := decodeVersions(texts.Val(), active.Val())
	return versions, err
}

// Version returns one kept version of a function. Its Current is not set.
func (s *Scheduler) Version(ctx context.Context, name string, number int) (Version, error) {
	var text *redis.StringCmd
	if err := s.read(ctx, func(pipe redis.Pipeliner) { text = pipe.HGet(ctx, s.key("versions", name), itoa(number)) }); err != nil {
		return Version{}, err
	}
	if text.Val() == "" {
		return Version{}, errorf(ErrNotFound, "function %q has no version %d", name, number)
	}
	return decode[Version](text.Val())
}

// Module returns the module with a SHA-256, while a kept version uses it.
func (s *Scheduler) Module(ctx context.Context, hash string) ([]byte, error) {
	const allowFor = 64 << 20
	return s.fetch(ctx, "module:"+hash, allowFor)
}

// PauseFunction stops or lets jobs of a function start. Running ones go on, and new ones queue up.
func (s *Scheduler) PauseFunction(ctx context.Context, name string, paused bool) error {
	if _, err := s.Function(ctx, name); err != nil {
		return err
	}
	return s.editNow(ctx, "flag", name, "paused", flag(paused))
}

func flag(on bool) string {
	if on {
		return "1"
	}
	return "0"
}

// DeleteFunction removes a function with its versions, triggers and jobs, but
// not its store. Unless forced, it refuses one that has unfinished jobs. If it is
// interrupted, the function takes no jobs until it is deleted or deployed again.
func (s *Scheduler) DeleteFunction(ctx context.Context, name string, force bool) error {
	refuse := func(unfinished int64) error {
		return errorf(ErrConflict, "function %q has %d unfinished jobs, which deleting it would cancel", name, unfinished)
	}
	for begun, done := false, false; !done; begun = true {
		var refusal error
		var jobsLeft bool
		err := s.editCatalog(ctx, []string{name}, func(c *catalog) error {
			entry := c.functions[name]
			unfinished := entry.counts.unfinished()
			refusal, jobsLeft, done = nil, false, false
			switch {
			case entry.current == nil:
				return s.notDeployed(ctx, name)
			case unfinished > 0 && !force:
				// One may have slipped in before the function was closed.
				if refusal = refuse(unfinished); begun {
					c.edit("flag", name, "deleting", "0")
				}
			case !entry.counts.Deleting && begun:
				return errorf(ErrConflict, "function %q was deployed again while it was being deleted", name)
			case !entry.counts.Deleting:
				c.edit("flag", name, "deleting", "1")
			case unfinished+entry.counts.Succeeded+entry.counts.Failed+entry.counts.Cancelled > 0:
				jobsLeft = true
			default:
				c.removeFunction(name)
				done = true
			}
			return nil
		})
		if err == nil && jobsLeft {
			_, err = s.ApplyAll(ctx, ActionDelete, Filter{Function: name}, false, nil)
		}
		if err != nil {
			return err
		}
		if refusal != nil {
			return refusal
		}
	}
	return nil
}

func (c *catalog) removeFunction(name string) {
	for _, version := range c.functions[name].versions {
		c.edit("prune", name, itoa(version.Number), version.Module)
	}
	for _, trigger := range c.triggers {
		if trigger.Function == name {
			c.edit("untrigger", trigger.Name)
		}
	}
	c.edit("remove", name)
}
