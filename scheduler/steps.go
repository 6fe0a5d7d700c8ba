package scheduler

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// storedStep is a step as commit.lua keeps it.
type storedStep struct {
	Step
	number int
	wakes  Time   // of a sleep
	batch  string // of a spawn
	total  int    // of a spawn
}

func parseStep(name, text string) storedStep {
	fields := append(strings.Split(text, "\t"), "", "", "", "")
	step := storedStep{Step: Step{Name: name, Kind: StepKind(fields[0]), FinishedAt: fromMillis(atoi64(fields[1]))}, number: atoi(fields[2])}
	if step.Kind == StepSleep {
		step.wakes = fromMillis(atoi64(fields[3]))
	} else {
		step.batch, step.total = fields[3], atoi(fields[4])
	}
	return step
}

func parseSteps(fields map[string]string) map[string]storedStep {
	steps := map[string]storedStep{}
	for field, text := range fields {
		if name, ok := strings.CutPrefix(field, "step:"); ok {
			steps[name] = parseStep(name, text)
		}
	}
	return steps
}

// reach is the start of every step. If an earlier attempt finished it, the writes
// on the way here committed with it then, and are dropped now.
func (t *Transaction) reach(ctx context.Context, name string, kind StepKind) (step storedStep, done bool, err error) {
	if err := cmp.Or(t.Err(), checkText("a step's name", name, MaxLabel), t.loadSteps(ctx)); err != nil {
		return step, false, err
	}
	step, done = t.steps[name]
	switch {
	case name == "":
		return step, false, errorf(ErrInvalid, "a %s needs a name", kind)
	case t.open != "":
		return step, false, errorf(ErrInvalid, "%s %q cannot start inside step %q; steps do not nest", kind, name, t.open)
	case t.used[name]:
		return step, false, errorf(ErrInvalid, "the name %q is used twice in one run; give each step, sleep and spawn its own, with an index in a loop", name)
	case done && step.Kind != kind:
		return step, false, errorf(ErrInvalid, "%q was a %s in an earlier attempt, and is a %s now; give it a new name", name, step.Kind, kind)
	case !done && len(t.steps) >= MaxSteps:
		return step, false, errorf(ErrTooLarge, "a job can have %d steps; go on in a follow-up job", MaxSteps)
	}
	if t.used[name] = true; done {
		t.outer = t.outer.without(t.unreached[name])
		delete(t.unreached, name)
		t.dropReplayed()
		t.outer = effects{}
	}
	return step, done, nil
}

func (t *Transaction) loadSteps(ctx context.Context) error {
	if t.steps != nil {
		return nil
	}
	var fields map[string]string
	if s := t.scheduler; t.claim.stepped {
		var reply *redis.MapStringStringCmd
		if err := s.lookUp(ctx, func(pipe redis.Pipeliner) { reply = pipe.HGetAll(ctx, s.key("steps", t.claim.ID)) }); err != nil {
			return err
		}
		fields = reply.Val()
	}
	t.steps, t.used = parseSteps(fields), map[string]bool{}
	t.unreached = map[string]marks{}
	for field, text := range fields {
		if name, ok := strings.CutPrefix(field, "marks:"); ok {
			t.unreached[name] = parseMarks(text)
		}
	}
	return nil
}

// commit stores a step with the effects so far.
func (t *Transaction) commit(ctx context.Context, name string, kind StepKind, value []byte) (storedStep, error) {
	inner := t.inner
	t.inner, t.open = effects{}, ""
	t.dropReplayed()
	var committing effects
	committing.absorb(&t.outer)
	committing.absorb(&inner)

	r := t.newRequest(commitScript, string(kind), name, t.outer.marks().String())
	r.addBytes(value)
	r.addEffects(len(t.steps), t.store.name, &committing)
	reply, err := t.scheduler.sendCommit(ctx, r)
	if reply, err = t.accepted(ctx, reply, err); err != nil {
		return storedStep{}, err
	}
	t.outer = effects{}
	t.steps[name] = parseStep(name, reply)
	return t.steps[name], nil
}

// BeginStep returns a step's result if an earlier attempt finished it. Otherwise
// the step is open until EndStep or AbortStep.
func (t *Transaction) BeginStep(ctx context.Context, name string) (result []byte, done bool, err error) {
	if _, done, err = t.reach(ctx, name, StepRun); err != nil {
		return nil, false, err
	}
	if !done {
		t.open = name
		return nil, false, nil
	}
	s := t.scheduler
	var reply *redis.StringCmd
	if err := s.lookUp(ctx, func(pipe redis.Pipeliner) { reply = pipe.HGet(ctx, s.key("step-results", t.claim.ID), name) }); err != nil {
		return nil, false, err
	}
	return []byte(reply.Val()), true, nil
}

// EndStep commits the open step. If it cannot, the step's own writes are dropped.
func (t *Transaction) EndStep(ctx context.Context, name string, result []byte) error {
	if err := t.checkOpen(name); err != nil {
		return err
	}
	if len(result) > MaxStoreValue {
		t.inner, t.open = effects{}, ""
		return errorf(ErrTooLarge, "the result of step %q is %d bytes; the limit is %s", name, len(result), Size(MaxStoreValue))
	}
	_, err := t.commit(ctx, name, StepRun, result)
	return err
}

// AbortStep drops the open step's writes.
func (t *Transaction) AbortStep(name string) error {
	if err := t.checkOpen(name); err != nil {
		return err
	}
	t.inner, t.open = effects{}, ""
	return nil
}

func (t *Transaction) checkOpen(name string) error {
	if t.Err() == nil && (name == "" || t.open != name) {
		return errorf(ErrInvalid, "step %.60q has not begun", name)
	}
	return t.Err()
}

// Sleep reports whether a durable sleep is over. If not, the job is suspending.
func (t *Transaction) Sleep(ctx context.Context, name string, d time.Duration) (over bool, err error) {
	if err := checkRange("a sleep", Duration(max(d, 0)), 0, Duration(MaxDelay)); err != nil {
		return false, err
	}
	step, done, err := t.reach(ctx, name, StepSleep)
	if err == nil && !done {
		step, err = t.commit(ctx, name, StepSleep, []byte(itoa(millis(max(d, 0)))))
	}
	if err != nil {
		return false, err
	}
	if !step.wakes.After(t.claim.StartedAt) || !step.wakes.After(step.FinishedAt.Time) {
		return true, nil
	}
	t.suspension = &Report{Claim: t.claim, Verb: verbSleep, detail: itoa(step.wakes.UnixMilli())}
	return false, nil
}
