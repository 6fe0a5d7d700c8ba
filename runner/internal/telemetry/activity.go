package telemetry

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/wasmrunner/wasm-runner/runner/internal/worker"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

const (
	// flushInterval divides every step of the charts, so a steady load draws level bars.
	flushInterval = 2 * time.Second
	// backlogFlushes is how many quiet intervals pass between samples of a backlog.
	backlogFlushes = 5
)

// recorder adds up a worker's attempts, and sends the sums to Redis. While
// nothing happens and no job is ready it sends nothing.
type recorder struct {
	write writeFunc
	log   *slog.Logger
	stop  context.CancelFunc
	done  chan struct{}

	mu     sync.Mutex
	sample scheduler.ActivitySample
}

// writeFunc is [scheduler.Scheduler.RecordActivity].
type writeFunc func(context.Context, scheduler.ActivitySample) (backlog int64, err error)

func startRecorder(log *slog.Logger, write writeFunc) *recorder {
	ctx, stop := context.WithCancel(context.Background())
	r := &recorder{write: write, log: log, stop: stop, done: make(chan struct{})}
	go r.run(ctx)
	return r
}

// AttemptEnded implements [worker.Observer].
func (r *recorder) AttemptEnded(ended *worker.Ended) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case ended.Outcome == scheduler.OutcomeSucceeded:
		r.sample.Succeeded++
	case ended.Outcome == scheduler.OutcomeFailed && ended.Final:
		r.sample.Failed++
	case ended.Outcome == scheduler.OutcomeFailed:
		r.sample.Retried++
	}
	r.sample.Attempts++
	r.sample.TotalWait += ended.Waited.Seconds()
	r.sample.MaxWait = max(r.sample.MaxWait, ended.Waited)
}

// TickFired implements [worker.Observer].
func (r *recorder) TickFired(string, time.Duration) {}

// LeaseLost implements [worker.Observer].
func (r *recorder) LeaseLost(int) {}

func (r *recorder) take() (sample scheduler.ActivitySample) {
	r.mu.Lock()
	defer r.mu.Unlock()
	sample, r.sample = r.sample, sample
	return sample
}

func (r *recorder) run(ctx context.Context) {
	defer close(r.done)
	ticker := time.NewTicker(flushInterval)
	defer ticker.Stop()
	var backlog, quiet int64
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		// A backlog that no attempt is ending on is followed until it is gone.
		sample := r.take()
		if quiet++; sample.Attempts > 0 || backlog > 0 && quiet >= backlogFlushes {
			sending, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
			backlog, quiet = r.flush(sending, sample), 0
			cancel()
		}
	}
}

// flush returns the backlog. A sample that cannot be sent is dropped: sent
// later, it would chart a burst that never was.
func (r *recorder) flush(ctx context.Context, sample scheduler.ActivitySample) int64 {
	backlog, err := r.write(ctx, sample)
	if err != nil {
		r.log.Debug("activity was not recorded", "error", err)
	}
	return backlog
}

// close lets a flush that is under way finish, and sends what is left.
func (r *recorder) close(ctx context.Context) {
	r.stop()
	<-r.done
	if sample := r.take(); sample.Attempts > 0 {
		r.flush(ctx, sample)
	}
}
