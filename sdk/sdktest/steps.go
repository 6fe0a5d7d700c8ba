package sdktest

import (
	"errors"
	"fmt"

	"github.com/wasmrunner/wasm-runner/sdk/abi"
)

// step is a finished step, sleep or spawn.
type step struct {
	result   []byte
	children abi.ChildResults
	awaited  bool
}

// reach uses up a name, and returns its step if an earlier run finished it.
func (a *attempt) reach(name string) (*step, error) {
	switch {
	case name == "" || len(name) > abi.MaxStepNameSize:
		return nil, fmt.Errorf("the name of a step must have 1 to %d bytes", abi.MaxStepNameSize)
	case a.beforeStep != nil:
		return nil, fmt.Errorf("%q is inside another step; steps, sleeps and spawns cannot nest", name)
	case a.used[name]:
		return nil, fmt.Errorf("the step name %q is used twice in one run", name)
	}
	a.used[name] = true
	done := a.job.finished[name]
	if done != nil {
		a.dropDraft() // it was committed with that step
	}
	return done, nil
}

func (a *attempt) finish(name string, s *step) {
	a.job.finished[name] = s
	a.job.Steps = append(a.job.Steps, name)
	a.commit()
}

func (a *attempt) beginStep(name string) ([]byte, error) {
	done, err := a.reach(name)
	if err != nil {
		return nil, err
	}
	if done != nil {
		return done.result, nil
	}
	a.beforeStep = new(a.draft.clone())
	return nil, errAbsent
}

func (a *attempt) endStep(end abi.EndStep) ([]byte, error) {
	if len(end.Result) > abi.MaxValueSize {
		return nil, fmt.Errorf("the result of step %q has %d bytes, and the limit is %d", end.Name, len(end.Result), abi.MaxValueSize)
	}
	a.beforeStep = nil
	a.finish(end.Name, &step{result: end.Result})
	return nil, nil
}

func (a *attempt) sleep(sleep abi.Sleep) ([]byte, error) {
	if done, err := a.reach(sleep.Name); done != nil || err != nil {
		return nil, err
	}
	a.finish(sleep.Name, &step{})
	a.job.Slept = append(a.job.Slept, sleep.Duration)
	a.suspended = true
	return nil, nil
}

func (a *attempt) spawn(spawn abi.Spawn) ([]byte, error) {
	if done, err := a.reach(spawn.Name); done != nil || err != nil {
		return nil, err
	}
	results := make(abi.ChildResults, len(spawn.Children))
	for i, child := range spawn.Children {
		if child.Key != "" {
			return nil, fmt.Errorf("child %d of %q has a key, which children cannot have", i, spawn.Name)
		}
		if a.job.Child == nil {
			return nil, errors.New("the handler spawns children; set sdktest.Job.Child to give their results")
		}
		id := fmt.Sprintf("%s-%d", spawn.Name, i)
		if output, err := a.job.Child(child); err != nil {
			results[i] = abi.ChildResult{ID: id, State: abi.Failed, Error: err.Error()}
		} else {
			results[i] = abi.ChildResult{ID: id, State: abi.Succeeded, Output: output}
		}
	}
	a.finish(spawn.Name, &step{children: results})
	a.job.Spawned = append(a.job.Spawned, spawn.Children...)
	return nil, nil
}

// await suspends once for each spawn, so that a test sees the handler replayed.
func (a *attempt) await(name string) ([]byte, error) {
	spawned := a.job.finished[name]
	switch {
	case a.beforeStep != nil:
		return nil, fmt.Errorf("the children of %q cannot be waited for inside a step", name)
	case spawned == nil:
		return nil, fmt.Errorf("this job has spawned no children named %q", name)
	}
	a.suspended, spawned.awaited = !spawned.awaited, true
	return nil, nil
}

func (a *attempt) results(request abi.Results) ([]byte, error) {
	const pageSize = 100
	rest := a.job.finished[request.Name].children[request.Offset:]
	return abi.Encode(new(rest[:min(len(rest), pageSize)])), nil
}
