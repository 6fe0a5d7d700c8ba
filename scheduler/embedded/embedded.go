// Package embedded is a store that lives in the process and speaks Redis's
// protocol, for `runner dev` and `runner run`. What it holds ends with it.
package embedded

import (
	"crypto/rand"
	"fmt"

	"github.com/alicebob/miniredis/v2"
)

// Store is a running store, on a free loopback port behind a random password.
type Store struct {
	server   *miniredis.Miniredis
	password string
}

// Start starts an empty store.
func Start() (*Store, error) {
	store := &Store{server: miniredis.NewMiniRedis(), password: rand.Text()}
	store.server.RequireAuth(store.password)
	store.server.ClockTTL(true)
	if err := store.server.Start(); err != nil {
		return nil, fmt.Errorf("start the embedded store: %w", err)
	}
	return store, nil
}

// URL returns the store's address with its password.
func (s *Store) URL() string { return "redis://:" + s.password + "@" + s.server.Addr() }

// Close stops the store.
func (s *Store) Close() { s.server.Close() }
