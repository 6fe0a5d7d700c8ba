package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/redis/go-redis/v9"

	"github.com/wasmrunner/wasm-runner/scheduler/schedule"
)

// Trigger makes a job at each tick of a schedule.
type Trigger struct {
	Name     string `json:"name"`
	Function string `json:"function"`
	Schedule string `json:"schedule"`
	// Timezone defaults to UTC.
	Timezone string `json:"timezone"`
	Payload  string `json:"payload"`
	// Missed is what becomes of ticks over a minute late: "once" (the default)
	// runs the latest, "all" the latest thousand, and "skip" none.
	Missed string `json:"missed"`
	// Overlap is what a tick does while the last one's job is unfinished: "allow"
	// (the default), "queue" behind it, or "skip".
	Overlap  string `json:"overlap"`
	Disabled bool   `json:"disabled"`
	// Priority defaults to the function's.
	Priority *int `json:"priority,omitempty"`
}

// Where a trigger came from. A deploy changes only those from a file.
const (
	SourceFile   = "file"
	SourceManual = "manual"
)

// definition is a trigger as it is stored.
type definition struct {
	Trigger
	Source string `json:"source"`
}

// TriggerStatus is a trigger, and what has become of its ticks.
type TriggerStatus struct {
	Trigger
	Source string `json:"source"`
	Paused bool   `json:"paused"`
	// Next is zero for a disabled trigger.
	Next  Time  `json:"next"`
	Fired int64 `json:"fired"`
	// Skipped counts the ticks that made no job: missed, overlap, paused and full.
	Skipped     map[string]int64 `json:"skipped"`
	LastSuccess Time             `json:"last_success"`
	// Recent is its latest jobs, newest first.
	Recent []TickOutcome `json:"recent"`
}

// TickOutcome is the job that a tick made.
type TickOutcome struct {
	Tick  Time   `json:"tick"`
	Job   string `json:"job"`
	State State  `json:"state"`
}

func (t Trigger) withDefaults() Trigger {
	t.Schedule = strings.Join(strings.Fields(t.Schedule), " ")
	t.Timezone, t.Missed, t.Overlap = cmp.Or(t.Timezone, "UTC"), cmp.Or(t.Missed, "once"), cmp.Or(t.Overlap, "allow")
	return t
}

// Validate returns an error that names what is wrong with the trigger.
func (t *Trigger) Validate() error {
	if err := CheckName("trigger", t.Name); err != nil {
		return err
	}
	full := t.withDefaults()
	_, err := full.parseSchedule()
	switch {
	case err != nil:
	case len(t.Payload) > MaxTriggerPayload:
		err = errorf(ErrTooLarge, "its payload is %d bytes; the limit is %s", len(t.Payload), Size(MaxTriggerPayload))
	case !utf8.ValidString(t.Payload):
		err = errorf(ErrInvalid, "its payload must be UTF-8 text")
	default:
		err = cmp.Or(
			CheckName("function", t.Function),
			checkChoice("missed", full.Missed, "once", "skip", "all"),
			checkChoice("overlap", full.Overlap, "allow", "queue", "skip"),
			full.spec().Validate(),
		)
	}
	if err != nil {
		return fmt.Errorf("trigger %q: %w", t.Name, err)
	}
	return nil
}

func (t *Trigger) parseSchedule() (*schedule.Schedule, error) {
	parsed, err := schedule.Parse(t.Schedule, t.Timezone)
	if err != nil {
		return nil, errorf(ErrInvalid, "%w", err)
	}
	return parsed, nil
}

// spec is the job that each tick asks for.
func (t *Trigger) spec() *JobSpec {
	spec := &JobSpec{Function: t.Function, Payload: []byte(t.Payload), Priority: t.Priority}
	if t.Overlap == "queue" {
		spec.Lock = "trigger:" + t.Name
	}
	return spec
}

// setTrigger leaves the next tick where it is unless the schedule has changed.
func (c *catalog) setTrigger(next definition) error {
	tick := "same"
	if old := c.triggers[next.Name]; next.Disabled {
		tick = ""
	} else if old.Disabled || old.Schedule != next.Schedule || old.Timezone != next.Timezone {
		parsed, err := next.parseSchedule()
		if err != nil {
			return err
		}
		tick = itoa(parsed.Next(c.now).UnixMilli())
	}
	c.edit("trigger", next.Name, encodeJSON(next), tick)
	return nil
}

// AddTrigger adds a trigger that no deploy will change. Adding the same one again does nothing.
func (s *Scheduler) AddTrigger(ctx context.Context, trigger Trigger) error {
	if err := trigger.Validate(); err != nil {
		return err
	}
	next := definition{Trigger: trigger.withDefaults(), Source: SourceManual}
	return s.editCatalog(ctx, []string{trigger.Function}, func(c *catalog) error {
		switch old, exists := c.triggers[trigger.Name]; {
		case c.functions[trigger.Function].current == nil:
			return s.notDeployed(ctx, trigger.Function)
		case !exists:
			return c.setTrigger(next)
		case encodeJSON(old) != encodeJSON(next):
			return errorf(ErrConflict, "trigger %q exists already; choose another name, or delete that one first", trigger.Name)
		}
		return nil
	})
}

// PauseTrigger has a trigger's ticks skipped and counted, or make jobs again.
func (s *Scheduler) PauseTrigger(ctx context.Context, name string, paused bool) error {
	return s.editTrigger(ctx, name, "pauseTrigger", flag(paused))
}

// DeleteTrigger removes a trigger. One from a file returns with the next deploy of that file.
func (s *Scheduler) DeleteTrigger(ctx context.Context, name string) error {
	return s.editTrigger(ctx, name, "untrigger")
}

func (s *Scheduler) editTrigger(ctx context.Context, name, edit string, args ...string) error {
	return s.editCatalog(ctx, nil, func(c *catalog) error {
		if _, exists := c.triggers[name]; !exists {
			return c.triggerNotFound(name)
		}
		c.edit(edit, append([]string{name}, args...)...)
		return nil
	})
}

func (c *catalog) triggerNotFound(name string) error {
	return errorf(ErrNotFound, "there is no trigger %q%s", name, DidYouMean(name, slices.Collect(maps.Keys(c.triggers))))
}

// Triggers returns every trigger by name.
func (s *Scheduler) Triggers(ctx context.Context) ([]TriggerStatus, error) {
	c, err := s.readCatalog(ctx, nil)
	if err != nil {
		return nil, err
	}
	statuses := make([]TriggerStatus, 0, len(c.triggers))
	for _, name := range slices.Sorted(maps.Keys(c.triggers)) {
		statuses = append(statuses, TriggerStatus{Trigger: c.triggers[name].Trigger, Source: c.triggers[name].Source})
	}
	for chunk := range slices.Chunk(statuses, 500) {
		if err := s.readTriggerStates(ctx, chunk); err != nil {
			return nil, err
		}
	}
	return statuses, nil
}

// Trigger returns one trigger.
func (s *Scheduler) Trigger(ctx context.Context, name string) (*TriggerStatus, error) {
	stored, _, err := s.readDefinition(ctx, name)
	if err != nil {
		return nil, err
	}
	statuses := []TriggerStatus{{Trigger: stored.Trigger, Source: stored.Source}}
	return &statuses[0], s.readTriggerStates(ctx, statuses)
}

func (s *Scheduler) readDefinition(ctx context.Context, name string) (definition, time.Time, error) {
	var now *redis.TimeCmd
	var text *redis.StringCmd
	err := s.read(ctx, func(pipe redis.Pipeliner) { now, text = pipe.Time(ctx), pipe.HGet(ctx, s.key("triggers"), name) })
	if err != nil {
		return definition{}, time.Time{}, err
	}
	if text.Val() == "" {
		c, err := s.readCatalog(ctx, nil)
		if err == nil {
			err = c.triggerNotFound(name)
		}
		return definition{}, time.Time{}, err
	}
	stored, err := decode[definition](text.Val())
	return stored, now.Val(), err
}

func (s *Scheduler) readTriggerStates(ctx context.Context, statuses []TriggerStatus) error {
	ticks := make([]*redis.FloatCmd, len(statuses))
	states := make([]*redis.MapStringStringCmd, len(statuses))
	outcomes := make([]*redis.StringSliceCmd, len(statuses))
	err := s.read(ctx, func(pipe redis.Pipeliner) {
		for i, status := range statuses {
			ticks[i], states[i] = pipe.ZScore(ctx, s.key("ticks"), status.Name), pipe.HGetAll(ctx, s.key("trigger", status.Name))
			outcomes[i] = pipe.LRange(ctx, s.key("outcomes", status.Name), 0, -1)
		}
	})
	if err != nil {
		return err
	}
	var unfinished []string
	var owners []*TriggerStatus
	for i := range statuses {
		status, state := &statuses[i], states[i].Val()
		status.Next, status.LastSuccess = fromMillis(int64(ticks[i].Val())), fromMillis(atoi64(state["success"]))
		status.Paused, status.Fired = state["paused"] != "", atoi64(state["fired"])
		status.Skipped, status.Recent = map[string]int64{}, []TickOutcome{}
		for _, reason := range []string{"missed", "overlap", "paused", "full"} {
			status.Skipped[reason] = atoi64(state["skipped:"+reason])
		}
		for _, outcome := range outcomes[i].Val() {
			if fields := strings.Fields(outcome); len(fields) == 3 {
				status.Recent = append(status.Recent, TickOutcome{Tick: fromMillis(atoi64(fields[0])), Job: fields[1], State: State(fields[2])})
			}
		}
		if id := state["job"]; id != "" {
			unfinished, owners = append(unfinished, id), append(owners, status)
		}
	}
	jobs, err := s.readStored(ctx, unfinished)
	for i, job := range jobs {
		if job != nil {
			earlier := owners[i].Recent
			owners[i].Recent = append([]TickOutcome{{Tick: job.Tick, Job: job.ID, State: job.State}}, earlier[:min(len(earlier), 9)]...)
		}
	}
	return err
}
