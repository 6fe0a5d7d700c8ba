package scheduler_test

import (
	"encoding"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

func TestUnitsAsText(t *testing.T) {
	for _, c := range []struct {
		value encoding.TextUnmarshaler
		forms map[string]string // to how it is printed, or "!" for an error
	}{
		{new(scheduler.Duration), map[string]string{
			"7d": "7d", "1d12h": "36h", "90s": "1m30s", "10m": "10m", "1h30m": "1h30m", "1.5s": "1.5s", "0": "0s", "10": "!", "-1s": "!", "": "!", "9999999d": "!",
		}},
		{new(scheduler.Size), map[string]string{"128MiB": "128MiB", "1 gib": "1GiB", "1MB": "1000000B", "lots": "!", "-1": "!"}},
		{new(scheduler.Rate), map[string]string{"100/s": "100/s", "5 / 30s": "5/30s", "1/d": "1/d", "": "", "100": "!", "0/s": "!", "1/0s": "!", "x/s": "!"}},
	} {
		for text, want := range c.forms {
			got := "!"
			if c.value.UnmarshalText([]byte(text)) == nil {
				got = fmt.Sprint(c.value)
			}
			if got != want {
				t.Errorf("%T %q: got %q, want %q", c.value, text, got, want)
			}
		}
	}
}

func TestParseTime(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	want := time.Date(2027, 3, 1, 13, 30, 0, 0, time.UTC)
	for _, text := range []string{
		"2027-03-01T13:30:00Z", "2027-03-01t13:30:00.000z", "2027-03-01T14:30+01:00", "2027-03-01 08:30:00 -0500", "2027-03-01 13:30 UTC",
		"2027-03-01 14:30", " 2027/3/1  14:30:00 ", "1 March 2027 14:30", "Mar 1, 2027 2:30 pm", "Mon, 01 Mar 2027 13:30:00 GMT",
		"20270301T133000Z", "@1803907800",
	} {
		if got, err := scheduler.ParseTime(text, berlin); err != nil || !got.Equal(want) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for text, cause := range map[string]string{
		"01/02/2027": "year first", "2027-03-01 14:30 CST": "offset", "2027-02-30": "year first", "soon": "year first",
		"2027-03-28 02:30": "clocks skip it", "2027-10-31 02:30": "2027-10-31T02:30:00+02:00 or 2027-10-31T02:30:00+01:00",
	} {
		if _, err := scheduler.ParseTime(text, berlin); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want an error that mentions %q", text, err, cause)
		}
	}
}
