package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/wasmrunner/wasm-runner/bench/internal/rig"
)

const bullPrefix = "bull:bench:"

// bullQueue drives the programs in bench/bullmq.
type bullQueue struct {
	workers
	rig      *rig.Rig
	setup    Setup
	producer *exec.Cmd
	orders   io.WriteCloser
	answers  *json.Decoder
}

// bullOrder is an Order of producer.js.
type bullOrder struct {
	Op      string    `json:"op"`
	Jobs    []bullJob `json:"jobs"`
	Batch   int       `json:"batch"`
	Callers int       `json:"callers"`
	GapMS   int64     `json:"gap_ms"`
	Pattern string    `json:"pattern"`
}

type bullJob struct {
	Name string          `json:"name"`
	Data json.RawMessage `json:"data"`
	Opts bullOptions     `json:"opts"`
}

type bullOptions struct {
	Priority int   `json:"priority"`
	Delay    int64 `json:"delay,omitempty"`
}

// InstallBullMQ installs the locked packages if need be, and returns BullMQ's and Node's versions.
func InstallBullMQ(ctx context.Context, r *rig.Rig) (string, error) {
	if node(ctx, r, "npm", "ls").Run() != nil {
		if _, err := rig.Output(node(ctx, r, "npm", "ci")); err != nil {
			return "", fmt.Errorf("BullMQ needs Node.js and npm; -peers=false leaves it out: %w", err)
		}
	}
	versions, err := rig.Output(node(ctx, r, "node", "-e",
		"process.stdout.write('BullMQ ' + require('./node_modules/bullmq/package.json').version + ' on Node.js ' + process.version)"))
	return string(versions), err
}

func node(ctx context.Context, r *rig.Rig, program string, args ...string) *exec.Cmd {
	return rig.Command(ctx, filepath.Join(r.Root, "bench", "bullmq"), program, args...)
}

// OpenBullMQ opens the peer BullMQ.
func OpenBullMQ(ctx context.Context, r *rig.Rig, setup Setup) (Queue, error) {
	producer := node(ctx, r, "node", "producer.js", setup.Address)
	producer.Stderr = os.Stderr
	orders, err := producer.StdinPipe()
	if err != nil {
		return nil, err
	}
	answers, err := producer.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &bullQueue{rig: r, setup: setup, producer: producer, orders: orders, answers: json.NewDecoder(answers)}, producer.Start()
}

func (q *bullQueue) order(order bullOrder) (Sent, error) {
	var answer struct {
		Sent
		Error string `json:"error"`
	}
	err := json.NewEncoder(q.orders).Encode(order)
	if err == nil {
		err = q.answers.Decode(&answer)
	}
	if err == nil && answer.Error != "" {
		err = errors.New(answer.Error)
	}
	if err != nil {
		return Sent{}, fmt.Errorf("producer.js, told to %s: %w", order.Op, err)
	}
	return answer.Sent, nil
}

func (q *bullQueue) Serve(ctx context.Context) (err error) {
	for i := 0; err == nil && i < q.setup.Processes; i++ {
		err = q.start(ctx, q.rig, node(ctx, q.rig, "node", "worker.js", q.setup.Address, strconv.Itoa(q.setup.Concurrency)), "ready")
	}
	return err
}

func (q *bullQueue) Enqueue(_ context.Context, jobs []Job, pace Pace) (Sent, error) {
	order := bullOrder{Op: "enqueue", Batch: pace.Batch, Callers: pace.Callers, GapMS: pace.Gap.Milliseconds()}
	for _, job := range jobs {
		// Its most urgent priority is 1.
		order.Jobs = append(order.Jobs, bullJob{job.Function, job.Payload, bullOptions{Priorities - job.Priority, job.Delay.Milliseconds()}})
	}
	return q.order(order)
}

func (q *bullQueue) Pause(_ context.Context, paused bool) error {
	order := bullOrder{Op: "resume"}
	if paused {
		order.Op = "pause"
	}
	_, err := q.order(order)
	return err
}

func (q *bullQueue) Tick(_ context.Context, schedule string) error {
	_, err := q.order(bullOrder{Op: "tick", Pattern: schedule})
	return err
}

func (q *bullQueue) Unfinished(ctx context.Context) (int, error) {
	count, err := countJobs(ctx, q.rig,
		[]string{bullPrefix + "wait", bullPrefix + "active"},
		[]string{bullPrefix + "prioritized", bullPrefix + "delayed", bullPrefix + "waiting-children"})
	return count, errors.Join(err, q.err())
}

func (q *bullQueue) Results(ctx context.Context) (results []Result, err error) {
	ids, err := q.rig.Redis.ZRange(ctx, bullPrefix+"completed", 0, -1).Result()
	if err != nil {
		return nil, err
	}
	for page := range slices.Chunk(ids, 1000) {
		pipe := q.rig.Redis.Pipeline()
		var reads []*redis.SliceCmd
		for _, id := range page {
			reads = append(reads, pipe.HMGet(ctx, bullPrefix+id, "name", "data", "returnvalue"))
		}
		if _, err := pipe.Exec(ctx); err != nil {
			return nil, err
		}
		for _, read := range reads {
			field := func(i int) string { text, _ := read.Val()[i].(string); return text }
			results = append(results, Result{Function: field(0), Payload: []byte(field(1)), Output: []byte(field(2))})
		}
	}
	return results, nil
}

func (q *bullQueue) Close() {
	q.StopWorkers()
	_ = q.producer.Process.Kill()
	_ = q.producer.Wait()
}
