package scheduler_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

func (h *harness) info(section, name string) int {
	h.t.Helper()
	_, rest, _ := strings.Cut(h.raw.Info(h.ctx, section).Val(), "\n"+name+":")
	text, _, _ := strings.Cut(rest, "\r")
	n, err := strconv.Atoi(text)
	h.must(err)
	return n
}

// commands counts what Redis runs meanwhile, inside scripts too.
func (h *harness) commands(do func()) int {
	before := h.info("stats", "total_commands_processed")
	do()
	return h.info("stats", "total_commands_processed") - before
}

// floods has n jobs fall due, lose their lease and expire, each all at once.
// moved is told how many jobs each script got through.
func (h *harness) floods(n int, payload []byte, moved func(int)) {
	h.deploy("f", func(s *settings) { s.KeepBytes = 1 << 40 })
	empty := func(state scheduler.State) {
		for left := h.count(state); left > 0; {
			swept, err := h.Sweep(h.ctx)
			h.must(err)
			now := h.count(state)
			if moved(left - now); left == now && swept.Wait > time.Second {
				h.t.Fatalf("%d jobs stay %s", left, state)
			}
			left = now
		}
	}
	h.addMany(n, func(i int) spec {
		return spec{Function: "f", Payload: payload, Delay: time.Millisecond, Lock: strconv.Itoa(i), Group: strconv.Itoa(i % 50)}
	})
	empty(scheduler.Scheduled)

	w := h.join()
	equal(h, "the jobs claimed", len(w.claim(n)), n)
	w.expire()
	empty(scheduler.Running)

	w = h.join()
	w.succeed(w.claim(n)...)
	equal(h, "the jobs that succeeded", h.count(scheduler.Succeeded), n)
	h.deploy("f", func(s *settings) { s.Keep = 0 })
	empty(scheduler.Succeeded)
	equal(h, "what was left behind", strings.Join(h.leftovers(), " "), "")
}

func TestFloodsGoInChunksAndLeaveNoMemoryBehind(t *testing.T) {
	t.Parallel()
	h := newHarness(t, schedtest.Redis(t))
	dataset := func() int { return h.info("memory", "used_memory") }
	baseline := dataset()
	h.floods(20_000, make([]byte, 1000), func(jobs int) {
		if jobs > 2000 {
			t.Fatalf("one script took on %d jobs", jobs)
		}
	})
	// The jobs took over 50 MB. Scripts, buffers and receipts stay.
	schedtest.Eventually(t, "memory to return to the baseline", func() bool { return dataset()-baseline < 4<<20 })
}

func TestManyGroupsCostWhatAFewDo(t *testing.T) {
	t.Parallel()
	cost := func(groups, jobs int) (claims, status int) {
		h := newHarness(t, schedtest.Redis(t))
		h.deploy("f", func(s *settings) { s.GroupConcurrency = 20 })
		h.addMany(jobs, func(i int) spec { return spec{Function: "f", Group: strconv.Itoa(i % groups)} })
		w := h.join()
		claims = h.commands(func() { equal(h, "the jobs claimed", len(w.claim(100)), 100) })
		return claims, h.commands(func() {
			_, err := h.Status(h.ctx)
			h.must(err)
		})
	}
	fewClaims, fewStatus := cost(10, 1000)
	manyClaims, manyStatus := cost(100_000, 100_000)
	if manyClaims > fewClaims*11/10 || manyStatus > fewStatus {
		t.Errorf("claims took %d commands with many groups and %d with few; status %d and %d", manyClaims, fewClaims, manyStatus, fewStatus)
	}
}

// BenchmarkLoad reports Redis's longest command under the heaviest loads, and fails if that is over 50 ms.
func BenchmarkLoad(b *testing.B) {
	run := func(name string, load func(*testing.B, *harness)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				h := newHarness(b, schedtest.Redis(b, "--slowlog-log-slower-than", "2000", "--slowlog-max-len", "1000000"))
				load(b, h)
				var longest redis.SlowLog
				for _, entry := range h.raw.SlowLogGet(h.ctx, -1).Val() {
					if entry.Duration > longest.Duration {
						longest = entry
					}
				}
				b.ReportMetric(longest.Duration.Seconds()*1000, "longest-ms")
				if longest.Duration > 50*time.Millisecond {
					b.Errorf("%v: %.300s", longest.Duration, fmt.Sprint(longest.Args))
				}
			}
		})
	}
	for _, size := range []int{10, 4000} {
		run(fmt.Sprintf("floods of %d B", size), func(_ *testing.B, h *harness) { h.floods(20_000, make([]byte, size), func(int) {}) })
	}
	run("payloads of 4 MiB", func(_ *testing.B, h *harness) {
		h.deploy("f", nil)
		body := make([]byte, scheduler.MaxPayload)
		h.addMany(300, func(int) spec { return spec{Function: "f", Payload: body, Delay: time.Millisecond} })
		h.until("the jobs to fall due", func() bool { return h.count(scheduler.Ready) == 300 })
		w := h.join()
		claims := w.claim(300)
		for _, claim := range claims {
			claim.Payload = body
		}
		w.succeed(claims...)
	})
	for _, jobs := range []int{500_000, 5_000_000} {
		run(fmt.Sprintf("backlog of %d", jobs), func(b *testing.B, h *harness) { backlog(b, h, jobs) })
	}
	run("children", func(b *testing.B, h *harness) {
		h.deploy("f", nil)
		h.deploy("child", nil)
		parent := h.add("parent", spec{})
		r := h.join().start("parent")
		h.must(r.Spawn(h.ctx, "all", children(200_000)))
		r.suspend(r.Await(h.ctx, "all"))
		h.do(scheduler.ActionCancel, parent)
		h.sweep()
		equal(h, "the jobs cancelled", h.count(scheduler.Cancelled), 200_001)
	})
}

// backlog has 1,000 functions, 10,000 triggers that all fall due, and so many jobs.
func backlog(b *testing.B, h *harness, jobs int) {
	var all []scheduler.Deployment
	for i := range 1000 {
		var triggers []scheduler.Trigger
		for j := range 10 {
			triggers = append(triggers, hourly(fmt.Sprintf("t%d.%d", i, j), nil))
		}
		all = append(all, deployment("f"+strconv.Itoa(i), nil, triggers...))
	}
	_, err := h.Deploy(h.ctx, all, scheduler.DeployOptions{})
	h.must(err)
	each := func(unit string, n int, do func()) {
		start := time.Now()
		do()
		b.ReportMetric(float64(time.Since(start).Microseconds())/float64(n), unit)
	}

	memory := h.info("memory", "used_memory")
	each("µs/enqueue", jobs, func() {
		for range jobs / 100_000 {
			h.addMany(100_000, func(i int) spec {
				return spec{Function: "f" + strconv.Itoa(i/100), Payload: []byte(`{"name":"Ada"}`), Priority: new(i % 3)}
			})
		}
	})
	b.ReportMetric(float64(h.info("memory", "used_memory")-memory)/float64(jobs), "B/job")

	for _, due := range h.raw.ZRangeWithScores(h.ctx, h.key("ticks"), 0, 0).Val() {
		for page := range int64(10) {
			var members []redis.Z
			for _, name := range h.raw.ZRange(h.ctx, h.key("ticks"), 1000*page, 1000*page+999).Val() {
				members = append(members, redis.Z{Member: name, Score: due.Score - 3600_000})
			}
			h.must(h.raw.ZAdd(h.ctx, h.key("ticks"), members...).Err())
		}
	}
	each("µs/tick", 10_000, h.sweep)
	equal(h, "the jobs ready", h.count(scheduler.Ready), jobs+10_000)
	each("µs/status", 1, func() { _, err = h.Status(h.ctx) })
	h.must(err)
	each("µs/page", 1, func() { _, err = h.List(h.ctx, scheduler.Filter{}, "", 50) })
	h.must(err)
	each("µs/triggers", 1, func() { _, err = h.Triggers(h.ctx) })
	h.must(err)
	w := h.join()
	each("µs/drain", 100_000, func() {
		for range 1000 {
			w.succeed(w.claim(100)...)
		}
	})
}
