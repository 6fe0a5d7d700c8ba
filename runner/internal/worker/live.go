package worker

import (
	"sync"
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

// live is an attempt's logs and progress. They go to Redis with its report and, if
// it runs for long enough, every so often before that.
type live struct {
	mu       sync.Mutex
	logs     []byte
	progress *scheduler.Progress
	timer    *time.Timer // set while a flush is due or under way
	dirty    bool
	ended    bool
}

const flushEvery = 250 * time.Millisecond

func (a *attempt) updateLive(change func(*live)) {
	l := &a.live
	l.mu.Lock()
	defer l.mu.Unlock()
	change(l)
	if l.dirty = true; l.timer == nil {
		l.timer = time.AfterFunc(flushEvery, a.flushLive)
	}
}

func (a *attempt) flushLive() {
	l, s := &a.live, a.shift
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended {
		return
	}
	a.claim.GoLive()
	logs, progress := l.logs, l.progress // logs is only ever appended to
	l.dirty = false
	l.mu.Unlock()
	err := s.scheduler.ShowLive(s.ctx, a.claim, logs, progress)
	l.mu.Lock()
	if l.dirty = l.dirty || err != nil; l.dirty && !l.ended {
		l.timer.Reset(flushEvery)
	} else {
		l.timer = nil
	}
}

func (l *live) end() ([]byte, *scheduler.Progress) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended = true; l.timer != nil {
		l.timer.Stop()
	}
	logs := l.logs
	l.logs = nil
	return logs, l.progress
}
