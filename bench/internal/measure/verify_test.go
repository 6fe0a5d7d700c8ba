package measure

import (
	"regexp"
	"testing"
	"time"

	"github.com/wasmrunner/wasm-runner/bench/internal/queue"
)

func TestVerify(t *testing.T) {
	result := func(function, payload, output string, failed bool) queue.Result {
		return queue.Result{Function: function, Payload: []byte(payload), Output: []byte(output), Failed: failed}
	}
	good := []queue.Result{
		result("echo.7", "1", "1", false),
		result("hello", `{"name":"Ada"}`, `{"greeting":"Hello, Ada!"}`, false),
		result("flow", "4", "10", false),
		result("fail", "5", "gave up on 5", true),
		result("stamp", "6", "1700000000000000", false),
	}
	var jobs []queue.Job
	for _, r := range good {
		jobs = append(jobs, queue.Job{Function: r.Function, Payload: r.Payload})
	}
	if err := verify(jobs, good, len(jobs)); err != nil {
		t.Fatal(err)
	}
	if verify(jobs, good[1:], len(jobs)) == nil {
		t.Error("a job that never ran was let through")
	}
	for name, c := range map[string]struct {
		at   int
		with queue.Result
	}{
		"one job in place of another": {0, good[1]},
		"a job that nobody made":      {0, result("echo.7", "2", "2", false)},
		"a wrong echo":                {0, result("echo.7", "1", "2", false)},
		"a failure":                   {0, result("echo.7", "1", "1", true)},
		"a wrong greeting":            {1, result("hello", `{"name":"Ada"}`, `{"greeting":"Hello, !"}`, false)},
		"a lost child":                {2, result("flow", "4", "9", false)},
		"a success that should fail":  {3, result("fail", "5", "5", false)},
		"a failure of another kind":   {3, result("fail", "5", "timed out", true)},
		"no time":                     {4, result("stamp", "6", "", false)},
	} {
		results := append([]queue.Result{}, good...)
		if results[c.at] = c.with; verify(jobs, results, len(jobs)) == nil {
			t.Errorf("%s was let through", name)
		}
	}
}

func TestTickLateness(t *testing.T) {
	first := time.Unix(1000, 0)
	starts := func(millis ...time.Duration) (times []time.Time) {
		for _, m := range millis {
			times = append(times, first.Add(m*time.Millisecond))
		}
		return times
	}
	if late, err := tickLateness(starts(1007, 3), first, 2); err != nil || late[0] != 3 || late[1] != 7 {
		t.Errorf("got %v, %v", late, err)
	}
	for name, times := range map[string][]time.Time{"too few": starts(3), "missed": starts(3, 2003), "doubled": starts(3, 4, 1003)} {
		if _, err := tickLateness(times, first, 2); err == nil {
			t.Errorf("%s was let through", name)
		}
	}
}

func TestEachMeasureCanBeSelectedAlone(t *testing.T) {
	for _, m := range Select(regexp.MustCompile("")) {
		if selected := Select(regexp.MustCompile(m.Name + "$")); len(selected) != 1 {
			t.Errorf("%s selects %d measures", m.Name, len(selected))
		}
	}
}
