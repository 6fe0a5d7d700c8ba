package scheduler_test

import (
	"slices"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

// model is the scheduler's rules, written as plainly as they can be.
type model struct {
	jobs      []*modelJob // in order of enqueue
	functions map[string]*modelFunction
	locks     map[string]*modelJob
}

type modelFunction struct {
	settings
	paused bool
	starts map[string]int // within the rate's span: by group, and under "*" in all
}

type modelJob struct {
	spec
	id        string
	priority  int
	final     scheduler.State
	delayed   bool // for longer than any test runs
	running   bool
	attempts  int
	ownsKey   bool
	needs     []*modelJob
	unmet     []string // of After, when it ended
	cancelled bool     // while it runs
}

func (m *model) count(test func(*modelJob) bool) (n int) {
	for _, job := range m.jobs {
		if test(job) {
			n++
		}
	}
	return n
}

func (m *model) find(id string) *modelJob {
	if at := slices.IndexFunc(m.jobs, func(j *modelJob) bool { return j.id == id }); at >= 0 {
		return m.jobs[at]
	}
	return nil
}

func (m *model) keyOwner(function, key string) *modelJob {
	if at := slices.IndexFunc(m.jobs, func(j *modelJob) bool { return j.ownsKey && j.Function == function && j.Key == key }); at >= 0 {
		return m.jobs[at]
	}
	return nil
}

func reached(n, limit int) bool { return limit > 0 && n >= limit }

func (m *model) full(s spec) bool {
	fn := m.functions[s.Function]
	queued := func(j *modelJob) bool { return j.final == "" && j.Function == s.Function }
	return reached(m.count(queued), fn.MaxQueued) ||
		s.Group != "" && reached(m.count(func(j *modelJob) bool { return queued(j) && j.Group == s.Group }), fn.GroupMaxQueued)
}

// launch starts a new or retried job.
func (m *model) launch(job *modelJob) {
	job.final, job.needs = "", nil
	if job.Key != "" {
		if owner := m.keyOwner(job.Function, job.Key); owner != nil {
			owner.ownsKey = false
		}
		job.ownsKey = true
	}
	for _, id := range job.unmet {
		if other := m.find(id); other.final != scheduler.Succeeded {
			job.needs = append(job.needs, other)
		}
	}
	if slices.ContainsFunc(job.needs, func(other *modelJob) bool { return other.final != "" }) {
		m.finish(job, scheduler.Failed)
	}
}

func (m *model) unlock(job *modelJob) {
	if m.locks[job.Lock] == job {
		delete(m.locks, job.Lock)
	}
}

func (m *model) finish(job *modelJob, state scheduler.State) {
	job.unmet = nil
	for _, other := range job.needs {
		job.unmet = append(job.unmet, other.id)
	}
	job.final, job.running, job.cancelled, job.needs = state, false, false, nil
	job.ownsKey = job.ownsKey && job.KeyWindow > 0
	m.unlock(job)
	for _, other := range m.jobs {
		if at := slices.Index(other.needs, job); at >= 0 && state == scheduler.Succeeded {
			other.needs = slices.Delete(other.needs, at, at+1)
		} else if at >= 0 {
			m.finish(other, scheduler.Failed)
		}
	}
}

func (j *modelJob) due() bool { return j.final == "" && !j.running && !j.delayed && len(j.needs) == 0 }

// blocked reports whether a job's function or group is paused or at a limit.
func (m *model) blocked(job *modelJob) bool {
	fn := m.functions[job.Function]
	running := func(j *modelJob) bool { return j.running && j.Function == job.Function }
	inGroup := func(j *modelJob) bool { return running(j) && j.Group == job.Group }
	return fn.paused || reached(m.count(running), fn.Concurrency) || reached(fn.starts["*"], fn.Rate.Count) ||
		job.Group != "" && (reached(m.count(inGroup), fn.GroupConcurrency) || reached(fn.starts[job.Group], fn.GroupRate.Count))
}

func (j *modelJob) ahead(other *modelJob) bool {
	return j.priority > other.priority || j.priority == other.priority && j.id < other.id
}

func (m *model) runnable(job *modelJob) bool {
	if !job.due() || m.blocked(job) {
		return false
	}
	if holder := m.locks[job.Lock]; holder != nil || job.Lock == "" {
		return holder == nil || holder == job
	}
	return m.count(func(j *modelJob) bool { return j.Lock == job.Lock && j.due() && !m.blocked(j) && j.ahead(job) }) == 0
}

// candidates returns the jobs that may be claimed next: which of them is a matter of turns.
func (m *model) candidates(queues []string) (ids []string) {
	rank := func(j *modelJob) int { // lower is better, and negative is not served
		if len(queues) == 0 {
			return 0
		}
		return slices.Index(queues, m.functions[j.Function].Queue)
	}
	all := slices.DeleteFunc(slices.Clone(m.jobs), func(j *modelJob) bool { return !m.runnable(j) || rank(j) < 0 })
	for _, job := range all {
		if !slices.ContainsFunc(all, func(j *modelJob) bool {
			return rank(j) < rank(job) || rank(j) == rank(job) && j.priority > job.priority ||
				j.Function == job.Function && j.Group == job.Group && j.ahead(job)
		}) {
			ids = append(ids, job.id)
		}
	}
	return ids
}

func (m *model) spend(job *modelJob, starts int) {
	fn := m.functions[job.Function]
	fn.starts["*"] += starts
	fn.starts[job.Group] += starts
}

// states returns what Redis may call a job. One in line for a lock is either.
func (j *modelJob) states() []scheduler.State {
	switch {
	case j.final != "":
		return []scheduler.State{j.final}
	case j.running:
		return []scheduler.State{scheduler.Running}
	case len(j.needs) > 0:
		return []scheduler.State{scheduler.Waiting}
	case j.delayed:
		return []scheduler.State{scheduler.Scheduled}
	case j.Lock != "":
		return []scheduler.State{scheduler.Ready, scheduler.Waiting}
	}
	return []scheduler.State{scheduler.Ready}
}
