package worker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

// shift is a worker's time under one session. It ends when the lease is lost or
// the worker has shut down, and by then all its guests have stopped.
type shift struct {
	*Worker
	scheduler *scheduler.Scheduler
	session   *scheduler.Session
	floor     *floor
	versions  *versions
	sweeper   *sweeper
	observing sync.Mutex // keeps the lanes from telling observers at once

	ctx context.Context
	end context.CancelCauseFunc

	// The lease surely lasts until leaseFor after began, by the monotonic clock.
	began    time.Time
	leaseFor atomic.Int64
	expiry   *time.Timer
	renewNow signal
}

func newShift(w *Worker, session *scheduler.Session, asked time.Time, beat scheduler.Beat) *shift {
	s := &shift{Worker: w, scheduler: w.config.Scheduler, session: session, began: asked, renewNow: newSignal()}
	s.ctx, s.end = context.WithCancelCause(context.Background())
	s.floor, s.sweeper = newFloor(w.config.Concurrency, len(w.config.Queues) > 1), newSweeper()
	s.versions = newVersions(s)
	s.expiry = time.AfterFunc(w.config.Lease, func() {
		s.end(fmt.Errorf("%w: Redis did not renew it in time", scheduler.ErrLeaseLost))
	})
	s.renewed(asked, beat)
	return s
}

// run returns nil after a shutdown, and otherwise why the lease was lost.
func (s *shift) run(shutdown context.Context) error {
	var loops sync.WaitGroup
	for _, loop := range []func(){
		s.renew,
		s.awaitWork,
		s.versions.preload,
		func() { s.sweeper.run(s) },
		func() { s.scheduler.Listen(s.ctx, s) },
	} {
		loops.Go(loop)
	}
	for range scheduler.Lanes {
		loops.Go(s.exchange)
	}
	s.ready.Store(true)
	select {
	case <-s.ctx.Done():
	case <-shutdown.Done():
		s.drain()
	}
	s.ready.Store(false)
	s.expiry.Stop()
	held := s.floor.close(scheduler.ErrLeaseLost)
	s.session.StopWaiting()
	// A loop may be reading from a Redis that has gone silent, which must not hold up
	// an exit or a new session. It can do nothing more with this one.
	stopped, stop := context.WithCancel(context.Background())
	go func() {
		loops.Wait()
		s.versions.close()
		stop()
	}()
	pause(stopped, 200*time.Millisecond)

	cause := context.Cause(s.ctx)
	if errors.Is(cause, errShutdown) {
		return nil
	}
	for _, observer := range s.config.Observers {
		observer.LeaseLost(held)
	}
	return cause
}

// drain returns once every job has been reported, or the lease is lost.
func (s *shift) drain() {
	s.ready.Store(false)
	if running := s.floor.drain(); running > 0 {
		s.log.Info("waiting for running jobs", "jobs", running, "grace", s.config.ShutdownGrace)
	}
	grace, cancel := context.WithTimeout(s.aborted, s.config.ShutdownGrace)
	defer cancel()
	select {
	case <-s.ctx.Done():
	case <-grace.Done():
		s.floor.stopAll(errShutdown)
		pause(s.ctx, 5*time.Second)
		s.end(errShutdown)
	}
}

// leased reports whether the lease surely still holds. A process that was frozen
// learns here that it does not, before any timer has told it.
func (s *shift) leased() bool { return time.Since(s.began) < time.Duration(s.leaseFor.Load()) }

// renew keeps the lease, with a backstop for lost messages every few seconds.
func (s *shift) renew() {
	interval := min(s.config.Lease/4, 5*time.Second)
	timer := time.NewTimer(interval)
	defer timer.Stop()
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-timer.C:
		case <-s.renewNow:
		}
		asked := time.Now()
		ctx, cancel := context.WithTimeout(s.ctx, interval)
		beat, err := s.session.Renew(ctx)
		cancel()
		switch {
		case errors.Is(err, scheduler.ErrLeaseLost) || !s.leased():
			s.end(scheduler.ErrLeaseLost)
		case err == nil:
			s.trouble.over()
			s.renewed(asked, beat)
			timer.Reset(interval)
		case s.ctx.Err() == nil:
			s.trouble.report("cannot renew the lease", err)
			timer.Reset(interval / 8)
		}
	}
}

func (s *shift) renewed(asked time.Time, beat scheduler.Beat) {
	// The margin is the time that guests get to stop before Redis gives their jobs away.
	until := asked.Add(s.config.Lease - s.config.Lease/10)
	s.leaseFor.Store(int64(until.Sub(s.began)))
	s.expiry.Reset(time.Until(until))

	s.sweeper.foresee(asked, beat.Wait)
	s.Revised(beat.Revision)
	for _, id := range beat.Cancelled {
		s.Cancelled(id)
	}
	if beat.Work {
		s.floor.noteWork()
	}
}

// Due implements [scheduler.Listener].
func (s *shift) Due(wait time.Duration) { s.sweeper.hasten(wait) }

// Cancelled implements [scheduler.Listener].
func (s *shift) Cancelled(id string) { s.floor.cancel(id) }

// Revised implements [scheduler.Listener].
func (s *shift) Revised(revision string) { s.versions.revised(revision) }

// Connected implements [scheduler.Listener].
func (s *shift) Connected() { s.renewNow.raise() }
