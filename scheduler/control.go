package scheduler

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// Action is something that an operator does to a job.
type Action string

// The actions.
const (
	// ActionCancel ends an unfinished job and its children. A running one is stopped first.
	ActionCancel Action = "cancel"
	// ActionRetry starts a failed or cancelled job again, with all its retries.
	ActionRetry Action = "retry"
	// ActionDelete removes a job, cancelling it first if it is unfinished.
	ActionDelete Action = "delete"
)

// states returns those of wanted, or of all if that is empty, that the action applies to.
func (a Action) states(wanted []State) ([]State, error) {
	var states []State
	switch a {
	case ActionCancel:
		states = []State{Scheduled, Waiting, Ready, Running}
	case ActionRetry:
		states = []State{Failed, Cancelled}
	case ActionDelete:
		states = States()
	default:
		return nil, checkChoice("action", string(a), string(ActionCancel), string(ActionRetry), string(ActionDelete))
	}
	for _, state := range wanted {
		if err := checkChoice("the state of the jobs to "+string(a), string(state), stateNames(states)...); err != nil {
			return nil, err
		}
	}
	if len(wanted) > 0 {
		return wanted, nil
	}
	return states, nil
}

// Applied is what an action came to for one job.
type Applied struct {
	ID  string
	Err error
}

// Tally is what an action came to for many jobs.
type Tally struct {
	Matched int `json:"matched"`
	Changed int `json:"changed"`
}

// stopFor is how long an action waits for workers to stop the jobs that it cancelled.
const stopFor = 2 * time.Second

// Apply does an action to jobs, and says for each how that went.
func (s *Scheduler) Apply(ctx context.Context, action Action, ids ...string) ([]Applied, error) {
	states, err := action.states(nil)
	if err != nil {
		return nil, err
	}
	applied, stopping, err := s.apply(ctx, action, states, ids)
	if err != nil {
		return applied, err
	}
	return applied, s.awaitAftermath(ctx, stopping)
}

// ApplyEach is [Scheduler.ApplyAll] for jobs named by id. It also returns those that it refused.
func (s *Scheduler) ApplyEach(ctx context.Context, action Action, ids []string, dryRun bool) (Tally, []Applied, error) {
	apply := s.Apply
	if dryRun {
		apply = s.preview
	}
	applied, err := apply(ctx, action, ids...)
	tried := len(applied)
	refused := slices.DeleteFunc(applied, func(one Applied) bool { return one.Err == nil })
	tally := Tally{Matched: tried - len(refused)}
	if !dryRun {
		tally.Changed = tally.Matched
	}
	return tally, refused, err
}

// preview says what Apply would refuse, going by each job's state, and changes nothing.
func (s *Scheduler) preview(ctx context.Context, action Action, ids ...string) ([]Applied, error) {
	states, err := action.states(nil)
	if err != nil {
		return nil, err
	}
	applied := make([]Applied, 0, len(ids))
	for chunk := range slices.Chunk(ids, readBatch) {
		jobs, err := s.readStored(ctx, chunk)
		if err != nil {
			return nil, err
		}
		for i, job := range jobs {
			one := Applied{ID: chunk[i]}
			if job == nil {
				one.Err = jobNotFound(one.ID)
			} else if !slices.Contains(states, job.State) {
				one.Err = action.wrongState(one.ID, string(job.State), states)
			}
			applied = append(applied, one)
		}
	}
	return applied, nil
}

func (a Action) wrongState(id, state string, states []State) error {
	return errorf(ErrConflict, "cannot %s job %s: its state is %s, not one of %s", a, id, state, strings.Join(stateNames(states), ", "))
}

// ApplyAll does an action to every job that a filter selects, newest first.
// each, unless nil, is shown every one beforehand.
func (s *Scheduler) ApplyAll(ctx context.Context, action Action, filter Filter, dryRun bool, each func(*Job)) (tally Tally, err error) {
	if filter.States, err = action.states(filter.States); err != nil {
		return tally, err
	}
	var stopping, afterwards []string
	do := func(ids []string) error {
		applied, running, err := s.apply(ctx, action, filter.States, ids)
		stopping = append(stopping, running...)
		for _, one := range applied {
			if one.Err == nil {
				tally.Changed++
			}
		}
		return err
	}
	for cursor := ""; ; {
		page, err := s.List(ctx, filter, cursor, maxListedEntries)
		if err != nil {
			return tally, err
		}
		var ids []string
		for _, job := range page.Jobs {
			if tally.Matched++; each != nil {
				each(job)
			}
			switch {
			case dryRun:
			case action == ActionRetry && job.Parent == "":
				afterwards = append(afterwards, job.ID)
			default:
				ids = append(ids, job.ID)
			}
		}
		if err := do(ids); err != nil {
			return tally, err
		}
		if cursor = page.Next; cursor == "" {
			break
		}
	}
	// Children have been retried before their parents. The rest go oldest first, so that
	// jobs keep their order, and each is back before those that are to run after it.
	slices.Reverse(afterwards)
	if err := do(afterwards); err != nil || tally.Changed == 0 {
		return tally, err
	}
	return tally, s.awaitAftermath(ctx, stopping)
}

func (s *Scheduler) apply(ctx context.Context, action Action, states []State, ids []string) (applied []Applied, stopping []string, err error) {
	for len(ids) > 0 {
		if !validID(ids[0]) {
			applied, ids = append(applied, Applied{ID: ids[0], Err: jobNotFound(ids[0])}), ids[1:]
			continue
		}
		batch := ids[:min(len(ids), readBatch)]
		if bad := slices.IndexFunc(batch, func(id string) bool { return !validID(id) }); bad >= 0 {
			batch = batch[:bad]
		}
		r := newRequest(controlScript, string(action), strings.Join(stateNames(states), " "))
		r.addList(batch)
		reply, err := s.evalText(ctx, r)
		if err != nil {
			return applied, stopping, err
		}
		for line := range strings.SplitSeq(reply, "\n") {
			one := Applied{ID: ids[0]}
			if state, wrong := strings.CutPrefix(line, "state "); wrong {
				one.Err = action.wrongState(one.ID, state, states)
			} else if line == "stopping" {
				stopping = append(stopping, one.ID)
			} else if line != "done" {
				one.Err = s.refusal(ctx, line)
			}
			applied, ids = append(applied, one), ids[1:]
		}
	}
	return applied, stopping, nil
}

// awaitAftermath carries an action on to children and dependents, which would
// otherwise wait for a worker, and gives running jobs a moment to stop.
func (s *Scheduler) awaitAftermath(ctx context.Context, stopping []string) error {
	start := time.Now()
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		var orders *redis.SliceCmd
		if len(stopping) > 0 {
			if err := s.read(ctx, func(pipe redis.Pipeliner) { orders = pipe.HMGet(ctx, s.key("cancelling"), stopping...) }); err != nil {
				return aftermathError(err)
			}
		}
		var still []string
		for i, id := range stopping {
			if textAt(orders, i) != "" {
				still = append(still, id)
			}
		}
		for more := true; more && time.Since(start) < readFor; {
			swept, err := s.sweepChores(ctx)
			if err != nil {
				return aftermathError(err)
			}
			more = swept.more
		}
		if stopping = still; len(stopping) == 0 || time.Since(start) > stopFor || !sleep(ctx, pause) {
			return nil
		}
	}
}

// aftermathError drops what would only say that workers must finish the rest.
func aftermathError(err error) error {
	if errors.Is(err, ErrUnavailable) {
		return nil
	}
	return err
}
