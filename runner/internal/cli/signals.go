package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

var (
	errInterrupted = errors.New("interrupted")
	errDeclined    = errors.New("nothing was changed")
)

// interruptible returns a context that the first SIGINT or SIGTERM ends, with
// errInterrupted as its cause. A second signal calls again, if it is not nil,
// and the next after that kills the process. Commands with nothing to tidy up
// do not use it, and die at the first.
func interruptible(parent context.Context, again func()) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	signals, done := make(chan os.Signal, 2), make(chan struct{})
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer signal.Stop(signals)
		for _, react := range []func(){func() { cancel(errInterrupted) }, again} {
			if react == nil {
				return
			}
			select {
			case <-signals:
				react()
			case <-done:
				return
			}
		}
	}()
	return ctx, func() {
		close(done)
		cancel(nil)
	}
}
