package measure

import (
	"context"
	"strconv"
	"time"

	"github.com/wasmrunner/wasm-runner/bench/internal/queue"
	"github.com/wasmrunner/wasm-runner/bench/internal/report"
)

// features are drains of jobs with a lock, key or group, against BullMQ's plain ones.
func features() (measures []Measure) {
	const few = 1000
	for _, f := range []struct {
		name string
		set  func(job *queue.Job, label string)
		// backlog is for few labels. Only one job with a key can be queued at a time.
		backlog int
	}{
		{"lock", func(job *queue.Job, label string) { job.Lock = label }, 0},
		{"key", func(job *queue.Job, label string) { job.Key = label }, few},
		{"group", func(job *queue.Job, label string) { job.Group = label }, 0},
	} {
		add := func(name, title string, l load) {
			metric := report.Metric{Name: "Drain, " + title + " " + f.name + "s", Unit: report.PerSecond, Against: bullMQ.name, In: echoDrain, Times: 1}
			measures = append(measures, drainMeasure("drain/"+f.name+"-"+name, metric, contest{among: alone, setup: of("echo")}, l))
		}
		add("1000", "1,000", load{jobs: drainJobs / 2, backlog: f.backlog, adjust: func(i int, job *queue.Job) { f.set(job, strconv.Itoa(i%few)) }})
		add("distinct", "all distinct", load{jobs: drainJobs / 2, adjust: func(i int, job *queue.Job) { f.set(job, strconv.Itoa(i)) }})
	}
	return append(measures, Measure{Name: "drain/beside", run: drainBeside})
}

// drainBeside asks whether plain jobs pay for the features of jobs that are held back.
func drainBeside(ctx context.Context, b *Bench) error {
	unburdened := contender{"Runner with none held", runner.open}
	metric := report.Metric{Name: "Drain, beside held locks, keys, groups and delays", Unit: report.PerSecond, Against: unburdened.name, Times: 0.9}
	held := make([]queue.Job, b.scaled(10_000))
	for i := range held {
		label := strconv.Itoa(i)
		held[i] = queue.Job{Function: "echo", Payload: []byte(label), Lock: label, Key: label, Group: label, Delay: time.Hour}
	}
	return b.compete(ctx, contest{among: []contender{runner, unburdened}, setup: of("echo")}, func(t *trial) error {
		if t.who == runner.name {
			if _, err := t.Enqueue(ctx, held, queue.Bulk); err != nil {
				return err
			}
			t.parked = len(held)
		}
		d, err := t.warmDrain(ctx, load{jobs: drainJobs})
		if err == nil {
			t.record(metric, d.rate())
		}
		return err
	})
}
