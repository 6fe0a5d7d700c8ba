package dashboard_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/wasmrunner/wasm-runner/runner/internal/api"
	"github.com/wasmrunner/wasm-runner/runner/internal/api/apitest"
	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

// patience is how long a page gets to reach a state, on a busy machine.
const patience = time.Minute

// startBrowser starts headless Chromium, or the browser that RUNNER_TEST_BROWSER names.
func startBrowser(t *testing.T) context.Context {
	program := schedtest.Need(t, cmp.Or(os.Getenv("RUNNER_TEST_BROWSER"), "chromium"))
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WindowSize(1280, 900))
	allocator, free := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(free)
	browser, closeBrowser := chromedp.NewContext(allocator)
	t.Cleanup(closeBrowser)
	apitest.Check(t, chromedp.Do(browser))
	return browser
}

// tab is a browser tab on a server of its own, and so with storage of its own.
type tab struct {
	*apitest.Stack
	t   *testing.T
	ctx context.Context
}

// openTab signs in by the link. The test fails if a page throws, or breaks its policy.
func openTab(t *testing.T, browser context.Context) tab {
	stack := apitest.Start(t, schedtest.Embedded(t).Open(t))
	ctx, closeTab := chromedp.NewContext(browser)
	messages := chromedp.Console(ctx)
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		for message, err := range messages {
			// Refused requests are logged too, and tests make those on purpose.
			if err == nil && message.Source != "network" && (message.IsException() || message.Type == chromedp.ConsoleError) {
				t.Errorf("in the console: %s", message)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		<-closed
	})
	b := tab{Stack: stack, t: t, ctx: ctx}
	b.do(chromedp.Navigate(api.SignInLink(stack.Address, apitest.Token)))
	b.see("Namespace")
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	apitest.Check(b.t, chromedp.Do(ctx, steps...))
}

func evaluate[T any](b tab, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	apitest.Check(b.t, err)
	return value
}

// until waits for an expression to be true.
func (b tab) until(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); !evaluate[bool](b, "Boolean("+expression+")"); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("never true: %s\nThe page says:\n%s", expression, evaluate[string](b, "document.body.innerText"))
		}
	}
}

// see waits for each piece of text to be on the screen.
func (b tab) see(pieces ...string) {
	b.t.Helper()
	for _, piece := range pieces {
		b.until(fmt.Sprintf("document.body.innerText.includes(%q)", piece))
	}
}

// visit goes to a page, and waits for it to replace the one before.
func (b tab) visit(path string) {
	b.t.Helper()
	evaluate[string](b, fmt.Sprintf("document.querySelector('main').replaceChildren(); location.hash = %q", path))
	b.until("document.querySelector('main > *')")
}

// press works a control by keyboard, found by its text or its accessible name.
// While a dialog is open only its controls can be reached.
func (b tab) press(name string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`[...(document.querySelector('dialog') ?? document).querySelectorAll('a, button, summary, input')]
		.filter((control) => [control.textContent, control.ariaLabel].includes(%q))
		.some((control) => (control.focus(), document.activeElement === control))`, name))
	if evaluate[bool](b, "document.activeElement.type === 'checkbox'") {
		b.do(chromedp.KeyEvent(" "))
	} else {
		b.do(chromedp.KeyEvent("\r"))
	}
}

// fill types over a field, found by its name.
func (b tab) fill(name, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`[...document.querySelectorAll('[name=%s]')].some((field) => (field.focus(), field.select(), document.activeElement === field))`, name))
	b.do(chromedp.KeyEvent(strings.ReplaceAll(text, "\n", "\r")))
}

func (b tab) enqueue(spec scheduler.JobSpec) string {
	b.t.Helper()
	enqueued, err := b.Scheduler.Enqueue(b.t.Context(), spec)
	apitest.Check(b.t, err)
	return enqueued.ID
}

// expectJobs checks how many jobs Redis holds in a state.
func (b tab) expectJobs(state scheduler.State, want int64) {
	b.t.Helper()
	status, err := b.Scheduler.Status(b.t.Context())
	apitest.Check(b.t, err)
	if status.Jobs[state] != want {
		b.t.Fatalf("%d jobs are %s, want %d", status.Jobs[state], state, want)
	}
}
