// Package project reads a runner.toml, and keeps the private state that lives
// beside it.
package project

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/wasmrunner/wasm-runner/runner/internal/worker"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

// FileName is the name of a project's file.
const FileName = "runner.toml"

// MaxFileSize bounds a runner.toml, with room for 10,000 triggers.
const MaxFileSize = 4 << 20

// Project is a runner.toml with its profile and defaults applied.
type Project struct {
	// Path is the file as errors name it, and Dir its absolute folder.
	Path, Dir string
	Profile   string
	// Target is where the file points, and ProfileTarget the part of that which
	// the chosen profile names.
	Target, ProfileTarget Target
	Worker                Worker
	// Functions are sorted by name.
	Functions []Function
}

// Target is a Redis and a namespace in it. Either may be unset.
type Target struct {
	Redis     string `toml:"redis" json:"redis"`
	Namespace string `toml:"namespace" json:"namespace"`
}

// Worker is the [worker] table.
type Worker struct {
	Concurrency   int                `toml:"concurrency"`
	Queues        []string           `toml:"queues"`
	Lease         scheduler.Duration `toml:"lease"`
	ShutdownGrace scheduler.Duration `toml:"shutdown_grace"`
	Listen        string             `toml:"listen"`
}

// DefaultWorker returns the [worker] table of a file that has none.
func DefaultWorker() Worker {
	return Worker{
		Concurrency: worker.DefaultConcurrency,
		Lease:       scheduler.Duration(worker.DefaultLease), ShutdownGrace: scheduler.Duration(worker.DefaultShutdownGrace),
	}
}

// Function is one [functions.NAME] table, with the triggers that name it.
type Function struct {
	Name     string
	Recipe   Recipe
	Settings scheduler.Settings
	Triggers []scheduler.Trigger
}

// Recipe says where a function's module comes from. Its paths are absolute.
type Recipe struct {
	Source string   `toml:"source"`
	Wasm   string   `toml:"wasm"`
	Build  string   `toml:"build"`
	Watch  []string `toml:"watch"`
}

// Find returns the runner.toml in dir or the nearest folder above it, as a path
// relative to dir, or "" when there is none.
func Find(dir string) string {
	for up := ""; ; up = filepath.Join(up, "..") {
		folder := filepath.Join(dir, up)
		if _, err := os.Stat(filepath.Join(folder, FileName)); err == nil {
			return filepath.Join(up, FileName)
		}
		if folder == filepath.Dir(folder) {
			return ""
		}
	}
}

// Load reads the file at path, with the named profile (if any) laid over it.
func Load(path, profile string) (*Project, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	doc, err := parse(path, text)
	if err != nil {
		return nil, err
	}
	p := &Project{Path: path, Dir: dir, Profile: profile, Worker: DefaultWorker()}
	if doc.resolve(p); len(doc.problems) > 0 {
		return nil, doc.err()
	}
	return p, nil
}

func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), MaxFileSize+1))
	if len(text) > MaxFileSize {
		return nil, fmt.Errorf("%s is over the limit of %s; split it into several projects", path, scheduler.Size(MaxFileSize))
	}
	// Multi-line strings would otherwise keep the line endings of the editor.
	return []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))), err
}

// File returns the absolute path of the project's file.
func (p *Project) File() string { return filepath.Join(p.Dir, filepath.Base(p.Path)) }

// Names returns the names of the project's functions, sorted.
func (p *Project) Names() []string {
	names := make([]string, len(p.Functions))
	for i, f := range p.Functions {
		names[i] = f.Name
	}
	return names
}

// Select returns the named functions, or all of them when there are no names.
func (p *Project) Select(names ...string) ([]Function, error) {
	if len(p.Functions) == 0 {
		return nil, errors.New(p.Path + " has no functions; add a table such as [functions.hello] with a source or wasm")
	}
	if len(names) == 0 {
		return p.Functions, nil
	}
	known := p.Names()
	var selected []Function
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		i, found := slices.BinarySearch(known, name)
		if !found {
			return nil, fmt.Errorf("%s has no function %q%s", p.Path, name, scheduler.DidYouMean(name, known))
		}
		selected = append(selected, p.Functions[i])
	}
	return selected, nil
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
