package cli

import (
	"fmt"
	"iter"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/wasmrunner/wasm-runner/runner/internal/console"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

// summaryWidth is the room that a table gives to an error or a value.
const summaryWidth = 70

// clockLayout is how a time is shown to a person.
const clockLayout = "2006-01-02 15:04:05 MST"

// report prints a result: as JSON if that was asked for, or else as a line.
func report[T any](a *app, result T, format string, args ...any) error {
	if a.json.on {
		return console.JSON(a.Console, result)
	}
	a.Printf(format, args...)
	return nil
}

// listing is how things of one kind are shown in a table.
type listing[T any] struct {
	heading []string
	row     func(T) []string
	// none is said, on stderr, in place of an empty table.
	none string
}

// print shows items, or the error that came in their place.
func (l listing[T]) print(a *app, items []T, err error) error {
	if err != nil {
		return err
	}
	return l.stream(a, 0, func(yield func(T, error) bool) {
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	})
}

// stream shows items as they come, up to limit of them unless that is 0.
func (l listing[T]) stream(a *app, limit int, items iter.Seq2[T, error]) error {
	table := a.Table()
	defer table.Flush()
	shown := 0
	for item, err := range items {
		if err == nil {
			err = a.WriteErr()
		}
		if err != nil {
			return err
		}
		if limit > 0 && shown == limit {
			table.Flush()
			a.Notef("There are more; --limit 0 lists them all.")
			break
		}
		if shown++; a.json.on {
			if err := console.JSON(a.Console, item); err != nil {
				return err
			}
			continue
		}
		if shown == 1 {
			table.Row(l.heading...)
		}
		table.Row(l.row(item)...)
	}
	if shown == 0 && !a.json.on {
		a.Notef("%s", l.none)
	}
	return nil
}

// fields prints names and values in two columns, leaving out empty values.
func (a *app) fields(pairs [][2]string) {
	table := a.Table()
	for _, pair := range pairs {
		if pair[1] != "" {
			table.Row(pair[0], pair[1])
		}
	}
	table.Flush()
}

func count[N int | int64](n N, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(n), noun, "")
}

func size[N int | int64](bytes N) string { return humanize.IBytes(uint64(max(bytes, 0))) }

func version(number int) string {
	if number == 0 {
		return ""
	}
	return "v" + strconv.Itoa(number)
}

// relative is "3m20s ago" or "in 2h", and "" for no time.
func relative(t scheduler.Time) string {
	if t.IsZero() {
		return ""
	}
	until, unit := time.Until(t.Time), time.Second
	if until.Abs() >= 48*time.Hour {
		unit = 24 * time.Hour
	} else if until.Abs() >= 10*time.Minute {
		unit = time.Minute
	}
	return fmt.Sprintf(pick(until > 0, "in %s", "%s ago"), scheduler.Duration(until.Abs().Round(unit)))
}

// moment is a time in the local zone, with how far off it is.
func moment(t scheduler.Time) string {
	if t.IsZero() {
		return ""
	}
	return fmt.Sprintf("%s (%s)", t.Local().Format(clockLayout), relative(t))
}

// elapsed rounds a duration to about three digits.
func elapsed(d time.Duration) string {
	unit := time.Microsecond
	for d >= 1000*unit && unit < time.Second {
		unit *= 10
	}
	return scheduler.Duration(d.Round(unit)).String()
}

// preview is the start of a user's bytes, if they are text.
func preview(body []byte, limit int) string {
	if !utf8.Valid(body) {
		return "(" + size(len(body)) + ", not text)"
	}
	return console.Summary(string(body), limit)
}

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
