package measure

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/wasmrunner/wasm-runner/bench/internal/host"
	"github.com/wasmrunner/wasm-runner/bench/internal/report"
	"github.com/wasmrunner/wasm-runner/bench/internal/rig"
	"github.com/wasmrunner/wasm-runner/bench/internal/work"
	"github.com/wasmrunner/wasm-runner/functions"
)

// guest is a module on a host, and the metrics that its time for a call goes to.
type guest struct {
	who     string
	build   func(r *rig.Rig, ctx context.Context, source string) ([]byte, error)
	source  string
	load    host.Loader
	metrics []report.Metric
}

func sandbox() []Measure {
	const (
		payload, greeting = `{"name":"Ada"}`, `{"greeting":"Hello, Ada!"}`
		handler, plugin   = "bench/programs/handler", "bench/programs/plugin"
		command, c        = "bench/programs/command", "bench/programs/c/echo.c"
		extism, plain     = "Extism", "wazero"
		unlimited         = "wazero with no time limit"
	)
	call := func(name, against string, times float64) []report.Metric {
		return []report.Metric{{Name: name, Unit: report.Micros, Against: against, Times: times}}
	}
	echo, hello := call("Call, echo", extism, 10), call("Call, JSON handler", extism, 2.5)
	compute, metering := call("Call, CPU-bound handler", extism, 2.5), call("CPU-bound handler, cost of the time limit", unlimited, 1/1.2)
	inC, inGo := call("C command", plain, 3), call("Go command", plain, 2)
	asPlugin := []report.Metric{{Name: "Call, echo as an Extism plug-in", Unit: report.Micros, Against: extism, In: echo[0].Name}}

	reactor, ours := (*rig.Rig).Reactor, host.Runner(functions.Options{})
	computes := host.Runner(functions.Options{Env: map[string]string{"WORK": "compute"}})
	return []Measure{
		calls("echo", payload, payload,
			guest{report.Runner, reactor, "examples/echo", ours, echo},
			guest{extism, reactor, plugin, host.Extism("echo"), echo},
			guest{report.Runner, reactor, plugin, host.Runner(functions.Options{Entry: "echo"}), asPlugin}),
		calls("json", payload, greeting,
			guest{report.Runner, reactor, "examples/hello", ours, hello},
			guest{extism, reactor, plugin, host.Extism("hello"), hello}),
		calls("cpu", "", string(work.Digest(work.Compute())),
			guest{report.Runner, reactor, handler, computes, append(compute, metering...)},
			guest{extism, reactor, plugin, host.Extism("compute"), compute},
			guest{unlimited, reactor, handler, host.Compute(false), metering},
			guest{"wazero with its own", reactor, handler, host.Compute(true), metering}),
		calls("c-command", payload, payload,
			guest{report.Runner, (*rig.Rig).CCommand, c, ours, inC},
			guest{plain, (*rig.Rig).CCommand, c, host.Instantiate, inC}),
		calls("go-command", payload, payload,
			guest{report.Runner, (*rig.Rig).WASICommand, command, ours, inGo},
			guest{plain, (*rig.Rig).WASICommand, command, host.Instantiate, inGo}),
	}
}

// calls has the guests take turns at answering a payload over and over.
func calls(name, payload, want string, guests ...guest) Measure {
	return Measure{Name: "sandbox/" + name, run: func(ctx context.Context, b *Bench) error {
		stint := time.Duration(b.scaled(400)) * time.Millisecond
		var turns []func() error
		for _, g := range guests {
			if !b.Peers && g.who != report.Runner {
				continue
			}
			wasm, err := g.build(b.Rig, ctx, g.source)
			if err != nil {
				return err
			}
			call, err := g.load(ctx, wasm)
			if err != nil {
				return fmt.Errorf("%s: %w", g.who, err)
			}
			turns = append(turns, func() error {
				micros, err := timeCalls(call, []byte(payload), []byte(want), stint)
				if err != nil {
					return fmt.Errorf("%s: %w", g.who, err)
				}
				for _, metric := range g.metrics {
					b.record(metric, g.who, micros)
				}
				return nil
			})
		}
		return b.repeat(func() error { return inTurn(turns...) })
	}}
}

// timeCalls returns the mean microseconds of a call over about a stint. The clock
// is read only around a batch, and the smaller batches before it are the warm-up.
func timeCalls(call host.Call, payload, want []byte, stint time.Duration) (float64, error) {
	runtime.GC()
	for batch := 1; ; batch *= 2 {
		start := time.Now()
		for range batch {
			if output, err := call(payload); err != nil {
				return 0, err
			} else if !bytes.Equal(output, want) {
				return 0, fmt.Errorf("the output is %q, and should be %q", output, want)
			}
		}
		if elapsed := time.Since(start); batch > 1 && elapsed > stint/2 {
			return microsEach(elapsed, batch), nil
		}
	}
}
