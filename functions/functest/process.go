package functest

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"sync"
)

// Environ is [os.Environ] without the variables that would point a test at the
// developer's own Redis or collector.
func Environ() []string { return slices.DeleteFunc(os.Environ(), isSetting) }

// ClearEnv unsets, in this process, the variables that [Environ] leaves out.
func ClearEnv() {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); isSetting(name) {
			_ = os.Unsetenv(name)
		}
	}
}

func isSetting(variable string) bool {
	return strings.HasPrefix(variable, "RUNNER_") || strings.HasPrefix(variable, "OTEL_")
}

// Output is a buffer that can be read while a process writes to it.
type Output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

// Write implements [io.Writer].
func (o *Output) Write(text []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(text)
}

// String returns all that has been written so far.
func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
