package scheduler

import (
	"context"

	"github.com/redis/go-redis/v9"
)

// read runs commands that change nothing, at one instant. A missing key is no error.
func (s *Scheduler) read(ctx context.Context, queue func(redis.Pipeliner)) error {
	return s.attempt(ctx, readFor, func(node *redis.Client) error {
		pipe := node.TxPipeline()
		queue(pipe)
		if err := execute(ctx, pipe); !redis.IsOOMError(err) {
			return err
		}
		// With memory full, Redis refuses even to queue a read. In a plain pipeline a
		// job may show the state that it is just leaving, which no change relies on.
		pipe = node.Pipeline()
		queue(pipe)
		return execute(ctx, pipe)
	})
}

// lookUp is read for a few small commands, which share a round trip with those of
// concurrent calls. After an error, queue may still be called.
func (s *Scheduler) lookUp(ctx context.Context, queue func(redis.Pipeliner)) error {
	_, _, err := s.lookups.call(ctx, queue)
	return err
}

func (s *Scheduler) readTogether(queues []func(redis.Pipeliner)) ([]struct{}, error) {
	return make([]struct{}, len(queues)), s.read(s.life, func(pipe redis.Pipeliner) {
		for _, queue := range queues {
			queue(pipe)
		}
	})
}

func execute(ctx context.Context, pipe redis.Pipeliner) error {
	commands, err := pipe.Exec(ctx)
	for _, command := range commands {
		if failed := ignoreNil(command.Err()); failed != nil {
			return failed
		}
	}
	return ignoreNil(err)
}
