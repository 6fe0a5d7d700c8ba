package scheduler

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler/schedule"
)

// Time is a moment by Redis's clock. In JSON it is RFC 3339 in UTC with
// milliseconds, and null when it is zero.
type Time struct{ time.Time }

// TimeLayout is RFC 3339 with milliseconds.
const TimeLayout = "2006-01-02T15:04:05.000Z07:00"

// MarshalJSON implements [encoding/json.Marshaler].
func (t Time) MarshalJSON() ([]byte, error) {
	if t.IsZero() {
		return []byte("null"), nil
	}
	return strconv.AppendQuote(nil, t.UTC().Format(TimeLayout)), nil
}

func fromMillis(ms int64) Time {
	if ms == 0 {
		return Time{}
	}
	return Time{time.UnixMilli(ms).UTC()}
}

// ParseTime reads the usual spellings of a moment: RFC 3339, with a space for
// the T, without seconds or without a time; dates that name their month; and
// @ followed by Unix seconds. One with no zone is in local. Spellings that
// could mean two moments, such as 01/02/2027, a zone like CST, or a local time
// that a clock change skips or repeats, are refused.
func ParseTime(text string, local *time.Location) (time.Time, error) {
	if digits, ok := strings.CutPrefix(text, "@"); ok {
		if seconds, err := strconv.ParseInt(digits, 10, 40); err == nil {
			return time.Unix(seconds, 0).In(local), nil
		}
	}
	clean := strings.ToUpper(strings.Join(strings.Fields(strings.ReplaceAll(text, ", ", " ")), " "))
	for _, date := range dateLayouts {
		for _, clock := range clockLayouts {
			for _, zone := range zoneLayouts {
				if t, err := time.Parse(date+clock+zone, clean); err == nil {
					return t, nil
				}
			}
			if wall, err := time.Parse(date+clock, clean); err == nil {
				return resolveLocal(text, wall, local)
			}
		}
	}
	return time.Time{}, errorf(ErrInvalid, "%q is not a time that can be read in only one way; "+
		"put the year first and give a zone as an offset, like \"2027-03-01 14:30\" or 2027-03-01T14:30:00+01:00", text)
}

// ParseSince is [ParseTime] for the start of a span, which may also be a duration back from now.
func ParseSince(text string, local *time.Location) (time.Time, error) {
	if ago, err := ParseDuration(text); err == nil {
		return time.Now().Add(-ago), nil
	}
	since, err := ParseTime(text, local)
	if err != nil {
		return since, fmt.Errorf("%w; or give a duration such as 30m or 2d", err)
	}
	return since, nil
}

var (
	dateLayouts = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2 Jan 2006", "2 January 2006", "2-Jan-2006",
		"Jan 2 2006", "January 2 2006", "Mon 2 Jan 2006", "Mon Jan 2 2006", "Monday January 2 2006", "Monday 2 January 2006",
	}
	clockLayouts = []string{
		"T15:04:05", "T15:04", "T150405", " 15:04:05", " 15:04",
		" 3:04:05 PM", " 3:04 PM", " 3:04PM", " 3 PM", " 3PM", "",
	}
	zoneLayouts = []string{"Z07:00", " Z07:00", "Z0700", " Z0700", "Z07", " Z07", " UTC", " GMT"}
)

func resolveLocal(text string, wall time.Time, local *time.Location) (time.Time, error) {
	switch moments := schedule.Moments(wall, local); len(moments) {
	case 0:
		return time.Time{}, errorf(ErrInvalid, "%q does not happen in %s, as the clocks skip it; add an offset such as +01:00", text, local)
	case 1:
		return moments[0], nil
	default:
		return time.Time{}, errorf(ErrInvalid, "%q happens twice in %s; write %s or %s",
			text, local, moments[0].Format(time.RFC3339), moments[1].Format(time.RFC3339))
	}
}
