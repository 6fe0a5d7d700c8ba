package scheduler

import (
	"context"
	"strings"
	"sync/atomic"
	"time"
)

// Session is a worker's standing in a namespace. One lease covers every job that
// it claims: when that ends, Redis gives them to others, and refuses all that the
// session sends. The worker then starts a new one.
type Session struct {
	scheduler *Scheduler
	worker    Worker
	queues    []string // as scripts name them
	lease     time.Duration

	lanes     [Lanes]lane
	freeLanes chan int
	// blocker is the session's own, as closing it is the only way to end a BLPOP.
	blocker backend
}

// Lanes is how many exchanges a session can have out at once. With two, Redis works
// on one batch while the worker runs the other.
const Lanes = 2

// lane carries one exchange at a time.
type lane struct {
	sender   sender
	answered atomic.Int64 // the number of its last exchange that Redis has confirmed
}

// addAnswered adds what takeSession() reads.
func (s *Session) addAnswered(r *request) {
	r.add(itoa(Lanes))
	for i := range s.lanes {
		r.add(itoa(s.lanes[i].answered.Load()))
	}
}

// Beat is what a worker learns each time that it renews its lease. It is the
// backstop for events and wake-ups that went astray.
type Beat struct {
	// Wait is how long it is until a sweep is needed.
	Wait time.Duration
	// Work is set if the worker's queues have jobs to claim.
	Work bool
	// Revision changes with each change to functions or triggers.
	Revision string
	// Cancelled are running jobs, of any worker, that must be stopped.
	Cancelled []string
}

// Join registers a worker, whose ID gets a random ending. Its lease counts from
// before the call.
func (s *Scheduler) Join(ctx context.Context, worker Worker, lease time.Duration) (*Session, Beat, error) {
	for _, queue := range worker.Queues {
		if err := CheckName("queue", queue); err != nil {
			return nil, Beat{}, err
		}
	}
	// The id is part of a lease, between tabs and before a space.
	worker.ID = strings.TrimLeft(strings.Join(strings.Fields(worker.ID), "-")+"-"+randomName(), "-!")
	worker.Queues, worker.Secrets = append([]string{}, worker.Queues...), append([]string{}, worker.Secrets...)
	session := &Session{scheduler: s, worker: worker, queues: worker.Queues, lease: lease, freeLanes: make(chan int, Lanes)}
	for i := range session.lanes {
		session.lanes[i].sender.name = worker.ID + ":" + itoa(i)
		session.freeLanes <- i
	}
	if len(session.queues) == 0 {
		session.queues = []string{""}
	}
	beat, err := session.beat(ctx, "join", encodeJSON(worker))
	if err == nil {
		session.blocker, err = newBackend(s.url)
	}
	if err != nil {
		return nil, Beat{}, err
	}
	return session, beat, nil
}

// ID returns the worker's id for this session.
func (s *Session) ID() string { return s.worker.ID }

// Renew extends the lease, counting from before the call. It returns
// [ErrLeaseLost] if the session has ended.
func (s *Session) Renew(ctx context.Context) (Beat, error) { return s.beat(ctx, "renew", "") }

// Leave ends the session. Jobs that it still holds go back, with no retry spent
// and no blame, so their guests must have stopped.
func (s *Session) Leave(ctx context.Context) error {
	s.StopWaiting()
	_, err := s.beat(ctx, "leave", "")
	return err
}

func (s *Session) beat(ctx context.Context, verb, description string) (Beat, error) {
	r := newRequest(sessionScript, verb, s.worker.ID, itoa(millis(s.lease)), description)
	s.addAnswered(r)
	r.addList(s.queues)
	reply, err := s.scheduler.query(ctx, r)
	if err != nil {
		return Beat{}, err
	}
	return Beat{Wait: parseWait(reply[0]), Work: reply[1] != "0", Revision: reply[2], Cancelled: reply[3:]}, nil
}

// blockFor is how long one BLPOP lasts, and so how soon a silent connection is noticed.
const blockFor = 5 * time.Second

// AwaitWork blocks until the worker's queues have work and it is this worker's
// turn, and so must be followed by an Exchange. It returns false if nothing came
// for a while. Only StopWaiting ends it early.
func (s *Session) AwaitWork(ctx context.Context) (bool, error) {
	lists := make([]string, len(s.queues))
	for i, queue := range s.queues {
		lists[i] = s.scheduler.key("wake", queue)
	}
	node, err := s.blocker.primary(ctx, s.scheduler.prefix)
	if err == nil {
		err = node.BLPop(ctx, blockFor, lists...).Err()
	}
	if err == nil || isNil(err) {
		return err == nil, nil
	}
	if s.blocker.cluster != nil && transient(err) {
		s.blocker.cluster.ReloadState(ctx)
	}
	return false, s.scheduler.explain(err)
}

// StopWaiting ends AwaitWork, now and from now on.
func (s *Session) StopWaiting() { _ = s.blocker.close() } // it only fails when closed already

// Listener hears what workers need to know at once. Its methods must not block.
type Listener interface {
	// Due says that a sweep will be needed after a wait.
	Due(wait time.Duration)
	// Cancelled says that a running job, of any worker, must be stopped.
	Cancelled(id string)
	// Revised says that functions or triggers have changed.
	Revised(revision string)
	// Connected says that events may have been missed until now.
	Connected()
}

// Listen passes events on until ctx ends.
func (s *Scheduler) Listen(ctx context.Context, listener Listener) {
	s.subscribe(ctx, "events", listener.Connected, func(message string) {
		switch kind, subject, _ := strings.Cut(message, " "); kind {
		case "due":
			listener.Due(time.Duration(max(0, atoi64(subject))) * time.Millisecond)
		case "cancel":
			listener.Cancelled(subject)
		case "catalog":
			listener.Revised(subject)
		}
	})
}
