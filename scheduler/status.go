package scheduler

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// Status is a namespace at a glance.
type Status struct {
	Namespace string           `json:"namespace"`
	Now       Time             `json:"now"`
	Jobs      map[State]int64  `json:"jobs"`
	Functions []FunctionStatus `json:"functions"`
	Workers   []Worker         `json:"workers"`
	Redis     RedisStatus      `json:"redis"`
	// Warnings are things that an operator should mend.
	Warnings []string `json:"warnings"`
}

// FunctionStatus is one function's share of a [Status].
type FunctionStatus struct {
	Name    string          `json:"name"`
	Version int             `json:"version"`
	Queue   string          `json:"queue"`
	Paused  bool            `json:"paused"`
	Jobs    map[State]int64 `json:"jobs"`
	// OldestReady is when its longest-enqueued ready job became due.
	OldestReady Time `json:"oldest_ready"`
	// Unserved is set when it has jobs to run, and no live worker serves its queue.
	Unserved    bool  `json:"unserved"`
	FailedBytes int64 `json:"failed_bytes"`
}

// Worker is a live worker.
type Worker struct {
	ID       string `json:"id"`
	Host     string `json:"host"`
	PID      int    `json:"pid"`
	Capacity int    `json:"capacity"`
	Running  int    `json:"running"`
	// Queues is empty for a worker that serves all.
	Queues []string `json:"queues"`
	// Secrets are the names of those that it has.
	Secrets   []string `json:"secrets"`
	StartedAt Time     `json:"started_at"`
}

// Serves reports whether the worker takes jobs from a queue.
func (w Worker) Serves(queue string) bool {
	return len(w.Queues) == 0 || slices.Contains(w.Queues, queue)
}

func served(workers []Worker, queue string) bool {
	return slices.ContainsFunc(workers, func(w Worker) bool { return w.Serves(queue) })
}

// RedisStatus is what bears on the safety of the jobs in a Redis.
type RedisStatus struct {
	Address string `json:"address"`
	Version string `json:"version"`
	// Persistence is "aof", "snapshots", "none" or "unknown".
	Persistence string `json:"persistence"`
	Replicas    int    `json:"replicas"`
	UsedMemory  int64  `json:"used_memory"`
	MaxMemory   int64  `json:"max_memory"`
	FailedBytes int64  `json:"failed_bytes"`
}

// Workers returns the workers whose lease has not ended, by id.
func (s *Scheduler) Workers(ctx context.Context) ([]Worker, error) {
	workers, _, err := s.readWorkers(ctx)
	return workers, err
}

func (s *Scheduler) readWorkers(ctx context.Context) ([]Worker, Time, error) {
	var now *redis.TimeCmd
	var descriptions, sessions *redis.MapStringStringCmd
	err := s.read(ctx, func(pipe redis.Pipeliner) {
		now, descriptions, sessions = pipe.Time(ctx), pipe.HGetAll(ctx, s.key("workers")), pipe.HGetAll(ctx, s.key("sessions"))
	})
	if err != nil {
		return nil, Time{}, err
	}
	ids := slices.Sorted(maps.Keys(descriptions.Val()))
	expiries := make([]*redis.FloatCmd, len(ids))
	err = s.read(ctx, func(pipe redis.Pipeliner) {
		for i, id := range ids {
			expiries[i] = pipe.ZScore(ctx, s.key("timers"), "worker\t"+id)
		}
	})
	if err != nil {
		return nil, Time{}, err
	}
	workers := []Worker{}
	for i, id := range ids {
		// With no other worker to sweep it away, a dead one stays in Redis.
		if int64(expiries[i].Val()) <= now.Val().UnixMilli() {
			continue
		}
		worker, err := decode[Worker](descriptions.Val()[id])
		if err != nil {
			return nil, Time{}, err
		}
		held, _, _ := strings.Cut(sessions.Val()[id], " ")
		worker.Running = atoi(held)
		workers = append(workers, worker)
	}
	return workers, Time{now.Val()}, nil
}

// Counts returns how many jobs the namespace has in each state, in one command.
func (s *Scheduler) Counts(ctx context.Context) (map[State]int64, error) {
	var texts *redis.MapStringStringCmd
	if err := s.read(ctx, func(pipe redis.Pipeliner) { texts = pipe.HGetAll(ctx, s.key("counts")) }); err != nil {
		return nil, err
	}
	all, err := decodeAll[counts](texts.Val())
	return totalByState(slices.Collect(maps.Values(all))), err
}

func totalByState(all []counts) map[State]int64 {
	total := counts{}.byState()
	for _, c := range all {
		for state, n := range c.byState() {
			total[state] += n
		}
	}
	return total
}

// Status costs the same however many jobs and groups there are.
func (s *Scheduler) Status(ctx context.Context) (*Status, error) {
	functions, all, err := s.readFunctions(ctx)
	if err != nil {
		return nil, err
	}
	status := &Status{Namespace: s.namespace, Jobs: totalByState(all), Functions: make([]FunctionStatus, len(functions)), Warnings: []string{}}
	if status.Workers, status.Now, err = s.readWorkers(ctx); err != nil {
		return nil, err
	}
	for i, fn := range functions {
		queue := fn.Settings.Queue
		waiting := all[i].unfinished() - all[i].Running
		status.Functions[i] = FunctionStatus{
			Name: fn.Name, Version: fn.Version, Queue: queue, Paused: fn.Paused, Jobs: fn.Jobs,
			Unserved: waiting > 0 && !served(status.Workers, queue), FailedBytes: all[i].FailedBytes,
		}
		status.Redis.FailedBytes += all[i].FailedBytes
		if status.Functions[i].Unserved {
			status.warn("function %q has %d jobs to run, but no live worker serves queue %q; start one with `runner serve`", fn.Name, waiting, queue)
		}
		status.Warnings = append(status.Warnings, MissingSecrets(fn.Name, fn.Settings, status.Workers)...)
	}
	if err := s.readOldest(ctx, status.Functions); err != nil {
		return nil, err
	}
	return status, s.readRedisStatus(ctx, status)
}

func (s *Status) warn(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

// MissingSecrets returns a warning for each secret of a function that a worker of its queue lacks.
func MissingSecrets(function string, settings Settings, workers []Worker) []string {
	var warnings []string
	for _, secret := range settings.Secrets {
		var lacking []string
		for _, worker := range workers {
			if worker.Serves(settings.Queue) && !slices.Contains(worker.Secrets, secret) {
				lacking = append(lacking, worker.ID)
			}
		}
		if lacking != nil {
			warnings = append(warnings, fmt.Sprintf("function %q needs %s%s, which is not set on these workers: %s",
				function, SecretPrefix, secret, strings.Join(lacking, ", ")))
		}
	}
	return warnings
}

func (s *Scheduler) readOldest(ctx context.Context, functions []FunctionStatus) error {
	var names []string
	var ready []*FunctionStatus
	for i, fn := range functions {
		if fn.Jobs[Ready] > 0 {
			names, ready = append(names, fn.Name), append(ready, &functions[i])
		}
	}
	for len(names) > 0 {
		r := newRequest(oldestScript)
		r.addList(names[:min(len(names), 1000)])
		times, err := s.query(ctx, r)
		if err != nil {
			return err
		}
		for i, ms := range times {
			ready[i].OldestReady = fromMillis(atoi64(ms))
		}
		names, ready = names[len(times):], ready[len(times):]
	}
	return nil
}

func (s *Scheduler) readRedisStatus(ctx context.Context, status *Status) error {
	node, err := s.backend.primary(ctx, s.prefix)
	if err != nil {
		return s.explain(err)
	}
	// Either may be forbidden, which leaves what it would tell unknown.
	pipe := node.Pipeline()
	text, config := pipe.Info(ctx), pipe.ConfigGet(ctx, "save")
	_, _ = pipe.Exec(ctx)
	info := parseInfo(text.Val())
	server := &status.Redis
	server.Address, server.Version, server.Replicas = s.Address(), info["redis_version"], atoi(info["connected_slaves"])
	server.UsedMemory, server.MaxMemory = atoi64(info["used_memory"]), atoi64(info["maxmemory"])
	switch save, told := config.Val()["save"]; {
	case info["aof_enabled"] == "1":
		server.Persistence = "aof"
	case told && save == "":
		server.Persistence = "none"
		status.warn("this Redis saves nothing, so a restart would lose every job; set appendonly yes")
	case told:
		server.Persistence = "snapshots"
		status.warn("this Redis only takes snapshots, so a crash would lose the jobs since the last; set appendonly yes")
	default:
		if server.Persistence = "unknown"; info["aof_enabled"] == "0" {
			status.warn("this Redis has no append-only file, so a restart could lose jobs; set appendonly yes")
		}
	}
	if policy := info["maxmemory_policy"]; policy != "" && policy != "noeviction" {
		status.warn("this Redis's maxmemory-policy is %s; when it is full it may forget which requests have run, and rates; set it to noeviction", policy)
	}
	if server.MaxMemory > 0 && server.UsedMemory >= server.MaxMemory/10*9 {
		status.warn("this Redis has used %d%% of its maxmemory, and refuses new jobs when it is full", server.UsedMemory*100/server.MaxMemory)
	}
	return nil
}
