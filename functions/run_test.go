package functions

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wasmrunner/wasm-runner/functions/internal/wasmtest"
	"github.com/wasmrunner/wasm-runner/sdk/abi"
)

func TestPayloadsComeBackIdentical(t *testing.T) {
	for name, f := range map[string]*Function{
		"handler": loadShared(t, handlerGuest(), Options{}),
		"command": loadShared(t, commandGuest(), Options{}),
	} {
		t.Run(name, func(t *testing.T) {
			first := runWith(f, nil, "echo first").Output
			for _, payload := range []string{"", "\x00\xff\xfe\r\n", strings.Repeat("0123456", (abi.MaxPayloadSize-5)/7)} {
				wantOutput(t, f, "echo "+payload, payload)
			}
			if string(first) != "first" {
				t.Fatalf("later jobs changed an earlier output to %q", first)
			}
		})
	}
}

func TestAHandlerSeesItsJobAndNothingOfTheHost(t *testing.T) {
	t.Setenv("HOST_ONLY", "hidden")
	f := loadShared(t, handlerGuest(), Options{
		Name: "report", Args: []string{"-v", "two words"}, Env: map[string]string{"B": "x=y"}, Secrets: map[string]string{"A": "secret"},
	})
	wantOutput(t, f, "world", "[report -v two words] [A=secret B=x=y] true")
	wantOutput(t, f, "zone Asia/Kolkata", "2030-07-01T17:30:00+05:30")
	job := &Job{ID: "7", Attempt: 2, Payload: []byte("job"), ScheduledAt: time.Unix(100, 0), Trigger: "nightly", Tick: time.Unix(60, 0)}
	if got := f.Run(t.Context(), job); string(got.Output) != "7 report 2 100 nightly 60 <nil>" {
		t.Fatalf("got %q, %v", got.Output, got.Err)
	}
}

func TestTheClockIsReal(t *testing.T) {
	f := loadShared(t, handlerGuest(), Options{})
	before := time.Now().UnixNano()
	if now := must(strconv.ParseInt(succeed(t, f, "now"), 10, 64)); now < before || now > time.Now().UnixNano() {
		t.Fatalf("the guest's clock reads %v", time.Unix(0, now))
	}
	start := time.Now()
	if succeed(t, f, "sleep 30"); time.Since(start) < 30*time.Millisecond {
		t.Fatalf("a sleep of 30ms took %v", time.Since(start))
	}
}

func TestRandomValuesNeverRepeat(t *testing.T) {
	seen := map[string]bool{}
	for range 2 { // a second function starts from the same image
		fresh, cmd := loadShared(t, handlerGuest(), Options{Fresh: true}), loadShared(t, commandGuest(), Options{})
		for range 20 {
			for value := range strings.FieldsSeq(succeed(t, fresh, "random") + " " + succeed(t, cmd, "id")) {
				if seen[value] {
					t.Fatalf("%s came twice", value)
				}
				seen[value] = true
			}
		}
	}
}

func TestFailuresSayHowToRetry(t *testing.T) {
	f := loadShared(t, handlerGuest(), Options{})
	for payload, want := range map[string]Result{
		"fail no luck":      {},
		"permanent no luck": {Permanent: true},
		"later no luck":     {Later: true, RetryAfter: time.Minute},
	} {
		got := wantFailure(t, f, payload, "no luck")
		if got.Permanent != want.Permanent || got.Later != want.Later || got.RetryAfter != want.RetryAfter {
			t.Errorf("%q gave %+v", payload, got)
		}
	}
	wantOutput(t, f, "calls", "4") // an error keeps the instance
}

func TestACrashCarriesTheGuestsOwnWords(t *testing.T) {
	f := loadShared(t, handlerGuest(), Options{})
	for payload, parts := range map[string][]string{
		"panic boom":    {"panic: boom", "handler/main.go:"},
		"die boom":      {"panic: boom", "handler/main.go:"},
		"flood-and-die": {"panic: after the flood"},
		"exit 4":        {"exited with status 4"},
		"exit 0":        {"exited with status 0"},
	} {
		wantFailure(t, f, payload, parts...)
		wantOutput(t, f, "calls", "1")
	}
	wantFailure(t, f, "fail "+strings.Repeat("é", MaxErrorSize), "ééé…")

	cmd := loadShared(t, commandGuest(), Options{})
	wantFailure(t, cmd, "fail no such user", "exited with status 3: no such user")
	wantFailure(t, cmd, "panic boom", "exited with status 2: panic: boom", "command/main.go:")

	wantFailure(t, loadShared(t, command("i32.const 1 i32.const 0 i32.div_u drop").Bytes(), Options{}), "", "trapped (integer divide by zero)", "stack:\n\t$4()")
	wantFailure(t, loadShared(t, command("i32.const 65535 i32.const 2 call 3 drop").Bytes(), Options{}), "", "pointer outside")
}

func TestALeftoverGoroutineCostsTheInstance(t *testing.T) {
	f := loadShared(t, handlerGuest(), Options{})
	succeed(t, f, "remember")
	wantText(t, succeed(t, f, "stale"), "does not belong to the running job")
	wantOutput(t, f, "calls", "3")
	succeed(t, f, "leave")
	wantOutput(t, f, "calls", "1")
}

func TestAMillionCallsLeaveMemoryFlat(t *testing.T) {
	f := loadShared(t, handlerGuest(), Options{Memory: 32 << 20})
	job := &Job{Payload: []byte("garbage 200")}
	calls := 1_000_000
	if raceDetector {
		calls /= 5 // still more garbage than the memory holds
	}
	for range calls {
		if result := f.Run(t.Context(), job); result.Err != nil {
			t.Fatal(result.Err)
		}
	}
	wantOutput(t, f, "calls", strconv.Itoa(calls+1))
	if succeed(t, f, "collections") == "0" {
		t.Fatal("the guest's collector never ran")
	}
}

func TestAWarmCallAllocatesOnlyItsOutput(t *testing.T) {
	f := loadShared(t, handlerGuest(), Options{})
	job := &Job{Payload: []byte("echo hello")}
	if allocations := testing.AllocsPerRun(200, func() { f.Run(context.Background(), job) }); allocations > 1 {
		t.Fatalf("a call makes %v allocations", allocations)
	}
}

func TestHammerRunAndStop(t *testing.T) {
	f := loadShared(t, handlerGuest(), Options{})
	cause := errors.New("cancelled")
	var group sync.WaitGroup
	for worker := range 4 {
		group.Go(func() {
			for i := range 300 {
				want := fmt.Append(nil, worker, i)
				job, stopped := &Job{Payload: append([]byte("echo "), want...)}, i%10 == 0
				if stopped {
					group.Go(func() { job.Stop(cause) })
				}
				// A stop that comes late must not reach the instance's next job.
				if got := f.Run(t.Context(), job); !bytes.Equal(got.Output, want) && (!stopped || !errors.Is(got.Err, cause)) {
					t.Errorf("got %q, %v; want %q", got.Output, got.Err, want)
				}
			}
		})
	}
	group.Wait()
}

func TestAHandlerThatMisusesTheABI(t *testing.T) {
	handler := func(initialize, run string) *Function {
		return loadShared(t, wasmtest.Module{
			Imports: []wasmtest.Import{
				{Module: abi.Module, Name: string(abi.CallFail), Type: "ii:I"},
				{Module: abi.Module, Name: abi.ImportReply, Type: "ii"},
				{Module: abi.Module, Name: abi.ImportOutput, Type: "ii"},
			},
			Memory: []uint32{1},
			Funcs:  []wasmtest.Func{{Name: abi.ExportInitialize, Code: initialize}, {Name: abi.ExportRun, Type: "i:i", Code: run + " i32.const 0"}},
		}.Bytes(), Options{})
	}
	const badFail = "i32.const 0 i32.const 3 call 0 drop "
	wantFailure(t, handler("", badFail), "", "malformed message")
	wantOutput(t, handler(badFail+"i32.const 0 i32.const 17 call 1", "i32.const 0 i32.const 17 call 2"), "", "no job is running")
	wantFailure(t, handler("", "i32.const -1 i32.const 2 call 2"), "", "pointer outside")
}
