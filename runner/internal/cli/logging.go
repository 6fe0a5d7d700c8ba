package cli

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/lmittmann/tint"

	"github.com/wasmrunner/wasm-runner/runner/internal/console"
	"github.com/wasmrunner/wasm-runner/runner/internal/worker"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

// newLogger logs to stderr in a format: "text", "json" or "auto".
func (a *app) newLogger(format string, level slog.Level) *slog.Logger {
	if format == "text" || format == "auto" && console.IsTerminal(a.Err) {
		return slog.New(tint.NewTextHandler(a.Notes(), &tint.Options{Level: level, TimeFormat: time.TimeOnly, NoColor: true}))
	}
	return slog.New(slog.NewJSONHandler(a.Notes(), &slog.HandlerOptions{Level: level}))
}

// logAttempts logs each attempt that failed or, with all, every attempt and
// what its handler logged.
func logAttempts(logger *slog.Logger, all bool) attemptObserver {
	return func(ended *worker.Ended) {
		level, message := slog.LevelInfo, "attempt "+string(ended.Outcome)
		switch failed := ended.Outcome == scheduler.OutcomeFailed; {
		case failed && ended.Final:
			level, message = slog.LevelError, "job failed"
		case failed:
			level = slog.LevelWarn
		case !all:
			return
		}
		attrs := []slog.Attr{
			slog.String("function", ended.Function), slog.String("job", ended.ID), slog.Int("attempt", ended.Attempt),
			slog.Float64("ms", float64(ended.Ran.Microseconds())/1000),
		}
		if ended.RetryIn > 0 {
			attrs = append(attrs, slog.String("again_in", elapsed(ended.RetryIn)))
		}
		if ended.Error != "" {
			attrs = append(attrs, slog.String("error", console.Summary(ended.Error, 300)))
		}
		if all && len(ended.Logs) > 0 {
			attrs = append(attrs, slog.String("logs", string(ended.Logs)))
		}
		logger.LogAttrs(context.Background(), level, message, attrs...)
	}
}

// eventf writes a line that starts with the time, for commands that go on.
func (a *app) eventf(format string, args ...any) {
	a.Notef("%s %s", time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

// printAttempt shows an attempt's outcome, and under it its logs and error.
func (a *app) printAttempt(ended *worker.Ended) {
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s %s in %s", ended.Function, ended.ID, ended.Outcome, elapsed(ended.Ran))
	if ended.Trigger != "" {
		fmt.Fprintf(&text, ", for trigger %s", ended.Trigger)
	}
	if ended.Attempt > 1 {
		fmt.Fprintf(&text, ", attempt %d", ended.Attempt)
	}
	if ended.RetryIn > 0 {
		fmt.Fprintf(&text, ", runs again in %s", elapsed(ended.RetryIn))
	}
	if len(ended.Output) > 0 {
		fmt.Fprintf(&text, ": %s", preview(ended.Output, 100))
	}
	if len(ended.Logs) > 0 {
		text.WriteString("\n" + console.Indent("         | ", string(ended.Logs)))
	}
	if ended.Error != "" {
		text.WriteString("\n" + console.Indent("         ! ", ended.Error))
	}
	a.eventf("%s", text.String())
}
