package scheduler

import (
	"context"
	"errors"
	"strings"
)

// newRequest starts a request under the transaction's lease.
func (t *Transaction) newRequest(script *script, args ...string) *request {
	t.claim.plain.Store(false)
	r := newRequest(script, t.claim.ID, t.claim.lease.token)
	r.add(args...)
	return r
}

// accepted returns what follows "ok" in the reply of commit.lua or spawn.lua.
func (t *Transaction) accepted(ctx context.Context, reply string, err error) (string, error) {
	if rest, ok := strings.CutPrefix(reply, "ok "); ok {
		return rest, nil
	}
	if err == nil {
		err = t.scheduler.refusal(ctx, reply)
	}
	if errors.Is(err, ErrOutcomeUnknown) || errors.Is(err, ErrLeaseLost) || errors.Is(err, ErrCancelled) {
		t.broken = err
	}
	return "", err
}

// sendCommit sends one step. Small ones share a script with those of other jobs.
func (s *Scheduler) sendCommit(ctx context.Context, commit *request) (string, error) {
	if commit.weight > 4 || commit.bytes > maxInlineBody || commit.blobs != nil {
		replies, err := s.sendCommits(ctx, []*request{commit})
		return replies[0], err
	}
	reply, abandoned, err := s.commits.call(ctx, commit)
	if abandoned {
		err = outcomeUnknown(err)
	}
	return reply, err
}

func (s *Scheduler) sendCommits(ctx context.Context, commits []*request) ([]string, error) {
	r := newRequest(commitScript, itoa(len(commits)))
	for _, commit := range commits {
		r.append(commit.args[commandSlots:], commit)
	}
	r.draining = true
	reply, err := s.evalText(ctx, r)
	return strings.Split(reply, "\n"), err
}
