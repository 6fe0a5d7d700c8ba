package lines

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

var errTooLong = fmt.Errorf("the line is %w: the limit for a payload is %s", scheduler.ErrTooLarge, scheduler.Size(scheduler.MaxPayload))

// reader cuts a stream into lines, and passes on those that it has whenever it
// is about to wait for more, so that a slow producer's lines are not held back.
type reader struct {
	ctx     context.Context
	source  io.Reader
	chunks  chan<- []Line
	pending []Line
	offset  int64

	searched int  // bytes of the current line known to hold no line ending
	afterCR  bool // the last line ended with CR, so a LF next belongs to it
}

// read sends the lines of source that are not blank. If it cannot reach the
// end, the last Line that it sends holds the error.
func read(ctx context.Context, source io.Reader, chunks chan<- []Line) {
	defer close(chunks)
	r := &reader{ctx: ctx, source: source, chunks: chunks}
	scanner := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(make([]byte, 64<<10), scheduler.MaxPayload+len("\r\n"))
	scanner.Split(r.split)
	number := 1
	// After a failed read the scanner offers what it has, which is part of a line.
	for ; scanner.Scan() && scanner.Err() == nil; number++ {
		if payload := scanner.Bytes(); len(bytes.TrimSpace(payload)) > 0 {
			r.pending = append(r.pending, Line{Number: number, End: r.offset, payload: bytes.Clone(payload)})
		}
	}
	if err := scanner.Err(); err != nil {
		if errors.Is(err, bufio.ErrTooLong) {
			err = errTooLong
		}
		r.pending = append(r.pending, Line{Number: number, Enqueued: scheduler.Enqueued{Err: err}})
	}
	r.flush()
}

func (r *reader) Read(buffer []byte) (int, error) {
	if r.flush(); r.ctx.Err() != nil {
		return 0, r.ctx.Err()
	}
	n, err := r.source.Read(buffer)
	r.offset += int64(n)
	return n, err
}

func (r *reader) flush() {
	if len(r.pending) == 0 {
		return
	}
	select {
	case r.chunks <- r.pending:
	case <-r.ctx.Done():
	}
	r.pending = make([]Line, 0, len(r.pending))
}

// split is a [bufio.SplitFunc] for lines that end in LF, CRLF or CR.
func (r *reader) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	start := 0
	if r.afterCR && len(data) > 0 && data[0] == '\n' {
		start = 1
	}
	from := max(start, r.searched)
	end, next := len(data), len(data)
	ending := bytes.IndexAny(data[from:], "\r\n")
	if ending >= 0 {
		end, next = from+ending, from+ending+1
	}
	switch {
	case end-start > scheduler.MaxPayload:
		return 0, nil, bufio.ErrTooLong
	case ending < 0 && (!atEOF || end == start):
		r.searched = len(data)
		return 0, nil, nil
	}
	r.searched, r.afterCR = 0, ending >= 0 && data[end] == '\r'
	return next, data[start:end], nil
}
