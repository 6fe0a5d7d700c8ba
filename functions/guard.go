package functions

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tetratelabs/wazero/api"
)

// forever is longer than any attempt, and small enough to add to a reading of the clock.
const forever = 100 * 365 * 24 * time.Hour

var epoch = time.Now()

// monotonic reads only the monotonic clock, which is half the cost of time.Now.
func monotonic() time.Duration { return time.Since(epoch) }

// guard stops an instance's guest, at its deadline or on demand. An instance that
// was stopped is never used again, so a stop is never undone.
//
// Jobs do not touch its timer. An instance's deadlines only move later, so the
// timer stays set for an old one, and when it fires it sets itself for the newest.
type guard struct {
	stop     api.MutableGlobal // makes metered code trap
	timedOut error
	halted   atomic.Bool

	mu       sync.Mutex
	deadline time.Duration // on the monotonic clock; zero when no time is being counted
	timer    *time.Timer
	armed    bool
	cause    error
	cancel   context.CancelCauseFunc // of the attempt's context, if it needed one
}

// start counts down from left.
func (g *guard) start(left time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if left <= 0 {
		g.haltLocked(g.timedOut)
		return
	}
	g.deadline = monotonic() + left
	if g.armed {
		return
	}
	g.armed = true
	if g.timer == nil {
		g.timer = time.AfterFunc(left, g.fire)
	} else {
		g.timer.Reset(left)
	}
}

// pause stops the count, and returns what start needs to resume it.
func (g *guard) pause() time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	left := g.timeLeft()
	g.deadline = 0
	return left
}

// timeLeft is for the attempt's own goroutine, the only one that sets the deadline.
func (g *guard) timeLeft() time.Duration { return g.deadline - monotonic() }

func (g *guard) fire() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if left := g.timeLeft(); g.deadline == 0 {
		g.armed = false
	} else if left > 0 {
		g.timer.Reset(left)
	} else {
		g.haltLocked(g.timedOut)
	}
}

func (g *guard) halt(cause error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.haltLocked(cause)
}

func (g *guard) haltLocked(cause error) {
	if g.cause != nil {
		return
	}
	g.cause = cause
	g.halted.Store(true)
	g.stop.Set(1)
	if g.cancel != nil {
		g.cancel(cause)
	}
}

// derive returns a context with the values of parent that ends with the attempt.
func (g *guard) derive(parent context.Context) context.Context {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(parent))
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.cancel = cancel; g.cause != nil {
		cancel(g.cause)
	}
	return ctx
}

// finish ends the attempt, and returns why it was stopped, if it was.
func (g *guard) finish() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.deadline = 0
	if g.cancel != nil {
		g.cancel(nil)
		g.cancel = nil
	}
	return g.cause
}

func (g *guard) close() {
	if g.timer != nil {
		g.timer.Stop()
	}
}
