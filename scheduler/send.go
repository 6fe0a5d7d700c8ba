package scheduler

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// resendFor is well within the two minutes that a receipt or a new blob lasts.
	resendFor = 30 * time.Second
	blobLife  = 2 * time.Minute
	// readFor rides out a restart or a failover.
	readFor = 10 * time.Second
	// replicasFor is how long replicas get to confirm a write.
	replicasFor = 5 * time.Second
)

var errReplicas = errors.New("a replica has not confirmed it")

// query runs a script that changes nothing, or is the same when run twice, and
// whose reply is a list of strings.
func (s *Scheduler) query(ctx context.Context, r *request) (reply []string, err error) {
	r.sender = &sender{}
	err = s.attempt(ctx, readFor, func(node *redis.Client) error {
		command, _ := s.transmit(ctx, node, r, 0)
		reply, err = command.StringSlice()
		return err
	})
	return reply, err
}

// evalText runs a script whose reply is one string.
func (s *Scheduler) evalText(ctx context.Context, r *request) (string, error) {
	reply, err := s.eval(ctx, r)
	if err != nil {
		return "", err
	}
	if r.script.durable {
		text, _ := durableReply(reply)
		return text, nil
	}
	return reply.Text()
}

func durableReply(reply *redis.Cmd) (text string, replicas int64) {
	if parts, _ := reply.Slice(); len(parts) == 2 {
		text, _ = parts[0].(string)
		replicas, _ = parts[1].(int64)
	}
	return text, replicas
}

// eval runs a script exactly once, sending it again as often as that takes. If it
// gives up after the script may have run, the error is [ErrOutcomeUnknown].
func (s *Scheduler) eval(ctx context.Context, r *request) (*redis.Cmd, error) {
	if err := ctx.Err(); err != nil {
		return nil, context.Cause(ctx)
	}
	if r.sender == nil {
		r.sender = s.senders.borrow()
		defer s.senders.giveBack(r.sender)
	}
	r.sender.sent++
	var reply *redis.Cmd
	var doubt bool
	err := s.attempt(ctx, resendFor, func(node *redis.Client) (err error) {
		if err := s.upload(ctx, node, r); err != nil {
			return err
		}
		for start := time.Now(); time.Since(start) < replicasFor; {
			var confirmed, wanted int64
			durable := r.script.durable && !r.hasty
			if durable {
				wanted = s.replicas.Load()
			}
			reply, confirmed = s.transmit(ctx, node, r, wanted)
			if err := reply.Err(); err != nil {
				doubt = doubt || mayHaveRun(err)
				return err
			}
			if !durable {
				return nil
			}
			_, replicas := durableReply(reply)
			s.replicas.Store(replicas)
			if confirmed >= replicas {
				return nil
			}
			doubt = true
		}
		return errReplicas
	})
	switch {
	case err == nil:
		return reply, nil
	case errors.Is(err, errReplicas):
		return nil, errorf(ErrOutcomeUnknown, "outcome unknown: Redis at %s has the change, but a replica has not confirmed it after %v, "+
			"so a failover could lose it", s.Address(), replicasFor)
	case doubt && !errors.Is(err, ErrLeaseLost):
		return nil, outcomeUnknown(err)
	}
	return nil, err
}

// outcomeUnknown keeps a context's error in the chain, but no other kind, since
// those all promise that nothing changed.
func outcomeUnknown(cause error) error {
	if errors.As(cause, &kindError{}) {
		cause = errors.New(cause.Error())
	}
	return kindError{kind: ErrOutcomeUnknown, error: fmt.Errorf("outcome unknown: the request was sent, but not confirmed: %w", cause)}
}

// transmit sends a script once, and returns how many of so many replicas have its writes.
func (s *Scheduler) transmit(ctx context.Context, node *redis.Client, r *request, replicas int64) (reply *redis.Cmd, confirmed int64) {
	source, sha := r.script.text()
	copy(r.args, []any{"evalsha", sha, 2, s.prefix + "meta", s.prefix + "absent", r.sender.name, r.sender.sent})
	for {
		reply = redis.NewCmd(ctx, r.args...)
		if replicas == 0 {
			_ = node.Process(ctx, reply)
		} else {
			// WAIT counts only the writes of its own connection, which a pipeline keeps to.
			pipe := node.Pipeline()
			_ = pipe.Process(ctx, reply)
			wait := pipe.Do(ctx, "wait", replicas, 1000)
			if _, err := pipe.Exec(ctx); err != nil && reply.Val() == nil && reply.Err() == nil {
				reply.SetErr(err)
			}
			confirmed, _ = wait.Int64()
		}
		if r.args[0] == "eval" || !redis.HasErrorPrefix(reply.Err(), "NOSCRIPT") {
			return reply, confirmed
		}
		r.args[0], r.args[1] = "eval", source
	}
}
