package watch

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

type fixture struct {
	*testing.T
	*Watcher
	dir    string
	inputs map[string]Inputs
	writes int
}

// newFixture watches a Go package, "go", and a folder that is built by a command, "tree".
func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, dir: t.TempDir()}
	f.inputs = map[string]Inputs{
		"go":   {Packages: []string{f.path("pkg")}, Files: []string{f.path("go.mod")}},
		"tree": {Trees: []string{f.path("src")}, Except: []string{f.path("src/out.wasm")}},
	}
	for _, name := range []string{"pkg/main.go", "src/a.c", "src/b.c"} {
		f.write(name)
		if err := os.Chtimes(f.path(name), time.Time{}, time.Now().Add(-time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	var err error
	if f.Watcher, err = New(map[string]Inputs{"tree": f.inputs["tree"]}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func (f *fixture) path(name string) string { return filepath.Join(f.dir, name) }

func (f *fixture) write(names ...string) {
	f.Helper()
	for _, name := range names {
		f.writes++ // a new size, as two writes can fall in one tick of the clock
		if err := os.MkdirAll(filepath.Dir(f.path(name)), 0o700); err != nil {
			f.Fatal(err)
		}
		if err := os.WriteFile(f.path(name), []byte(strings.Repeat("x", f.writes)), 0o600); err != nil {
			f.Fatal(err)
		}
	}
}

// build is a build during which the named files are written.
func (f *fixture) build(names ...string) {
	f.Build(func() map[string]Inputs {
		f.write(names...)
		return f.inputs
	})
}

func (f *fixture) expect(why string, want ...string) {
	f.Helper()
	if got := f.changed(); !slices.Equal(got, want) {
		f.Errorf("%s: %q changed, want %q", why, got, want)
	}
}

func TestOnlyInputsCount(t *testing.T) {
	f := newFixture(t)
	f.build()
	f.write("pkg/main_test.go", "pkg/notes.md", "pkg/sub/x.go", "src/.a.c.swp", "src/a.c~", "src/target/x", "src/out.wasm")
	f.expect("other files")
	f.write("pkg/new.go")
	f.expect("a new file", "go")
	f.write("src/deep/er/c.c", "go.mod")
	f.expect("a new folder, and a file that was missing", "go", "tree")
	if err := os.Remove(f.path("src/a.c")); err != nil {
		t.Fatal(err)
	}
	f.expect("a deletion", "tree")
}

func TestBuildsOwnOutputIsNoEdit(t *testing.T) {
	f := newFixture(t)
	f.build("src/generated.c", "src/build.log")
	f.expect("the first build")
	f.write("src/a.c")
	f.expect("an edit", "tree")
	f.build("src/generated.c", "src/build.log", "src/a.o")
	f.expect("the build for that edit")
}

func TestEditDuringABuildIsNotLost(t *testing.T) {
	f := newFixture(t)
	f.build()
	f.write("src/a.c")
	f.expect("an edit", "tree")
	f.build("src/b.c", "pkg/main.go")
	f.expect("edits made meanwhile", "go", "tree")
	f.build()
	f.expect("the build after them")
}

func TestEditDuringTheFirstBuildIsNotLost(t *testing.T) {
	f := newFixture(t)
	f.build("src/a.c", "src/build.log")
	f.expect("an edit made meanwhile", "tree")
	f.build("src/build.log")
	f.expect("the build after it")
}

func TestBuildThatRewritesItsSourceComesToRest(t *testing.T) {
	f := newFixture(t)
	f.build()
	f.write("src/a.c")
	builds := 0
	for ; len(f.changed()) > 0 && builds < 10; builds++ {
		f.build("src/a.c")
	}
	if builds != 1+maxReruns {
		t.Errorf("one edit gave %d builds", builds)
	}
}

func TestWaitReturnsAtAnEdit(t *testing.T) {
	f := newFixture(t)
	f.build()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	written := make(chan error, 1)
	go func() { written <- os.WriteFile(f.path("pkg/main.go"), []byte("edited"), 0o600) }()
	if names, err := f.Wait(ctx); err != nil || !slices.Equal(names, []string{"go"}) {
		t.Errorf("got %q, %v", names, err)
	}
	if err := <-written; err != nil {
		t.Error(err)
	}
}
