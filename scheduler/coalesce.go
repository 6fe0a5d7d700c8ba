package scheduler

import (
	"context"
	"runtime"
	"slices"
	"sync"
)

// coalescer turns concurrent calls into batches. A call waits only for batches
// in flight, and the next is whatever arrived meanwhile.
type coalescer[In, Out any] struct {
	run func([]In) ([]Out, error)

	mu      sync.Mutex
	queue   []*pendingCall[In, Out]
	flights int
	flying  int // the calls that are in those
}

// maxFlights lets one batch be put together while Redis runs another.
const maxFlights = 2

type pendingCall[In, Out any] struct {
	in   In
	out  Out
	err  error
	done chan struct{}
}

// call returns its share of a batch. If ctx ends first, abandoned says whether
// the input is part of a batch all the same.
func (c *coalescer[In, Out]) call(ctx context.Context, in In) (out Out, abandoned bool, err error) {
	if ctx.Err() != nil {
		return out, false, context.Cause(ctx)
	}
	call := &pendingCall[In, Out]{in: in, done: make(chan struct{})}
	c.mu.Lock()
	c.queue = append(c.queue, call)
	if batch := c.takeBatch(); batch != nil {
		go c.fly(batch)
	}
	c.mu.Unlock()

	select {
	case <-call.done:
		return call.out, false, call.err
	case <-ctx.Done():
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	at := slices.Index(c.queue, call)
	if at >= 0 {
		c.queue = slices.Delete(c.queue, at, at+1)
	}
	return out, at < 0, context.Cause(ctx)
}

// takeBatch returns the calls that should go now, if any. Each script has a fixed
// cost, so a batch under half the size of the one in flight goes on growing. It needs c.mu.
func (c *coalescer[In, Out]) takeBatch() []*pendingCall[In, Out] {
	n := min(len(c.queue), maxBatchJobs/4)
	if n == 0 || c.flights == maxFlights || 2*n < c.flying {
		return nil
	}
	batch := c.queue[:n:n]
	if c.queue = c.queue[n:]; len(c.queue) == 0 {
		c.queue = nil
	}
	c.flights, c.flying = c.flights+1, c.flying+n
	return batch
}

func (c *coalescer[In, Out]) fly(batch []*pendingCall[In, Out]) {
	for batch != nil {
		ins := make([]In, len(batch))
		for i, call := range batch {
			ins[i] = call.in
		}
		outs, err := c.run(ins)
		for i, call := range batch {
			if call.err = err; err == nil {
				call.out = outs[i]
			}
			close(call.done)
		}
		// Callers that have more to send get to join the next batch.
		runtime.Gosched()
		c.mu.Lock()
		c.flights, c.flying = c.flights-1, c.flying-len(batch)
		batch = c.takeBatch()
		c.mu.Unlock()
	}
}
