// Package kv is a handler's key-value store. Each function has its own, unless
// its store setting names a shared one.
//
// A job reads its own writes. They commit together with its success, or with
// its next step, and an attempt that fails leaves none. Add is atomic; to read,
// change and write any other value safely, give the jobs that do so one lock.
package kv

import (
	"context"
	"fmt"
	"iter"
	"strconv"
	"time"

	"github.com/wasmrunner/wasm-runner/sdk/abi"
	"github.com/wasmrunner/wasm-runner/sdk/internal/guest"
)

// Entry is a Key with its Value.
type Entry = abi.Entry

// Get returns the value of key, if it has one.
func Get(ctx context.Context, key string) (value []byte, found bool, err error) {
	return guest.Call(ctx, abi.CallGet, []byte(key))
}

// Set gives key a value that does not expire.
func Set(ctx context.Context, key string, value []byte) error {
	return guest.Send(ctx, abi.CallSet, abi.Encode(&abi.Set{Key: key, Value: value}))
}

// SetFor gives key a value that expires after ttl, which must be positive.
func SetFor(ctx context.Context, key string, value []byte, ttl time.Duration) error {
	if ttl <= 0 {
		return fmt.Errorf("key %q cannot expire after %v; the time must be positive", key, ttl)
	}
	return guest.Send(ctx, abi.CallSet, abi.Encode(&abi.Set{Key: key, Value: value, TTL: ttl}))
}

// Delete removes key, if it is there.
func Delete(ctx context.Context, key string) error {
	return guest.Send(ctx, abi.CallDelete, []byte(key))
}

// Add adds delta to the counter at key, which starts from 0 and is stored as
// decimal text. The addition happens at the commit, so no concurrent one is
// lost, and the sum is not known yet.
func Add(ctx context.Context, key string, delta int64) error {
	return guest.Send(ctx, abi.CallAdd, abi.Encode(&abi.Add{Key: key, Delta: delta}))
}

// Counter returns the counter at key, this job's own additions included.
func Counter(ctx context.Context, key string) (int64, error) {
	value, found, err := Get(ctx, key)
	if !found {
		return 0, err
	}
	count, err := strconv.ParseInt(string(value), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("key %q does not hold a counter", key)
	}
	return count, nil
}

// List yields the entries whose keys start with prefix, in byte order, reading a
// page at a time. It is not a snapshot. An error comes last.
func List(ctx context.Context, prefix string) iter.Seq2[Entry, error] {
	const pageSize = 256
	return func(yield func(Entry, error) bool) {
		for request := (abi.List{Prefix: prefix, Limit: pageSize}); ; {
			var page abi.Entries
			err := guest.Ask(ctx, abi.CallList, abi.Encode(&request), &page)
			if !guest.YieldPage(page, err, yield) {
				return
			}
			request.After = page[len(page)-1].Key
		}
	}
}
