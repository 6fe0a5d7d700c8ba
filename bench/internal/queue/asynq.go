package queue

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/hibiken/asynq"

	"github.com/wasmrunner/wasm-runner/bench/internal/rig"
)

// asynqQueue has a queue for each priority, as that is how asynq does priorities.
type asynqQueue struct {
	workers
	rig       *rig.Rig
	setup     Setup
	client    *asynq.Client
	inspector *asynq.Inspector
}

// OpenAsynq opens the peer asynq.
func OpenAsynq(_ context.Context, r *rig.Rig, setup Setup) (Queue, error) {
	return &asynqQueue{
		rig: r, setup: setup,
		client:    asynq.NewClient(asynq.RedisClientOpt{Addr: setup.Address, PoolSize: Single.Callers}),
		inspector: asynq.NewInspector(asynq.RedisClientOpt{Addr: r.Redis.Address}),
	}, nil
}

func (q *asynqQueue) Serve(ctx context.Context) error {
	program, err := q.rig.Program(ctx, "bench/programs/asynq")
	for i := 0; err == nil && i < q.setup.Processes; i++ {
		cmd := rig.Command(ctx, q.rig.Dir, program, "-redis", q.setup.Address, "-concurrency", strconv.Itoa(q.setup.Concurrency))
		err = q.start(ctx, q.rig, cmd, "Send signal TERM")
	}
	return err
}

func (q *asynqQueue) Enqueue(ctx context.Context, jobs []Job, pace Pace) (Sent, error) {
	if pace.Batch > 1 {
		pace = Single // it has no call for many jobs
	}
	return pace.Send(ctx, jobs, func(ctx context.Context, one []Job) error {
		job := one[0]
		_, err := q.client.EnqueueContext(ctx, asynq.NewTask(job.Function, job.Payload),
			asynq.Queue(strconv.Itoa(job.Priority)), asynq.Retention(24*time.Hour))
		return err
	})
}

func (q *asynqQueue) Pause(_ context.Context, paused bool) (err error) {
	change := q.inspector.UnpauseQueue
	if paused {
		change = q.inspector.PauseQueue
	}
	for priority := Priorities - 1; priority >= 0; priority-- {
		err = errors.Join(err, change(strconv.Itoa(priority)))
	}
	return err
}

func (q *asynqQueue) Unfinished(ctx context.Context) (int, error) {
	var lists []string
	for priority := range Priorities {
		prefix := "asynq:{" + strconv.Itoa(priority) + "}:"
		lists = append(lists, prefix+"pending", prefix+"active")
	}
	count, err := countJobs(ctx, q.rig, lists, nil)
	return count, errors.Join(err, q.err())
}

func (q *asynqQueue) Results(context.Context) (results []Result, err error) {
	names, err := q.inspector.Queues()
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		for page := 1; ; page++ {
			tasks, err := q.inspector.ListCompletedTasks(name, asynq.Page(page), asynq.PageSize(1000))
			if err != nil {
				return nil, err
			}
			if len(tasks) == 0 {
				break
			}
			for _, task := range tasks {
				results = append(results, Result{Function: task.Type, Payload: task.Payload, Output: task.Result})
			}
		}
	}
	return results, nil
}

func (q *asynqQueue) Close() {
	q.StopWorkers()
	_ = q.client.Close()
	_ = q.inspector.Close()
}
