package scheduler

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// Inspect returns a job with its attempts and their logs, its steps and its
// children, and the reason that it is waiting.
func (s *Scheduler) Inspect(ctx context.Context, id string) (*Job, error) {
	for {
		job, err := s.get(ctx, id)
		if err != nil {
			return nil, err
		}
		var record, holder *redis.StringCmd
		var history *redis.StringSliceCmd
		var steps *redis.MapStringStringCmd
		err = s.read(ctx, func(pipe redis.Pipeliner) {
			record, holder = pipe.HGet(ctx, s.key("jobs"), id), pipe.HGet(ctx, s.key("locks"), job.Lock)
			history, steps = pipe.LRange(ctx, s.key("history", id), 0, -1), pipe.HGetAll(ctx, s.key("steps", id))
		})
		if err != nil {
			return nil, err
		}
		var now header
		if record.Val() != "" {
			now.parse(record.Val())
		}
		if now[fieldAttempts] != job.header[fieldAttempts] {
			continue // an attempt has just ended, and would be listed twice
		}
		job.showHistory(history.Val())
		if err := s.showSteps(ctx, job, steps.Val()); err != nil {
			return nil, err
		}
		job.Reason, err = s.reason(ctx, job, holder.Val())
		return &job.Job, err
	}
}

func (j *stored) showHistory(entries []string) {
	before := atoi(j.header[fieldAttempts]) - len(entries)
	for i, entry := range entries {
		ended := parseEnding(entry)
		j.History = append(j.History, ended.attempt(before+i+1))
	}
	if j.State == Running {
		running := ending{outcome: OutcomeRunning, lease: j.lease, body: j.live}
		j.History = append(j.History, running.attempt(j.Attempts))
	} else if j.result != nil && j.result.outcome != "" {
		j.History = append(j.History, j.result.attempt(j.Attempts))
	}
}

const listedChildren = 100

func (s *Scheduler) showSteps(ctx context.Context, job *stored, fields map[string]string) error {
	var batches []string
	steps := slices.SortedFunc(maps.Values(parseSteps(fields)), func(a, b storedStep) int { return a.number - b.number })
	for _, step := range steps {
		job.Steps = append(job.Steps, step.Step)
		if step.Kind == StepSpawn {
			batches = append(batches, step.batch)
			job.Children = append(job.Children, Batch{Name: step.Name, Total: step.total, Unfinished: atoi(fields["unfinished:"+step.batch])})
		}
	}
	if len(batches) == 0 {
		return nil
	}
	lists := make([]*redis.StringSliceCmd, len(batches))
	err := s.read(ctx, func(pipe redis.Pipeliner) {
		for i, batch := range batches {
			lists[i] = pipe.LRange(ctx, s.key("children", job.ID, batch), 0, listedChildren-1)
		}
	})
	if err != nil {
		return err
	}
	for i, list := range lists {
		job.Children[i].IDs = list.Val()
	}
	return nil
}

func (s *Scheduler) reason(ctx context.Context, job *stored, lockHolder string) (string, error) {
	switch {
	case job.State.Finished() || job.State == Running:
		return "", nil
	case job.State == Scheduled:
		return job.delayReason() + " " + job.RunAt.Format(TimeLayout), nil
	case strings.HasPrefix(job.hold, "a"):
		ids := strings.FieldsFunc(job.hold[1:], func(r rune) bool { return r == ',' })
		return "waiting for these jobs to succeed: " + strings.Join(ids, ", "), nil
	case job.hold == "r":
		return "waiting for its cancelled children to be put back", nil
	case strings.HasPrefix(job.hold, "c"):
		if i := atoi(job.hold[1:]) - 1; i < len(job.Children) {
			batch := job.Children[i]
			return fmt.Sprintf("waiting for %d of the %d children in %q", batch.Unfinished, batch.Total, batch.Name), nil
		}
		return "waiting for its children", nil
	case job.Lock != "" && lockHolder != "" && lockHolder != job.ID:
		return fmt.Sprintf("waiting for lock %q, which job %s holds", job.Lock, lockHolder), nil
	case job.State == Waiting:
		return fmt.Sprintf("waiting for lock %q, behind other jobs", job.Lock), nil
	}
	return s.readyReason(ctx, job)
}

func (j *stored) delayReason() string {
	if len(j.History) > 0 {
		switch j.History[len(j.History)-1].Outcome {
		case OutcomeSuspended:
			return "asleep until"
		case OutcomeDeferred:
			return "its handler asked to be tried again at"
		default:
			return "to be retried at"
		}
	}
	return "delayed until"
}

func (s *Scheduler) readyReason(ctx context.Context, job *stored) (string, error) {
	fn, err := s.Function(ctx, job.Function)
	if err != nil {
		return "", err
	}
	workers, err := s.Workers(ctx)
	if err != nil {
		return "", err
	}
	var seat *redis.FloatCmd
	var parked *redis.BoolCmd
	var groupRunning *redis.StringCmd
	err = s.read(ctx, func(pipe redis.Pipeliner) {
		seat, parked = pipe.ZScore(ctx, s.key("rotation:"), job.Function), pipe.SIsMember(ctx, s.key("parked", job.Function), job.Group)
		groupRunning = pipe.HGet(ctx, s.key("group-running", job.Function), job.Group)
	})
	if err != nil {
		return "", err
	}
	settings := fn.Settings
	switch {
	case fn.Paused:
		return fmt.Sprintf("function %q is paused", fn.Name), nil
	case !served(workers, settings.Queue):
		return fmt.Sprintf("no live worker serves queue %q", settings.Queue), nil
	case settings.Concurrency > 0 && fn.Jobs[Running] >= int64(settings.Concurrency):
		return fmt.Sprintf("function %q is at its concurrency of %d", fn.Name, settings.Concurrency), nil
	case settings.GroupConcurrency > 0 && atoi(groupRunning.Val()) >= settings.GroupConcurrency:
		return fmt.Sprintf("group %q is at its group_concurrency of %d", job.Group, settings.GroupConcurrency), nil
	case parked.Val() && settings.GroupRate.Count > 0:
		return fmt.Sprintf("group %q is at its group_rate of %s", job.Group, settings.GroupRate), nil
	case seat.Err() != nil && settings.Rate.Count > 0:
		return fmt.Sprintf("function %q is at its rate of %s", fn.Name, settings.Rate), nil
	}
	return "waiting for a worker to have room", nil
}
