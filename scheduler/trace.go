package scheduler

import (
	"context"
	"strings"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// TraceOf returns the trace context of ctx as a job stores it, or "" if it has none.
func TraceOf(ctx context.Context) string {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	if whole := strings.TrimSpace(carrier["traceparent"] + " " + carrier["tracestate"]); len(whole) <= maxTrace {
		return whole
	}
	return carrier["traceparent"]
}

// WithTrace returns a context whose spans continue a job's trace.
func WithTrace(ctx context.Context, stored string) context.Context {
	parent, state, _ := strings.Cut(stored, " ")
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": parent, "tracestate": state})
}
