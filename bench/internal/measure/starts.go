package measure

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"

	"github.com/wasmrunner/wasm-runner/bench/internal/queue"
	"github.com/wasmrunner/wasm-runner/bench/internal/rig"
)

func starts() []Measure { return []Measure{{Name: "start/first-job", run: firstJobs}} }

// firstJobs gives the worker and the deploy a cache of compiled code each, as they
// would have on different machines.
func firstJobs(ctx context.Context, b *Bench) error {
	return b.compete(ctx, contest{among: alone, setup: of("hello")}, func(t *trial) error {
		q := t.runner()
		file, err := b.unseenModule(ctx)
		if err != nil {
			return err
		}
		q.Env = b.emptyCache()
		deploy := q.Command(ctx, "deploy", "hello", "--wasm", file)
		q.Env = b.emptyCache()

		invoke := func() error {
			job := t.jobs(1, 0)[0]
			output, err := q.Client.Invoke(ctx, job.Request())
			if err != nil {
				return err
			}
			return answers(job, output)
		}
		start := func() error { return inTurn(func() error { return q.Serve(ctx) }, invoke) }
		return inTurn(
			func() error { return b.clock(duration("From a worker's first start to its first output"), start) },
			func() error {
				return b.clock(duration("`runner deploy` of a new Go module"), func() error { _, err := rig.Output(deploy); return err })
			},
			func() error { return b.clock(duration("First job after that deploy"), invoke) },
			func() error {
				q.StopWorkers()
				return b.clock(duration("From a worker's restart to its first output"), start)
			},
		)
	})
}

func (b *Bench) emptyCache() []string {
	return []string{"XDG_CACHE_HOME=" + filepath.Join(b.Rig.Dir, "cache-"+rand.Text())}
}

// unseenModule writes examples/hello with a custom section that makes it new to any cache.
func (b *Bench) unseenModule(ctx context.Context) (path string, err error) {
	wasm, err := queue.Module(ctx, b.Rig, "hello")
	if err != nil {
		return "", err
	}
	name := rand.Text()
	path = filepath.Join(b.Rig.Dir, name+".wasm")
	return path, os.WriteFile(path, slices.Concat(wasm, []byte{0, byte(len(name) + 1), byte(len(name))}, []byte(name)), 0o600)
}
