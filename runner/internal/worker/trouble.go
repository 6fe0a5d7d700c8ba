package worker

import (
	"log/slog"
	"sync"
	"time"
)

// trouble keeps the log short while Redis is away: however many loops fail
// however often, it writes a line a minute.
type trouble struct {
	log *slog.Logger

	mu     sync.Mutex
	logged time.Time
	open   bool // the last line reported trouble, and not its end
}

func (t *trouble) report(what string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.logged) >= time.Minute {
		t.logged, t.open = time.Now(), true
		t.log.Warn(what+"; trying again", "error", err)
	}
}

func (t *trouble) over() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.open {
		t.open = false
		t.log.Info("Redis is answering again")
	}
}
