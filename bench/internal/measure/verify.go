package measure

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/wasmrunner/wasm-runner/bench/internal/queue"
)

// verify checks that there are so many results, that each is of a different one
// of the jobs, and that each has the right output.
func verify(jobs []queue.Job, results []queue.Result, want int) error {
	type identity struct{ function, payload string }
	owed := make(map[identity]int, len(jobs))
	for _, job := range jobs {
		owed[identity{job.Function, string(job.Payload)}]++
	}
	for _, r := range results {
		id := identity{r.Function, string(r.Payload)}
		if owed[id]--; owed[id] < 0 {
			return fmt.Errorf("%s has a result too many for the payload %.60q", r.Function, r.Payload)
		}
		if !right(r) {
			return fmt.Errorf("%s answered %.60q with %.200q (failed: %t)", r.Function, r.Payload, r.Output, r.Failed)
		}
	}
	if len(results) != want {
		return fmt.Errorf("%d jobs have a result, and %d should", len(results), want)
	}
	return nil
}

func right(r queue.Result) bool {
	kind := queue.Kind(r.Function)
	if r.Failed || kind == "fail" {
		return r.Failed && kind == "fail" && bytes.Contains(r.Output, r.Payload)
	}
	switch kind {
	case "hello":
		name := bytes.TrimSuffix(bytes.TrimPrefix(r.Payload, []byte(`{"name":"`)), []byte(`"}`))
		return string(r.Output) == `{"greeting":"Hello, `+string(name)+`!"}`
	case "stamp":
		return stampOf(r) > 0
	case "flow":
		children, _ := strconv.Atoi(string(r.Payload))
		return string(r.Output) == strconv.Itoa(children*(children+1)/2)
	}
	return bytes.Equal(r.Output, r.Payload)
}

// stampOf returns when a job of the function stamp started, in Unix microseconds.
func stampOf(r queue.Result) int64 {
	micros, _ := strconv.ParseInt(string(r.Output), 10, 64)
	return micros
}

// answers checks the output of a job that was invoked.
func answers(job queue.Job, output []byte) error {
	return verify([]queue.Job{job}, []queue.Result{{Function: job.Function, Payload: job.Payload, Output: output}}, 1)
}
