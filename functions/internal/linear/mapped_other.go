//go:build !linux

package linear

import "github.com/wasmrunner/wasm-runner/functions/internal/meter"

// NewImage returns the cheapest kind of image that the platform has.
func NewImage(data []meter.Segment) (Image, error) { return NewHeapImage(data), nil }
