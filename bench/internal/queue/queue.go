// Package queue puts Runner and its peers behind one interface, so that a measure
// is written once and times them all by the same rule.
package queue

import (
	"context"
	"errors"
	"os/exec"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wasmrunner/wasm-runner/bench/internal/rig"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

// Priorities is how many levels of priority jobs use, counting from 0.
const Priorities = 3

// Job is a request for a job.
type Job struct {
	Function string
	// Payload is JSON, as BullMQ takes nothing else.
	Payload  []byte
	Priority int
	Delay    time.Duration
	// Only Runner has these.
	Lock, Key, Group string
}

// Result is what is stored of a finished job.
type Result struct {
	Function string
	Payload  []byte
	// Output is the error of a job that failed.
	Output []byte
	Failed bool
}

// Pace says how to enqueue: so many jobs in a call, so many callers at once, and
// a pause after each call.
type Pace struct {
	Batch, Callers int
	Gap            time.Duration
}

// The paces at which throughput is measured.
var (
	Bulk   = Pace{Batch: 1000, Callers: 4}
	Single = Pace{Batch: 1, Callers: 50}
)

// Sent says when each call began and when the last ended, in Unix microseconds.
type Sent struct {
	Calls []int64 `json:"calls"`
	End   int64   `json:"end"`
}

// Elapsed is the time from the first call to the last answer.
func (s Sent) Elapsed() time.Duration { return time.Duration(s.End-s.Calls[0]) * time.Microsecond }

// Send makes the calls that enqueue jobs at this pace.
func (p Pace) Send(ctx context.Context, jobs []Job, call func(context.Context, []Job) error) (Sent, error) {
	sent := Sent{Calls: make([]int64, (len(jobs)+p.Batch-1)/p.Batch)}
	var taken atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range p.Callers {
		group.Go(func() error {
			for {
				i := int(taken.Add(1)) - 1
				if i >= len(sent.Calls) {
					return nil
				}
				sent.Calls[i] = time.Now().UnixMicro()
				if err := call(ctx, jobs[i*p.Batch:min((i+1)*p.Batch, len(jobs))]); err != nil {
					return err
				}
				time.Sleep(p.Gap)
			}
		})
	}
	err := group.Wait()
	sent.End = time.Now().UnixMicro()
	return sent, err
}

// Setup is what a queue is opened with.
type Setup struct {
	// Address is where producers and workers find the rig's Redis.
	Address string
	// Functions are the names that jobs will have. What follows a dot only tells
	// copies apart.
	Functions []string
	// Settings, unless nil, changes Runner's defaults.
	Settings func(*scheduler.Settings)
	// Processes and Concurrency size a peer's workers. Runner has its defaults.
	Processes, Concurrency int
}

// Queue is a contender, open on an empty Redis.
type Queue interface {
	// Serve starts the workers, and returns once they are ready.
	Serve(ctx context.Context) error
	Enqueue(ctx context.Context, jobs []Job, pace Pace) (Sent, error)
	// Pause stops jobs from starting, or lets them.
	Pause(ctx context.Context, paused bool) error
	// Unfinished counts jobs in one cheap round trip, and fails if a worker has died.
	Unfinished(ctx context.Context) (int, error)
	// Results reads back every finished job.
	Results(ctx context.Context) ([]Result, error)
	Close()
}

// Ticker is a Queue that keeps cron schedules in Redis.
type Ticker interface {
	// Tick has the function "stamp" run on a schedule.
	Tick(ctx context.Context, schedule string) error
}

// workers are a queue's worker processes.
type workers []*rig.Process

func (w *workers) start(ctx context.Context, r *rig.Rig, cmd *exec.Cmd, ready string) error {
	process, err := rig.Start(cmd, r.Dir)
	if err != nil {
		return err
	}
	*w = append(*w, process)
	return process.Await(ctx, ready)
}

func (w workers) err() (err error) {
	for _, process := range w {
		err = errors.Join(err, process.Err())
	}
	return err
}

// StopWorkers shuts the workers down.
func (w *workers) StopWorkers() {
	for _, process := range *w {
		process.Stop()
	}
	*w = nil
}

// countJobs adds up the lengths of lists and sorted sets at one instant.
func countJobs(ctx context.Context, r *rig.Rig, lists, sets []string) (int, error) {
	tx := r.Redis.TxPipeline()
	var lengths []func() int64
	for _, key := range lists {
		lengths = append(lengths, tx.LLen(ctx, key).Val)
	}
	for _, key := range sets {
		lengths = append(lengths, tx.ZCard(ctx, key).Val)
	}
	_, err := tx.Exec(ctx)
	total := 0
	for _, length := range lengths {
		total += int(length())
	}
	return total, err
}
