package project

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

// resolve fills in p, or leaves problems in the document. Every profile is
// checked, so that a typo in one shows before the day that it is needed.
func (d *document) resolve(p *Project) {
	d.checkLayer(d.root, profilesTable)
	profiles := d.sub(d.root, profilesTable)
	for _, profile := range d.named(profiles, "profile") {
		d.checkLayer(profile)
	}
	if _, exists := profiles.values[p.Profile]; p.Profile != "" && !exists {
		d.complain(profiles.keys, "there is no [profiles.%s]%s", p.Profile, scheduler.DidYouMean(p.Profile, sortedKeys(profiles.values)))
	}
	if len(d.problems) > 0 {
		return
	}

	layers := []table{d.root}
	if p.Profile != "" {
		layers = append(layers, d.sub(profiles, p.Profile))
		apply(&p.ProfileTarget, layers[1:])
	}
	apply(&p.Target, layers)
	apply(&p.Worker, d.under(layers, workerTable))

	defaults := scheduler.DefaultSettings()
	apply(&defaults, d.under(layers, defaultsTable))
	functions := d.under(layers, functionsTable)
	for _, name := range keysOf(functions) {
		p.Functions = append(p.Functions, d.function(p.Dir, name, defaults, d.under(functions, name)))
	}

	names := p.Names()
	crons := d.under(layers, cronTable)
	for _, name := range keysOf(crons) {
		tables := d.under(crons, name)
		entry := cronEntry{Enabled: true}
		apply(&entry, tables)
		i, found := slices.BinarySearch(names, entry.Function)
		switch {
		case entry.Function == "" || entry.Schedule == "":
			d.complain(tables[0].keys, "trigger %q needs a function and a schedule", name)
		case !found:
			d.complain(tables[0].keys, "trigger %q names the function %q, which is not in this file%s",
				name, entry.Function, scheduler.DidYouMean(strings.ToLower(entry.Function), names))
		default:
			p.Functions[i].Triggers = append(p.Functions[i].Triggers, entry.trigger(name))
		}
	}
}

func (d *document) function(dir, name string, defaults scheduler.Settings, tables []table) Function {
	entry := functionEntry{Settings: defaults}
	for _, t := range tables {
		// A profile may swap one way to get the module for the other.
		if _, ok := t.values["source"]; ok {
			entry.Wasm, entry.Build, entry.Watch = "", "", nil
		} else if _, ok := t.values["wasm"]; ok {
			entry.Source = ""
		}
		apply(&entry, []table{t})
	}
	keys := tables[0].keys
	switch {
	case entry.Source == "" && entry.Wasm == "":
		d.complain(keys, "function %q needs a source (a Go package) or a wasm (a module's file)", name)
	case entry.Source != "" && (entry.Wasm != "" || entry.Build != ""):
		d.complain(keys, "function %q has a source, which runner builds itself; remove either that, or wasm and build", name)
	}
	if err := entry.Validate(); err != nil {
		d.complain(keys, "function %q: %v", name, err)
	}

	absolute := func(path string) string {
		if path == "" || filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(dir, path)
	}
	recipe := Recipe{Source: absolute(entry.Source), Wasm: absolute(entry.Wasm), Build: entry.Build}
	for _, path := range entry.Watch {
		recipe.Watch = append(recipe.Watch, absolute(path))
	}
	return Function{Name: name, Recipe: recipe, Settings: entry.Settings}
}

// under returns the table at key in each layer that has one.
func (d *document) under(layers []table, key string) []table {
	var tables []table
	for _, layer := range layers {
		if t := d.sub(layer, key); t.values != nil {
			tables = append(tables, t)
		}
	}
	return tables
}

func keysOf(layers []table) []string {
	all := map[string]any{}
	for _, layer := range layers {
		maps.Copy(all, layer.values)
	}
	return sortedKeys(all)
}

// apply lays tables that have passed check over a value, in order.
func apply[T any](into *T, layers []table) {
	for _, layer := range layers {
		for key, value := range layer.values {
			if _, isField := fieldsOf[T]()[key]; isField {
				_ = setField(into, key, value)
			}
		}
	}
}
