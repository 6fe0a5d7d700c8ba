package guest

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// jobContext is the context of one attempt. It does nothing until it is asked:
// a context.WithTimeout would cost more than the rest of a short job, and its
// timer could not fire during a busy loop, as a module has only one thread.
type jobContext struct {
	host  Host
	ended atomic.Bool
	watch atomic.Pointer[watch]
}

// watch is the part of a jobContext that only Done needs.
type watch struct {
	context.Context
	cancel context.CancelCauseFunc

	mu    sync.Mutex
	timer *time.Timer
}

type jobKey struct{}

func (c *jobContext) Value(key any) any {
	if key == (jobKey{}) {
		return c
	}
	return nil
}

// Deadline asks the host each time, because time spent waiting for a turn on a
// CPU is not counted against the job.
func (c *jobContext) Deadline() (time.Time, bool) {
	if c.ended.Load() {
		return time.Time{}, false
	}
	return time.Now().Add(c.host.TimeLeft()), true
}

func (c *jobContext) Err() error {
	w := c.watch.Load()
	switch {
	case w != nil && w.Err() != nil:
	case c.ended.Load():
		w = c.watching()
		w.cancel(context.Canceled)
	case c.host.TimeLeft() <= 0:
		w = c.watching()
		w.cancel(context.DeadlineExceeded)
	default:
		return nil
	}
	return context.Cause(w)
}

func (c *jobContext) Done() <-chan struct{} { return c.watching().Done() }

// AfterFunc lets package context derive from c without starting a goroutine.
func (c *jobContext) AfterFunc(f func()) (stop func() bool) {
	return context.AfterFunc(c.watching(), f)
}

func (c *jobContext) watching() *watch {
	if w := c.watch.Load(); w != nil {
		return w
	}
	w := new(watch)
	w.Context, w.cancel = context.WithCancelCause(context.Background())
	if c.watch.CompareAndSwap(nil, w) {
		c.check()
	}
	return c.watch.Load()
}

// check closes Done if it is time to, and otherwise looks again at the deadline.
func (c *jobContext) check() {
	w := c.watch.Load()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer != nil {
		w.timer.Stop()
	}
	if c.Err() == nil {
		w.timer = time.AfterFunc(c.host.TimeLeft(), c.check)
	}
}

func (c *jobContext) end() {
	c.ended.Store(true)
	if c.watch.Load() != nil {
		c.check()
	}
}
