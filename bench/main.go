// Bench measures Runner beside its peers, and prints Markdown tables. Run it with
// "make bench"; docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"syscall"

	"github.com/wasmrunner/wasm-runner/bench/internal/measure"
	"github.com/wasmrunner/wasm-runner/bench/internal/report"
	"github.com/wasmrunner/wasm-runner/bench/internal/rig"
)

var (
	pattern = flag.String("run", "^headline/", "run the measures whose names match this `regexp`")
	list    = flag.Bool("list", false, "print the names that -run matches, and run nothing")
	rounds  = flag.Int("rounds", 3, "how often to take each measure")
	scale   = flag.Float64("scale", 1, "multiply the numbers of jobs by this")
	peers   = flag.Bool("peers", true, "measure the peers too")
	chart   = flag.String("chart", "", "write the ratios that have a target to this SVG `file`")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run() error {
	if flag.NArg() > 0 || *rounds < 1 || !(*scale > 0) {
		return errors.New("-rounds and -scale must be positive, and there are no arguments; see -help")
	}
	selector, err := regexp.Compile(*pattern)
	if err != nil {
		return fmt.Errorf("-run: %w", err)
	}
	measures := measure.Select(selector)
	if len(measures) == 0 {
		return fmt.Errorf("no measure matches %q; -list -run . names them all", *pattern)
	}
	if *list {
		for _, m := range measures {
			fmt.Println(m.Name)
		}
		return nil
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	r, err := rig.New(ctx)
	if err != nil {
		return err
	}
	defer r.Close()
	bench := &measure.Bench{Rig: r, Rounds: *rounds, Scale: *scale, Peers: *peers}
	failed := bench.Run(ctx, measures)
	fmt.Print(bench.Sheet.Markdown())
	if *chart != "" {
		failed = errors.Join(failed, os.WriteFile(*chart, []byte(report.Chart(bench.Sheet.Rows())), 0o644))
	}
	return failed
}
