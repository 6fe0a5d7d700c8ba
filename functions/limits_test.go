package functions

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wasmrunner/wasm-runner/functions/internal/wasmtest"
	"github.com/wasmrunner/wasm-runner/sdk/abi"
)

// runaways never end by themselves, or not for days.
func runaways() map[string]wasmtest.Module {
	large := func(code string) wasmtest.Module {
		m := command("loop " + code + " br 0 end")
		m.Memory = []uint32{2000}
		return m
	}
	start := uint32(1)
	tables := command("loop i32.const 0 ref.func 0 i32.const 1000000 table.fill br 0 end")
	tables.Table, tables.Elems = []uint32{1_000_000}, []uint32{0}
	const subscribe = "i32.const 0 i32.const 100 i32.const 1 i32.const 200 call 2 drop"
	// A short function with no loop or call, whose divisions cannot overlap.
	leaf := func(divisions int) wasmtest.Func {
		return wasmtest.Func{Type: "i:i", Code: "i32.const -1 " + strings.Repeat("local.get 0 i32.div_u ", divisions)}
	}
	calls := "i32.const 1 " + strings.Repeat("call 5 i32.const 1 i32.or i32.const 1 i32.and ", 120) + "drop"
	fills := wasmtest.Func{Code: strings.Repeat("local.get 0 local.get 0 i32.const 512 memory.fill ", 100)}
	return map[string]wasmtest.Module{
		"calls of a long leaf":  command("loop "+calls+" br 0 end", leaf(330)),
		"calls of a short leaf": command("loop "+calls+" br 0 end", leaf(80)),
		"calls of short fills":  command("loop "+strings.Repeat("call 5 ", 500)+"br 0 end", fills),
		"recursion in a loop": command("i32.const 60 call 5", wasmtest.Func{Type: "i", Code: `
			local.get 0 if loop local.get 0 i32.const 1 i32.sub local.tee 0 call 5 local.get 0 br_if 0 end end`}),
		"loop": command("loop br 0 end"),
		"recursion": command("i32.const 60 call 5", wasmtest.Func{Type: "i", Code: `
			local.get 0 if local.get 0 i32.const 1 i32.sub local.tee 0 call 5 local.get 0 call 5 end`}),
		"loop with a parameter":    command("i32.const 0 0x03 0x05 br 0 end", wasmtest.Func{Type: "i"}),
		"fills":                    large("i32.const 0 i32.const 1 i32.const 130000000 memory.fill"),
		"copies":                   large("i32.const 1 i32.const 0 i32.const 130000000 memory.copy"),
		"random bytes":             large("i32.const 0 i32.const 130000000 call 3 drop"),
		"empty lines":              large("i32.const 16 i32.const 10 i32.const 9000000 memory.fill" + transfer(1, stderr, 16, "i32.const 9000000")),
		"table fills":              tables,
		"endless sleep":            command("i32.const 24 i64.const -1 i64.store 0 " + subscribe),
		"polls with no clock":      command("i32.const 8 i32.const 1 i32.store 0 loop " + subscribe + " br 0 end"),
		"start section, no memory": {Start: &start, Funcs: []wasmtest.Func{{Name: "_start"}, {Code: "loop br 0 end"}}},
	}
}

// wantTimeout gives a busy machine plenty of time. BenchmarkOvershoot measures it.
func wantTimeout(t *testing.T, f *Function, payload string) {
	t.Helper()
	start := time.Now()
	result := wantFailure(t, f, payload, "timed out after "+f.options.Timeout.String())
	if took := time.Since(start); !errors.Is(result.Err, ErrTimeout) || took < f.options.Timeout || took > 10*time.Second {
		t.Fatalf("ended after %v with %v", took, result.Err)
	}
}

func TestEveryRunawayTimesOut(t *testing.T) {
	// With one thread, nothing else can run unless the guest yields.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	engine := ownEngine(t, Config{})
	for name, module := range runaways() {
		t.Run(name, func(t *testing.T) {
			wantTimeout(t, loadOn(t, engine, module.Bytes(), Options{Timeout: 20 * time.Millisecond}), "")
		})
	}
}

func BenchmarkOvershoot(b *testing.B) {
	const timeout = 20 * time.Millisecond
	for name, module := range runaways() {
		b.Run(name, func(b *testing.B) {
			f, worst := loadShared(b, module.Bytes(), Options{Timeout: timeout}), time.Duration(0)
			for b.Loop() {
				start := time.Now()
				runWith(f, nil, "")
				worst = max(worst, time.Since(start)-timeout)
			}
			b.ReportMetric(worst.Seconds()*1000, "worst-ms")
		})
	}
}

func stalledServer(t *testing.T) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	t.Cleanup(server.Close)
	return server
}

func TestAHandlerTimesOutAndTheNextJobSucceeds(t *testing.T) {
	server := stalledServer(t)
	f := loadShared(t, handlerGuest(), Options{Timeout: 300 * time.Millisecond, AllowedHosts: []string{server.Listener.Addr().String()}})
	// The first timeout is of a job that starts while the timer is set for an earlier one.
	succeed(t, f, "sleep 20")
	for _, payload := range []string{"spin", "sleep 100000", "get " + server.URL} {
		wantTimeout(t, f, payload)
		wantOutput(t, f, "calls", "1")
	}
}

func TestStop(t *testing.T) {
	server := stalledServer(t)
	f := loadShared(t, handlerGuest(), Options{Timeout: time.Hour, AllowedHosts: []string{server.Listener.Addr().String()}})
	cause := errors.New("the lease was lost")
	for _, payload := range []string{"spin", "sleep 10000000", "get " + server.URL} {
		busy, results := make(chan struct{}), make(chan Result)
		host := &recorder{onLog: func() { close(busy) }, onBlock: func() error { close(busy); return nil }}
		job := &Job{Payload: []byte(payload), Host: host}
		go func() { results <- f.Run(context.Background(), job) }()
		<-busy
		// Other jobs go on meanwhile, and so does the host's collector.
		wantOutput(t, f, "echo other", "other")
		runtime.GC()
		job.Stop(cause)
		job.Stop(errors.New("a later cause"))
		if result := <-results; !errors.Is(result.Err, cause) || host.blocked {
			t.Fatalf("%s ended with %v, blocked: %v", payload, result.Err, host.blocked)
		}
	}

	host := new(recorder)
	early := &Job{Payload: []byte("print ran"), Host: host}
	early.Stop(cause)
	if result := f.Run(t.Context(), early); !errors.Is(result.Err, cause) || host.logs != nil {
		t.Fatalf("a job stopped before it ran gave %v and logged %q", result.Err, host.logs)
	}
}

func TestWaitingForATurnIsNotCounted(t *testing.T) {
	const timeout = 400 * time.Millisecond
	f := loadShared(t, handlerGuest(), Options{Timeout: timeout})
	result := runWith(f, &recorder{turn: timeout + 50*time.Millisecond}, "left")
	if left, _ := strconv.Atoi(string(result.Output)); result.Err != nil || left <= 0 || left >= 400 {
		t.Fatalf("got %q ms left, and %v", result.Output, result.Err)
	}
}

func TestARefusedSleepEndsTheAttempt(t *testing.T) {
	refusal := errors.New("the lease was lost")
	result := runWith(loadShared(t, handlerGuest(), Options{}), &recorder{onBlock: func() error { return refusal }}, "sleep 100000")
	if !errors.Is(result.Err, refusal) {
		t.Fatalf("got %v", result.Err)
	}
}

func TestGrowthEndsAtANamedLimit(t *testing.T) {
	f := loadShared(t, handlerGuest(), Options{Memory: 32 << 20})
	wantFailure(t, f, "hoard", "out of memory: the limit is 32 MiB", "main.go:")
	wantFailure(t, f, "recurse", "the limit")
	wantFailure(t, f, "output "+strconv.Itoa(abi.MaxPayloadSize+1), "output is over the limit of 4.0 MiB")
	wantOutput(t, f, "calls", "1")
	wantFailure(t, loadShared(t, commandGuest(), Options{}), "flood", "output is over the limit of 4.0 MiB")
	wantFailure(t, loadShared(t, command("call 4").Bytes(), Options{}), "", "stack overflow", "limit")

	tables := command("loop ref.null i32.const 100000 table.grow i32.const -1 i32.ne br_if 0 end unreachable")
	tables.Table = []uint32{0}
	wantFailure(t, loadShared(t, tables.Bytes(), Options{}), "", "a table could not grow: the limit is 1048576 entries")
}

func TestFunctionsThatShareAModuleKeepTheirOwnLimits(t *testing.T) {
	wasm := command("i32.const 9 memory.grow i32.const -1 i32.eq if unreachable end").Bytes()
	succeed(t, loadShared(t, wasm, Options{Memory: 10 << 16}), "")
	wantFailure(t, loadShared(t, wasm, Options{Memory: 10<<16 - 1}), "", "out of memory")
}

func TestFunctionReferencesTakeNoHostMemory(t *testing.T) {
	m := command("loop i32.const 0 ref.func 4 table.set local.get 0 i32.const 1 i32.add local.tee 0 i32.const 100000 i32.lt_u br_if 0 end")
	m.Table = []uint32{1}
	f := loadShared(t, m.Bytes(), Options{})
	if allocations := testing.AllocsPerRun(1, func() { succeed(t, f, "") }); allocations > 1000 {
		t.Fatalf("a job made %v allocations", allocations)
	}
}

func TestLogsAreCutAndSaySo(t *testing.T) {
	f, host := loadShared(t, handlerGuest(), Options{}), new(recorder)
	if result := runWith(f, host, "flood 20000"); result.Err != nil {
		t.Fatal(result.Err)
	}
	kept, last := strings.Join(host.logs[:len(host.logs)-1], ""), host.logs[len(host.logs)-1]
	if len(kept) > MaxLogSize || len(kept) < MaxLogSize-100 || host.logs[0] != "line number 0\n" {
		t.Fatalf("kept %d bytes, from %q", len(kept), host.logs[0])
	}
	wantText(t, last, "logs were cut", "64 KiB")

	host = new(recorder)
	runWith(f, host, "print one\n\xff\n"+strings.Repeat("x", 1<<20)+"\nunfinished")
	if len(host.logs) != 4 || host.logs[1] != "\uFFFD\n" || host.logs[3] != "unfinished\n" {
		t.Fatalf("got %.100q", host.logs)
	}
	wantText(t, host.logs[2], "xxx [this line was cut at 16 KiB]\n")
}
