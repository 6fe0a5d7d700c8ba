package measure

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/wasmrunner/wasm-runner/bench/internal/queue"
	"github.com/wasmrunner/wasm-runner/bench/internal/rig"
)

func dev() []Measure { return []Measure{{Name: "start/dev", run: edits}} }

// edits changes the greeting of a new Go project under a running dev.
func edits(ctx context.Context, b *Bench) error {
	program, err := b.Rig.Program(ctx, "runner")
	if err != nil {
		return err
	}
	project := filepath.Join(b.Rig.Dir, "project")
	if _, err := rig.Output(rig.Command(ctx, b.Rig.Dir, program, "init", project)); err != nil {
		return err
	}
	file := filepath.Join(project, "main.go")
	source, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if !bytes.Contains(source, []byte("Hello, ")) {
		return errors.New("the template has no greeting to edit")
	}
	api, err := queue.NewAPI()
	if err != nil {
		return err
	}
	process, err := rig.Start(api.ServedBy(rig.Command(ctx, project, program, "dev")), b.Rig.Dir)
	if err != nil {
		return err
	}
	defer process.Stop()
	if err := process.Await(ctx, "watching for edits"); err != nil {
		return err
	}
	return b.repeat(func() error {
		// A greeting that no build cache has seen.
		greeting := []byte(rand.Text())
		return b.clock(duration("`runner dev`, from an edit to the new version's output"), func() error {
			if err := os.WriteFile(file, bytes.ReplaceAll(source, []byte("Hello, "), greeting), 0o600); err != nil {
				return err
			}
			for {
				output, err := api.Invoke(ctx, queue.Job{Function: "hello", Payload: []byte(`{"name":"Ada"}`)})
				if err != nil || bytes.Contains(output, greeting) {
					return err
				}
				// Asking more often would take CPU from the build.
				time.Sleep(50 * time.Millisecond)
			}
		})
	})
}
