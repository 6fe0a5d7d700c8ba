package abi_test

import (
	"bytes"
	"encoding/hex"
	"math"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/wasmrunner/wasm-runner/sdk/abi"
)

var instant = time.UnixMilli(0x0102).UTC()

// layouts pins the wire format that deployed modules depend on.
var layouts = []struct {
	message abi.Message
	wire    string
}{
	{&abi.Job{ID: "a", Function: "b", Attempt: 2, ScheduledAt: instant}, "0100000061 0100000062 02000000 0201000000000000 00000000 0000000000000000"},
	{&abi.Failure{Kind: abi.FailRetryAfter, RetryAfter: 5, Message: "a", Stack: "b"}, "02000000 0500000000000000 0100000061 0100000062"},
	{&abi.Progress{Fraction: 0.5, Message: "a"}, "000000000000e03f 0100000061"},
	{
		&abi.HTTPRequest{Method: "a", URL: "b", Headers: []abi.Header{{Name: "c", Value: "d"}}, Body: []byte{0}, Timeout: 7, Redirects: 3},
		"0100000061 0100000062 01000000 0100000063 0100000064 0100000000 0700000000000000 03000000",
	},
	{&abi.HTTPResponse{Status: 200, Body: []byte{0xff}}, "c8000000 00000000 01000000ff"},
	{&abi.List{Prefix: "a", After: "b", Limit: 9}, "0100000061 0100000062 09000000"},
	{&abi.Entries{{Key: "a", Value: []byte("b")}, {}}, "02000000 0100000061 0100000062 00000000 00000000"},
	{&abi.Set{Key: "a", Value: []byte("b"), TTL: 1}, "0100000061 0100000062 0100000000000000"},
	{&abi.Add{Key: "a", Delta: -2}, "0100000061 feffffffffffffff"},
	{&abi.EndStep{Name: "a", Result: []byte("b")}, "0100000061 0100000062"},
	{&abi.Sleep{Name: "a", Duration: 4}, "0100000061 0400000000000000"},
	{&abi.Spawn{Name: "a", Children: []abi.NewJob{{Function: "b"}}}, "0100000061 01000000 0100000062 00000000 00000000"},
	{&abi.Results{Name: "a", Offset: 6}, "0100000061 06000000"},
	{&abi.ChildResults{{ID: "a", State: "b", Output: []byte("c"), Error: "d"}}, "01000000 0100000061 0100000062 0100000063 0100000064"},
	{
		&abi.NewJob{
			Function: "a", Payload: []byte("b"), Priority: new(-1), Retries: new(0), Delay: 3, At: instant,
			Key: "c", KeyWindow: 4, Debounce: 5, Lock: "d", Group: "e", After: []string{"f"},
		},
		`0100000061 0100000062 ff030000 ffffffffffffffff 0000000000000000 0300000000000000 0201000000000000
		0100000063 0400000000000000 0500000000000000 0100000064 0100000065 01000000 0100000066`,
	},
}

func unhex(t testing.TB, text string) []byte {
	data, err := hex.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func zeroOf(m abi.Message) abi.Message {
	return reflect.New(reflect.TypeOf(m).Elem()).Interface().(abi.Message)
}

func TestLayouts(t *testing.T) {
	for _, l := range layouts {
		wire := unhex(t, l.wire)
		if got := abi.Encode(l.message); !bytes.Equal(got, wire) {
			t.Errorf("%T encodes as %x, want %x", l.message, got, wire)
		}
		decoded := zeroOf(l.message)
		if err := abi.Decode(wire, decoded); err != nil || !reflect.DeepEqual(decoded, l.message) {
			t.Errorf("decoded %+v, %v; want %+v", decoded, err, l.message)
		}
		for size := range wire {
			if abi.Decode(wire[:size], zeroOf(l.message)) == nil {
				t.Errorf("%T cut to %d bytes was accepted", l.message, size)
			}
		}
		if abi.Decode(append(wire, 0), zeroOf(l.message)) == nil {
			t.Errorf("%T with a byte too many was accepted", l.message)
		}
	}
}

func TestBadValuesAreRefusedWithoutAllocating(t *testing.T) {
	for _, c := range []struct {
		into abi.Message
		wire []byte
		want string
	}{
		{new(abi.Set), unhex(t, "ffffffff"), "middle of a field"},
		{new(abi.Spawn), unhex(t, "00000000 40420f00"), "fewer items"},
		{new(abi.Spawn), unhex(t, "00000000 41420f00"), "the limit is 1000000"},
		{new(abi.NewJob), unhex(t, "00000000 00000000 00020000 ffffff7f"), "fewer items"},
		{new(abi.NewJob), unhex(t, "00000000 00000000 00040000"), "unknown option"},
		{new(abi.Failure), abi.Encode(&abi.Failure{Kind: 3}), "unknown kind"},
		{new(abi.Progress), abi.Encode(&abi.Progress{Fraction: math.NaN()}), "from 0 to 1"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := abi.Decode(c.wire, c.into)
		runtime.ReadMemStats(&after)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%T from %x: got %v, want %q", c.into, c.wire, err, c.want)
		}
		if spent := after.TotalAlloc - before.TotalAlloc; spent > 1<<20 {
			t.Errorf("%T from %x allocated %d bytes", c.into, c.wire, spent)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for i, l := range layouts {
		f.Add(uint8(i), unhex(f, l.wire))
	}
	f.Fuzz(func(t *testing.T, kind uint8, data []byte) {
		m := zeroOf(layouts[int(kind)%len(layouts)].message)
		if abi.Decode(data, m) != nil {
			return
		}
		wire, again := abi.Encode(m), zeroOf(m)
		if err := abi.Decode(wire, again); err != nil || !bytes.Equal(abi.Encode(again), wire) {
			t.Errorf("%+v did not survive a round trip: %v", m, err)
		}
	})
}
