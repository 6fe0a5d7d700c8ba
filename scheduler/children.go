package scheduler

import (
	"cmp"
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
)

// Spawn starts a batch of children, in chunks. It is a step, so a later attempt
// starts only those that an earlier one did not get to.
func (t *Transaction) Spawn(ctx context.Context, name string, specs []JobSpec) error {
	if len(specs) > MaxChildren {
		return errorf(ErrTooLarge, "batch %q has %d children; the limit is %d", name, len(specs), MaxChildren)
	}
	step, done, err := t.reach(ctx, name, StepSpawn)
	if err != nil {
		return err
	}
	s, started := t.scheduler, 0
	if done {
		var length *redis.IntCmd
		if err := s.read(ctx, func(pipe redis.Pipeliner) { length = pipe.LLen(ctx, s.key("children", t.claim.ID, step.batch)) }); err != nil {
			return err
		}
		if started = int(length.Val()); started == step.total {
			return nil
		}
		if len(specs) != step.total {
			return errorf(ErrConflict, "an earlier attempt started %d of the %d children in %q, and this one asks for %d; "+
				"make the list in a step, so that it stays the same", started, step.total, name, len(specs))
		}
	}
	for i := started; i < len(specs); i++ {
		if specs[i].Key != "" {
			return errorf(ErrInvalid, "child %d of %q has a key; children cannot, as each is started only once anyway", i, name)
		}
		if err := t.checkJob(ctx, &specs[i]); err != nil {
			return fmt.Errorf("child %d of %q: %w", i, name, err)
		}
	}
	if !done {
		if step, err = t.commit(ctx, name, StepSpawn, []byte(itoa(len(specs)))); err != nil {
			return err
		}
	}
	for started < len(specs) {
		r := t.newRequest(spawnScript, step.batch, itoa(started))
		setCount, from := r.reserve(), started
		for ; started < len(specs) && !r.full(); started++ {
			r.addJob(&specs[started], &header{fieldParent: t.claim.ID, fieldBatch: step.batch})
			r.weight++
		}
		setCount(started - from)
		reply, err := s.evalText(ctx, r)
		if _, err := t.accepted(ctx, reply, err); err != nil {
			delete(t.used, name) // so that it cannot be awaited as if it were whole
			return err
		}
	}
	return nil
}

func (t *Transaction) batchOf(name string) (storedStep, error) {
	if step := t.steps[name]; t.Err() != nil || step.Kind == StepSpawn && t.used[name] {
		return step, t.Err()
	}
	return storedStep{}, errorf(ErrInvalid, "no children have been started under the name %.60q", name)
}

// Await reports whether all the children of a batch have finished. If not, the job is suspending.
func (t *Transaction) Await(ctx context.Context, name string) (done bool, err error) {
	step, err := t.batchOf(name)
	if err != nil {
		return false, err
	}
	if t.open != "" {
		return false, errorf(ErrInvalid, "cannot wait for the children in %q inside step %q", name, t.open)
	}
	s := t.scheduler
	var unfinished *redis.StringCmd
	err = s.read(ctx, func(pipe redis.Pipeliner) {
		unfinished = pipe.HGet(ctx, s.key("steps", t.claim.ID), "unfinished:"+step.batch)
	})
	if err != nil || unfinished.Val() == "0" {
		return err == nil, err
	}
	t.suspension = &Report{Claim: t.claim, Verb: verbAwait, detail: step.batch}
	return false, nil
}

// ChildResult is how a child stands.
type ChildResult struct {
	ID     string
	State  State
	Output []byte
	Error  string
}

// Results returns the next of a batch's children in the order that they were
// started, and none at the end.
func (t *Transaction) Results(ctx context.Context, name string, offset int) ([]ChildResult, error) {
	step, err := t.batchOf(name)
	if err = cmp.Or(err, checkRange("offset", offset, 0, MaxChildren)); err != nil {
		return nil, err
	}
	s := t.scheduler
	var ids *redis.StringSliceCmd
	err = s.read(ctx, func(pipe redis.Pipeliner) {
		ids = pipe.LRange(ctx, s.key("children", t.claim.ID, step.batch), int64(offset), int64(offset+readBatch-1))
	})
	if err != nil {
		return nil, err
	}
	jobs, err := s.readStored(ctx, ids.Val())
	if err != nil {
		return nil, err
	}
	var results []ChildResult
	for i, bytes := 0, 0; i < len(jobs) && bytes < MaxPayload; i++ {
		result := ChildResult{ID: ids.Val()[i], State: Cancelled, Error: "the job was deleted"}
		if job := jobs[i]; job != nil {
			if err := s.loadOutput(ctx, job); err != nil {
				return nil, err
			}
			result.State, result.Output, result.Error = job.State, job.Output, job.Error
			if job.State == Cancelled {
				result.Error = ErrCancelled.Error()
			}
		}
		results, bytes = append(results, result), bytes+len(result.Output)
	}
	return results, nil
}
