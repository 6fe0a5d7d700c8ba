package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"golang.org/x/time/rate"
)

// exporterSetting returns a variable of the OTLP exporter, and its name. The
// one for traces outranks the one for all signals.
func exporterSetting(suffix string) (name, value string) {
	if name = "OTEL_EXPORTER_OTLP_TRACES_" + suffix; os.Getenv(name) == "" {
		name = "OTEL_EXPORTER_OTLP_" + suffix
	}
	return name, strings.TrimSpace(os.Getenv(name))
}

// tracesWanted reads the variables that the SDK leaves to its user. Unlike the
// standard's default, nothing is exported until one of them asks for it.
func tracesWanted() (bool, error) {
	exporter := strings.ToLower(os.Getenv("OTEL_TRACES_EXPORTER"))
	endpointName, endpoint := exporterSetting("ENDPOINT")
	protocolName, protocol := exporterSetting("PROTOCOL")
	address, err := url.Parse(endpoint)
	switch {
	case strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true"), exporter == "none", exporter == "" && endpoint == "":
		return false, nil
	case cmp.Or(exporter, "otlp") != "otlp":
		return false, fmt.Errorf("OTEL_TRACES_EXPORTER is %q; it must be otlp or none", exporter)
	case cmp.Or(protocol, "http/protobuf") != "http/protobuf":
		return false, fmt.Errorf("%s is %q, but traces are sent as http/protobuf; set it to that, and use the collector's HTTP port, usually 4318", protocolName, protocol)
	case endpoint != "" && (err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https"):
		return false, fmt.Errorf("%s is not an http or https URL; write it like http://collector:4318", endpointName)
	}
	return true, nil
}

// newProvider returns nil when traces are off.
func newProvider(ctx context.Context, config Config) (*sdktrace.TracerProvider, error) {
	if wanted, err := tracesWanted(); !wanted {
		return nil, err
	}
	// The SDK would print a line to stderr for every batch that a collector misses.
	sometimes := &rate.Sometimes{Interval: time.Minute}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		sometimes.Do(func() { config.Logger.Warn("traces are not being exported", "error", err) })
	}))
	identity, err := resource.New(ctx,
		resource.WithAttributes(
			attribute.String("service.name", "runner"),
			attribute.String("service.version", config.Version),
			attribute.String("runner.namespace", config.Scheduler.Namespace()),
		),
		resource.WithHost(), resource.WithProcessPID(), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("reading OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return nil, fmt.Errorf("setting up the export of traces: %w", err)
	}
	return sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(identity)), nil
}
