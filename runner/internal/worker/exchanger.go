package worker

import (
	"errors"
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

// exchange trades reports for claims, one script at a time, and runs once for each
// lane. A batch is whatever has gathered during the last round trip.
func (s *shift) exchange() {
	review := time.NewTimer(scheduler.Never)
	defer review.Stop()
	for s.ctx.Err() == nil {
		switch order := s.floor.nextOrder(); {
		case order.finished:
			s.end(errShutdown)
		case order.flight != nil:
			if err := s.trade(order); err != nil {
				s.end(err)
			}
		default:
			review.Reset(order.reviewIn)
			select {
			case <-s.ctx.Done():
			case <-s.floor.changed:
			case <-review.C:
			}
		}
	}
}

func (s *shift) trade(order order) error {
	reports := make([]*scheduler.Report, len(order.ended))
	for i, a := range order.ended {
		reports[i] = &a.report
	}
	exchanged, err := s.session.Exchange(s.ctx, reports, order.costs, order.want)
	if err != nil {
		return err
	}
	settled, again := make([]*attempt, 0, len(order.ended)), []*attempt(nil)
	for i, a := range order.ended {
		switch overruled := exchanged.Overruled[a.claim.ID]; {
		case i >= exchanged.Reported:
			again = append(again, a)
		case overruled == nil || errors.Is(overruled, scheduler.ErrCancelled):
			settled = append(settled, a)
		case errors.Is(overruled, scheduler.ErrLeaseLost):
			return overruled
		default:
			a.fail(overruled, false)
			again = append(again, a)
		}
	}

	attempts := make([]attempt, len(exchanged.Claims))
	for i := range attempts {
		attempts[i].shift, attempts[i].claim = s, &exchanged.Claims[i]
	}
	s.versions.assign(attempts)
	// Observers hear of this batch before any that the other lane makes of its claims.
	s.observing.Lock()
	defer s.observing.Unlock()
	s.floor.accept(order.flight, settled, again, attempts, exchanged.Drained)
	s.versions.release(settled)
	s.observe(settled, exchanged.Overruled)
	// A batch is one allocation, which its slowest job keeps alive.
	for _, a := range settled {
		a.claim.Payload, a.job.Payload, a.report, a.transaction = nil, nil, scheduler.Report{}, nil
	}
	return nil
}

// observe needs s.observing.
func (s *shift) observe(settled []*attempt, overruled map[string]error) {
	if len(s.config.Observers) == 0 {
		return
	}
	all := make([]Ended, len(settled))
	for i, a := range settled {
		if a.report.Verb == scheduler.VerbRelease {
			continue
		}
		all[i] = a.ended(overruled[a.claim.ID] != nil)
		for _, observer := range s.config.Observers {
			observer.AttemptEnded(&all[i])
		}
	}
}

// awaitWork blocks in Redis whenever the worker has room and nothing to fill it.
// Redis wakes blocked workers in turn, which shares work among those with room.
func (s *shift) awaitWork() {
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-s.floor.hungry:
		}
		for woken := false; !woken && s.ctx.Err() == nil; {
			var err error
			if woken, err = s.session.AwaitWork(s.ctx); err != nil {
				pause(s.ctx, 250*time.Millisecond) // the renewer reports what is wrong
			}
		}
		// Work that this worker is skipping would wake it again at once.
		if skipping := s.floor.woken(); skipping {
			pause(s.ctx, 50*time.Millisecond)
		}
	}
}
