//go:build linux

package chaos

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

// caller is an attempt that waits at the sink until it is let go.
type caller struct {
	job     string
	attempt int
	leave   chan struct{}
}

// gated is a fleet whose test decides when each visit ends.
type gated struct {
	*fleet
	callers chan caller
}

var visiting = Task{Name: "job", Visit: "wait"}

func newGated(t *testing.T, serverArgs ...string) gated {
	t.Helper()
	t.Parallel()
	callers := make(chan caller, 100)
	f := newFleet(t, schedtest.Redis(t, serverArgs...), func(_ http.ResponseWriter, r *http.Request) {
		attempt, _ := strconv.Atoi(r.FormValue("attempt"))
		c := caller{job: r.FormValue("job"), attempt: attempt, leave: make(chan struct{})}
		callers <- c
		select {
		case <-c.leave:
		case <-r.Context().Done():
		}
	})
	f.deploy("f", func(s *settings) { s.Retries = 0 })
	return gated{fleet: f, callers: callers}
}

func (g gated) next() caller {
	g.Helper()
	g.eventually("a job to visit the sink", func() bool { return len(g.callers) > 0 })
	return <-g.callers
}

func outcomes(job *scheduler.Job) string {
	var all []string
	for _, attempt := range job.History {
		all = append(all, string(attempt.Outcome))
	}
	return strings.Join(all, " ")
}

// patient is for a worker that must keep its lease however busy the machine is.
var patient = []string{"--lease", "30s"}

func TestFrozenWorkerWakesTooLate(t *testing.T) {
	g := newGated(t)
	frozen := g.serve(g.server)
	id := g.add(Task{Name: "job", Visit: "wait", FollowUp: true}, scheduler.JobSpec{Lock: "lock"})
	stale := g.next()
	frozen.signal(syscall.SIGSTOP)
	close(stale.leave)
	g.serve(g.server, patient...)
	current := g.next()
	behind := g.add(Task{Name: "behind"}, scheduler.JobSpec{Lock: "lock"})

	frozen.signal(syscall.SIGCONT)
	frozen.logs("lost the lease", 1)
	frozen.logs("worker is ready", 2)
	equal(g.fleet, "the job's state", g.job(id).State, scheduler.Running)
	equal(g.fleet, "the state of the next with its lock", g.job(behind).State, scheduler.Waiting)
	equal(g.fleet, "the counter", g.counter("job"), "")

	close(current.leave)
	job := g.becomes(id, scheduler.Succeeded)
	equal(g.fleet, "the history", outcomes(job), "lost succeeded")
	equal(g.fleet, "the attempt whose output was kept", string(job.Output), "2")
	g.eventually("the other two jobs", func() bool { return g.counts()[scheduler.Succeeded] == 3 })
	equal(g.fleet, "the total", g.counter(Total), "3")
}

func TestJobThatKillsItsWorkersFailsAlone(t *testing.T) {
	g := newGated(t)
	neighbours := []string{g.add(visiting, scheduler.JobSpec{})}
	killer := g.add(visiting, scheduler.JobSpec{})
	neighbours = append(neighbours, g.add(visiting, scheduler.JobSpec{}), g.add(visiting, scheduler.JobSpec{}))
	for range 2 { // all four go down together
		w := g.serve(g.server)
		for range 4 {
			g.next()
		}
		w.kill()
	}
	w := g.serve(g.server)
	g.eventually("every job to end", func() bool {
		if len(g.callers) > 0 {
			if c := g.next(); c.job != killer {
				close(c.leave)
			} else {
				w.kill()
				w = g.serve(g.server)
			}
		}
		counts := g.counts()
		return counts[scheduler.Succeeded]+counts[scheduler.Failed] == 4
	})
	job := g.becomes(killer, scheduler.Failed)
	equal(g.fleet, "whether the error blames the job", strings.Contains(job.Error, "worker"), true)
	for _, id := range neighbours {
		g.becomes(id, scheduler.Succeeded)
	}
}

func TestShutdownFinishesShortJobsAndPutsBackLongOnes(t *testing.T) {
	g := newGated(t)
	for name, cutShort := range map[string]func(*worker){
		"2s": func(*worker) {},
		"1h": func(w *worker) { w.signal(syscall.SIGINT) },
	} {
		w := g.serve(g.server, append(patient, "--shutdown-grace", name)...)
		g.add(visiting, scheduler.JobSpec{})
		g.add(visiting, scheduler.JobSpec{})
		short, long := g.next(), g.next()
		w.signal(syscall.SIGTERM)
		w.logs("waiting for running jobs", 1)
		close(short.leave)
		g.becomes(short.job, scheduler.Succeeded)
		cutShort(w)
		w.exits()
		equal(g.fleet, "the long job's state", g.job(long.job).State, scheduler.Ready)

		w = g.serve(g.server, patient...)
		close(g.next().leave)
		equal(g.fleet, "the long job's history", outcomes(g.becomes(long.job, scheduler.Succeeded)), "interrupted succeeded")
		w.terminate()
	}
}

func TestIdleWorkerExitsAtOnce(t *testing.T) {
	g := newGated(t)
	w := g.serve(g.server, patient...)
	g.becomes(g.add(Task{Plain: true}, scheduler.JobSpec{}), scheduler.Succeeded)
	client := g.server.Client(t, "")
	g.eventually("the worker to block", func() bool { return strings.Contains(client.Info(t.Context(), "clients").Val(), "blocked_clients:1") })
	began := time.Now()
	w.terminate()
	if took := time.Since(began); took > time.Second {
		t.Errorf("it took %v", took)
	}
	workers, err := g.Workers(t.Context())
	g.must(err)
	equal(g.fleet, "the number of workers", len(workers), 0)
}

// cpu returns how much the worker has used.
func (w *worker) cpu() time.Duration {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", w.cmd.Process.Pid))
	w.f.must(err)
	fields := strings.Fields(string(stat))
	user, _ := strconv.Atoi(fields[13])
	system, _ := strconv.Atoi(fields[14])
	return time.Duration(user+system) * 10 * time.Millisecond
}

func TestWorkerOutlastsRedis(t *testing.T) {
	g := newGated(t, "--appendonly", "yes", "--appendfsync", "always")
	w := g.serve(g.server)
	id := g.add(visiting, scheduler.JobSpec{})
	g.next()
	g.server.Kill()
	w.logs("lost the lease", 1)

	const span = 3 * time.Second // over which the worker is measured
	cpu, log := w.cpu(), w.log()
	time.Sleep(span)
	if used := w.cpu() - cpu; used > span/20 {
		t.Errorf("it used %v of CPU in %v", used, span)
	}
	if lines := strings.TrimPrefix(w.log(), log); strings.Count(lines, "\n") > 1 {
		t.Errorf("it logged in %v:\n%s", span, lines)
	}

	g.server.Restart(t)
	close(g.next().leave)
	g.becomes(id, scheduler.Succeeded)
	equal(g.fleet, "the counter", g.counter("job"), "1")
}

func TestOneJobATickWhileWorkersRestart(t *testing.T) {
	t.Parallel()
	r := newRun(t, schedtest.Redis(t), 1)
	r.start()
	for i := range 4 {
		ticks := r.counts()[scheduler.Succeeded]
		r.eventually("a tick", func() bool { return r.counts()[scheduler.Succeeded] > ticks })
		r.replace(i%len(r.workers), []func(*worker){(*worker).terminate, (*worker).kill}[i%2])
	}
	r.verify()
}

func TestEffectsCommitOnceWhileWorkersAreKilled(t *testing.T) {
	t.Parallel()
	const jobs, kills = 10_000, 8
	r := newRun(t, schedtest.Redis(t), 1)
	r.must(r.DeleteTrigger(t.Context(), trigger))
	random := rand.New(rand.NewPCG(1, 1))
	var requests []request
	for i := range jobs {
		task := Task{Name: strconv.Itoa(i), FollowUp: true, Failures: max(0, random.IntN(20)-17)}
		requests = append(requests, request{Task: task, spec: scheduler.JobSpec{Function: "free"}})
	}
	equal(r.fleet, "the number acknowledged", r.submit(requests), jobs)
	r.start()
	for i := range int64(kills) {
		r.eventually("more jobs to succeed", func() bool { return r.counts()[scheduler.Succeeded] > (i+1)*2*jobs/(kills+2) })
		r.replace(random.IntN(len(r.workers)), (*worker).kill)
	}
	r.verify()
	followUps, err := r.Function(t.Context(), Derived)
	r.must(err)
	equal(r.fleet, "the number of follow-ups", followUps.Jobs[scheduler.Succeeded], jobs)
	equal(r.fleet, "the total, to which each job and each follow-up added 1", r.counter(Total), strconv.Itoa(2*jobs))
}
