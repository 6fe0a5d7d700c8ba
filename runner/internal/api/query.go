package api

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

// query reads parameters. One that is absent reads as the zero value, and err
// keeps the first that was wrong, so a handler reads them all and checks once.
type query struct {
	values url.Values
	err    error
}

// parse refuses what would otherwise be ignored. A mistyped or empty filter,
// left out in silence, would widen a bulk delete.
func (q *query) parse(raw string, known []string) (err error) {
	if raw == "" {
		return nil
	}
	if q.values, err = url.ParseQuery(raw); err != nil {
		return problemf(http.StatusBadRequest, "the query cannot be read: %v", err)
	}
	for name, values := range q.values {
		switch {
		case !slices.Contains(known, name):
			advice := cmp.Or(scheduler.DidYouMean(name, known), "; it takes "+cmp.Or(strings.Join(known, ", "), "none"))
			return problemf(http.StatusBadRequest, "%q is not a parameter of this route%s", name, advice)
		case slices.Contains(values, "") && name != "cursor" && name != "prefix":
			return problemf(http.StatusBadRequest, "%s is empty; give it a value or leave it out", name)
		}
	}
	return nil
}

func (q *query) fail(format string, args ...any) {
	if q.err == nil {
		q.err = problemf(http.StatusBadRequest, format, args...)
	}
}

func (q *query) text(name string) string {
	if len(q.values[name]) > 1 {
		q.fail("%s is given %d times; give it once", name, len(q.values[name]))
	}
	return q.values.Get(name)
}

func (q *query) required(name string) string {
	if !q.values.Has(name) {
		q.fail("the parameter %s is needed", name)
	}
	return q.text(name)
}

// list reads a parameter that is repeated, or has commas between its values.
func (q *query) list(name string) []string {
	var items []string
	for _, value := range q.values[name] {
		items = append(items, strings.Split(value, ",")...)
	}
	return items
}

// read parses a parameter; want ends the sentence "it must be".
func read[T any](q *query, name, want string, parse func(string) (T, error)) (value T) {
	if text := q.text(name); text != "" {
		var err error
		if value, err = parse(text); err != nil {
			q.fail("%s is %q; it must be %s", name, text, want)
		}
	}
	return value
}

func (q *query) boolean(name string) bool { return read(q, name, "true or false", strconv.ParseBool) }

func (q *query) duration(name string) time.Duration {
	return read(q, name, "a duration such as 500ms, 30s, 5m, 2h or 7d", scheduler.ParseDuration)
}

const timeAdvice = "a time such as 2027-03-01T14:30:00Z, with any + written as %2B"

func (q *query) time(name string) time.Time { return read(q, name, timeAdvice, parseTime) }

// parseTime takes a time with no zone as UTC: the server's own zone means
// nothing to a client.
func parseTime(text string) (time.Time, error) { return scheduler.ParseTime(text, time.UTC) }

// since reads a time, or a duration back from now.
func (q *query) since(name string) time.Time {
	return read(q, name, "a duration such as 2h, or "+timeAdvice, func(text string) (time.Time, error) {
		return scheduler.ParseSince(text, time.UTC)
	})
}

// integer returns nil when the parameter is absent.
func (q *query) integer(name string) *int {
	return read(q, name, "a whole number", func(text string) (*int, error) {
		n, err := strconv.Atoi(text)
		return &n, err
	})
}

// count reads a number from 1 to most.
func (q *query) count(name string, fallback, most int) int {
	n := q.integer(name)
	if n == nil {
		return fallback
	}
	if *n < 1 || *n > most {
		q.fail("%s is %d; it must be from 1 to %d", name, *n, most)
	}
	return *n
}
