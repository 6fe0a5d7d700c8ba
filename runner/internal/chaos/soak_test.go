//go:build linux

package chaos

import (
	"flag"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

var soakFor = flag.Duration("soak", 0, "how long the soak lasts; 0 skips it")

// Under a steady load, with a new module every few seconds, a worker must not grow.
func TestSoak(t *testing.T) {
	if *soakFor == 0 {
		t.Skip("`make soak` runs it")
	}
	const jobsPerSecond, redeployEvery, noise = 250, 10 * time.Second, 0.2
	r := newRun(t, schedtest.Redis(t), 1)
	t.Setenv("XDG_CACHE_HOME", t.TempDir()) // for all the modules that follow
	w := r.serve(r.server, append(patient, "--listen", "127.0.0.1:0")...)
	w.logs("listening", 1)
	address := regexp.MustCompile(`"address":"([^"]+)"`).FindStringSubmatch(w.log())[1]

	gauges := []string{"process_resident_memory_bytes", "go_goroutines", "process_open_fds"}
	samples, module, deploys, jobs := map[string][]float64{}, r.module, 0, 0
	for began := time.Now(); time.Since(began) < *soakFor || deploys < 4; deploys++ {
		// A custom section makes it another module.
		name := strconv.FormatInt(time.Now().UnixNano(), 10)
		r.module = slices.Concat(module, []byte{0, byte(len(name) + 1), byte(len(name))}, []byte(name))
		for name, change := range functions {
			r.deploy(name, func(s *settings) {
				change(s)
				s.Keep, s.KeepFailed = scheduler.Duration(time.Minute), scheduler.Duration(time.Minute)
			})
		}
		r.produce(jobsPerSecond*int(redeployEvery.Seconds()), redeployEvery)
		jobs, r.requests = jobs+len(r.requests), nil
		metrics := r.get("http://" + address + "/metrics")
		for _, gauge := range gauges {
			value, err := strconv.ParseFloat(regexp.MustCompile(`(?m)^` + gauge + ` (.+)$`).FindStringSubmatch(metrics)[1], 64)
			r.must(err)
			samples[gauge] = append(samples[gauge], value)
		}
	}
	r.drain()
	w.terminate()
	t.Logf("%d requests, %d deploys of %d functions", jobs, deploys, len(functions))
	for _, gauge := range gauges {
		// Jobs in flight raise a sample, but only a leak raises the lowest. The first
		// quarter is for pools and the heap to reach their size.
		var lows []float64
		for quarter := range 4 {
			lows = append(lows, slices.Min(samples[gauge][quarter*deploys/4:(quarter+1)*deploys/4]))
		}
		if t.Logf("%s, the lowest in each quarter: %.0f", gauge, lows); lows[3] > lows[1]*(1+noise) {
			t.Errorf("%s grew: %.0f", gauge, samples[gauge])
		}
	}
}

func (f *fleet) get(url string) string {
	f.Helper()
	response, err := http.Get(url)
	f.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	f.must(err)
	return string(body)
}
