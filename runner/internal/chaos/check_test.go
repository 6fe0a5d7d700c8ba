//go:build linux

package chaos

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

// checker compares what Redis holds after a run with what was asked and seen.
type checker struct {
	*run
	jobs       []*scheduler.Job
	tasks      map[*scheduler.Job]Task
	byName     map[string][]*scheduler.Job
	objections []string
}

func (c *checker) object(format string, args ...any) {
	c.objections = append(c.objections, fmt.Sprintf(format, args...))
}

// check returns every way in which a finished run broke a guarantee.
func (r *run) check() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := &checker{run: r, tasks: map[*scheduler.Job]Task{}, byName: map[string][]*scheduler.Job{}}
	for job, err := range r.Jobs(r.Context(), scheduler.Filter{Bodies: true}) {
		r.must(err)
		task := Task{Name: "tick/" + strconv.FormatInt(job.Tick.Unix(), 10)}
		if job.Trigger == "" {
			r.must(json.Unmarshal(job.Payload, &task))
		}
		c.jobs, c.tasks[job], c.byName[task.Name] = append(c.jobs, job), task, append(c.byName[task.Name], job)
	}
	c.checkRequests()
	c.checkResults()
	c.checkEffects()
	c.checkTicks()
	c.checkLimits()
	c.checkSink()
	return c.objections
}

// checkRequests: an acknowledged request made one job, a refused one none, and none made two.
func (c *checker) checkRequests() {
	var acknowledged, refused, unknown int
	for _, q := range c.requests {
		switch made := c.byName[q.Name]; {
		case q.answer.Err == nil:
			if !q.answer.Duplicate {
				acknowledged++
			}
			if len(made) == 0 || made[0].ID != q.answer.ID {
				c.object("job %s was acknowledged for task %s, and is lost", q.answer.ID, q.Name)
			}
		case errors.Is(q.answer.Err, scheduler.ErrOutcomeUnknown):
			unknown++
		default:
			if refused++; len(made) > 0 {
				c.object("task %s has a job, though it was refused: %v", q.Name, q.answer.Err)
			}
		}
	}
	for name, made := range c.byName {
		if len(made) > 1 {
			c.object("task %s has %d jobs", name, len(made))
		}
	}
	c.Logf("%d jobs acknowledged, %d requests refused, %d with an unknown outcome", acknowledged, refused, unknown)
}

// checkResults: each job ended as its task says, with the output of its last attempt.
func (c *checker) checkResults() {
	listed, attempts := map[scheduler.State]int64{}, 0
	for job, task := range c.tasks {
		listed[job.State]++
		attempts += job.Attempts
		switch {
		case task.Failures == doomed && job.State == scheduler.Failed:
		case task.Failures == doomed || job.State != scheduler.Succeeded:
			c.object("job %s of task %s is %s: %s", job.ID, task.Name, job.State, job.Error)
		case string(job.Output) != strconv.Itoa(job.Attempts):
			c.object("job %s has the output of attempt %s, and %d attempts", job.ID, job.Output, job.Attempts)
		}
	}
	for state, counted := range c.counts() {
		if counted != listed[state] {
			c.object("%d jobs are counted as %s, and %d listed", counted, state, listed[state])
		}
	}
	c.Logf("%d jobs in all made %d attempts", len(c.jobs), attempts)
}

// checkEffects: the store and the derived jobs are those of each success, once.
func (c *checker) checkEffects() {
	want, derived := map[string]int{}, map[string]bool{}
	for job, task := range c.tasks {
		if task.Plain || job.State != scheduler.Succeeded {
			continue
		}
		want[task.Name]++
		want[Total]++
		if task.Raise != "" {
			want[task.Raise]++
		}
		if task.Steps {
			want[task.StepName()]++
		}
		if task.FollowUp {
			derived[task.Next().Name] = true
		}
		for _, child := range task.Offspring() {
			derived[child.Name] = true
		}
	}
	for job, task := range c.tasks {
		if job.Function == Derived && !derived[task.Name] {
			c.object("job %s of task %s comes from no success", job.ID, task.Name)
		}
	}
	for name := range derived {
		if c.byName[name] == nil {
			c.object("the derived task %s is lost", name)
		}
	}
	for after := ""; ; {
		entries, err := c.Store(store).List(c.Context(), "", after, 1000)
		if c.must(err); len(entries) == 0 {
			break
		}
		for _, entry := range entries {
			if after = entry.Key; string(entry.Value) != strconv.Itoa(want[entry.Key]) {
				c.object("counter %s was committed %s times, want %d", entry.Key, entry.Value, want[entry.Key])
			}
			delete(want, entry.Key)
		}
	}
	for key := range want {
		c.object("counter %s was never committed", key)
	}
}

// checkTicks: no second is without its job. One with two is a task with two.
func (c *checker) checkTicks() {
	var ticks []int64
	for _, job := range c.jobs {
		if job.Trigger != "" {
			ticks = append(ticks, job.Tick.Unix())
		}
	}
	slices.Sort(ticks)
	for i := 1; i < len(ticks); i++ {
		if ticks[i]-ticks[i-1] > 1 {
			c.object("the ticks between %d and %d made no job", ticks[i-1], ticks[i])
		}
	}
	c.Logf("%d ticks", len(ticks))
}

// checkLimits judges each job's last attempt by Redis's own times, which nothing excuses.
func (c *checker) checkLimits() {
	scopes := map[string][]span{}
	for _, job := range c.jobs {
		if scope := scopeOf(job.Function, job.Lock, job.Group); scope != "" {
			scopes[scope] = append(scopes[scope], span{job.StartedAt.Time, job.FinishedAt.Time})
		} else if job.Function == "rated" {
			scopes["rate"] = append(scopes["rate"], span{job.StartedAt.Time, job.StartedAt.Add(rateSpan)})
		}
	}
	c.checkOverlaps("Redis", scopes)
}

// checkSink judges every attempt, even one that Redis never heard the end of.
func (c *checker) checkSink() {
	scopes, seen, judged := map[string][]span{}, map[[2]string]bool{}, 0
	for _, v := range c.visits {
		seen[[2]string{v.job, v.attempt}] = true
		if !slices.ContainsFunc(c.excuses, func(e span) bool { return v.from.Before(e.to) && e.from.Before(v.to) }) {
			scopes[v.scope] = append(scopes[v.scope], v.span)
			judged++
		}
	}
	for job, task := range c.tasks {
		if task.Visit != "" && job.State == scheduler.Succeeded && !seen[[2]string{job.ID, string(job.Output)}] {
			c.object("job %s succeeded in an attempt that the sink never saw", job.ID)
		}
	}
	c.checkOverlaps("the sink", scopes)
	c.Logf("%d visits to the sink, %d of them away from a freeze or a failure of Redis", len(c.visits), judged)
}

func (c *checker) checkOverlaps(witness string, scopes map[string][]span) {
	limits := map[string]int{"lock": 1, "group": groupConcurrency, "function": concurrency, "rate": rateCount}
	peaks := map[string]int{}
	for _, scope := range slices.Sorted(maps.Keys(scopes)) {
		kind, _, _ := strings.Cut(scope, " ")
		most, at := peak(scopes[scope])
		if peaks[kind] = max(peaks[kind], most); most > limits[kind] {
			c.object("%s saw %d jobs at once under %s at %s", witness, most, scope, at.Format(time.StampMicro))
		}
	}
	c.Logf("the most at once that %s saw: %v", witness, peaks)
}

// peak returns the most spans that share an instant. One may start as another ends.
func peak(spans []span) (most int, at time.Time) {
	slices.SortFunc(spans, func(a, b span) int { return a.from.Compare(b.from) })
	var open []span
	for _, s := range spans {
		open = slices.DeleteFunc(append(open, s), func(o span) bool { return !o.to.After(s.from) })
		if len(open) > most {
			most, at = len(open), s.from
		}
	}
	return most, at
}

// checkRetention ends every job's retention, and fails the test unless all traces of them go.
func (r *run) checkRetention() {
	r.Helper()
	for name, change := range functions {
		r.deploy(name, func(s *settings) {
			change(s)
			s.Keep, s.KeepFailed = 0, 0
		})
	}
	lasting := []string{
		"meta", "policies", "functions", "counts", "versions", "last-versions", "module", "module-references",
		"workers", "sessions", "timers", "store", "store-keys",
	}
	client := r.server.Client(r, prefix)
	var left []string
	defer func() {
		if len(left) > 0 {
			r.Logf("%d left, such as %q", len(left), left[:min(len(left), 20)])
		}
	}()
	r.eventually("retention to leave nothing", func() bool {
		time.Sleep(100 * time.Millisecond) // as KEYS holds Redis up
		keys, err := client.Keys(r.Context(), prefix+"*").Result()
		r.must(err)
		if left = keys; len(keys) > 1000 {
			return false
		}
		left = slices.DeleteFunc(keys, func(key string) bool {
			kind, _, _ := strings.Cut(strings.TrimPrefix(key, prefix), ":")
			return slices.Contains(lasting, kind) || client.TTL(r.Context(), key).Val() != -1
		})
		for _, timer := range client.ZRange(r.Context(), prefix+"timers", 0, -1).Val() {
			if !strings.HasPrefix(timer, "worker\t") {
				left = append(left, "timer "+timer)
			}
		}
		return len(left) == 0 && client.HLen(r.Context(), prefix+"sessions").Val() == int64(len(r.workers))
	})
	for state, n := range r.counts() {
		equal(r.fleet, "the count of "+string(state)+" jobs", n, 0)
	}
}
