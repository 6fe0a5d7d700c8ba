package scheduler

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/xhit/go-str2duration/v2"
)

// Duration is a [time.Duration] whose text form also knows days: "1d12h".
type Duration time.Duration

// ParseDuration reads a duration such as "250ms", "1h30m" or "7d".
func ParseDuration(text string) (time.Duration, error) {
	d, err := str2duration.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, errorf(ErrInvalid, "%q is not a duration; write it like 500ms, 30s, 5m, 2h or 7d", text)
	}
	return d, nil
}

func (d Duration) String() string {
	const day = Duration(24 * time.Hour)
	if d > day && d%day == 0 {
		return strconv.FormatInt(int64(d/day), 10) + "d"
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(time.Duration(d).String())
}

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

// millis rounds up, so that nothing happens sooner than it was asked to.
func millis(d time.Duration) int64 { return (d + time.Millisecond - 1).Milliseconds() }

// Size is a number of bytes whose text form has a unit: "128MiB".
type Size int64

// String is exact: it uses the largest binary unit that divides the size.
func (s Size) String() string {
	unit := "B"
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if s == 0 || s%1024 != 0 {
			break
		}
		s, unit = s/1024, larger
	}
	return strconv.FormatInt(int64(s), 10) + unit
}

// MarshalText implements [encoding.TextMarshaler].
func (s Size) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Size) UnmarshalText(text []byte) error {
	bytes, err := humanize.ParseBytes(string(text))
	if err != nil || bytes > math.MaxInt64 {
		return errorf(ErrInvalid, "%q is not a size; write it like 512KiB, 128MiB or 1GiB", text)
	}
	*s = Size(bytes)
	return nil
}

// Rate allows Count starts in any span of length Per. The zero Rate is no limit.
type Rate struct {
	Count int
	Per   Duration
}

func (r Rate) String() string {
	if r.Count == 0 {
		return ""
	}
	per := r.Per.String()
	switch per {
	case "1s", "1m", "1h":
		per = per[1:]
	case "24h":
		per = "d"
	}
	return strconv.Itoa(r.Count) + "/" + per
}

// MarshalText implements [encoding.TextMarshaler].
func (r Rate) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads "100/s", "5000/h", "10/30s", or "" for no limit.
func (r *Rate) UnmarshalText(text []byte) error {
	*r = Rate{}
	if len(text) == 0 {
		return nil
	}
	countText, perText, _ := strings.Cut(strings.ReplaceAll(string(text), " ", ""), "/")
	if strings.IndexAny(perText, "0123456789") != 0 {
		perText = "1" + perText
	}
	count, countErr := strconv.ParseInt(countText, 10, 32)
	per, perErr := ParseDuration(perText)
	if countErr != nil || perErr != nil || count < 1 || per < time.Millisecond {
		return errorf(ErrInvalid, "%q is not a rate; write it like 100/s, 60/m, 5000/h or 10/30s", text)
	}
	*r = Rate{Count: int(count), Per: Duration(per)}
	return nil
}
