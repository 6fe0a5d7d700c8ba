package scheduler

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

// waits are all the jobs that this client waits for. Redis keeps each until the
// client has read it, and announces its end on the client's own channel.
type waits struct {
	client     string
	start      sync.Once
	subscribed chan struct{}
	nudge      chan struct{}

	mu      sync.Mutex
	byID    map[string]*watch
	toWatch []string // not yet known to Redis, or to be looked at again
	read    []string // that Redis can stop keeping
}

type watch struct {
	over    chan struct{}
	isOver  bool
	waiters int
	since   time.Time
}

const (
	// rewatchEvery renews the client's watches, and catches an end that went unheard.
	rewatchEvery = 5 * time.Second
	// unclaimedFor is how long a submitted job is watched for a Wait that does not come.
	unclaimedFor = time.Minute
	// releaseAfter gathers the jobs that have been read, off the path of their waiters.
	releaseAfter = 20 * time.Millisecond
)

func (w *waits) init() {
	w.client, w.byID = randomName(), map[string]*watch{}
	w.subscribed, w.nudge = make(chan struct{}), make(chan struct{}, 1)
}

// watchOf needs w.mu.
func (w *waits) watchOf(id string) (entry *watch, known bool) {
	if entry, known = w.byID[id]; !known {
		entry = &watch{over: make(chan struct{}), since: time.Now()}
		w.byID[id] = entry
	}
	return entry, known
}

// end notes that a job is over, perhaps before Submit has heard its id. It needs w.mu.
func (w *waits) end(id string) {
	if entry, _ := w.watchOf(id); !entry.isOver {
		entry.isOver = true
		close(entry.over)
	}
}

func (w *waits) poke() {
	select {
	case w.nudge <- struct{}{}:
	default:
	}
}

// Submit is Enqueue for a caller who will Wait next: the job is kept until then,
// however short its retention.
func (s *Scheduler) Submit(ctx context.Context, spec JobSpec) (Enqueued, error) {
	s.startWatching()
	w := &s.waits
	var heard bool // the subscription was up before the job could end
	select {
	case <-w.subscribed:
		heard = true
	default:
	}
	result, err := s.enqueueOne(ctx, spec, &s.submits, w.client)
	if err != nil {
		return result, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watchOf(result.ID); result.Duplicate || !heard {
		w.toWatch = append(w.toWatch, result.ID)
		w.poke()
	}
	return result, nil
}

// Invoke makes a job and waits for it. Unless the spec says otherwise it gets no
// retries. A job that failed is returned as one, not as an error. If the wait
// ends early the job goes on, and is returned with its id alone beside the error.
func (s *Scheduler) Invoke(ctx context.Context, spec JobSpec) (*Job, error) {
	if spec.Retries == nil {
		spec.Retries = new(0)
	}
	made, err := s.Submit(ctx, spec)
	if err != nil {
		return nil, err
	}
	job, err := s.Wait(ctx, made.ID)
	if err != nil {
		return &Job{ID: made.ID, Function: spec.Function}, err
	}
	return job, nil
}

// Wait returns a job once it has finished. It outlasts any absence of Redis.
func (s *Scheduler) Wait(ctx context.Context, id string) (*Job, error) {
	if !validID(id) {
		return s.Get(ctx, id)
	}
	s.startWatching()
	for {
		job, err := s.waitOnce(ctx, id)
		// It is unfinished if somebody has retried it since.
		if again := err == nil && !job.State.Finished() || errors.Is(err, ErrUnavailable); !again || s.life.Err() != nil {
			return job, err
		}
		if err != nil && !sleep(ctx, time.Second) {
			return nil, context.Cause(ctx)
		}
	}
}

func (s *Scheduler) waitOnce(ctx context.Context, id string) (*Job, error) {
	w := &s.waits
	w.mu.Lock()
	entry, known := w.watchOf(id)
	if entry.waiters++; !known {
		w.toWatch = append(w.toWatch, id)
		w.poke()
	}
	w.mu.Unlock()
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if entry.waiters--; entry.waiters == 0 {
			delete(w.byID, id)
			if w.read = append(w.read, id); len(w.read) == 1 {
				time.AfterFunc(releaseAfter, w.poke)
			}
		}
	}()
	select {
	case <-entry.over:
		return s.Get(ctx, id)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-s.life.Done():
		return nil, errorf(ErrUnavailable, "the client was closed while it waited for job %s", id)
	}
}

func (s *Scheduler) startWatching() {
	w := &s.waits
	w.start.Do(func() {
		announce := sync.OnceFunc(func() { close(w.subscribed) })
		connected := func() {
			announce()
			w.rewatchAll()
			w.poke()
		}
		s.background.Go(func() { s.subscribe(s.life, "done:"+w.client, connected, w.hear) })
		s.background.Go(s.keepWatches)
	})
}

func (w *waits) hear(ids string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for ; len(ids) >= idLength; ids = ids[idLength:] {
		w.end(ids[:idLength])
	}
}

func (w *waits) rewatchAll() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.toWatch = w.toWatch[:0]
	for id, entry := range w.byID {
		if entry.waiters == 0 && time.Since(entry.since) > unclaimedFor {
			delete(w.byID, id)
			w.read = append(w.read, id)
		} else {
			w.toWatch = append(w.toWatch, id)
		}
	}
}

func (s *Scheduler) keepWatches() {
	ticker := time.NewTicker(rewatchEvery)
	defer ticker.Stop()
	for {
		select {
		case <-s.life.Done():
			return
		case <-ticker.C:
			s.waits.rewatchAll()
		case <-s.waits.nudge:
		}
		// After a failure, the next tick sends the watches again, and the rest lapse.
		if err := s.sendWatches(s.life); err != nil {
			s.log.Debug("cannot renew waits", "error", err)
		}
	}
}

func (s *Scheduler) sendWatches(ctx context.Context) error {
	w := &s.waits
	w.mu.Lock()
	watched := func(id string) bool { return w.byID[id] != nil }
	toWatch := slices.DeleteFunc(w.toWatch, func(id string) bool { return !watched(id) })
	read := slices.DeleteFunc(w.read, watched)
	w.toWatch, w.read = nil, nil
	w.mu.Unlock()

	for len(toWatch)+len(read) > 0 {
		n, m := min(len(toWatch), 500), min(len(read), 500)
		r := newRequest(watchScript, w.client)
		r.addList(toWatch[:n])
		r.addList(read[:m])
		over, err := s.query(ctx, r)
		if err != nil {
			return err
		}
		w.mu.Lock()
		for _, id := range over {
			if watched(id) {
				w.end(id)
			}
		}
		w.mu.Unlock()
		toWatch, read = toWatch[n:], read[m:]
	}
	return nil
}

// releaseRead tells Redis, in a closing client's last moment, what it need not keep.
func (s *Scheduler) releaseRead() {
	ctx, cancel := context.WithTimeout(s.life, 250*time.Millisecond)
	defer cancel()
	_ = s.sendWatches(ctx) // otherwise they lapse within a minute
}
