package scheduler

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
)

// Options say which namespace to open.
type Options struct {
	// URL defaults to [DefaultURL].
	URL string
	// Namespace defaults to "default".
	Namespace string
	// Logger hears of trouble in the background. By default nothing does.
	Logger *slog.Logger
}

// Scheduler is one namespace in one Redis. It is safe for concurrent use.
type Scheduler struct {
	url, namespace string
	prefix         string // of every key and channel
	log            *slog.Logger
	backend        backend

	senders  senders
	replicas atomic.Int64 // how many the primary last said that it has
	enqueues coalescer[*JobSpec, Enqueued]
	submits  coalescer[*JobSpec, Enqueued]
	reads    coalescer[string, *stored]
	lookups  coalescer[func(redis.Pipeliner), struct{}]
	commits  coalescer[*request, string]
	waits    waits

	// life ends at Close, and with it all that runs in the background.
	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup
}

// Open connects to Redis, and refuses one that could not keep Runner's guarantees.
func Open(ctx context.Context, options Options) (*Scheduler, error) {
	s := &Scheduler{
		url:       cmp.Or(options.URL, DefaultURL),
		namespace: cmp.Or(options.Namespace, "default"),
		log:       cmp.Or(options.Logger, slog.New(slog.DiscardHandler)),
	}
	if err := CheckName("namespace", s.namespace); err != nil {
		return nil, err
	}
	s.prefix = "runner:{" + s.namespace + "}:"
	var err error
	if s.backend, err = newBackend(s.url); err != nil {
		return nil, err
	}
	s.life, s.end = context.WithCancel(context.Background())
	s.waits.init()
	s.enqueues.run = func(specs []*JobSpec) ([]Enqueued, error) { return s.enqueueCoalesced(specs, "") }
	s.submits.run = func(specs []*JobSpec) ([]Enqueued, error) { return s.enqueueCoalesced(specs, s.waits.client) }
	s.reads.run = func(ids []string) ([]*stored, error) { return s.readStored(s.life, ids) }
	s.commits.run = func(commits []*request) ([]string, error) { return s.sendCommits(s.life, commits) }
	s.lookups.run = s.readTogether
	if err := s.checkServer(ctx); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

// Close releases the connections. Calls in progress end with an error.
func (s *Scheduler) Close() error {
	s.releaseRead()
	s.end()
	err := s.backend.close()
	s.background.Wait()
	return err
}

// Namespace returns the namespace's name.
func (s *Scheduler) Namespace() string { return s.namespace }

// Address returns the Redis URL with its passwords hidden.
func (s *Scheduler) Address() string { return RedactURL(s.url) }

// Ping asks Redis for one answer, and does not try again.
func (s *Scheduler) Ping(ctx context.Context) error {
	return s.attempt(ctx, 0, func(node *redis.Client) error { return node.Exists(ctx, s.key("meta")).Err() })
}

func (s *Scheduler) key(parts ...string) string { return s.prefix + strings.Join(parts, ":") }

// randomName returns 60 random bits as letters and digits.
func randomName() string { return strings.ToLower(rand.Text()[:12]) }
