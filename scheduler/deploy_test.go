package scheduler_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

func (h *harness) triggers() string {
	h.t.Helper()
	all, err := h.Triggers(h.ctx)
	h.must(err)
	var names []string
	for _, trigger := range all {
		names = append(names, trigger.Name+"="+trigger.Schedule)
	}
	return strings.Join(names, " ")
}

func TestDeploySaysWhatChangedAndRollbackRestoresIt(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		daily, hourly := scheduler.Trigger{Name: "a", Schedule: "@daily"}, scheduler.Trigger{Name: "a", Schedule: "@hourly"}
		old, added := scheduler.Trigger{Name: "b", Schedule: "@daily"}, scheduler.Trigger{Name: "c", Schedule: "@daily"}
		equal(h, "the first deploy", h.deploy("f", nil, daily, old).Action, "created")
		h.deploy("g", nil, scheduler.Trigger{Name: "other", Schedule: "@daily"})
		h.must(h.AddTrigger(h.ctx, scheduler.Trigger{Name: "manual", Function: "f", Schedule: "@weekly"}))
		h.must(h.PauseFunction(h.ctx, "f", true))
		h.must(h.PauseTrigger(h.ctx, "a", true))
		again := h.deploy("f", nil, old, daily)
		equal(h, "the same again", fmt.Sprint(again.Action, again.Version), "unchanged1")

		next := deployment("f", func(s *settings) { s.Retries, s.Env = 1, map[string]string{"A": "b"} }, hourly, added)
		next.Module = []byte("second")
		for _, dryRun := range []bool{true, false} {
			changes, err := h.Deploy(h.ctx, []scheduler.Deployment{next}, scheduler.DeployOptions{DryRun: dryRun})
			h.must(err)
			equal(h, "the change", fmt.Sprint(changes[0]), "{f 2 updated true [env retries] [c] [a] [b]}")
		}
		equal(h, "the triggers", h.triggers(), "a=@hourly c=@daily manual=@weekly other=@daily")

		_, err := h.Rollback(h.ctx, "f", 0)
		h.must(err)
		equal(h, "the triggers", h.triggers(), "a=@daily b=@daily manual=@weekly other=@daily")
		fn, err := h.Function(h.ctx, "f")
		h.must(err)
		module, err := h.Module(h.ctx, fn.Module)
		h.must(err)
		trigger, err := h.Trigger(h.ctx, "a")
		h.must(err)
		equal(h, "the function", fmt.Sprintln(fn.Version, string(module), fn.Settings.Retries, fn.Paused, trigger.Paused), "1 module 12 true true\n")
		_, err = h.Rollback(h.ctx, "f", 0)
		h.refused(err, scheduler.ErrNotFound, "no version before 1")

		// A module alone keeps the settings and triggers.
		changes, err := h.Deploy(h.ctx, []scheduler.Deployment{{Name: "f", Module: []byte("third")}}, scheduler.DeployOptions{})
		h.must(err)
		equal(h, "the change", fmt.Sprint(changes[0]), "{f 3 updated true [] [] [] []}")
		equal(h, "the triggers", h.triggers(), "a=@daily b=@daily manual=@weekly other=@daily")
	})
}

func TestDeployIsAllOrNothing(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("owner", nil, scheduler.Trigger{Name: "taken", Schedule: "@daily"})
		for mentions, bad := range map[string]scheduler.Deployment{
			"never ticks":          deployment("bad", nil, scheduler.Trigger{Name: "t", Schedule: "0 0 30 2 *"}),
			`to function "owner"`:  deployment("bad", nil, scheduler.Trigger{Name: "taken", Schedule: "@daily"}),
			"timeout is 0s":        deployment("bad", func(s *settings) { s.Timeout = 0 }),
			"valid function name":  deployment("b:d", nil),
			"so it needs a module": {Name: "bad"},
		} {
			_, err := h.Deploy(h.ctx, []scheduler.Deployment{deployment("good", nil), bad}, scheduler.DeployOptions{})
			if err == nil || !strings.Contains(err.Error(), mentions) {
				t.Errorf("got %v, want an error that mentions %q", err, mentions)
			}
			_, err = h.Function(h.ctx, "good")
			h.refused(err, scheduler.ErrNotDeployed)
		}
	})
}

func TestAttemptRunsOnTheCurrentVersionAndOldModulesGo(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", nil)
		h.deploy("sharer", nil)
		h.add("job", spec{})
		for i := range scheduler.KeptVersions + 5 {
			_, err := h.Deploy(h.ctx, []scheduler.Deployment{{Name: "f", Module: []byte(strconv.Itoa(i))}}, scheduler.DeployOptions{})
			h.must(err)
		}
		equal(h, "the version that runs", h.join().take("job").Version, scheduler.KeptVersions+6)
		versions, err := h.Versions(h.ctx, "f")
		h.must(err)
		equal(h, "the versions kept", len(versions), scheduler.KeptVersions)
		equal(h, "the modules kept", len(h.raw.Keys(h.ctx, h.key("module:*")).Val()), scheduler.KeptVersions+1)
	})
}

func TestDeleteFunction(t *testing.T) {
	everywhere(t, func(t *testing.T, h *harness) {
		h.deploy("f", func(s *settings) { s.GroupConcurrency = 1 }, scheduler.Trigger{Name: "t", Schedule: "@daily"})
		h.add("done", spec{Key: "k", KeyWindow: time.Hour})
		h.join().drain()
		h.addMany(30, func(i int) spec { return spec{Function: "f", Lock: "l", Group: strconv.Itoa(i % 3)} })
		h.refused(h.DeleteFunction(h.ctx, "f", false), scheduler.ErrConflict, "30 unfinished jobs")
		h.add("still open", spec{Delay: time.Hour})

		h.must(h.DeleteFunction(h.ctx, "f", true))
		equal(h, "what was left behind", strings.Join(h.leftovers(), " "), "")
		equal(h, "the modules kept", len(h.raw.Keys(h.ctx, h.key("module:*")).Val()), 0)
		_, err := h.Enqueue(h.ctx, spec{Function: "f"})
		h.refused(err, scheduler.ErrNotDeployed)
		equal(h, "the version after a new start", h.deploy("f", nil).Version, 2)
	})
}
