//go:build linux

package chaos

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

// The limits that the checker holds a run to.
const (
	concurrency      = 4
	groupConcurrency = 2
	rateCount        = 4
	rateSpan         = 100 * time.Millisecond
)

const trigger = "every-second"

var functions = map[string]func(*settings){
	Derived:   func(*settings) {},
	"free":    func(*settings) {},
	"other":   func(s *settings) { s.Queue = "other" },
	"ticked":  func(*settings) {},
	"limited": func(s *settings) { s.Concurrency = concurrency },
	"grouped": func(s *settings) { s.GroupConcurrency = groupConcurrency },
	"rated":   func(s *settings) { s.Rate = scheduler.Rate{Count: rateCount, Per: scheduler.Duration(rateSpan)} },
}

// run is three workers under a mixed load, and the history of what was asked and seen.
type run struct {
	*fleet
	workers [3]*worker
	// routes are how each worker reaches Redis.
	routes   [3]*schedtest.Server
	producer *scheduler.Scheduler
	load     *rand.Rand
	made     int
	requests []request

	mu      sync.Mutex
	visits  []visit
	excuses []span // in which the sink may see a job that has lost its lease
}

// request is an enqueue, and its answer.
type request struct {
	Task
	spec   scheduler.JobSpec
	answer scheduler.Enqueued
}

type span struct{ from, to time.Time }

// visit is an attempt's time at the sink. Its scope is the lock or limit that it runs under.
type visit struct {
	span
	job, attempt, scope string
}

func newRun(t *testing.T, server *schedtest.Server, seed uint64) *run {
	t.Helper()
	r := &run{load: rand.New(rand.NewPCG(seed, 0)), routes: [3]*schedtest.Server{server, server, server}}
	r.fleet = newFleet(t, server, r.receive)
	r.producer = r.Scheduler
	for name, change := range functions {
		r.deploy(name, change)
	}
	r.must(r.AddTrigger(t.Context(), scheduler.Trigger{Name: trigger, Function: "ticked", Schedule: "* * * * * *", Missed: "all"}))
	return r
}

func (r *run) start(flags ...string) {
	for i := range r.workers {
		r.workers[i] = r.serve(r.routes[i], flags...)
	}
}

func (r *run) replace(i int, end func(*worker)) {
	r.Helper()
	equal(r.fleet, "whether the worker had ended by itself", r.workers[i].exited.Err() != nil, false)
	end(r.workers[i])
	r.workers[i] = r.serve(r.routes[i])
}

// receive keeps each visitor for long enough that another could be seen beside it.
func (r *run) receive(_ http.ResponseWriter, request *http.Request) {
	v := visit{job: request.FormValue("job"), attempt: request.FormValue("attempt"), scope: request.FormValue("scope")}
	v.from = time.Now()
	select {
	case <-time.After(3 * time.Millisecond):
	case <-request.Context().Done():
	}
	v.to = time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.visits = append(r.visits, v)
}

// scopeOf returns the lock or limit that a job runs under, if any.
func scopeOf(function, lock, group string) string {
	switch {
	case lock != "":
		return "lock " + lock
	case group != "":
		return "group " + group
	case function == "limited":
		return "function " + function
	}
	return ""
}

// invent returns the requests for one job.
func (r *run) invent() []request {
	r.made++
	q := request{Task: Task{Name: strconv.Itoa(r.made)}, spec: scheduler.JobSpec{Function: []string{"free", "other"}[r.load.IntN(2)]}}
	spec := &q.spec
	spec.Priority = new(r.load.IntN(5) - 2)
	if r.load.IntN(10) == 0 {
		spec.Delay = time.Duration(r.load.Int64N(int64(2 * time.Second)))
	}
	if r.load.IntN(20) == 0 {
		q.Failures = 1 + r.load.IntN(2)
	}
	switch percent := r.load.IntN(100); {
	case percent < 8:
		spec.Lock = fmt.Sprintf("{account}:%d", r.load.IntN(16))
		q.Raise = spec.Lock
	case percent < 12:
		spec.Function = "limited"
	case percent < 18:
		spec.Function, spec.Group = "grouped", fmt.Sprintf("tenant:{%d}", r.load.IntN(4))
	case percent < 19:
		spec.Function = "rated"
	case percent < 24:
		q.Steps, q.FollowUp = true, true
	case percent < 26:
		q.Steps, q.Children = true, 3
	case percent < 27:
		q.Padding = strings.Repeat("x", 5000)
	case percent < 28:
		q.FollowUp, q.Failures, spec.Retries = true, doomed, new(1)
	case percent < 33:
		spec.Key, spec.KeyWindow = q.Name, time.Second
		return []request{q, q}
	case percent < 45:
		q.FollowUp = true
	case percent < 75:
		q.Plain = true
	}
	if scope := scopeOf(spec.Function, spec.Lock, spec.Group); scope != "" {
		q.Visit = "scope=" + url.QueryEscape(scope)
	}
	return []request{q}
}

// doomed is more failures than any job has attempts.
const doomed = 1 << 20

// batch is few enough jobs for one script, so that the two requests for a key meet.
func (r *run) batch() (requests []request) {
	for range 50 {
		requests = append(requests, r.invent()...)
	}
	return requests
}

// submit records the answer to each request, and returns how many jobs were acknowledged.
func (r *run) submit(requests []request) (acknowledged int) {
	specs := make([]scheduler.JobSpec, len(requests))
	for i, q := range requests {
		specs[i] = q.spec
		specs[i].Payload = q.payload()
	}
	answers, _ := r.producer.EnqueueMany(r.Context(), specs) // each answer has its error
	for i, answer := range answers {
		if requests[i].answer = answer; answer.Err == nil && !answer.Duplicate {
			acknowledged++
		}
	}
	r.requests = append(r.requests, requests...)
	return acknowledged
}

// produce has so many jobs acknowledged, at an even pace over a length of time.
func (r *run) produce(jobs int, over time.Duration) {
	for made := 0; made < jobs && r.Context().Err() == nil; {
		made += r.submit(r.batch())
		time.Sleep(over * 50 / time.Duration(jobs))
	}
}

// drain stops the ticks, and waits for as long as jobs keep ending.
func (r *run) drain() {
	r.Helper()
	if err := r.DeleteTrigger(r.Context(), trigger); !errors.Is(err, scheduler.ErrNotFound) {
		r.must(err)
	}
	for ended, idle := int64(-1), false; !idle; {
		r.eventually(fmt.Sprint("more jobs to end, from ", r.counts()), func() bool {
			counts, before := r.counts(), ended
			ended = counts[scheduler.Succeeded] + counts[scheduler.Failed]
			idle = max(counts[scheduler.Scheduled], counts[scheduler.Waiting], counts[scheduler.Ready], counts[scheduler.Running]) <= 0
			return idle || ended > before
		})
		time.Sleep(20 * time.Millisecond)
	}
}

// verify lets the run end, and fails the test if the checker objects.
func (r *run) verify() {
	r.Helper()
	r.drain()
	objections := r.check()
	for _, objection := range objections[:min(len(objections), 20)] {
		r.Error(objection)
	}
	if len(objections) > 0 {
		r.Fatalf("%d objections in all", len(objections))
	}
}
