package schedule_test

import (
	"strings"
	"testing"
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler/schedule"
)

func TestTicks(t *testing.T) {
	for _, c := range []struct{ name, spec, zone, from, want string }{
		{"gap", "30 2 * * *", "America/New_York", "2027-03-13T12:00:00Z", "03-14T03:00:00-04:00 03-15T02:30:00-04:00"},
		{"two in a gap", "0,30 2 * * *", "America/New_York", "2027-03-13T12:00:00Z", "03-14T03:00:00-04:00 03-15T02:00:00-04:00"},
		{"repeated hour", "30 1 * * *", "America/New_York", "2027-11-06T12:00:00Z", "11-07T01:30:00-04:00 11-08T01:30:00-05:00"},
		{"from within the repeat", "30 1 * * *", "America/New_York", "2027-11-07T06:10:00Z", "11-08T01:30:00-05:00"},
		{"hourly over a repeat", "30 * * * *", "America/New_York", "2027-11-07T05:00:00Z", "11-07T01:30:00-04:00 11-07T01:30:00-05:00 11-07T02:30:00-05:00"},
		{"hourly over a gap", "@hourly", "Europe/Berlin", "2027-03-27T23:30:00Z", "03-28T01:00:00+01:00 03-28T03:00:00+02:00 03-28T04:00:00+02:00"},
		{"no midnight", "@daily", "America/Havana", "2027-03-13T12:00:00Z", "03-14T01:00:00-04:00 03-15T00:00:00-04:00"},
		{"half-hour gap", "15 2 * * *", "Australia/Lord_Howe", "2027-10-02T00:00:00Z", "10-03T02:30:00+11:00 10-04T02:15:00+11:00"},
		{"weekday 7", "0 0 * * 7", "", "2027-01-01T00:00:00Z", "01-03T00:00:00Z 01-10T00:00:00Z"},
		{"to Sunday", "0 0 * * FRI-SUN", "", "2027-01-01T00:00:00Z", "01-02T00:00:00Z 01-03T00:00:00Z 01-08T00:00:00Z"},
		{"whole week", "0 0 * * mon-sun", "", "2027-01-01T00:00:00Z", "01-02T00:00:00Z 01-03T00:00:00Z 01-04T00:00:00Z"},
		{"stepped to 7", "0 0 * * 1-7/3", "", "2027-01-01T00:00:00Z", "01-03T00:00:00Z 01-04T00:00:00Z 01-07T00:00:00Z"},
		{"last day", "0 0 L * *", "", "2027-01-01T00:00:00Z", "01-31T00:00:00Z 02-28T00:00:00Z"},
		{"last day in a list", "0 0 15,l * ?", "", "2027-01-01T00:00:00Z", "01-15T00:00:00Z 01-31T00:00:00Z"},
		{"second Friday", "0 9 * * FRI#2", "", "2027-01-01T00:00:00Z", "01-08T09:00:00Z 02-12T09:00:00Z"},
		{"either day field", "0 0 2 * mon", "", "2027-01-01T00:00:00Z", "01-02T00:00:00Z 01-04T00:00:00Z"},
		{"spaces and seconds", " */20\t0  0 * * * ", "", "2027-01-01T00:00:00.5Z", "01-01T00:00:20Z 01-01T00:00:40Z 01-02T00:00:00Z"},
		{"interval", "@EVERY 1d 90s", "", "2027-01-01T00:00:00Z", "01-02T00:01:30Z 01-03T00:03:00Z"},
	} {
		t.Run(c.name, func(t *testing.T) {
			parsed, err := schedule.Parse(c.spec, c.zone)
			if err != nil {
				t.Fatal(err)
			}
			tick, _ := time.Parse(time.RFC3339, c.from)
			for want := range strings.FieldsSeq(c.want) {
				if tick = parsed.Next(tick); tick.Format(time.RFC3339) != "2027-"+want {
					t.Fatalf("got %s, want 2027-%s", tick.Format(time.RFC3339), want)
				}
			}
		})
	}
}

func TestRareDayIsFound(t *testing.T) {
	parsed, err := schedule.Parse("0 0 * 2 MON#5", "")
	if err != nil {
		t.Fatal(err)
	}
	if got := parsed.Next(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)).Format(time.DateOnly); got != "2044-02-29" {
		t.Errorf("got %s", got)
	}
}

func TestRefusals(t *testing.T) {
	for spec, cause := range map[string]string{
		"": "empty", "TZ=UTC": "timezone", "CRON_TZ=UTC * * * * *": "timezone", "0 0 30 2 *": "never ticks", ", * * * *": "empty item",
		"@every 0s": "whole number of seconds", "@every 1500ms": "whole number of seconds", "@every": "whole number of seconds",
		"* * * *": "4 fields", "61 * * * *": "61", "* * * * FRI#6": "1 to 5", "* * * * 8": "8", "@often": "@often", "*/0 * * * *": "positive",
	} {
		if _, err := schedule.Parse(spec, ""); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want an error that mentions %q", spec, err, cause)
		}
	}
	for _, zone := range []string{"Mars/Olympus", "Local"} {
		if _, err := schedule.Parse("@daily", zone); err == nil || !strings.Contains(err.Error(), zone) {
			t.Errorf("%q: got %v", zone, err)
		}
	}
}
