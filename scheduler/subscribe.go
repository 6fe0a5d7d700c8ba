package scheduler

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/redis/go-redis/v9"
)

// quietFor is how long a subscription may be silent before it is pinged, and
// then how long the answer may take.
const quietFor = 5 * time.Second

// subscribe passes on a channel's messages until ctx ends. connected is called
// whenever messages may have been missed. Neither function may block: a
// subscriber that stops reading freezes the embedded store.
func (s *Scheduler) subscribe(ctx context.Context, channel string, connected func(), receive func(string)) {
	for ctx.Err() == nil {
		err := s.attempt(ctx, readFor, func(node *redis.Client) error {
			subscription := node.Subscribe(ctx, s.prefix+channel)
			defer subscription.Close()
			defer context.AfterFunc(ctx, func() { _ = subscription.Close() })()
			return listen(ctx, subscription, connected, receive)
		})
		s.log.Debug("subscribing again", "error", err)
		sleep(ctx, 250*time.Millisecond)
	}
}

func listen(ctx context.Context, subscription *redis.PubSub, connected func(), receive func(string)) error {
	for pinged := false; ; {
		message, err := subscription.ReceiveTimeout(ctx, quietFor)
		if errors.Is(err, os.ErrDeadlineExceeded) && !pinged {
			pinged, err = true, subscription.Ping(ctx)
		} else {
			pinged = false
		}
		if err != nil {
			return err
		}
		switch message := message.(type) {
		case *redis.Subscription:
			connected()
		case *redis.Message:
			receive(message.Payload)
		}
	}
}
