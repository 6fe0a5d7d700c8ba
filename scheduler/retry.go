package scheduler

import (
	"context"
	"crypto/tls"
	"errors"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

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
	case redis.HasErrorPrefix(err, "FORMAT"):
		_, format, _ := strings.Cut(err.Error(), "FORMAT ")
		return s.unusable(tooNew(format))
	case errors.Is(err, redis.Nil):
		return errorf(ErrUnavailable, "Sentinel at %s knows no primary by that master_name", s.Address())
	case redis.IsAuthError(err):
		return errorf(ErrUnavailable, "Redis at %s refused the user or password: %w", s.Address(), err)
	}
	return errorf(ErrUnavailable, "cannot use Redis at %s: %w", s.Address(), err)
}
