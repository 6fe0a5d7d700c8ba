package scheduler

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"
)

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
