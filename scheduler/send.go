package scheduler

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"slices"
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

// attempt calls do until it succeeds, fails for good, or patience has run out.
func (s *Scheduler) attempt(ctx context.Context, patience time.Duration, do func(*redis.Client) error) error {
	start := time.Now()
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		node, err := s.backend.primary(ctx, s.prefix)
		if err == nil {
			if err = do(node); err == nil {
				return nil
			}
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if node != nil && errors.Is(err, os.ErrDeadlineExceeded) {
			dropSilent(ctx, node)
		}
		if s.backend.cluster != nil && transient(err) {
			s.backend.cluster.ReloadState(ctx)
		}
		if transient(err) && !sleep(ctx, min(pause/2+rand.N(pause/2), patience)) {
			return context.Cause(ctx)
		}
		if !transient(err) || time.Since(start) >= patience {
			return s.explain(err)
		}
	}
}

// dropSilent discards idle connections until one answers at once. Whatever silenced
// one has usually silenced all, and each would otherwise cost a whole timeout.
func dropSilent(ctx context.Context, node *redis.Client) {
	for range node.PoolStats().IdleConns {
		brief, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
		err := node.Ping(brief).Err()
		if cancel(); err == nil {
			return
		}
	}
}

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}

// transient reports whether the same request could succeed a moment later.
func transient(err error) bool {
	var answer redis.Error
	if errors.As(err, &answer) {
		return slices.ContainsFunc([]string{
			"LOADING", "READONLY", "TRYAGAIN", "CLUSTERDOWN", "MASTERDOWN", "NOREPLICAS", "MOVED", "ASK",
			"BUSY", "UNBLOCKED", "EXECABORT", "NOBLOB", "max number of clients",
		}, func(prefix string) bool { return redis.HasErrorPrefix(answer, prefix) })
	}
	var certificate *tls.CertificateVerificationError
	return !errors.Is(err, redis.ErrClosed) && !errors.Is(err, errReplicas) && !errors.As(err, &certificate)
}

// mayHaveRun reports whether a command that ended so could have been carried out.
func mayHaveRun(err error) bool {
	var answer redis.Error
	var network *net.OpError
	return !errors.As(err, &answer) && !errors.Is(err, redis.ErrPoolTimeout) && (!errors.As(err, &network) || network.Op != "dial")
}

func (s *Scheduler) explain(err error) error {
	switch {
	case redis.IsOOMError(err):
		return errorf(ErrRedisFull, "Redis at %s is out of memory, so nothing was stored; "+
			"delete finished jobs, lower keep_bytes, or raise its maxmemory", s.Address())
	case redis.HasErrorPrefix(err, "EXPIRED"):
		return ErrLeaseLost
	case errors.Is(err, redis.Nil):
		return errorf(ErrUnavailable, "Sentinel at %s knows no primary by that master_name", s.Address())
	case redis.IsAuthError(err):
		return errorf(ErrUnavailable, "Redis at %s refused the user or password: %w", s.Address(), err)
	}
	return errorf(ErrUnavailable, "cannot use Redis at %s: %w", s.Address(), err)
}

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

// upload stores a request's blobs. If memory is full it is the script that says
// so, since it alone knows whether an earlier copy of the request has run.
func (s *Scheduler) upload(ctx context.Context, node *redis.Client, r *request) error {
	if len(r.blobs) == 0 {
		return nil
	}
	pipe := node.WithTimeout(transferTimeout(r.blobBytes)).Pipeline()
	for _, b := range r.blobs {
		pipe.SetNX(ctx, s.prefix+b.key, b.body, blobLife)
	}
	err := execute(ctx, pipe)
	if !redis.IsOOMError(err) {
		return err
	}
	if !r.draining {
		return nil
	}
	for _, b := range r.blobs {
		stash := newRequest(stashScript, b.key, itoa(blobLife.Milliseconds()))
		stash.addBytes(b.body)
		stash.sender = r.sender
		if reply, _ := s.transmit(ctx, node, stash, 0); reply.Err() != nil {
			return reply.Err()
		}
	}
	return nil
}

// transferTimeout allows for a link of a megabyte a second.
func transferTimeout(bytes int) time.Duration {
	return ioTimeout + time.Duration(bytes)*time.Microsecond
}

// fetch reads a blob or a module, and returns [ErrNotFound] if it is gone.
func (s *Scheduler) fetch(ctx context.Context, key string, size int) (body []byte, err error) {
	var missing bool
	err = s.attempt(ctx, readFor, func(node *redis.Client) error {
		body, err = node.WithTimeout(transferTimeout(size)).Get(ctx, s.prefix+key).Bytes()
		missing = isNil(err)
		return ignoreNil(err)
	})
	if err == nil && missing {
		return nil, errorf(ErrNotFound, "%s is no longer in Redis", key)
	}
	return body, err
}
