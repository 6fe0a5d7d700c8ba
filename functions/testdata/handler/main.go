//go:build wasip1

// The handler of the sandbox's tests. A payload is a verb, a space and an argument.
package main

import (
	"bytes"
	"context"
	crypto "crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"log/slog"
	"math/rand"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/wasmrunner/wasm-runner/sdk"
	"github.com/wasmrunner/wasm-runner/sdk/abi"
	"github.com/wasmrunner/wasm-runner/sdk/kv"
)

var (
	calls   int
	kept    [][]byte
	earlier context.Context
	seeded  = rand.New(rand.NewSource(time.Now().UnixNano()))
)

func init() { sdk.HandleBytes(handle) }

func main() {}

func say(values ...any) ([]byte, error) {
	return bytes.TrimSpace(fmt.Appendln(nil, values...)), nil
}

func handle(ctx context.Context, payload []byte) ([]byte, error) {
	calls++
	verb, rest, _ := bytes.Cut(payload, []byte(" "))
	if string(verb) == "echo" {
		return rest, nil
	}
	arg := string(rest)
	n, _ := strconv.Atoi(arg)
	switch string(verb) {
	case "calls":
		return say(calls)
	case "job":
		job, err := sdk.CurrentJob(ctx)
		return say(job.ID, job.Function, job.Attempt, job.ScheduledAt.Unix(), job.Trigger, job.Tick.Unix(), err)
	case "left":
		time.Sleep(time.Millisecond)
		deadline, _ := ctx.Deadline()
		return say(time.Until(deadline).Milliseconds())
	case "world":
		_, err := os.ReadDir("/")
		return say(os.Args, os.Environ(), err != nil)
	case "now":
		return say(time.Now().UnixNano())
	case "zone":
		zone, err := time.LoadLocation(arg)
		if err != nil {
			return nil, err
		}
		return say(time.Date(2030, 7, 1, 12, 0, 0, 0, time.UTC).In(zone).Format(time.RFC3339))
	case "random":
		return say(crypto.Text(), rand.Int63(), seeded.Int63())
	case "sleep":
		time.Sleep(time.Duration(n) * time.Millisecond)
	case "spin":
		fmt.Println("spinning")
		for {
			calls++
		}
	case "recurse":
		return say(recurse(0))
	case "hoard":
		for {
			kept = append(kept, make([]byte, 1<<20))
		}
	case "garbage":
		kept = [][]byte{make([]byte, n)}
	case "collections":
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return say(stats.NumGC)
	case "output":
		return make([]byte, n), nil
	case "print":
		fmt.Print(arg)
	case "log":
		slog.Info("hello", "value", arg)
	case "flood":
		for i := range n {
			fmt.Fprintln(os.Stderr, "line number", i)
		}
	case "flood-and-die":
		_, _ = handle(ctx, []byte("flood 9000"))
		return handle(ctx, []byte("die after the flood"))
	case "progress":
		return nil, sdk.Progress(ctx, 0.5, arg)
	case "fail":
		return nil, errors.New(arg)
	case "permanent":
		return nil, sdk.Permanent(errors.New(arg))
	case "later":
		return nil, sdk.RetryAfter(time.Minute, errors.New(arg))
	case "panic":
		panic(arg)
	case "die":
		go func() { panic(arg) }()
		time.Sleep(time.Minute)
	case "exit":
		os.Exit(n)
	case "leave":
		go func() { time.Sleep(time.Hour) }()
	case "remember":
		earlier = ctx
	case "stale":
		return say(kv.Set(earlier, "key", nil))
	case "get":
		return get(arg)
	case "state":
		return state(ctx)
	case "json":
		var in struct{ Name string }
		if err := json.Unmarshal(rest, &in); err != nil {
			return nil, err
		}
		return json.Marshal(struct{ Greeting string }{"Hello, " + in.Name})
	case "compute":
		return say(compute(uint32(n)))
	}
	return nil, nil
}

func recurse(depth int) int { return recurse(depth+1) + depth }

// compute is exported so that a benchmark can call it with no host.
//
//go:wasmexport compute
func compute(n uint32) uint32 {
	numbers, x := make([]uint32, n), uint32(1)
	for i := range numbers {
		x = x*1664525 + 1013904223
		numbers[i] = x
	}
	slices.Sort(numbers)
	counts, hash := map[uint32]int{}, fnv.New32a()
	for _, v := range numbers {
		counts[v>>22]++
		hash.Write(strconv.AppendUint(nil, uint64(v), 10))
	}
	return hash.Sum32() + uint32(len(counts))
}

// state makes each state call, and gives a line for each result.
func state(ctx context.Context) ([]byte, error) {
	var lines []string
	note := func(values ...any) { line, _ := say(values...); lines = append(lines, string(line)) }
	value, found, err := kv.Get(ctx, "present")
	note(string(value), found, err)
	_, found, err = kv.Get(ctx, "absent")
	note(found, err)
	note(kv.SetFor(ctx, "key", []byte("value"), time.Hour), kv.Add(ctx, "count", -2), kv.Delete(ctx, "refused"))
	for entry, err := range kv.List(ctx, "p") {
		note(entry.Key, string(entry.Value), err)
	}
	note(sdk.Enqueue(ctx, sdk.NewJob{Function: "next", Payload: []byte("payload")}))
	note(sdk.Step(ctx, "done", func(context.Context) (int, error) { return 1, nil }))
	note(sdk.Step(ctx, "new", func(context.Context) (int, error) { return 2, nil }))
	note(sdk.Step(ctx, "bad", func(context.Context) (int, error) { return 0, errors.New("no") }))
	note(sdk.Map[int](ctx, "children", "child", []int{3}))
	note(sdk.Sleep(ctx, "over", time.Second))
	note(errors.Is(sdk.Sleep(ctx, "long", time.Hour), sdk.ErrSuspended), errors.Is(kv.Add(ctx, "late", 1), sdk.ErrSuspended))
	return []byte(strings.Join(lines, "\n")), nil
}

//go:wasmimport runner/v1 http
func hostHTTP(request unsafe.Pointer, size uint32) uint64

//go:wasmimport runner/v1 reply
func hostReply(to unsafe.Pointer, size uint32)

// get uses the ABI itself, as net/http would triple the time to compile this module.
func get(url string) ([]byte, error) {
	request := abi.Encode(&abi.HTTPRequest{URL: url, Redirects: 3})
	status, size := abi.Unpack(hostHTTP(unsafe.Pointer(&request[0]), uint32(len(request))))
	reply := make([]byte, size)
	hostReply(unsafe.Pointer(&reply[0]), uint32(size))
	if status != abi.StatusOK {
		return say("caught", status, string(reply))
	}
	var response abi.HTTPResponse
	if err := abi.Decode(reply, &response); err != nil {
		return nil, err
	}
	return say(response.Status, string(response.Body))
}
