package measure

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"

	"github.com/wasmrunner/wasm-runner/bench/internal/queue"
	"github.com/wasmrunner/wasm-runner/bench/internal/rig"
)

func starts() []Measure { return []Measure{{Name: "start/first-job", run: firstJobs}} }

// firstJobs replaces echo's module with hello's. The worker and the deploy each have
// an empty cache of compiled code, as they would on new machines.
func firstJobs(ctx context.Context, b *Bench) error {
	return b.compete(ctx, contest{among: alone, setup: of("echo")}, func(t *trial) error {
		q := t.runner()
		hello, err := queue.Module(ctx, b.Rig, "hello")
		if err != nil {
			return err
		}
		file := filepath.Join(b.Rig.Dir, "hello.wasm")
		if err := os.WriteFile(file, hello, 0o600); err != nil {
			return err
		}
		q.Env = b.emptyCache()
		deploy := q.Command(ctx, "deploy", "echo", "--wasm", file)
		q.Env = b.emptyCache()

		serving := "echo"
		invoke := func() error {
			job := t.jobs(1, 0)[0]
			output, err := q.Client.Invoke(ctx, job.Request())
			if err != nil {
				return err
			}
			job.Function = serving
			return answers(job, output)
		}
		start := func() error { return inTurn(func() error { return q.Serve(ctx) }, invoke) }
		return inTurn(
			func() error { return b.clock(duration("From a worker's first start to its first output"), start) },
			func() error {
				serving = "hello"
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
