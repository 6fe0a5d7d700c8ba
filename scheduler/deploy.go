package scheduler

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Deployment is what one function should become.
type Deployment struct {
	Name string
	// Module is nil to keep the current one. The caller has checked it, and found its Kind.
	Module []byte
	Kind   string
	// Settings is nil to keep the current settings and triggers, or for a new
	// function to have the defaults.
	Settings *Settings
	Triggers []Trigger
}

// DeployOptions apply to a whole deploy.
type DeployOptions struct {
	// Label is stored with each new version.
	Label string
	// DryRun reports the changes without making them.
	DryRun bool
}

// Change is what a deploy or a rollback did to one function.
type Change struct {
	Function string `json:"function"`
	Version  int    `json:"version"`
	// Action is "created", "updated" or "unchanged".
	Action          string   `json:"action"`
	ModuleChanged   bool     `json:"module_changed"`
	SettingsChanged []string `json:"settings_changed,omitempty"`
	TriggersAdded   []string `json:"triggers_added,omitempty"`
	TriggersChanged []string `json:"triggers_changed,omitempty"`
	TriggersRemoved []string `json:"triggers_removed,omitempty"`
}

// Deploy makes a new version of each function that differs from its current one,
// and makes its file-defined triggers match. It does all of that or nothing, and
// leaves pauses alone.
func (s *Scheduler) Deploy(ctx context.Context, deployments []Deployment, options DeployOptions) (changes []Change, err error) {
	if err := checkText("label", options.Label, MaxLabel); err != nil {
		return nil, err
	}
	names := make([]string, len(deployments))
	drafts := make([]Version, len(deployments))
	hashes := map[*byte]string{} // many functions may share one module
	for i, deployment := range deployments {
		if names[i] = deployment.Name; slices.Contains(names[:i], deployment.Name) {
			return nil, errorf(ErrInvalid, "function %q is in the deploy twice", deployment.Name)
		}
		if drafts[i], err = deployment.draft(hashes); err != nil {
			return nil, err
		}
	}
	err = s.editCatalog(ctx, names, func(c *catalog) error {
		changes = make([]Change, len(deployments))
		owned := map[*Change][]Trigger{}
		for i, deployment := range deployments {
			draft := drafts[i]
			draft.Label = options.Label
			if changes[i], err = c.deploy(deployment, draft); err != nil {
				return err
			}
			if deployment.Settings != nil {
				owned[&changes[i]] = draft.Triggers
			}
		}
		err := c.syncTriggers(owned)
		if options.DryRun {
			c.edits = nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return changes, nil
}

// draft checks a deployment, and returns as much of its version as it says itself.
func (d Deployment) draft(hashes map[*byte]string) (Version, error) {
	if err := CheckName("function", d.Name); err != nil {
		return Version{}, err
	}
	version := Version{Kind: d.Kind, Size: len(d.Module), Settings: *cmp.Or(d.Settings, new(DefaultSettings()))}
	if err := version.Settings.Validate(); err != nil {
		return Version{}, fmt.Errorf("function %q: %w", d.Name, err)
	}
	if len(d.Module) > 0 {
		last := &d.Module[len(d.Module)-1]
		if hashes[last] == "" {
			sum := sha256.Sum256(d.Module)
			hashes[last] = hex.EncodeToString(sum[:])
		}
		version.Module = hashes[last]
	}
	for _, trigger := range d.Triggers {
		if trigger.Function = cmp.Or(trigger.Function, d.Name); trigger.Function != d.Name {
			return Version{}, errorf(ErrInvalid, "trigger %q is for function %q, but was deployed with %q", trigger.Name, trigger.Function, d.Name)
		}
		if err := trigger.Validate(); err != nil {
			return Version{}, err
		}
		version.Triggers = append(version.Triggers, trigger.withDefaults())
	}
	slices.SortFunc(version.Triggers, func(a, b Trigger) int { return strings.Compare(a.Name, b.Name) })
	return version, nil
}

func (c *catalog) deploy(d Deployment, next Version) (Change, error) {
	entry := c.functions[d.Name]
	current := entry.current
	if next.Module == "" {
		if current == nil {
			return Change{}, errorf(ErrInvalid, "function %q is new, so it needs a module", d.Name)
		}
		next.Module, next.Size, next.Kind = current.Module, current.Size, current.Kind
	}
	if d.Settings == nil && current != nil {
		next.Settings, next.Triggers = current.Settings, current.Triggers
	}
	change := compare(d.Name, current, &next)
	if change.Action == "unchanged" && !entry.counts.Deleting {
		change.Version = current.Number
		return change, nil
	}

	next.Number, next.DeployedAt = entry.lastVersion+1, Time{c.now.Truncate(time.Millisecond)}
	if !slices.ContainsFunc(entry.versions, func(v Version) bool { return v.Module == next.Module }) {
		c.modules[next.Module] = d.Module
	}
	c.edit("version", d.Name, itoa(next.Number), next.Module, encodeJSON(next))
	for _, old := range entry.versions[min(len(entry.versions), KeptVersions-1):] {
		c.edit("prune", d.Name, itoa(old.Number), old.Module)
	}
	c.activate(d.Name, next)
	change.Version = next.Number
	return change, nil
}

func (c *catalog) activate(name string, version Version) {
	version.Triggers = nil
	c.edit("activate", name, encodeJSON(version.Settings.policy(version.Number)), encodeJSON(version))
}

func compare(name string, current, next *Version) Change {
	if current == nil {
		return Change{Function: name, Action: "created", ModuleChanged: true}
	}
	change := Change{Function: name, Action: "unchanged", ModuleChanged: current.Module != next.Module}
	before, _ := decode[map[string]json.RawMessage](encodeJSON(current.Settings))
	after, _ := decode[map[string]json.RawMessage](encodeJSON(next.Settings))
	all := maps.Clone(before)
	maps.Copy(all, after)
	for _, setting := range slices.Sorted(maps.Keys(all)) {
		if string(before[setting]) != string(after[setting]) {
			change.SettingsChanged = append(change.SettingsChanged, setting)
		}
	}
	if change.ModuleChanged || change.SettingsChanged != nil || encodeJSON(current.Triggers) != encodeJSON(next.Triggers) {
		change.Action = "updated"
	}
	return change
}

// syncTriggers makes the file-defined triggers of each change's function those given.
func (c *catalog) syncTriggers(owned map[*Change][]Trigger) error {
	changes := map[string]*Change{}
	wanted := map[string]Trigger{}
	for change, triggers := range owned {
		changes[change.Function] = change
		for _, trigger := range triggers {
			if _, twice := wanted[trigger.Name]; twice {
				return errorf(ErrInvalid, "trigger %q is in the deploy twice", trigger.Name)
			}
			wanted[trigger.Name] = trigger
		}
	}
	note := func(change *Change, list *[]string, name string) {
		if *list = append(*list, name); change.Action == "unchanged" {
			change.Action = "updated"
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		next := definition{Trigger: wanted[name], Source: SourceFile}
		change := changes[next.Function]
		switch old, exists := c.triggers[name]; {
		case !exists:
			note(change, &change.TriggersAdded, name)
		case old.Source != SourceFile:
			return errorf(ErrConflict, "trigger %q was added by hand; give this one another name, or run `runner cron delete %s`", name, name)
		case changes[old.Function] == nil:
			return errorf(ErrConflict, "trigger %q belongs to function %q; deploy both together, or run `runner cron delete %s`", name, old.Function, name)
		case encodeJSON(old) != encodeJSON(next):
			note(change, &change.TriggersChanged, name)
		default:
			continue
		}
		if err := c.setTrigger(next); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.triggers)) {
		old := c.triggers[name]
		if _, kept := wanted[name]; !kept && old.Source == SourceFile && changes[old.Function] != nil {
			note(changes[old.Function], &changes[old.Function].TriggersRemoved, name)
			c.edit("untrigger", name)
		}
	}
	return nil
}

// Rollback makes an earlier version current again, with its module, settings and
// file-defined triggers. Version 0 is the one before the current.
func (s *Scheduler) Rollback(ctx context.Context, name string, version int) (change Change, err error) {
	err = s.editCatalog(ctx, []string{name}, func(c *catalog) error {
		entry := c.functions[name]
		if entry.current == nil {
			return s.notDeployed(ctx, name)
		}
		at := slices.IndexFunc(entry.versions, func(v Version) bool {
			return v.Number == version || version == 0 && v.Number < entry.current.Number
		})
		if at < 0 && version == 0 {
			return errorf(ErrNotFound, "function %q has no version before %d to go back to", name, entry.current.Number)
		} else if at < 0 {
			return errorf(ErrNotFound, "function %q has no version %d; `runner functions versions %s` lists those kept", name, version, name)
		}
		target := entry.versions[at]
		change = compare(name, entry.current, &target)
		if change.Version = target.Number; !target.Current {
			change.Action = "updated"
			c.activate(name, target)
		}
		return c.syncTriggers(map[*Change][]Trigger{&change: target.Triggers})
	})
	return change, err
}
