package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/wasmrunner/wasm-runner/runner/internal/console"
	"github.com/wasmrunner/wasm-runner/runner/internal/lines"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

func (a *app) enqueueLines(ctx context.Context, template scheduler.JobSpec, path string) error {
	source, total := a.In, int64(-1)
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return asUsage(err)
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil && info.IsDir() {
			return usagef("%s is a folder; --lines needs a file", path)
		} else if err == nil && info.Mode().IsRegular() {
			total = info.Size()
		}
		source = file
	}
	return a.connected(ctx, func(s *scheduler.Scheduler) error {
		if _, err := s.Function(ctx, template.Function); err != nil {
			return err
		}
		ctx, release := interruptible(ctx, nil)
		defer release()
		// A closed pipe must not kill the process before it has said how far it got.
		signal.Ignore(syscall.SIGPIPE)

		bar := a.newProgress(source, total)
		account := lines.Enqueue(ctx, s, template, source, func(batch []lines.Line) error {
			bar.clearFor(a.Out)
			a.Bytes(a.formatLines(batch))
			bar.advance(batch)
			return a.WriteErr()
		})
		bar.clearFor(a.Err)
		return a.reportLines(account)
	})
}

func (a *app) formatLines(batch []lines.Line) []byte {
	var text []byte
	for _, line := range batch {
		if a.json.on {
			entry := enqueuedJSON{Line: line.Number, ID: line.ID}
			if line.Err != nil {
				entry.Error = line.Err.Error()
			}
			encoded, _ := json.Marshal(entry) // it holds only strings and numbers
			text = append(append(text, encoded...), '\n')
		} else if line.Err == nil {
			text = append(append(text, line.ID...), '\n')
		}
	}
	return text
}

func (a *app) reportLines(account lines.Report) error {
	for _, span := range account.Spans {
		if span.First == span.Last {
			a.Notef("Line %d: %v", span.First, span.Err)
		} else {
			a.Notef("Lines %d to %d: %v", span.First, span.Last, span.Err)
		}
	}
	summary := "enqueued " + count(account.Accepted, "job")
	if account.Refused > 0 {
		summary += ", from every line but the " + count(account.Refused, "line") + " above"
	}
	switch {
	case account.Stopped != nil:
		return fmt.Errorf("%s, and sent nothing after line %d: %w", summary, account.Last, account.Stopped)
	case account.Refused > 0:
		return errors.New(summary)
	case account.Accepted == 0:
		a.Notef("There were no lines to enqueue.")
	case console.IsTerminal(a.Err):
		a.Notef("Enqueued %s.", count(account.Accepted, "job"))
	}
	return nil
}

// progress is a bar on stderr. It is nil, and does nothing, off a terminal.
type progress struct {
	bar  *progressbar.ProgressBar
	jobs int
}

// newProgress measures by bytes when total, the size of the input, is known.
func (a *app) newProgress(source io.Reader, total int64) *progress {
	if !console.IsTerminal(a.Err) || console.IsTerminal(source) || total == 0 {
		return nil
	}
	return &progress{bar: progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(a.Err), progressbar.OptionSetWidth(30), progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionClearOnFinish())}
}

func (p *progress) advance(batch []lines.Line) {
	if p != nil {
		p.jobs += len(batch)
		p.bar.Describe(count(p.jobs, "line"))
		_ = p.bar.Set64(batch[len(batch)-1].End)
	}
}

// clearFor takes the bar away if writing to stream would run into it.
func (p *progress) clearFor(stream io.Writer) {
	if p != nil && console.IsTerminal(stream) {
		_ = p.bar.Clear()
	}
}
