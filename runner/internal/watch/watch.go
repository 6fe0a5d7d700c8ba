// Package watch says which of several things need to be made again, because a
// file that they are made from has changed.
package watch

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// quietTime lets an editor finish one save, which is often several writes.
	quietTime = 30 * time.Millisecond
	// pollInterval catches what the system does not report: network drives,
	// folders made later, and more folders than it will watch.
	pollInterval = time.Second
	// maxReruns bounds the builds that can follow from one edit.
	maxReruns = 2
)

// Watcher compares files with how they were at the last build. The system's
// events only tell it when to look. It is for one goroutine.
type Watcher struct {
	events *fsnotify.Watcher
	inputs map[string]Inputs
	built  snapshot

	// A file that changes in a tree while a build runs may be that build's
	// output, or an edit that the build missed. It is taken for an edit when it
	// has the extension of one, and no build has been seen to write it. Nothing
	// has been seen before the first build: there, any file that existed is an edit.
	written    map[string]bool
	editedExts map[string]bool
	reruns     int
	hasBuilt   bool
}

// snapshot holds the stamps of each name's inputs.
type snapshot map[string]map[string]stamp

// New returns a Watcher of the inputs that are known before the first build.
func New(inputs map[string]Inputs) (*Watcher, error) {
	events, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	w := &Watcher{events: events, inputs: inputs, written: map[string]bool{}, editedExts: map[string]bool{}}
	w.built = w.scan()
	return w, nil
}

// Close releases the system's watches.
func (w *Watcher) Close() error { return w.events.Close() }

// Build runs build, which returns the inputs of everything that is to be
// watched from now on. An edit made meanwhile is reported by the next Wait, and
// what build itself writes is not.
func (w *Watcher) Build(build func() map[string]Inputs) {
	started := time.Now().UnixNano()
	w.inputs = build()
	before, after := w.built, w.scan()
	finished := time.Now().UnixNano()
	rerun := false
	for name, stamps := range after {
		for _, path := range differences(before[name], stamps) {
			now, exists := stamps[path]
			_, known := before[name][path]
			if !exists || !known && (now.modified < started || now.modified > finished) {
				continue // the list of inputs changed, and not the file
			}
			likeAnEdit := w.editedExts[filepath.Ext(path)] || known && !w.hasBuilt
			if now.inTree && (w.written[path] || !likeAnEdit || w.reruns == maxReruns) {
				w.written[path] = true
				continue
			}
			stamps[path], rerun = stamp{}, true
		}
	}
	w.built, w.hasBuilt = after, true
	if rerun {
		w.reruns = min(w.reruns+1, maxReruns)
	} else {
		w.reruns = 0
	}
}

// Wait returns the sorted names whose inputs differ from the last Build, as
// soon as there are any. Its error is that of ctx.
func (w *Watcher) Wait(ctx context.Context) ([]string, error) {
	look := time.NewTimer(0)
	defer look.Stop()
	for soon := true; ; {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-w.events.Errors: //nolint:errcheck // the poll makes up for lost events
		case <-w.events.Events:
			if !soon {
				look.Reset(quietTime)
				soon = true
			}
		case <-look.C:
			if names := w.changed(); len(names) > 0 {
				return names, nil
			}
			look.Reset(pollInterval)
			soon = false
		}
	}
}

func (w *Watcher) changed() []string {
	var names []string
	now := w.scan()
	for name, stamps := range now {
		paths := differences(w.built[name], stamps)
		for _, path := range paths {
			delete(w.written, path)
			w.editedExts[filepath.Ext(path)] = true
		}
		if len(paths) > 0 {
			names = append(names, name)
		}
	}
	w.built = now
	slices.Sort(names)
	return names
}

func (w *Watcher) scan() snapshot {
	now, folders := snapshot{}, map[string]bool{}
	for name, inputs := range w.inputs {
		now[name] = inputs.scan(folders)
	}
	for _, folder := range w.events.WatchList() {
		if !folders[folder] {
			_ = w.events.Remove(folder)
		}
		delete(folders, folder)
	}
	for folder := range folders {
		_ = w.events.Add(folder) // one that cannot be watched is still polled
	}
	return now
}

// differences returns the paths that were added, changed or removed.
func differences(before, after map[string]stamp) []string {
	all := maps.Clone(after)
	maps.Copy(all, before)
	return slices.DeleteFunc(slices.Collect(maps.Keys(all)), func(path string) bool {
		old, existed := before[path]
		now, exists := after[path]
		return existed == exists && old == now
	})
}
