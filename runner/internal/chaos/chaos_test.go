//go:build linux

package chaos

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

var (
	chaosJobs   = flag.Int("chaos.jobs", 0, "how many jobs each chaos run has acknowledged; 0 skips them")
	chaosRounds = flag.Int("chaos.rounds", 1, "how many times a chaos run goes through its faults")
	chaosSeed   = flag.Uint64("chaos.seed", 1, "decides the jobs, the order of faults and their victims")
)

// faults are by name. Each is given the index of a worker, and returns once it is over.
type faults map[string]func(victim int)

// pastTheLease is how long a fault lasts that must cost a worker its jobs.
const pastTheLease = lease * 3 / 2

func newChaos(t *testing.T, start func() *schedtest.Server) (*run, faults) {
	t.Helper()
	if *chaosJobs == 0 {
		t.Skip("`make chaos` runs it")
	}
	r := newRun(t, start(), *chaosSeed)
	return r, faults{
		"SIGKILL": func(victim int) { r.replace(victim, (*worker).kill) },
		"SIGTERM": func(victim int) { r.replace(victim, (*worker).terminate) },
		"SIGSTOP": func(victim int) {
			r.workers[victim].signal(syscall.SIGSTOP)
			time.Sleep(pastTheLease)
			r.excusing(func() { r.workers[victim].signal(syscall.SIGCONT) })
		},
		"SCRIPT FLUSH": func(int) {
			client := r.server.Client(t, prefix)
			repeat(func() { r.must(client.ScriptFlush(t.Context()).Err()) })
		},
		"full memory": func(int) {
			client := r.server.Client(t, prefix)
			schedtest.Do(t, client, "config", "set", "maxmemory", "1")
			time.Sleep(pastTheLease)
			schedtest.Do(t, client, "config", "set", "maxmemory", "0")
		},
	}
}

func repeat(fault func()) {
	for range 20 {
		fault()
		time.Sleep(40 * time.Millisecond)
	}
}

// excusing runs a fault during which, and just after, a job that has lost its lease may still reach the sink.
func (r *run) excusing(fault func()) {
	from := time.Now()
	fault()
	r.excuses = append(r.excuses, span{from, time.Now().Add(lease / 2)})
}

// proxies puts each worker behind one, and the producer behind the last.
func (r *run) proxies() (all [4]*schedtest.Proxy) {
	for i := range all {
		all[i] = r.server.Proxy(r)
	}
	r.routes, r.producer = [3]*schedtest.Server{all[0].Server, all[1].Server, all[2].Server}, all[3].OpenNamespace(r, namespace)
	return all
}

// inflict brings on each fault in a random order, while its share of the jobs comes in.
func (r *run) inflict(all faults, jobs, rounds int) {
	r.start()
	random, names := rand.New(rand.NewPCG(*chaosSeed, 1)), slices.Sorted(maps.Keys(all))
	var producing sync.WaitGroup
	r.Cleanup(producing.Wait)
	for range rounds {
		random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		for _, name := range names {
			began := time.Now()
			producing.Go(func() { r.produce(jobs/rounds/len(names)+1, lease) })
			time.Sleep(lease/5 + time.Duration(random.Int64N(int64(lease/5))))
			all[name](random.IntN(len(r.workers)))
			producing.Wait()
			r.Logf("%s  %-14s %v", began.Format("15:04:05.000"), name, r.counts())
		}
	}
}

func (r *run) survive(all faults) {
	r.inflict(all, *chaosJobs, *chaosRounds)
	r.verify()
	r.checkRetention()
	for _, w := range r.workers {
		w.terminate()
	}
}

func TestChaosOnOneServer(t *testing.T) {
	r, all := newChaos(t, func() *schedtest.Server { return schedtest.Configured(t, "../../../docs/redis.conf") })
	proxies := r.proxies()
	each := func(fault func(*schedtest.Proxy)) func(int) {
		return func(int) {
			repeat(func() {
				for _, proxy := range proxies {
					fault(proxy)
				}
			})
		}
	}
	all["lost replies"] = each(func(p *schedtest.Proxy) { p.LoseReply(func() {}) })
	all["cuts"] = each((*schedtest.Proxy).Cut)
	all["stall"] = func(victim int) {
		proxies[3].Stall(func() { time.Sleep(lease / 5) })
		proxies[victim].Stall(func() { time.Sleep(pastTheLease) })
	}
	all["silence"] = func(victim int) {
		proxies[victim].Silence()
		proxies[3].Silence()
	}
	all["restart"] = func(victim int) {
		r.excusing(func() {
			r.server.Kill()
			time.Sleep(time.Duration(victim) * lease * 3 / 4) // within the lease, or past it
			r.server.Restart(t)
		})
	}
	r.survive(all)
}

func TestChaosOnSentinel(t *testing.T) {
	var sentinel *schedtest.Sentinel
	r, all := newChaos(t, func() *schedtest.Server {
		sentinel = schedtest.NewSentinel(t)
		return sentinel.Server
	})
	for name, failover := range map[string]func(testing.TB){"crash": sentinel.Crash, "switch": sentinel.Switch} {
		all[name] = func(int) {
			r.excusing(func() { failover(t) })
			time.Sleep(lease) // for every client to hear of it
			sentinel.Rejoin(t)
		}
	}
	r.survive(all)
}

func TestChaosOnCluster(t *testing.T) {
	var cluster *schedtest.Cluster
	r, all := newChaos(t, func() *schedtest.Server {
		cluster = schedtest.NewCluster(t)
		return cluster.Server
	})
	all["slot moves"] = func(victim int) {
		r.excusing(func() { cluster.MoveSlot(t, prefix, func() { time.Sleep(time.Duration(victim) * lease * 3 / 4) }) })
	}
	r.survive(all)
}

// A checker that cannot fail proves nothing. This builds a binary whose script takes
// any worker's word for a result, and delivers its reports after its lease has ended.
func TestChaosWithoutTheFenceIsCaught(t *testing.T) {
	r, _ := newChaos(t, func() *schedtest.Server { return schedtest.Redis(t) })
	original, err := filepath.Abs("../../../scheduler/lua/exchange.lua")
	r.must(err)
	text, err := os.ReadFile(original)
	r.must(err)
	script := string(text)
	for fence, gap := range map[string]string{
		"local session = takeSession(worker)": "local session = takeSession(worker) or { '0', '0', held = 1000 }",
		"if leases[i] == stored then":         "if true then",
	} {
		equal(r.fleet, "how often the script has "+fence, strings.Count(script, fence), 1)
		script = strings.Replace(script, fence, gap, 1)
	}
	dir := t.TempDir()
	unfenced, overlay := filepath.Join(dir, "exchange.lua"), filepath.Join(dir, "overlay.json")
	replacements, err := json.Marshal(map[string]map[string]string{"Replace": {original: unfenced}})
	r.must(err)
	r.must(os.WriteFile(unfenced, []byte(script), 0o600))
	r.must(os.WriteFile(overlay, replacements, 0o600))
	r.binary = filepath.Join(dir, "runner")
	r.must(execute(exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-overlay", overlay, "-o", r.binary, "../..")))

	proxies := r.proxies()
	r.start()
	// A stall may catch a worker with no report on its way, and then shows nothing.
	for try := range 40 {
		requests := make([]request, 3000)
		for i := range requests {
			requests[i].Name, requests[i].spec.Function = fmt.Sprint(try, "-", i), "free"
		}
		r.submit(requests)
		proxies[try%len(r.workers)].Stall(func() { time.Sleep(pastTheLease) })
		time.Sleep(lease / 5)
		r.drain()
		objections := r.check()
		if at := slices.IndexFunc(objections, func(o string) bool { return strings.Contains(o, "committed 2 times, want 1") }); at >= 0 {
			t.Logf("the checker made %d objections, such as: %s", len(objections), objections[at])
			return
		}
	}
	t.Fatal("the checker saw no result committed twice")
}
