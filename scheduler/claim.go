package scheduler

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// Claim is a job that a worker holds, for one attempt.
type Claim struct {
	ID       string
	Function string
	Version  int
	Priority int
	// Attempt counts from 1, and Failures is how many retries have been spent.
	Attempt, Failures int
	// Retries is the job's own number of them, or -1 for the function's.
	Retries int
	// Suspect is set once the job has lost two workers. It must run alone, so
	// that it cannot take other jobs down, nor be blamed for them.
	Suspect bool
	// RunAt is when it was due, and StartedAt when it was claimed.
	RunAt, StartedAt time.Time
	Trigger          string
	Tick             time.Time
	Trace            string
	// A large Payload is nil until [Scheduler.LoadPayload].
	Payload     []byte
	PayloadSize int

	lease *lease
	blob  string
	size  int
	// stepped is set if an earlier attempt finished a step.
	stepped bool
	// plain is set while Redis has nothing of the job but its record.
	plain atomic.Bool
}

// suspectAfter is SUSPECT in sweep.lua.
const suspectAfter = 2

func (c *Claim) parse(id, record string, l *lease) {
	var h header
	plain, payload := h.parse(record)
	c.ID, c.Function, c.Version, c.StartedAt = id, l.function, l.version, l.started.Time
	c.Priority, c.Attempt, c.Failures = atoi(h[fieldPriority]), atoi(h[fieldAttempts])+1, atoi(h[fieldFailures])
	c.Suspect, c.RunAt = atoi(h[fieldLost]) >= suspectAfter, h.runAt(id).Time
	c.Trigger, c.Tick, c.Trace = h[fieldTrigger], fromMillis(atoi64(h[fieldTick])).Time, h[fieldTrace]
	c.lease, c.blob, c.size = l, h[fieldBlob], len(record)
	c.stepped = h[fieldStepped] != ""
	if c.Retries = -1; h[fieldRetries] != "" {
		c.Retries = atoi(h[fieldRetries])
	}
	if c.blob != "" {
		c.PayloadSize = blobSize(c.blob)
	} else {
		c.Payload, c.PayloadSize = []byte(payload), len(payload)
	}
	c.plain.Store(plain)
}

// Waited returns how long the job was due before it was claimed.
func (c *Claim) Waited() time.Duration {
	return max(0, min(c.StartedAt.Sub(c.RunAt), c.StartedAt.Sub(enqueuedAt(c.ID).Time)))
}

// prefetchPayloads gets a batch's middling payloads in one round trip. Whatever it
// does not get is left to LoadPayload.
func (s *Scheduler) prefetchPayloads(ctx context.Context, claims []Claim) {
	var keys []string
	var owners []*Claim
	for i := range claims {
		if c := &claims[i]; c.blob != "" && c.PayloadSize <= maxSharedPayload {
			keys, owners = append(keys, s.key("blob", c.blob)), append(owners, c)
		}
	}
	if keys == nil {
		return
	}
	_ = s.attempt(ctx, 0, func(node *redis.Client) error {
		bodies := node.MGet(ctx, keys...)
		for i := range bodies.Val() {
			if body := textAt(bodies, i); body != "" {
				owners[i].Payload = []byte(body)
			}
		}
		return bodies.Err()
	})
}

// LoadPayload fetches a claim's payload, if it was too large to come with it.
func (s *Scheduler) LoadPayload(ctx context.Context, c *Claim) (err error) {
	if len(c.Payload) < c.PayloadSize {
		c.Payload, err = s.fetchBlob(ctx, c.blob)
	}
	return err
}

// GoLive must be called before a claim is reported, if ShowLive ever may be.
func (c *Claim) GoLive() { c.plain.Store(false) }

// ShowLive stores the logs and progress of a running attempt, for others to follow.
func (s *Scheduler) ShowLive(ctx context.Context, c *Claim, logs []byte, progress *Progress) error {
	r := newRequest(liveScript, c.ID, c.lease.token)
	r.addBytes(encodeBody("", logs, nil, progress))
	_, err := s.query(ctx, r)
	return err
}
