package telemetry

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wasmrunner/wasm-runner/runner/internal/worker"
	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

func TestRecorderSendsOnlyWhenThereIsNews(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var backlog atomic.Int64
		sent := make(chan scheduler.ActivitySample, 100)
		r := startRecorder(slog.New(slog.DiscardHandler), func(_ context.Context, sample scheduler.ActivitySample) (int64, error) {
			sent <- sample
			return backlog.Load(), nil
		})
		expect := func(within time.Duration, want ...scheduler.ActivitySample) {
			t.Helper()
			time.Sleep(within)
			synctest.Wait()
			var got []scheduler.ActivitySample
			for len(sent) > 0 {
				got = append(got, <-sent)
			}
			if !slices.Equal(got, want) {
				t.Errorf("sent %+v, want %+v", got, want)
			}
		}
		expect(time.Hour)

		backlog.Store(7)
		r.AttemptEnded(&worker.Ended{Outcome: scheduler.OutcomeSucceeded, Final: true, Waited: time.Second})
		r.AttemptEnded(&worker.Ended{Outcome: scheduler.OutcomeFailed, Waited: 3 * time.Second})
		r.AttemptEnded(&worker.Ended{Outcome: scheduler.OutcomeFailed, Final: true})
		r.AttemptEnded(&worker.Ended{Outcome: scheduler.OutcomeSuspended})
		expect(flushInterval, scheduler.ActivitySample{ActivityCounts: scheduler.ActivityCounts{Attempts: 4, Succeeded: 1, Failed: 1, Retried: 1}, TotalWait: 4, MaxWait: 3 * time.Second})

		expect(backlogFlushes*flushInterval, scheduler.ActivitySample{})
		backlog.Store(0)
		expect(time.Hour, scheduler.ActivitySample{})

		r.AttemptEnded(&worker.Ended{Outcome: scheduler.OutcomeSucceeded})
		r.close(t.Context())
		expect(0, scheduler.ActivitySample{ActivityCounts: scheduler.ActivityCounts{Attempts: 1, Succeeded: 1}})
	})
}

func BenchmarkObservers(b *testing.B) {
	signals, err := New(b.Context(), Config{Scheduler: schedtest.Embedded(b).Open(b), Metrics: true})
	if err != nil {
		b.Fatal(err)
	}
	defer signals.Close()
	observers, ended := signals.Observers(), &worker.Ended{Function: "echo", Outcome: scheduler.OutcomeSucceeded, Final: true}
	for b.Loop() {
		for _, observer := range observers {
			observer.AttemptEnded(ended)
		}
	}
}
