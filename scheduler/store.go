package scheduler

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/redis/go-redis/v9"
)

// Store is a key-value store, seen from outside any job.
type Store struct {
	scheduler *Scheduler
	name      string
}

// Entry is a key of a store with its value. In JSON the value is "value" when it
// is UTF-8, and "value_base64" when it is not.
type Entry struct {
	Key   string
	Value []byte
	// ExpiresAt is zero for an entry that does not expire.
	ExpiresAt Time
}

// MarshalJSON implements [json.Marshaler].
func (e Entry) MarshalJSON() ([]byte, error) {
	text, binary := splitBody(e.Value)
	return json.Marshal(struct {
		Key       string  `json:"key"`
		Text      *string `json:"value,omitempty"`
		Binary    []byte  `json:"value_base64,omitempty"`
		ExpiresAt Time    `json:"expires_at"`
	}{e.Key, text, binary, e.ExpiresAt})
}

// Store returns the store with a name; see [Settings.StoreOf]. One that was never written to is empty.
func (s *Scheduler) Store(name string) Store { return Store{scheduler: s, name: name} }

func checkStoreKey(key string) error {
	if key == "" {
		return errorf(ErrInvalid, "a store's key cannot be empty")
	}
	return checkText("the store's key", key, MaxStoreKey)
}

// Get returns [ErrNotFound] for a key that is not set.
func (st Store) Get(ctx context.Context, key string) (Entry, error) {
	if err := cmp.Or(CheckName("store", st.name), checkStoreKey(key)); err != nil {
		return Entry{}, err
	}
	entries, err := st.readEntries(ctx, []string{key})
	if err != nil {
		return Entry{}, err
	}
	if len(entries) == 0 {
		return Entry{}, errorf(ErrNotFound, "store %q has no key %q", st.name, key)
	}
	return entries[0], nil
}

// storePage bounds one reply, at the largest values, to 32 MiB.
const storePage = 64

// List returns, in byte order, the next entries whose keys have a prefix and come
// after one. It may return fewer than limit, but none only at the end.
func (st Store) List(ctx context.Context, prefix, after string, limit int) ([]Entry, error) {
	if err := CheckName("store", st.name); err != nil {
		return nil, err
	}
	if limit < 1 || limit > storePage {
		limit = storePage
	}
	s := st.scheduler
	for {
		// No key has the byte 0xff, as all are UTF-8.
		from, to := "["+prefix, "("+prefix+"\xff"
		if after >= prefix && after != "" {
			from = "(" + after
		}
		var keys *redis.StringSliceCmd
		err := s.read(ctx, func(pipe redis.Pipeliner) {
			keys = redis.NewStringSliceCmd(ctx, "zrangebylex", s.key("store-keys", st.name), from, to, "limit", 0, limit)
			_ = pipe.Process(ctx, keys)
		})
		if err != nil || len(keys.Val()) == 0 {
			return nil, err
		}
		if entries, err := st.readEntries(ctx, keys.Val()); err != nil || len(entries) > 0 {
			return entries, err
		}
		after = keys.Val()[len(keys.Val())-1]
	}
}

// readEntries leaves out keys that are not set or have expired.
func (st Store) readEntries(ctx context.Context, keys []string) ([]Entry, error) {
	s := st.scheduler
	var now *redis.TimeCmd
	var values *redis.SliceCmd
	var expiries *redis.FloatSliceCmd
	read := s.lookUp
	if len(keys) > 1 {
		read = s.read
	}
	err := read(ctx, func(pipe redis.Pipeliner) {
		now, values = pipe.Time(ctx), pipe.HMGet(ctx, s.key("store", st.name), keys...)
		expiries = pipe.ZMScore(ctx, s.key("store-expiry", st.name), keys...)
	})
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for i, key := range keys {
		expires := fromMillis(int64(expiries.Val()[i]))
		if value, set := values.Val()[i].(string); set && (expires.IsZero() || expires.After(now.Val())) {
			entries = append(entries, Entry{Key: key, Value: []byte(value), ExpiresAt: expires})
		}
	}
	return entries, nil
}

// Set writes a key at once. A ttl of zero means that it does not expire.
func (st Store) Set(ctx context.Context, key string, value []byte, ttl time.Duration) error {
	return st.write(ctx, key, write{op: opSet, value: value, ttl: ttl})
}

// Delete removes a key, if it is set.
func (st Store) Delete(ctx context.Context, key string) error {
	return st.write(ctx, key, write{op: opDelete})
}

func (st Store) write(ctx context.Context, key string, w write) error {
	if err := cmp.Or(CheckName("store", st.name), w.validate(key)); err != nil {
		return err
	}
	r := newRequest(writeScript)
	r.addWrites(st.name, map[string]write{key: w})
	_, err := st.scheduler.eval(ctx, r)
	return err
}
