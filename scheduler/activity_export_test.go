package scheduler

import "context"

// RecordActivityTwice sends one request twice, as happens when a reply is lost.
func (s *Scheduler) RecordActivityTwice(ctx context.Context, sample ActivitySample) error {
	for range 2 {
		r := activityRequest(sample, 0)
		r.sender = &sender{name: "repeater"}
		if _, err := s.eval(ctx, r); err != nil {
			return err
		}
	}
	return nil
}
