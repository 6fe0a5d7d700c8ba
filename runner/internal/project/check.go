package project

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/wasmrunner/wasm-runner/functions"
	"github.com/wasmrunner/wasm-runner/runner/internal/worker"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

// The tables of a runner.toml.
const (
	workerTable    = "worker"
	defaultsTable  = "defaults"
	functionsTable = "functions"
	cronTable      = "cron"
	profilesTable  = "profiles"
)

// functionEntry is what a [functions.NAME] table holds.
type functionEntry struct {
	Recipe
	scheduler.Settings
}

func (f functionEntry) validate() error { return validateSettings(f.Settings) }

func validateSettings(s scheduler.Settings) error {
	return cmp.Or(s.Validate(), functions.CheckAllowedHosts(s.AllowedHosts))
}

// cronEntry is what a [cron.NAME] table holds.
type cronEntry struct {
	Function string  `toml:"function"`
	Schedule string  `toml:"schedule"`
	Timezone string  `toml:"timezone"`
	Payload  payload `toml:"payload"`
	Missed   string  `toml:"missed"`
	Overlap  string  `toml:"overlap"`
	Enabled  bool    `toml:"enabled"`
	Priority *int    `toml:"priority"`
}

func (c cronEntry) trigger(name string) scheduler.Trigger {
	return scheduler.Trigger{
		Name: name, Function: c.Function, Schedule: c.Schedule, Timezone: c.Timezone, Payload: string(c.Payload),
		Missed: c.Missed, Overlap: c.Overlap, Disabled: !c.Enabled, Priority: c.Priority,
	}
}

func (t Target) validate() error { return scheduler.CheckName("namespace", t.Namespace) }

// Validate returns an error that names the first value out of its range.
func (w Worker) Validate() error {
	if w.Concurrency < 1 || w.Concurrency > worker.MaxConcurrency {
		return fmt.Errorf("concurrency is %d; it must be from 1 to %d", w.Concurrency, worker.MaxConcurrency)
	}
	if w.Lease < scheduler.Duration(worker.MinLease) {
		return fmt.Errorf("lease is %v; it must be at least %v", w.Lease, worker.MinLease)
	}
	for _, queue := range w.Queues {
		if err := scheduler.CheckName("queue", queue); err != nil {
			return err
		}
	}
	if w.Listen == "" {
		return nil
	}
	return CheckAddress(w.Listen)
}

// CheckAddress refuses what cannot be an address to listen on.
func CheckAddress(address string) error {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return errors.New(`write a host and port such as "127.0.0.1:7700", or ":7700" for every interface`)
	}
	return nil
}

// checkLayer finds the mistakes that a single key can hold, in the file's top
// level or in one profile. more names the tables that only this layer may have.
func (d *document) checkLayer(layer table, more ...string) {
	tables := append([]string{workerTable, defaultsTable, functionsTable, cronTable}, more...)
	check(d, layer, Target{Namespace: "default"}, Target.validate, tables...)
	check(d, d.sub(layer, workerTable), DefaultWorker(), Worker.Validate)
	check(d, d.sub(layer, defaultsTable), scheduler.DefaultSettings(), validateSettings)
	for _, function := range d.named(d.sub(layer, functionsTable), "function") {
		check(d, function, functionEntry{Settings: scheduler.DefaultSettings()}, functionEntry.validate)
	}
	for _, cron := range d.named(d.sub(layer, cronTable), "trigger") {
		check(d, cron, cronEntry{Function: "any", Schedule: "@daily"}, func(c cronEntry) error {
			return errors.Unwrap(new(c.trigger("any")).Validate()) // the cause, without the stand-in's name
		})
	}
}

// named returns the tables inside parent, each of which names one thing.
func (d *document) named(parent table, what string) []table {
	var tables []table
	for _, name := range sortedKeys(parent.values) {
		if _, isTable := parent.values[name].(map[string]any); !isTable {
			d.complain(parent.at(name), "%s belongs in a table that names its %s, such as [%s.NAME]", name, what, strings.Join(parent.keys, "."))
			continue
		}
		if err := scheduler.CheckName(what, name); err != nil {
			d.complain(parent.at(name), "%v", err)
		}
		tables = append(tables, d.sub(parent, name))
	}
	return tables
}

// check tries each key of t alone on a copy of a valid value, so that whatever
// validate refuses is known to come from that key's line.
func check[T any](d *document, t table, valid T, validate func(T) error, tables ...string) {
	for _, key := range sortedKeys(t.values) {
		if slices.Contains(tables, key) {
			continue
		}
		if _, known := fieldsOf[T]()[key]; !known {
			d.unknownKey(t, key, append(sortedKeys(fieldsOf[T]()), tables...))
			continue
		}
		trial := valid
		err := setField(&trial, key, t.values[key])
		if err == nil {
			err = validate(trial)
		}
		if err != nil {
			d.complain(t.at(key), "%s: %v", strings.Join(t.at(key), "."), err)
		}
	}
}

func (d *document) unknownKey(t table, key string, known []string) {
	where := "at the top level"
	if len(t.keys) > 0 {
		where = "in [" + strings.Join(t.keys, ".") + "]"
	}
	if len(d.problems) >= 100*maxProblems {
		// Comparing names is slow, and few of these are going to be shown.
		d.complain(t.at(key), "unknown key %q %s", key, where)
		return
	}
	hint := scheduler.DidYouMean(strings.ToLower(key), known)
	_, isTable := t.values[key].(map[string]any)
	if home := homeOf(key); home != "" && (!isTable || hint == "") {
		hint = "; it belongs " + home
	} else if hint == "" {
		hint = "; the keys there are " + strings.Join(known, ", ")
	}
	d.complain(t.at(key), "unknown key %q %s%s", key, where, hint)
}

// homeOf says where a key that was put in the wrong table can go.
func homeOf(key string) string {
	var homes []string
	for _, place := range []struct {
		name   string
		fields map[string][]int
	}{
		{"at the top, before any table", fieldsOf[Target]()},
		{"in [worker]", fieldsOf[Worker]()},
		{"in [functions.NAME]", fieldsOf[functionEntry]()},
		{"in [cron.NAME]", fieldsOf[cronEntry]()},
	} {
		if _, ok := place.fields[key]; ok {
			homes = append(homes, place.name)
		}
	}
	return strings.Join(homes, " or ")
}
