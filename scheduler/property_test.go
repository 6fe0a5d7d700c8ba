package scheduler_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"pgregory.net/rapid"

	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

// TestAgainstModel does random things to a namespace and to the model, and compares
// them after each. Pass -rapid.seed and -rapid.checks for another or a longer run.
func TestAgainstModel(t *testing.T) {
	given := map[string]bool{}
	flag.Visit(func(f *flag.Flag) { given[f.Name] = true })
	check := func(t *testing.T, server *schedtest.Server, checks string) {
		for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": checks, "rapid.steps": "60", "rapid.nofailfile": "true"} {
			if !given[name] {
				_ = flag.Set(name, value)
			}
		}
		rapid.Check(t, func(r *rapid.T) {
			h := newHarness(t, server)
			defer h.Close()
			defer h.raw.Close()
			h.t = r
			newMachine(r, h).run(r)
		})
	}
	t.Run("redis", func(t *testing.T) { check(t, schedtest.Redis(t), "60") })
	t.Run("embedded", func(t *testing.T) { check(t, schedtest.Embedded(t), "4") })
}

type machine struct {
	*harness
	model
	workers [2]worker
	claims  [2][]*scheduler.Claim
}

var (
	functionNames = []string{"f", "g", "h"}
	workerQueues  = [2][]string{nil, {"high", "default"}}
)

func pick[T any](r *rapid.T, name string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(r, name)
}

func newMachine(r *rapid.T, h *harness) *machine {
	m := &machine{harness: h, model: model{functions: map[string]*modelFunction{}, locks: map[string]*modelJob{}}}
	for _, name := range functionNames {
		fn := &modelFunction{settings: scheduler.DefaultSettings(), starts: map[string]int{}}
		hour := scheduler.Duration(time.Hour)
		fn.Rate = pick(r, "rate", scheduler.Rate{}, scheduler.Rate{}, scheduler.Rate{Count: 9, Per: hour})
		fn.GroupRate = pick(r, "group rate", scheduler.Rate{}, scheduler.Rate{}, scheduler.Rate{Count: 3, Per: hour})
		m.functions[name] = fn
		m.configure(r, name)
	}
	for i := range m.workers {
		m.workers[i] = h.join(workerQueues[i]...)
	}
	return m
}

func (m *machine) run(r *rapid.T) {
	defer func() {
		for _, w := range m.workers {
			w.StopWaiting()
		}
	}()
	r.Repeat(map[string]func(*rapid.T){
		"":        m.compare,
		"enqueue": m.enqueue, "enqueue too": m.enqueue, "enqueue more": m.enqueue,
		"claim": m.claim, "claim too": m.claim, "report": m.report, "report too": m.report,
		"control": m.control, "kill": m.kill,
		"deploy": func(r *rapid.T) { m.configure(r, pick(r, "function", functionNames...)) },
		"pause": func(r *rapid.T) {
			name, paused := pick(r, "function", functionNames...), pick(r, "paused", false, false, true)
			m.must(m.PauseFunction(m.ctx, name, paused))
			m.functions[name].paused = paused
		},
	})
	for _, w := range m.workers {
		w.die()
	}
	_, err := m.ApplyAll(m.ctx, scheduler.ActionDelete, scheduler.Filter{}, false, nil)
	m.must(err)
	m.settle()
	left := slices.DeleteFunc(m.leftovers(), func(key string) bool { return strings.HasPrefix(key, "timer seat") })
	equal(m.harness, "what is left once every job is deleted", strings.Join(left, " "), "")
}

func (m *machine) configure(r *rapid.T, name string) {
	fn := m.functions[name]
	fn.Queue, fn.Priority = pick(r, "queue", "default", "default", "high", "other"), pick(r, "priority", 0, 0, 1)
	fn.Concurrency, fn.GroupConcurrency = pick(r, "concurrency", 0, 0, 1, 2), pick(r, "group concurrency", 0, 0, 1)
	fn.MaxQueued, fn.GroupMaxQueued = pick(r, "max queued", 0, 0, 8), pick(r, "group max queued", 0, 0, 3)
	m.deploy(name, func(s *settings) { *s = fn.settings })
}

func (m *machine) anyJob(r *rapid.T) *modelJob {
	if len(m.jobs) == 0 {
		r.Skip("there are no jobs")
	}
	return m.jobs[rapid.IntRange(0, len(m.jobs)-1).Draw(r, "job")]
}

func (m *machine) enqueue(r *rapid.T) {
	s := spec{
		Function: pick(r, "function", functionNames...), Priority: pick(r, "priority", nil, nil, new(-1), new(2)),
		Group: pick(r, "group", "", "a", "b"), Lock: pick(r, "lock", "", "x", "x", "y"), Key: pick(r, "key", "", "", "", "k"),
	}
	switch pick(r, "extra", "", "", "", "", "delay", "window", "debounce", "after") {
	case "delay":
		s.Delay = pick(r, "delay", time.Millisecond, time.Hour)
	case "window":
		s.Key, s.KeyWindow = "k", time.Hour
	case "debounce":
		s.Key, s.Debounce = "k", pick(r, "debounce", time.Millisecond, time.Hour)
	case "after":
		s.After = slices.Compact([]string{m.anyJob(r).id, m.anyJob(r).id})
	}
	made, err := m.Enqueue(m.ctx, s)
	owner := m.keyOwner(s.Function, s.Key)
	switch {
	case owner != nil && (s.Debounce == 0 || owner.final == "" && owner.attempts == 0 && !owner.running):
		m.must(err)
		equal(m.harness, "the duplicate's id", made.ID, owner.id)
		if s.Debounce > 0 {
			owner.delayed = s.Debounce == time.Hour
			m.unlock(owner)
		}
	case m.full(s):
		m.refused(err, scheduler.ErrQueueFull)
	default:
		m.must(err)
		equal(m.harness, "whether it is a duplicate", made.Duplicate, false)
		job := &modelJob{spec: s, unmet: s.After, id: made.ID, priority: m.functions[s.Function].Priority, delayed: s.Delay+s.Debounce == time.Hour}
		if s.Priority != nil {
			job.priority = *s.Priority
		}
		m.jobs = append(m.jobs, job)
		m.launch(job)
	}
}

func (m *machine) claim(r *rapid.T) {
	i := pick(r, "worker", 0, 1)
	for range pick(r, "claims", 1, 1, 3) {
		candidates, claims := m.candidates(workerQueues[i]), m.workers[i].claim(1)
		if claims == nil {
			equal(m.harness, "what could run when nothing was claimed", strings.Join(candidates, " "), "")
			return
		}
		if !slices.Contains(candidates, claims[0].ID) {
			r.Fatalf("claimed %s, want one of %v", claims[0].ID, candidates)
		}
		job := m.find(claims[0].ID)
		equal(m.harness, "the attempt", claims[0].Attempt, job.attempts+1)
		if job.running = true; job.Lock != "" {
			m.locks[job.Lock] = job
		}
		m.spend(job, 1)
		m.claims[i] = append(m.claims[i], claims...)
		m.settle()
	}
}

func (m *machine) report(r *rapid.T) {
	i := pick(r, "worker", 0, 1)
	if len(m.claims[i]) == 0 {
		r.Skip("it holds nothing")
	}
	at := rapid.IntRange(0, len(m.claims[i])-1).Draw(r, "claim")
	report := scheduler.Report{Claim: m.claims[i][at], Verb: pick(r, "verb",
		scheduler.VerbSucceed, scheduler.VerbSucceed, scheduler.VerbFail, scheduler.VerbRetry, scheduler.VerbDefer, scheduler.VerbInterrupt, scheduler.VerbRelease)}
	if report.Verb == scheduler.VerbRetry || report.Verb == scheduler.VerbDefer {
		report.Delay = pick(r, "delay", 0, time.Millisecond, time.Hour)
	}
	m.claims[i] = slices.Delete(m.claims[i], at, at+1)
	job, overruled := m.find(report.Claim.ID), m.workers[i].report(report)
	equal(m.harness, "whether the report was overruled", overruled != nil, job.cancelled)
	job.running, job.delayed = false, report.Delay == time.Hour
	job.attempts++
	switch {
	case job.cancelled:
		m.finish(job, scheduler.Cancelled)
	case report.Verb == scheduler.VerbSucceed:
		m.finish(job, scheduler.Succeeded)
	case report.Verb == scheduler.VerbFail:
		m.finish(job, scheduler.Failed)
	case report.Verb == scheduler.VerbRelease:
		job.attempts--
		m.spend(job, -1)
		if job.attempts == 0 {
			m.unlock(job)
		}
	}
}

func (m *machine) kill(r *rapid.T) {
	i := pick(r, "worker", 0, 1)
	if len(m.claims[i]) == 1 && m.claims[i][0].Suspect {
		r.Skip("strikes have a test of their own")
	}
	m.workers[i].die()
	m.workers[i].StopWaiting()
	for _, claim := range m.claims[i] {
		job := m.find(claim.ID)
		if job.running, job.attempts = false, job.attempts+1; job.cancelled {
			m.finish(job, scheduler.Cancelled)
		}
	}
	m.workers[i], m.claims[i] = m.join(workerQueues[i]...), nil
}

func (m *machine) control(r *rapid.T) {
	job, action := m.anyJob(r), pick(r, "action", scheduler.ActionCancel, scheduler.ActionRetry, scheduler.ActionDelete)
	if job.running && action != scheduler.ActionRetry {
		// Apply would wait for the worker, so leave the order as it does.
		m.must(m.raw.HSet(m.ctx, m.key("cancelling"), job.id, "cancel").Err())
		job.cancelled = true
		return
	}
	applied, err := m.Apply(m.ctx, action, job.id)
	m.must(err)
	owner := m.keyOwner(job.Function, job.Key)
	retriable := (job.final == scheduler.Failed || job.final == scheduler.Cancelled) && (owner == nil || owner.final != "") &&
		!slices.ContainsFunc(job.unmet, func(id string) bool { return m.find(id) == nil })
	if action == scheduler.ActionCancel && job.final != "" || action == scheduler.ActionRetry && !retriable {
		m.refused(applied[0].Err, scheduler.ErrConflict)
		return
	}
	m.must(applied[0].Err)
	if action == scheduler.ActionRetry {
		job.delayed = false
		m.launch(job)
	} else if job.final == "" {
		m.finish(job, scheduler.Cancelled)
	}
	if action == scheduler.ActionDelete {
		m.jobs = slices.DeleteFunc(m.jobs, func(j *modelJob) bool { return j == job })
	}
}

// settle waits out the short delays, and has chores that are moments away run now.
func (m *machine) settle() {
	m.until("what is due in a moment", func() bool {
		soon := &redis.ZRangeBy{Min: "-inf", Max: fmt.Sprint(time.Now().Add(time.Minute).UnixMilli())}
		chores := m.raw.ZRangeArgs(m.ctx, redis.ZRangeArgs{Key: m.key("timers"), Start: soon.Min, Stop: soon.Max, ByScore: true}).Val()
		for _, chore := range chores {
			m.must(m.raw.ZAdd(m.ctx, m.key("timers"), redis.Z{Member: chore, Score: 1}).Err())
		}
		return len(chores) == 0 && m.raw.ZCount(m.ctx, m.key("delayed"), soon.Min, soon.Max).Val() == 0
	})
}

func (m *machine) compare(r *rapid.T) {
	m.settle()
	page, err := m.List(m.ctx, scheduler.Filter{}, "", 1000)
	m.must(err)
	equal(m.harness, "the number of jobs", len(page.Jobs), len(m.jobs))
	counts, err := m.Counts(m.ctx)
	m.must(err)
	for _, job := range page.Jobs {
		if want := m.find(job.ID).states(); !slices.Contains(want, job.State) {
			r.Fatalf("job %s is %s, want %v", job.ID, job.State, want)
		}
		counts[job.State]--
	}
	for state, surplus := range counts {
		equal(m.harness, "the surplus in the count of "+string(state), surplus, 0)
	}
}
