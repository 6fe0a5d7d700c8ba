// Package measure holds the measures, each in a file of its own, and runs them.
package measure

import (
	"context"
	"errors"
	"fmt"
	"log"
	"regexp"
	"slices"
	"time"

	"github.com/wasmrunner/wasm-runner/bench/internal/report"
	"github.com/wasmrunner/wasm-runner/bench/internal/rig"
)

// patience ends a measure that hangs. It is for each round, at a scale up to 1.
const patience = 5 * time.Minute

// Measure takes the readings of one or more metrics.
type Measure struct {
	// Name is "headline/..." or "wide/...".
	Name  string
	table string
	run   func(context.Context, *Bench) error
}

// Select returns the measures whose names match.
func Select(pattern *regexp.Regexp) []Measure {
	all := slices.Concat(
		table("headline", "Throughput", drains(), enqueues(), memory(), features(), flows()),
		table("headline", "Latency", latencies(), lateness()),
		table("headline", "HTTP", httpEnqueues(), pages()),
		table("headline", "Sandbox", sandbox()),
		table("wide", "Payloads", payloads()),
		table("wide", "Functions, backlogs and kinds of work", spread(), backlogs(), kinds()),
		table("wide", "A 1 ms round trip to Redis", distant()),
		table("wide", "Interfaces", imports(), operations()),
		table("wide", "Starting", starts(), dev()),
	)
	return slices.DeleteFunc(all, func(m Measure) bool { return !pattern.MatchString(m.Name) })
}

func table(set, title string, groups ...[]Measure) []Measure {
	measures := slices.Concat(groups...)
	for i := range measures {
		measures[i].Name, measures[i].table = set+"/"+measures[i].Name, title
	}
	return measures
}

// Bench is one run.
type Bench struct {
	Rig    *rig.Rig
	Rounds int
	Scale  float64
	Peers  bool
	Sheet  report.Sheet

	table string
	// tuned has each peer's best workers, once they have been needed.
	tuned map[tuning]sizing
}

// Run takes the measures in turn. One that fails leaves the others to run.
func (b *Bench) Run(ctx context.Context, measures []Measure) (failed error) {
	b.tuned = map[tuning]sizing{}
	if err := b.describe(ctx); err != nil {
		return err
	}
	for _, m := range measures {
		start := time.Now()
		b.table = m.table
		limited, cancel := context.WithTimeout(ctx, time.Duration(float64(patience)*float64(b.Rounds)*max(1, b.Scale)))
		err := m.run(limited, b)
		if cancel(); ctx.Err() != nil {
			return errors.Join(failed, context.Cause(ctx))
		}
		if err != nil {
			failed = errors.Join(failed, fmt.Errorf("%s: %w", m.Name, err))
			b.note("**%s failed**, and its readings are incomplete.", m.Name)
		}
		log.Printf("%-32s %5.1f s", m.Name, time.Since(start).Seconds())
	}
	return failed
}

// repeat calls round once for each round, until it fails.
func (b *Bench) repeat(round func() error) (err error) {
	for i := 0; err == nil && i < b.Rounds; i++ {
		err = round()
	}
	return err
}

// scaled returns a number of jobs at the run's scale.
func (b *Bench) scaled(n int) int { return max(2, int(float64(n)*b.Scale)) }

func (b *Bench) record(metric report.Metric, who string, value float64) {
	b.Sheet.Record(b.table, metric, who, value)
}

// clock records how long a task of Runner's takes, in milliseconds.
func (b *Bench) clock(metric report.Metric, task func() error) error {
	start := time.Now()
	if err := task(); err != nil {
		return fmt.Errorf("%s: %w", metric.Name, err)
	}
	b.record(metric, report.Runner, millis(time.Since(start)))
	return nil
}

func (b *Bench) note(format string, args ...any) {
	b.Sheet.Notes = append(b.Sheet.Notes, fmt.Sprintf(format, args...))
}

func rate(n int, elapsed time.Duration) float64 { return float64(n) / elapsed.Seconds() }
func millis(d time.Duration) float64            { return d.Seconds() * 1e3 }
func microsEach(d time.Duration, n int) float64 { return d.Seconds() * 1e6 / float64(n) }

func duration(name string) report.Metric   { return report.Metric{Name: name, Unit: report.Millis} }
func throughput(name string) report.Metric { return report.Metric{Name: name, Unit: report.PerSecond} }

// inTurn does steps in order, until one fails.
func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
