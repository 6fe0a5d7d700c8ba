package worker

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/wasmrunner/wasm-runner/functions"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

// attempt is one claim, on its way to a report.
type attempt struct {
	shift   *shift
	claim   *scheduler.Claim
	version *version
	job     functions.Job
	report  scheduler.Report

	trace       string // for the jobs that it makes
	transaction *scheduler.Transaction
	live        live
	cold        bool // it started an instance

	// The rest is guarded by floor.mu.
	cost             *cost
	started, stopped bool
	began            time.Time
	since            time.Time // when it was queued, or last got a turn
	cpu, ran         time.Duration
	turn             signal
}

// run is called with a turn, and leaves the report filled in.
func (a *attempt) run() {
	a.report = scheduler.Report{Claim: a.claim, Verb: scheduler.VerbRelease}
	if err := a.prepare(); err != nil || a.version.absent {
		return
	}
	if a.version.err != nil {
		a.fail(a.version.err, false)
		return
	}
	claim, job := a.claim, &a.job
	job.ID, job.Attempt, job.Payload, job.Host = claim.ID, claim.Attempt, claim.Payload, host{a}
	job.ScheduledAt, job.Trigger, job.Tick = claim.RunAt, claim.Trigger, claim.Tick

	ctx := context.Background()
	if a.trace = claim.Trace; a.trace != "" {
		ctx = scheduler.WithTrace(ctx, a.trace)
	}
	if tracer := a.shift.config.Tracer; tracer != nil {
		var span trace.Span
		ctx, span = tracer.Start(ctx, claim.Function, trace.WithSpanKind(trace.SpanKindConsumer))
		a.trace = scheduler.TraceOf(ctx)
		defer a.endSpan(span)
	}
	result := a.version.function.Run(ctx, job)
	a.cold = result.Cold
	a.report.Logs, a.report.Progress = a.live.end()
	a.judge(result)
}

// prepare fails if the attempt must not start.
func (a *attempt) prepare() error {
	s := a.shift
	if !a.version.isLoaded() {
		select { // only a suspect, which is alone anyway
		case <-a.version.done:
		case <-s.ctx.Done():
			return s.ctx.Err()
		}
	}
	// A large payload is fetched during the turn, which bounds how many are in memory.
	if err := s.scheduler.LoadPayload(s.ctx, a.claim); errors.Is(err, scheduler.ErrNotFound) {
		a.report.Verb, a.report.Error = scheduler.VerbFail, "its payload has been removed from Redis by something other than Runner"
		return err
	} else if err != nil {
		return err
	}
	if !s.leased() {
		s.end(scheduler.ErrLeaseLost)
		return scheduler.ErrLeaseLost
	}
	return nil
}

func (a *attempt) judge(result functions.Result) {
	report := &a.report
	err := result.Err
	if t := a.transaction; t != nil {
		if suspension, ok := t.Suspension(); ok {
			suspension.Logs, suspension.Progress = report.Logs, report.Progress
			*report = suspension
			return
		}
		// Whatever the handler made of it, Redis may or may not have its last step.
		if broken := t.Err(); broken != nil && !errors.Is(err, functions.ErrTimeout) {
			report.Verb, report.Error = scheduler.VerbInterrupt, broken.Error()
			return
		}
	}
	switch {
	case err == nil:
		report.Verb, report.Output, report.Transaction = scheduler.VerbSucceed, result.Output, a.transaction
	case errors.Is(err, errShutdown) || errors.Is(err, scheduler.ErrCancelled) || errors.Is(err, scheduler.ErrLeaseLost):
		// For a cancelled job, Redis knows better.
		report.Verb, report.Error = scheduler.VerbInterrupt, err.Error()
	case result.Later:
		report.Verb, report.Delay, report.Error = scheduler.VerbDefer, result.RetryAfter, err.Error()
	default:
		a.fail(err, result.Permanent)
	}
}

// fail reports a failure, which spends a retry if the job has one.
func (a *attempt) fail(err error, permanent bool) {
	report, settings := &a.report, &a.version.settings
	report.Verb, report.Error, report.Output, report.Transaction = scheduler.VerbFail, err.Error(), nil, nil
	retries := a.claim.Retries
	if retries < 0 {
		retries = settings.Retries
	}
	if !permanent && a.claim.Failures < retries {
		report.Verb = scheduler.VerbRetry
		report.Delay = backoff(time.Duration(settings.Backoff), time.Duration(settings.MaxBackoff), a.claim.Failures, rand.Float64())
	}
}

// backoff doubles with each failure up to a ceiling. Jitter, from 0 to 1, takes off
// up to a quarter, so that jobs which failed together do not come back together.
func backoff(first, ceiling time.Duration, failures int, jitter float64) time.Duration {
	delay := first
	for ; failures > 0 && delay > 0 && delay < ceiling; failures-- {
		delay *= 2
	}
	return time.Duration(float64(min(delay, ceiling)) * (1 - jitter/4))
}

func (a *attempt) endSpan(span trace.Span) {
	claim, outcome := a.claim, a.report.Verb.Outcome()
	span.SetAttributes(
		attribute.String("runner.job.id", claim.ID), attribute.String("runner.function", claim.Function),
		attribute.Int("runner.version", claim.Version), attribute.Int("runner.attempt", claim.Attempt),
		attribute.String("runner.outcome", string(outcome)),
	)
	if outcome == scheduler.OutcomeFailed {
		span.SetStatus(codes.Error, a.report.Error)
	}
	span.End()
}
