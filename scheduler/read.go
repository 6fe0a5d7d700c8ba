package scheduler

import (
	"context"
	"errors"
	"strings"

	"github.com/redis/go-redis/v9"
)

// stored is a job as Redis has it, less its blobs.
type stored struct {
	Job
	header header
	hold   string
	lease  lease   // while it runs
	live   body    // while it runs
	result *ending // once it has finished
}

// Get returns a job with its payload and output.
func (s *Scheduler) Get(ctx context.Context, id string) (*Job, error) {
	job, err := s.get(ctx, id)
	if err != nil {
		return nil, err
	}
	return &job.Job, nil
}

func (s *Scheduler) get(ctx context.Context, id string) (*stored, error) {
	if !validID(id) {
		return nil, errorf(ErrNotFound, "%.40q is not a job's id, which is %d digits", id, idLength)
	}
	for retried := false; ; retried = true {
		job, _, err := s.reads.call(ctx, id)
		if err != nil {
			return nil, err
		}
		if job == nil {
			return nil, jobNotFound(id)
		}
		// A blob is gone if the job has just been debounced or deleted.
		if err = s.loadBodies(ctx, job); retried || !errors.Is(err, ErrNotFound) {
			return job, err
		}
	}
}

func (s *Scheduler) loadBodies(ctx context.Context, job *stored) (err error) {
	if name := job.header[fieldBlob]; name != "" {
		if job.Payload, err = s.fetchBlob(ctx, name); err != nil {
			return err
		}
	}
	return s.loadOutput(ctx, job)
}

func (s *Scheduler) loadOutput(ctx context.Context, job *stored) (err error) {
	if name := job.header[fieldOutput]; name != "" {
		job.Output, err = s.fetchBlob(ctx, name)
	}
	return err
}

func (s *Scheduler) fetchBlob(ctx context.Context, name string) ([]byte, error) {
	return s.fetch(ctx, "blob:"+name, blobSize(name))
}

// readStored returns a job, or nil, for each id.
func (s *Scheduler) readStored(ctx context.Context, ids []string) ([]*stored, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	var records, results, leases, holds, live *redis.SliceCmd
	err := s.read(ctx, func(pipe redis.Pipeliner) {
		column := func(key string) *redis.SliceCmd { return pipe.HMGet(ctx, s.key(key), ids...) }
		records, results, leases, holds, live = column("jobs"), column("results"), column("leases"), column("holds"), column("live")
	})
	if err != nil {
		return nil, err
	}
	jobs := make([]*stored, len(ids))
	var between []*stored // attempts, so that their latest is in their history
	for i, id := range ids {
		if record := textAt(records, i); record != "" {
			jobs[i] = parseStored(id, record, textAt(results, i), textAt(leases, i), textAt(holds, i), textAt(live, i))
			if jobs[i].Attempts > 0 && jobs[i].Worker == "" {
				between = append(between, jobs[i])
			}
		}
	}
	return jobs, s.readLastAttempts(ctx, between)
}

func textAt(reply *redis.SliceCmd, i int) string {
	text, _ := reply.Val()[i].(string)
	return text
}

func (s *Scheduler) readLastAttempts(ctx context.Context, jobs []*stored) error {
	if len(jobs) == 0 {
		return nil
	}
	entries := make([]*redis.StringCmd, len(jobs))
	err := s.read(ctx, func(pipe redis.Pipeliner) {
		for i, job := range jobs {
			entries[i] = pipe.LIndex(ctx, s.key("history", job.ID), -1)
		}
	})
	if err != nil {
		return err
	}
	for i, job := range jobs {
		last := parseEnding(entries[i].Val())
		job.showLease(last.lease)
		if job.Progress = last.progress; job.result == nil {
			job.Error = last.err
		}
	}
	return nil
}

func parseStored(id, record, result, token, hold, live string) *stored {
	job := &stored{hold: hold}
	h := &job.header
	_, payload := h.parse(record)
	job.Job = Job{
		ID: id, Function: h[fieldFunction], State: Ready, Priority: atoi(h[fieldPriority]), Attempts: atoi(h[fieldAttempts]),
		Payload: []byte(payload), EnqueuedAt: enqueuedAt(id), RunAt: h.runAt(id),
		Key: h[fieldKey], Lock: h[fieldLock], Group: h[fieldGroup],
		Parent: h[fieldParent], Trigger: h[fieldTrigger], Tick: fromMillis(atoi64(h[fieldTick])),
		largePayload: h[fieldBlob] != "", largeOutput: h[fieldOutput] != "",
	}
	if h[fieldAfter] != "" {
		job.After = strings.Split(h[fieldAfter], ",")
	}
	switch {
	case result != "":
		job.result = new(parseEnding(result))
		job.State, job.FinishedAt, job.Error, job.Progress = job.result.state, job.result.at, job.result.err, job.result.progress
		if job.result.outcome != "" {
			job.Attempts++
			job.showLease(job.result.lease)
		}
		if job.State == Succeeded {
			job.Output = []byte(job.result.output)
		}
	case token != "":
		job.lease, job.live = parseLease(token), parseBody(live)
		job.State, job.Progress = Running, job.live.progress
		job.Attempts++
		job.showLease(job.lease)
	case hold == "t":
		job.State = Scheduled
	case hold != "":
		job.State = Waiting
	}
	return job
}

func (j *stored) showLease(l lease) {
	j.Version, j.Worker, j.StartedAt = l.version, l.worker, l.started
}
