package scheduler

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
	"time"
)

// Settings are how a function runs. Start from [DefaultSettings].
type Settings struct {
	Timeout          Duration          `json:"timeout" toml:"timeout"`
	Memory           Size              `json:"memory" toml:"memory"`
	Retries          int               `json:"retries" toml:"retries"`
	Backoff          Duration          `json:"backoff" toml:"backoff"`
	MaxBackoff       Duration          `json:"max_backoff" toml:"max_backoff"`
	Priority         int               `json:"priority" toml:"priority"`
	Queue            string            `json:"queue" toml:"queue"`
	Concurrency      int               `json:"concurrency" toml:"concurrency"`
	Rate             Rate              `json:"rate" toml:"rate"`
	MaxQueued        int               `json:"max_queued" toml:"max_queued"`
	GroupConcurrency int               `json:"group_concurrency" toml:"group_concurrency"`
	GroupRate        Rate              `json:"group_rate" toml:"group_rate"`
	GroupMaxQueued   int               `json:"group_max_queued" toml:"group_max_queued"`
	Keep             Duration          `json:"keep" toml:"keep"`
	KeepMax          int               `json:"keep_max" toml:"keep_max"`
	KeepBytes        Size              `json:"keep_bytes" toml:"keep_bytes"`
	KeepFailed       Duration          `json:"keep_failed" toml:"keep_failed"`
	Isolation        string            `json:"isolation" toml:"isolation"`
	Entry            string            `json:"entry" toml:"entry"`
	Args             []string          `json:"args,omitempty" toml:"args"`
	Env              map[string]string `json:"env,omitempty" toml:"env"`
	Secrets          []string          `json:"secrets,omitempty" toml:"secrets"`
	AllowedHosts     []string          `json:"allowed_hosts,omitempty" toml:"allowed_hosts"`
	Store            string            `json:"store" toml:"store"`
}

// The values of [Settings.Isolation].
const (
	IsolationReuse = "reuse"
	IsolationFresh = "fresh"
)

// SecretPrefix goes before a secret's name to make the variable that a worker
// reads it from.
const SecretPrefix = "RUNNER_SECRET_"

// DefaultSettings returns the settings of a function that names none.
func DefaultSettings() Settings {
	return Settings{
		Timeout:    Duration(30 * time.Second),
		Memory:     128 << 20,
		Retries:    12, // with the backoff below, about an hour in all
		Backoff:    Duration(time.Second),
		MaxBackoff: Duration(time.Hour),
		Queue:      "default",
		Keep:       Duration(24 * time.Hour),
		KeepMax:    100_000,
		KeepBytes:  256 << 20,
		KeepFailed: Duration(30 * 24 * time.Hour),
		Isolation:  IsolationReuse,
	}
}

// StoreOf returns the name of the store that a function with these settings uses.
func (s Settings) StoreOf(function string) string { return cmp.Or(s.Store, function) }

var secretPattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// Validate returns an error that names the first setting out of its range.
func (s Settings) Validate() error {
	const unbounded = 1 << 40
	for _, err := range []error{
		checkRange("timeout", s.Timeout, Duration(time.Millisecond), Duration(MaxDelay)),
		checkRange("memory", s.Memory, 64<<10, 4<<30),
		checkRange("retries", s.Retries, 0, MaxRetries),
		checkRange("backoff", s.Backoff, 0, Duration(MaxDelay)),
		checkRange("max_backoff", s.MaxBackoff, 0, Duration(MaxDelay)),
		checkRange("priority", s.Priority, -MaxPriority, MaxPriority),
		checkRange("concurrency", int64(s.Concurrency), 0, unbounded),
		checkRange("max_queued", int64(s.MaxQueued), 0, unbounded),
		checkRange("group_concurrency", int64(s.GroupConcurrency), 0, unbounded),
		checkRange("group_max_queued", int64(s.GroupMaxQueued), 0, unbounded),
		checkRange("keep", s.Keep, 0, Duration(MaxDelay)),
		checkRange("keep_max", int64(s.KeepMax), 0, unbounded),
		checkRange("keep_bytes", s.KeepBytes, 0, 1<<44),
		checkRange("keep_failed", s.KeepFailed, 0, Duration(MaxDelay)),
		CheckName("queue", s.Queue),
		CheckName("store", s.StoreOf("own")),
		checkChoice("isolation", s.Isolation, IsolationReuse, IsolationFresh),
	} {
		if err != nil {
			return err
		}
	}
	for name, value := range s.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(value, "\x00") {
			return errorf(ErrInvalid, "env %q: a name cannot be empty or hold '=', and neither name nor value can hold a NUL", name)
		}
	}
	for _, name := range s.Secrets {
		if !secretPattern.MatchString(name) {
			return errorf(ErrInvalid, "secrets: %q is not a variable's name; list names such as \"API_KEY\", and set %sAPI_KEY on the workers", name, SecretPrefix)
		}
		if _, clash := s.Env[name]; clash {
			return errorf(ErrInvalid, "%q is in both env and secrets; keep it in one", name)
		}
	}
	if size := len(encodeJSON(s)); size > MaxSettings {
		return errorf(ErrTooLarge, "the settings take %d bytes; the limit is %s", size, Size(MaxSettings))
	}
	return nil
}

func checkRange[T int | int64 | Duration | Size](what string, value, low, high T) error {
	if value < low || value > high {
		return errorf(ErrInvalid, "%s is %v; it must be from %v to %v", what, value, low, high)
	}
	return nil
}

func checkChoice(what, value string, choices ...string) error {
	for _, choice := range choices {
		if value == choice {
			return nil
		}
	}
	return errorf(ErrInvalid, "%s is %q; it must be one of: %s", what, value, strings.Join(choices, ", "))
}

// encodeJSON is for this package's own types, whose encoding cannot fail.
func encodeJSON[T any](value T) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// policy is the part of a function that scripts read. Durations are in
// milliseconds, and fields that are off are left out, so Lua sees nil.
type policy struct {
	Version          int    `json:"version"`
	Queue            string `json:"queue"`
	Priority         int    `json:"priority"`
	Concurrency      int    `json:"concurrency,omitempty"`
	Rate             int    `json:"rate,omitempty"`
	RateSpan         int64  `json:"rateSpan,omitempty"`
	MaxQueued        int    `json:"maxQueued,omitempty"`
	GroupConcurrency int    `json:"groupConcurrency,omitempty"`
	GroupRate        int    `json:"groupRate,omitempty"`
	GroupRateSpan    int64  `json:"groupRateSpan,omitempty"`
	GroupMaxQueued   int    `json:"groupMaxQueued,omitempty"`
	Keep             int64  `json:"keep"`
	KeepMax          int    `json:"keepMax"`
	KeepBytes        int64  `json:"keepBytes"`
	KeepFailed       int64  `json:"keepFailed"`
}

func (s Settings) policy(version int) policy {
	ms := func(d Duration) int64 { return millis(time.Duration(d)) }
	return policy{
		Version: version, Queue: s.Queue, Priority: s.Priority,
		Concurrency: s.Concurrency, Rate: s.Rate.Count, RateSpan: ms(s.Rate.Per), MaxQueued: s.MaxQueued,
		GroupConcurrency: s.GroupConcurrency, GroupRate: s.GroupRate.Count, GroupRateSpan: ms(s.GroupRate.Per),
		GroupMaxQueued: s.GroupMaxQueued,
		Keep:           ms(s.Keep), KeepMax: s.KeepMax, KeepBytes: int64(s.KeepBytes), KeepFailed: ms(s.KeepFailed),
	}
}
