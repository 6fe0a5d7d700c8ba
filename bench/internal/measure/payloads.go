package measure

import (
	"bytes"
	"context"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/wasmrunner/wasm-runner/bench/internal/queue"
	"github.com/wasmrunner/wasm-runner/bench/internal/rig"
)

// payloads has fewer jobs as they grow, so that their outputs stay under keep_bytes.
func payloads() (measures []Measure) {
	for _, l := range []load{{size: 10, jobs: 10_000}, {size: 1 << 10, jobs: 10_000}, {size: 64 << 10, jobs: 1000}, {size: 1 << 20, jobs: 80}, {size: 4 << 20, jobs: 20}} {
		size := strings.Replace(humanize.IBytes(uint64(l.size)), ".0", "", 1)
		name := "payload/" + strings.ReplaceAll(size, " ", "")
		measures = append(measures,
			drainMeasure(name+"/drain", throughput("Drain, "+size), contest{among: everyone, setup: of("echo")}, l),
			Measure{Name: name + "/invoke", run: func(ctx context.Context, b *Bench) error { return b.invokes(ctx, size, l.size) }})
	}
	return measures
}

// invokes times a job's whole way there and back, through each interface.
func (b *Bench) invokes(ctx context.Context, title string, size int) error {
	return b.tryRunner(ctx, of("echo"), func(t *trial, q *queue.Runner) error {
		api, err := q.Listen(ctx)
		if err != nil {
			return err
		}
		through := func(face string, invoke func(context.Context, queue.Job) ([]byte, error)) func() error {
			return func() error {
				job := t.jobs(1, size)[0]
				var output []byte
				err := b.clock(duration("Invoke, "+title+", "+face), func() (err error) { output, err = invoke(ctx, job); return err })
				if err != nil {
					return err
				}
				return answers(job, output)
			}
		}
		turns := []func() error{
			through("`sdk/client`", func(ctx context.Context, job queue.Job) ([]byte, error) { return q.Client.Invoke(ctx, job.Request()) }),
			through("HTTP", api.Invoke),
			through("`runner invoke` as a process", func(ctx context.Context, job queue.Job) ([]byte, error) {
				cmd := q.Command(ctx, "invoke", job.Function, "--data", "-")
				cmd.Stdin = bytes.NewReader(job.Payload)
				return rig.Output(cmd)
			}),
		}
		if err := t.run(ctx, t.jobs(2, size)); err != nil {
			return err
		}
		// One invoke is too brief to be a round.
		for range b.Rounds * b.scaled(5) {
			if err := inTurn(turns...); err != nil {
				return err
			}
		}
		return nil
	})
}
