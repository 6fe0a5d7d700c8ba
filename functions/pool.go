package functions

import (
	"slices"
	"sync"
)

// sweepsPerTimeout is how finely idle time is measured. Counting sweeps saves each
// job a reading of the clock.
const sweepsPerTimeout = 4

// pool holds the idle instances of all functions. Each function takes back the one
// that it used last, and the one that has been idle longest is dropped first.
type pool struct {
	maxCount int
	maxBytes int64

	mu             sync.Mutex
	oldest, newest *instance
	count          int
	bytes          int64
	sweeps         int
}

// poolState is the part of a Function that pool.mu guards.
type poolState struct {
	idle   []*instance // oldest first
	busy   int         // instances that are running, starting or being dropped
	closed bool
}

// poolLinks is the part of an instance that pool.mu guards.
type poolLinks struct {
	older, newer *instance
	idleSince    int
}

// take returns an idle instance, or nil if the caller must start one. Unless the
// function is closed, give must follow.
func (p *pool) take(f *Function) (in *instance, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if f.closed {
		return nil, false
	}
	if len(f.idle) == 0 {
		f.busy++
		return nil, true
	}
	return p.remove(f, len(f.idle)-1), true
}

// give ends a take. in is nil if the instance was closed.
func (p *pool) give(f *Function, in *instance) {
	p.mu.Lock()
	if f.closed && in != nil {
		p.mu.Unlock()
		p.drop(in)
		return
	}
	f.busy--
	last := f.closed && f.busy == 0
	if in != nil {
		p.add(in)
	}
	var excess []*instance
	for p.oldest != nil && (p.count > p.maxCount || p.bytes > p.maxBytes) {
		excess = append(excess, p.remove(p.oldest.fn, 0))
	}
	p.mu.Unlock()
	p.drop(excess...)
	if last {
		f.free()
	}
}

// drop closes instances that count as busy, outside the lock.
func (p *pool) drop(instances ...*instance) {
	for _, in := range instances {
		in.close()
		p.give(in.fn, nil)
	}
}

func (p *pool) close(f *Function) {
	p.mu.Lock()
	if f.closed {
		p.mu.Unlock()
		return
	}
	f.closed = true
	f.busy++ // so that the give below frees a function with no instances
	var idle []*instance
	for len(f.idle) > 0 {
		idle = append(idle, p.remove(f, len(f.idle)-1))
	}
	p.mu.Unlock()
	p.drop(idle...)
	p.give(f, nil)
}

// sweep drops the instances that have been idle for a whole timeout.
func (p *pool) sweep() {
	p.mu.Lock()
	p.sweeps++
	var expired []*instance
	for p.oldest != nil && p.sweeps-p.oldest.idleSince > sweepsPerTimeout {
		expired = append(expired, p.remove(p.oldest.fn, 0))
	}
	p.mu.Unlock()
	p.drop(expired...)
}

func (p *pool) size() (count int, bytes int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.count, p.bytes
}

func (p *pool) add(in *instance) {
	in.poolLinks = poolLinks{older: p.newest, idleSince: p.sweeps}
	if p.newest != nil {
		p.newest.newer = in
	} else {
		p.oldest = in
	}
	p.newest = in
	in.fn.idle = append(in.fn.idle, in)
	p.count++
	p.bytes += int64(len(in.memory.Bytes))
}

// remove makes the function's i'th idle instance busy.
func (p *pool) remove(f *Function, i int) *instance {
	in := f.idle[i]
	f.idle = slices.Delete(f.idle, i, i+1)
	f.busy++
	if in.older != nil {
		in.older.newer = in.newer
	} else {
		p.oldest = in.newer
	}
	if in.newer != nil {
		in.newer.older = in.older
	} else {
		p.newest = in.older
	}
	in.poolLinks = poolLinks{}
	p.count--
	p.bytes -= int64(len(in.memory.Bytes))
	return in
}
