package project

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// StateDir is the folder, beside a runner.toml, for built modules and for the
// address of a running `runner dev`.
const StateDir = ".runner"

const (
	devLock = "dev.lock"
	devFile = "dev.json"
)

// State returns the path of a file in the project's state folder, which it
// first makes private to the user and invisible to git.
func (p *Project) State(name string) (string, error) {
	dir := filepath.Join(p.Dir, StateDir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	if err := os.Chmod(dir, 0o700); err != nil {
		return "", err
	}
	return filepath.Join(dir, name), os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o600)
}

// Dev is what a `runner dev` tells the project's other commands.
type Dev struct {
	Target
	// Ready is false until its first build has been deployed, or has failed.
	Ready bool `json:"ready"`
}

// DevLock is the right to be the project's `runner dev`.
type DevLock struct {
	lock *flock.Flock
	path string
}

// LockDev takes the lock that only one `runner dev` can hold. It is freed by
// Release, or by the death of the process.
func (p *Project) LockDev(ctx context.Context) (*DevLock, error) {
	lockPath, err := p.State(devLock)
	if err != nil {
		return nil, err
	}
	// RunningDev holds the lock for an instant, so one failure proves nothing.
	ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	lock := flock.New(lockPath)
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("`runner dev` is already running in %s; stop that one first", p.Dir)
	} else if err != nil {
		return nil, err
	}
	path := filepath.Join(p.Dir, StateDir, devFile)
	_ = os.Remove(path) // one that a killed process left would pass for live now
	return &DevLock{lock: lock, path: path}, nil
}

// Announce sets what [Project.RunningDev] returns.
func (l *DevLock) Announce(dev Dev) error {
	text, err := json.Marshal(dev)
	if err != nil {
		return err
	}
	if err := os.WriteFile(l.path+".new", text, 0o600); err != nil {
		return err
	}
	return os.Rename(l.path+".new", l.path)
}

// Release withdraws the announcement and frees the lock.
func (l *DevLock) Release() {
	_ = os.Remove(l.path)
	_ = l.lock.Unlock()
}

// RunningDev returns the `runner dev` that is running in this project, or nil.
// What a killed one left behind does not count, as its lock is gone.
func (p *Project) RunningDev() *Dev {
	var dev Dev
	text, err := os.ReadFile(filepath.Join(p.Dir, StateDir, devFile))
	if err != nil || json.Unmarshal(text, &dev) != nil {
		return nil
	}
	lock := flock.New(filepath.Join(p.Dir, StateDir, devLock))
	defer lock.Close()
	if free, err := lock.TryRLock(); free || err != nil {
		return nil
	}
	return &dev
}
