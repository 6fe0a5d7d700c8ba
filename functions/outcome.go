package functions

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tetratelabs/wazero/sys"

	"github.com/wasmrunner/wasm-runner/functions/internal/meter"
	"github.com/wasmrunner/wasm-runner/sdk/abi"
)

// failure is an attempt's error. Its text is ready to store and to show.
type failure struct {
	text  string
	cause error // what stopped the guest, if anything did
}

func (f *failure) Error() string { return f.text }
func (f *failure) Unwrap() error { return f.cause }

func isExit(trap error) bool {
	_, ok := trap.(*sys.ExitError) //nolint:errorlint // wazero never wraps it.
	return ok
}

// outcome turns the end of the guest's call into a Result, and reports whether the
// guest is still in a state to run another job.
func (in *instance) outcome(returned uint32, trap, cause error) (result Result, sound bool) {
	kind := in.fn.module.info.Kind
	sound = trap == nil && cause == nil && !in.memory.Refused && (kind != KindHandler || returned == abi.Keep)
	if cause != nil {
		_, stack := splitTrap(trap)
		return Result{Err: in.fail(cause, cause.Error(), stack)}, false
	}
	if exit, ok := trap.(*sys.ExitError); ok { //nolint:errorlint // As in isExit.
		if exit.ExitCode() != 0 || kind == KindHandler || !in.inJob {
			said := cmp.Or(in.plugin.message, in.logs.lastWords())
			return Result{Err: in.crash(fmt.Sprintf("exited with status %d", exit.ExitCode()), said, "")}, false
		}
	} else if trap != nil {
		reason, stack := splitTrap(trap)
		return Result{Err: in.crash(reason, cmp.Or(in.plugin.message, in.logs.lastWords()), stack)}, false
	}

	switch f := in.failure; {
	case f != nil:
		result = Result{Err: in.fail(nil, cmp.Or(f.Message, "the handler failed and gave no message"), f.Stack), Permanent: f.Kind == abi.FailPermanent}
		if f.Kind == abi.FailRetryAfter {
			result.Later, result.RetryAfter = true, max(f.RetryAfter, 0)
		}
	case in.plugin.message != "":
		result.Err = in.fail(nil, in.plugin.message)
	case kind == KindExtism && returned != 0:
		result.Err = in.crash(fmt.Sprintf("%s returned %d", in.fn.entry, int32(returned)), in.logs.lastWords(), "")
	case kind == KindExtism:
		result.Output = in.plugin.output()
	default:
		result.Output = in.output
	}
	return result, sound
}

// crash describes a guest that ended without saying why through the ABI. A limit
// that it ran into is the likely reason, so that comes first.
func (in *instance) crash(how, lastWords, stack string) error {
	if in.memory.Refused {
		how = fmt.Sprintf("out of memory: the limit is %s; raise the function's memory setting if it needs more (%s)", byteSize(in.fn.options.Memory), how)
	} else if full := in.module.ExportedGlobal(meter.ExportTableFull); full != nil && full.Get() != 0 {
		how = fmt.Sprintf("a table could not grow: the limit is %d entries in all (%s)", meter.MaxTableEntries, how)
	}
	if lastWords != "" {
		how += ": " + lastWords
	}
	return in.fail(nil, how, stack)
}

// fail joins parts into an error, masked and cut to size.
func (in *instance) fail(cause error, parts ...string) error {
	const ellipsis = "…"
	for i, part := range parts {
		parts[i] = strings.TrimRight(part[:min(len(part), MaxErrorSize+1)], "\n")
	}
	text := strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
	cut := len(text) > MaxErrorSize
	text = in.printable(text[:min(len(text), MaxErrorSize)], cut)
	if cut || len(text) > MaxErrorSize {
		text = strings.ToValidUTF8(text[:min(len(text), MaxErrorSize-len(ellipsis))], "") + ellipsis
	}
	return &failure{text, cause}
}

// printable makes a guest's text fit to leave the sandbox.
func (in *instance) printable(text string, cut bool) string {
	return strings.ToValidUTF8(in.fn.secrets.Apply(text, cut), "\uFFFD")
}

// splitTrap takes wazero's error apart, and leaves out the frames that metering added.
func splitTrap(trap error) (reason, stack string) {
	if trap == nil {
		return "", ""
	}
	reason, frames, _ := strings.Cut(trap.Error(), "\nwasm stack trace:\n")
	reason = strings.TrimSuffix(strings.TrimPrefix(reason, "wasm error: "), " (recovered by wazero)")
	if errors.Unwrap(trap) == nil && reason == "stack overflow" {
		return "stack overflow: calls are nested past the limit of the stack; look for endless recursion", ""
	}
	for frame := range strings.Lines(frames) {
		// A frame is module.function(parameters), and the module has no name.
		frame = strings.TrimPrefix(strings.TrimSpace(frame), ".")
		if frame != "" && !strings.HasPrefix(frame, meter.HelperPrefix) {
			stack += "\n\t" + frame
		}
	}
	if stack != "" {
		stack = "stack:" + stack
	}
	return "trapped (" + reason + ")", stack
}
