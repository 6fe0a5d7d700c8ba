package dashboard_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/wasmrunner/wasm-runner/runner/internal/api/apitest"
	"github.com/wasmrunner/wasm-runner/runner/internal/dashboard"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

func TestFilesAreServedUnderAStrictPolicy(t *testing.T) {
	mux := http.NewServeMux()
	dashboard.Register(mux)
	for path, contentType := range map[string]string{"/": "text/html", "/static/js/app.js": "text/javascript", "/static/css/base.css": "text/css"} {
		answer := httptest.NewRecorder()
		mux.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
		policy := answer.Header().Get("Content-Security-Policy")
		if answer.Code != http.StatusOK || !strings.HasPrefix(answer.Header().Get("Content-Type"), contentType) ||
			!strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s: status %d with %v", path, answer.Code, answer.Header())
		}
	}
}

func TestInABrowser(t *testing.T) {
	browser := startBrowser(t)
	for name, test := range map[string]func(tab){
		"signing in": signingIn, "empty pages": emptyPages, "functions": functionPages, "jobs": jobPages,
		"a long search": longSearch, "triggers": triggerPages, "live work": liveWork, "schedules in words": schedulesInWords,
	} {
		t.Run(name, func(t *testing.T) { test(openTab(t, browser)) })
	}
}

func signingIn(b tab) {
	b.until("!location.href.includes('token')")
	b.press("Change the theme; it is now auto")
	b.press("Change the theme; it is now light")
	b.do(chromedp.Reload())
	b.see("Namespace")
	b.until("getComputedStyle(document.documentElement).colorScheme === 'dark'")

	b.press("Sign out")
	b.until("!JSON.stringify(localStorage).includes('token')")
	b.fill("token", "wrong\n")
	b.see("does not know that token")
	b.fill("token", apitest.ProducerToken+"\n")
	b.see("can only enqueue")
	b.fill("token", apitest.Token+"\n")
	b.see("Namespace")

	b.Stop()
	b.see("out of date", "Namespace")
}

func emptyPages(b tab) {
	b.see("No worker is running", "runner serve", "No function is deployed")
	for path, want := range map[string]string{
		"/functions": "runner deploy", "/jobs": "runner enqueue", "/jobs?state=failed": "No failed jobs", "/triggers": "[cron.nightly]",
		"/stores/none": "This store is empty", "/functions/absent": "is not deployed", "/triggers/absent": "Not found", "/nowhere": "No such page", "/jobs/%": "Not found",
	} {
		b.visit(path)
		b.see(want)
	}
	b.do(chromedp.KeyEvent("/"))
	b.until("document.activeElement.name === 'id'")
	b.fill("id", " 1000000000000000\n")
	b.see("does not exist")
}

func functionPages(b tab) {
	apitest.Deploy(b.t, b.Scheduler, "report")
	apitest.Deploy(b.t, b.Scheduler, "report", func(s *scheduler.Settings) { s.Queue = "nightly" })
	b.press("Functions")
	b.press("report")
	b.see("Version 2", "nightly")
	b.press("Roll back to version 1")
	b.see("This changes: queue")
	b.press("Roll back to version 1")
	b.until("!document.querySelector('dl').innerText.includes('nightly')")

	// What is half typed survives the page changing around it.
	b.fill("payload", "half typed")
	b.press("Pause")
	b.see("This function is paused")
	b.until("document.querySelector('textarea').value === 'half typed'")
	b.press("Options")
	b.fill("delay", "soon\n")
	b.see(`Delay is "soon"`)
	b.fill("delay", "1h\n")
	b.until("document.querySelector('.badge.scheduled')")
	b.expectJobs(scheduler.Scheduled, 1)

	b.press("Delete")
	b.see("1 unfinished job will never run")
	b.press("Delete function")
	b.see("No function is deployed")
}

func jobPages(b tab) {
	apitest.Deploy(b.t, b.Scheduler, "mail")
	var ids []string
	for i := range 53 {
		ids = append(ids, b.enqueue(scheduler.JobSpec{Function: "mail", Group: fmt.Sprint("tenant-", i/50)}))
	}
	rows := func(n int) { b.until(fmt.Sprint("document.querySelectorAll('tbody tr').length === ", n)) }
	b.visit("/jobs?state=ready")
	rows(50)
	b.press("Older")
	rows(3)

	b.press("Cancel job " + ids[0])
	b.do(chromedp.KeyEvent(kb.Escape))
	b.until("!document.querySelector('dialog')")
	b.expectJobs(scheduler.Cancelled, 0)
	b.press("Select job " + ids[0])
	b.press("Select job " + ids[1])
	b.press("Cancel selected")
	b.press("Cancel 2 jobs")
	rows(1)
	b.expectJobs(scheduler.Cancelled, 2)

	b.fill("group", "tenant-1\n")
	rows(3)
	b.press("Delete matching")
	b.press("Delete 3 jobs")
	b.see("No job matches")
	b.expectJobs(scheduler.Ready, 48)

	b.visit("/jobs?state=cancelled")
	b.press("Retry job " + ids[0])
	rows(1)
	b.expectJobs(scheduler.Ready, 49)

	b.visit("/jobs/" + b.enqueue(scheduler.JobSpec{Function: "mail", After: ids[:1], Payload: []byte{0xff, 0}}))
	b.see("waiting", "ff 00")
	b.until(fmt.Sprintf("document.querySelector('.notice a').textContent === %q", ids[0]))
}

// longSearch finds a job that lies further back than one request looks.
func longSearch(b tab) {
	apitest.Deploy(b.t, b.Scheduler, "mail")
	rare := b.enqueue(scheduler.JobSpec{Function: "mail", Group: "rare"})
	_, err := b.Scheduler.EnqueueMany(b.t.Context(), slices.Repeat([]scheduler.JobSpec{{Function: "mail"}}, 6000))
	apitest.Check(b.t, err)
	b.visit("/jobs?group=rare")
	b.see(rare)
}

func triggerPages(b tab) {
	apitest.Deploy(b.t, b.Scheduler, "report")
	b.press("Triggers")
	b.press("Add a trigger")
	b.fill("name", "nightly")
	b.fill("timezone", "Asia/Tokyo")
	b.fill("schedule", "61 2 * * *\n")
	b.until("document.querySelector('dialog [role=alert]').innerText.includes('61')")
	b.fill("schedule", "30 2 * * 1-5\n")
	b.see("At 02:30 on Monday to Friday (Asia/Tokyo)", "02:30:00", "Not run yet")

	b.press("Run now: nightly")
	b.see("Enqueued job", "ready")
	b.expectJobs(scheduler.Ready, 1)
	b.press("Triggers")
	b.see("1 trigger")
	b.press("Pause nightly")
	b.until("document.querySelector('td .badge.paused') && document.querySelector('.ticks .ready')")
	b.press("nightly")
	b.press("Delete")
	b.press("Delete trigger")
	b.see("No triggers")

	// The ticks of an @every follow from when it was added, not from when it is looked at.
	apitest.Check(b.t, b.Scheduler.AddTrigger(b.t.Context(), scheduler.Trigger{Name: "often", Function: "report", Schedule: "@every 1h"}))
	often, err := b.Scheduler.Trigger(b.t.Context(), "often")
	apitest.Check(b.t, err)
	b.visit("/triggers/often")
	b.see(often.Next.UTC().Format(time.TimeOnly), often.Next.UTC().Add(4*time.Hour).Format(time.TimeOnly))
}

// markup would add an element, and load a file, wherever it was not kept as text.
const markup = `<img id='parsed' src='parsed.png'>`

func liveWork(b tab) {
	apitest.Deploy(b.t, b.Scheduler, "guest", func(s *scheduler.Settings) {
		s.Env, s.Timeout = map[string]string{"A": markup}, scheduler.Duration(time.Hour)
		s.Concurrency = 1 // so that no child can finish before its parent has suspended
	})
	apitest.Check(b.t, b.Scheduler.Store("guest").Set(b.t.Context(), markup, []byte(strings.Repeat("wide", 200)), 0))
	apitest.Check(b.t, b.Scheduler.AddTrigger(b.t.Context(), scheduler.Trigger{Name: "yearly", Function: "guest", Schedule: "@yearly", Payload: markup}))
	b.Work()

	b.visit("/functions/guest")
	b.fill("payload", `{"n":9007199254740993,"log":"hello from the guest"}`)
	b.press("Invoke")
	b.see(`"n": 9007199254740993`, "succeeded", "Logs\nhello from the guest")

	payload := fmt.Sprintf(`{"log": %[1]q, "step": %[1]q, "children": [1, 2], "fail": %[1]q}`, markup)
	failed := b.enqueue(scheduler.JobSpec{Function: "guest", Payload: []byte(payload), Retries: new(0), Key: markup, Group: markup})
	b.visit("/jobs/" + failed)
	b.see("Error", "Steps", "2 of 2 finished", "suspended", "Attempt 1")
	running := b.enqueue(scheduler.JobSpec{Function: "guest", Payload: []byte(`{"progress": "copying rows", "block_ms": 3000000}`), Lock: markup})
	b.visit("/jobs/" + running)
	b.see("copying rows", "40%")
	waiting := b.enqueue(scheduler.JobSpec{Function: "guest", Lock: markup, Delay: time.Millisecond})

	b.visit("/")
	b.see("Succeeded 3", "Failed 1", "on 1 worker")
	b.until("[...document.querySelectorAll('.bars.good')].some((bars) => bars.getBBox().height > 0)")
	b.do(chromedp.Focus(chromedp.CSS(".chart svg")), chromedp.KeyEvent(kb.ArrowLeft))
	b.until("document.querySelectorAll('.chart .cursor').length === 4")

	b.do(chromedp.EmulateViewport(360, 740))
	for _, path := range []string{"/functions/guest", "/jobs/" + failed, "/jobs/" + waiting, "/jobs", "/triggers/yearly", "/stores/guest"} {
		b.visit(path)
		b.see(markup)
		b.until("!document.getElementById('parsed') && document.documentElement.scrollWidth <= 360")
	}
	for _, path := range []string{"/", "/functions", "/triggers"} {
		b.visit(path)
		b.until("document.documentElement.scrollWidth <= 360")
	}
}

func schedulesInWords(b tab) {
	for schedule, want := range map[string]string{
		"* * * * *":          "Every minute",
		"*/15 * * * *":       "Every 15 minutes",
		"*/25 * * * *":       "At minutes 0, 25 and 50 of every hour",
		"@hourly":            "Every hour",
		"10 */6 * * *":       "At 00:10, 06:10, 12:10 and 18:10 every day",
		"10 */2 * * *":       "Every 2 hours at 10 past",
		"0 9-17 * * MON-FRI": "Every hour from 09:00 to 17:00 on Monday to Friday",
		"*/5 9-17 * * *":     "Every 5 minutes from 09:00 to 17:59",
		"30  2\t* * *":       "At 02:30 every day",
		"0 0 * * 6,7":        "At 00:00 on Saturday and Sunday",
		"0 0 * * mon-sun":    "At 00:00 on Monday to Sunday",
		"0 8 1,22 * *":       "At 08:00 on the 1st and 22nd of the month",
		"0 8 L * ?":          "At 08:00 on the last day of the month",
		"0 8 13 * FRI":       "At 08:00 on the 13th of the month and on Friday",
		"0 8 * * FRI#2":      "At 08:00 on the second Friday of the month",
		"0 8 1 */3 *":        "At 08:00 on the 1st of the month in January, April, July and October",
		"@yearly":            "At 00:00 on the 1st of the month in January",
		"*/10 * * * * *":     "Every 10 seconds",
		"30 * * * * *":       "At second 30 of every minute",
		"15 30 2 * * *":      "At 02:30:15 every day",
		"@every 1m":          "Every minute",
		"@every 1h30m":       "Every 1 hour 30 minutes",
	} {
		quoted, _ := json.Marshal(schedule)
		if got := evaluate[string](b, fmt.Sprintf("import('./static/js/schedule.js').then((m) => m.inWords(%s))", quoted)); got != want {
			b.t.Errorf("%q reads %q, want %q", schedule, got, want)
		}
	}
}
