package telemetry_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/wasmrunner/wasm-runner/runner/internal/api/apitest"
	"github.com/wasmrunner/wasm-runner/runner/internal/worker"
	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

func scrape(stack *apitest.Stack) string {
	answer := httptest.NewRecorder()
	stack.Telemetry.Handler().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return answer.Body.String()
}

// value returns a series' value, or -1 if there is no such series.
func value(scraped, series string) float64 {
	_, rest, _ := strings.Cut(scraped, "\n"+series+" ")
	text, _, _ := strings.Cut(rest, "\n")
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		return number
	}
	return -1
}

func TestMetricsFollowRealWork(t *testing.T) {
	ctx, s := t.Context(), schedtest.Embedded(t).Open(t)
	stack := apitest.Start(t, s)
	apitest.Deploy(t, s, "guest", func(settings *scheduler.Settings) { settings.Backoff = 0 })
	apitest.Deploy(t, s, "held")
	apitest.Deploy(t, s, "timed")
	apitest.Check(t, s.PauseFunction(ctx, "held", true))
	apitest.Check(t, s.AddTrigger(ctx, scheduler.Trigger{Name: "often", Function: "timed", Schedule: "@every 1s"}))
	apitest.Check(t, s.AddTrigger(ctx, scheduler.Trigger{Name: "stuck", Function: "held", Schedule: "@every 1s", Overlap: "skip"}))
	_, err := s.EnqueueMany(ctx, []scheduler.JobSpec{
		{Function: "guest", Group: "a-tenant"}, {Function: "guest"}, {Function: "held"},
		{Function: "guest", Payload: []byte(`{"fail": "no", "block_ms": 30}`), Retries: new(2)},
	})
	apitest.Check(t, err)
	stack.Work()

	for series, want := range map[string]float64{
		`runner_attempts_total{function="guest",outcome="succeeded"}`:      2,
		`runner_attempts_total{function="guest",outcome="failed"}`:         3,
		`runner_jobs_finished_total{function="guest",outcome="succeeded"}`: 2,
		`runner_jobs_finished_total{function="guest",outcome="failed"}`:    1,
		`runner_jobs_finished_total{function="timed",outcome="failed"}`:    0,
		`runner_run_seconds_count{function="guest"}`:                       5,
		`runner_wait_seconds_count{function="guest"}`:                      5,
		`runner_jobs{function="guest",state="failed"}`:                     1,
		`runner_jobs{function="held",state="ready"}`:                       2,
		`runner_oldest_ready_age_seconds{function="guest"}`:                0,
		`runner_function_paused{function="held"}`:                          1,
		`runner_trigger_last_success_timestamp_seconds{trigger="stuck"}`:   0,
		`runner_ticks_fired_total{trigger="stuck"}`:                        1,
		`runner_workers`:  1,
		`runner_redis_up`: 1,
	} {
		schedtest.Eventually(t, fmt.Sprint(series, " to be ", want), func() bool { return value(scrape(stack), series) == want })
	}
	for series, least := range map[string]float64{
		`runner_run_seconds_sum{function="guest"}`:                       0.09,
		`runner_oldest_ready_age_seconds{function="held"}`:               0.09,
		`runner_ticks_skipped_total{reason="overlap",trigger="stuck"}`:   1,
		`runner_trigger_last_success_timestamp_seconds{trigger="often"}`: float64(time.Now().Add(-time.Hour).Unix()),
		`runner_tick_lateness_seconds_count`:                             1,
		`runner_instance_starts_total`:                                   1,
	} {
		schedtest.Eventually(t, fmt.Sprint(series, " to reach ", least), func() bool { return value(scrape(stack), series) >= least })
	}

	scraped := scrape(stack)
	if problems, err := promlint.New(strings.NewReader(scraped)).Lint(); err != nil || len(problems) > 0 || strings.Contains(scraped, "a-tenant") {
		t.Errorf("problems %v (%v), or a group as a label", problems, err)
	}
	manual, err := os.ReadFile("../../../docs/monitoring.md")
	apitest.Check(t, err)
	for _, match := range regexp.MustCompile(`# TYPE (runner_\w+)`).FindAllStringSubmatch(scraped, -1) {
		if !strings.Contains(string(manual), "`"+match[1]+"`") {
			t.Errorf("docs/monitoring.md lacks %s", match[1])
		}
	}
}

func TestLabelsAreBounded(t *testing.T) {
	stack := apitest.Start(t, schedtest.Embedded(t).Open(t))
	for _, observer := range stack.Telemetry.Observers() {
		observer.LeaseLost(3)
		for i := range 2000 {
			observer.AttemptEnded(&worker.Ended{Function: fmt.Sprint("f", i%1000), Outcome: scheduler.OutcomeSucceeded, Final: true})
		}
	}
	scraped := scrape(stack)
	got := [4]float64{
		float64(strings.Count(scraped, "\nrunner_run_seconds_count")), value(scraped, `runner_run_seconds_count{function="f0"}`),
		value(scraped, `runner_run_seconds_count{function="(other)"}`), value(scraped, "runner_lost_leases_total"),
	}
	if want := [4]float64{251, 2, 1500, 3}; got != want {
		t.Errorf("series, attempts of the first, attempts of the others and lost leases are %v, want %v", got, want)
	}
}
