package telemetry

import (
	"context"
	"net/http"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// ContinueTrace returns the context for a request that makes jobs, and what to
// call with its status. The caller's trace is carried on even when this worker
// exports none, since the one that runs the job may.
func (t *Telemetry) ContinueTrace(r *http.Request) (context.Context, func(status int)) {
	ctx := r.Context()
	if len(r.Header["Traceparent"]) > 0 {
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.HeaderCarrier(r.Header))
	}
	if t.tracer == nil {
		return ctx, func(int) {}
	}
	_, route, _ := strings.Cut(r.Pattern, " ")
	ctx, span := t.tracer.Start(ctx, r.Pattern, trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(
		attribute.String("http.request.method", r.Method),
		attribute.String("http.route", route),
		attribute.String("url.path", r.URL.EscapedPath()),
	))
	return ctx, func(status int) {
		setStatus(span, status, http.StatusInternalServerError)
		span.End()
	}
}

func setStatus(span trace.Span, status, firstError int) {
	span.SetAttributes(attribute.Int("http.response.status_code", status))
	if status >= firstError {
		span.SetStatus(codes.Error, "")
	}
}

// tracedTransport passes an attempt's trace on to the servers that its handler
// calls. With a tracer, each request is a span that ends when the answer begins.
//
// Spans name the host and nothing more of a URL: the path and query of a
// webhook are often its secret.
type tracedTransport struct {
	next   http.RoundTripper
	tracer trace.Tracer
}

// RoundTrip implements [http.RoundTripper].
func (t tracedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx := r.Context()
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return t.next.RoundTrip(r)
	}
	span := trace.SpanFromContext(context.Background()) // records nothing
	if t.tracer != nil {
		ctx, span = t.tracer.Start(ctx, r.Method, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
			attribute.String("http.request.method", r.Method),
			attribute.String("url.scheme", r.URL.Scheme),
			attribute.String("server.address", r.URL.Hostname()),
		))
		defer span.End()
	}
	// A handler that sets the header itself knows better.
	if r = r.Clone(ctx); r.Header.Get("Traceparent") == "" {
		propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(r.Header))
	}
	response, err := t.next.RoundTrip(r)
	if err != nil {
		span.SetStatus(codes.Error, "no response")
		return nil, err
	}
	setStatus(span, response.StatusCode, http.StatusBadRequest)
	return response, nil
}
