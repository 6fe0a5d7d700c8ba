package functions

import (
	"context"
	"slices"
	"time"
)

// The clocks of WASI. The two that measure CPU time read as the monotonic one.
const (
	clockRealtime = 0
	lastClock     = 3
)

// readClock returns nanoseconds. The monotonic clock starts well above zero, which
// some runtimes take for a failure.
func readClock(id uint32) uint64 {
	if id == clockRealtime {
		return uint64(time.Now().UnixNano())
	}
	return uint64(monotonic() + time.Hour)
}

func (in *instance) clockTime(s []uint64) errno {
	if uint32(s[0]) > lastClock {
		return errnoInvalid
	}
	in.putU64(s[2], readClock(uint32(s[0])))
	return errnoSuccess
}

func (in *instance) clockResolution(s []uint64) errno {
	if uint32(s[0]) > lastClock {
		return errnoInvalid
	}
	in.putU64(s[1], 1)
	return errnoSuccess
}

const (
	subscriptionSize = 48
	eventSize        = 32
	maxSubscriptions = 1024
)

// subscription is something that poll_oneoff waits for.
type subscription struct {
	userData uint64
	kind     byte
	after    time.Duration
	result   errno
}

func (in *instance) subscription(b []byte) subscription {
	const onClock, onWrite, absolute = 0, 2, 1
	sub := subscription{userData: le.Uint64(b), kind: b[8]}
	switch id := le.Uint32(b[16:]); {
	case sub.kind == onClock && id <= lastClock:
		timeout := le.Uint64(b[24:])
		if b[40]&absolute != 0 {
			timeout -= min(timeout, readClock(id))
		}
		sub.after = time.Duration(min(timeout, uint64(forever)))
	case sub.kind == onClock, sub.kind > onWrite:
		sub.result = errnoInvalid
	case !in.isOpen(id):
		sub.result = errnoBadFile
	}
	return sub
}

// poll waits for the first of some timeouts. The streams are always ready, so a
// poll with no clock returns at once.
func (in *instance) poll(s []uint64) errno {
	if count := uint32(s[2]); count == 0 || count > maxSubscriptions {
		return errnoInvalid
	}
	subs, first := make([]subscription, 0, 2), forever
	for b := range slices.Chunk(in.array(s[0], s[2], subscriptionSize), subscriptionSize) {
		sub := in.subscription(b)
		subs, first = append(subs, sub), min(first, sub.after)
	}
	events, ready := in.array(s[1], s[2], eventSize), 0
	if first > 0 {
		in.sleep(first)
	}
	for _, sub := range subs {
		if sub.after == first {
			event := events[ready*eventSize:][:eventSize]
			clear(event)
			le.PutUint64(event, sub.userData)
			le.PutUint16(event[8:], uint16(sub.result))
			event[10] = sub.kind
			ready++
		}
	}
	in.putU32(s[3], ready)
	return errnoSuccess
}

// sleep ends the attempt if the Host refuses the wait: no runtime can handle a
// sleep that fails.
func (in *instance) sleep(d time.Duration) {
	err := in.wait(func(ctx context.Context) error {
		timer := time.NewTimer(d)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-ctx.Done():
		}
		return nil
	})
	if err != nil {
		in.abort(err)
	}
}
