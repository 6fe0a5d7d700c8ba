// Package lines enqueues one job for each line of a stream, in order, and keeps
// an exact account of which lines became jobs.
package lines

import (
	"context"
	"errors"
	"io"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

const (
	// readAhead is how many chunks of lines are read while a batch is being sent.
	readAhead = 64
	// A batch stops growing at either size, so that ids and progress keep coming.
	batchLines = 5000
	batchBytes = 8 << 20
)

// Line is what became of one line that was not blank.
type Line struct {
	Number int
	// End is how many bytes of the stream had been read when the line was found.
	End int64
	scheduler.Enqueued
	payload []byte
}

// Span is a run of lines that were refused for one reason.
type Span struct {
	First, Last int
	Err         error
}

// Report accounts for a whole stream.
type Report struct {
	Accepted, Refused int
	Spans             []Span
	// Stopped is why the stream was left before its end. No line after Last
	// was sent.
	Stopped error
	Last    int

	inSpan bool
}

// Enqueuer is the part of a [scheduler.Scheduler] that sends jobs.
type Enqueuer interface {
	EnqueueMany(ctx context.Context, specs []scheduler.JobSpec) ([]scheduler.Enqueued, error)
}

// Enqueue makes a job like template from each line of source, and hands each
// batch of outcomes to sent. A full queue refuses only the lines that meet it;
// any other failure stops the stream, as does an error from sent. When ctx ends,
// the batch that is under way is still finished, so that the account is exact.
func Enqueue(ctx context.Context, to Enqueuer, template scheduler.JobSpec, source io.Reader, sent func([]Line) error) Report {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	chunks := make(chan []Line, readAhead)
	go read(ctx, source, chunks)

	var report Report
	for report.Stopped == nil {
		batch, err := gather(ctx, chunks)
		if len(batch) == 0 {
			report.Stopped = err
			break
		}
		send(context.WithoutCancel(ctx), to, template, batch)
		report.add(batch)
		if err := sent(batch); report.Stopped == nil {
			report.Stopped = err
		}
	}
	return report
}

// gather waits for one chunk, and adds to it those that are already there.
func gather(ctx context.Context, chunks <-chan []Line) ([]Line, error) {
	var batch []Line
	select {
	case batch = <-chunks:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	for size := sizeOf(batch); len(chunks) > 0 && len(batch) < batchLines && size < batchBytes; {
		chunk := <-chunks
		batch, size = append(batch, chunk...), size+sizeOf(chunk)
	}
	return batch, nil
}

func sizeOf(lines []Line) (size int) {
	for i := range lines {
		size += len(lines[i].payload)
	}
	return size
}

func send(ctx context.Context, to Enqueuer, template scheduler.JobSpec, batch []Line) {
	if batch[len(batch)-1].Err != nil {
		batch = batch[:len(batch)-1] // it could not be read
	}
	specs := make([]scheduler.JobSpec, len(batch))
	for i := range batch {
		specs[i] = template
		specs[i].Payload = batch[i].payload
	}
	answers, _ := to.EnqueueMany(ctx, specs) // each answer holds its own error
	for i, answer := range answers {
		batch[i].Enqueued = answer
	}
}

func (r *Report) add(batch []Line) {
	for _, line := range batch {
		r.Last = line.Number
		if line.Err == nil {
			r.Accepted++
			r.inSpan = false
			continue
		}
		r.Refused++
		if last := len(r.Spans) - 1; r.inSpan && r.Spans[last].Err.Error() == line.Err.Error() {
			r.Spans[last].Last = line.Number
		} else {
			r.Spans = append(r.Spans, Span{First: line.Number, Last: line.Number, Err: line.Err})
		}
		r.inSpan = true
		if r.Stopped == nil && !errors.Is(line.Err, scheduler.ErrQueueFull) {
			r.Stopped = line.Err
		}
	}
}
