package sdk

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"

	"github.com/wasmrunner/wasm-runner/sdk/abi"
	"github.com/wasmrunner/wasm-runner/sdk/internal/guest"
)

// ChildResult is how a child job ended: its ID, State, and Output or Error.
type ChildResult = abi.ChildResult

// The values of ChildResult.State.
const (
	Succeeded = abi.Succeeded
	Failed    = abi.Failed
	Cancelled = abi.Cancelled
)

// Children are the jobs that one Spawn started.
type Children struct {
	name  string
	ended bool
}

// Spawn starts child jobs, once however often the handler runs. Cancelling this
// job cancels them. The name is one of the job's step names.
func Spawn(ctx context.Context, name string, jobs []NewJob) (*Children, error) {
	if err := guest.Send(ctx, abi.CallSpawn, abi.Encode(&abi.Spawn{Name: name, Children: jobs})); err != nil {
		return nil, err
	}
	return &Children{name: name}, nil
}

// Wait returns nil once every child has ended, in whatever state. Until then it
// returns ErrSuspended, as Sleep does.
func (c *Children) Wait(ctx context.Context) error {
	if c.ended {
		return nil
	}
	err := guest.Send(ctx, abi.CallAwait, []byte(c.name))
	c.ended = err == nil
	return err
}

// Results waits for the children and yields their results in the order given to
// Spawn, reading a page at a time. An error, such as ErrSuspended, comes last.
func (c *Children) Results(ctx context.Context) iter.Seq2[ChildResult, error] {
	return func(yield func(ChildResult, error) bool) {
		if err := c.Wait(ctx); err != nil {
			yield(ChildResult{}, err)
			return
		}
		for request := (abi.Results{Name: c.name}); ; {
			var page abi.ChildResults
			err := guest.Ask(ctx, abi.CallResults, abi.Encode(&request), &page)
			if !guest.YieldPage(page, err, yield) {
				return
			}
			request.Offset += len(page)
		}
	}
}

// Map runs one child of function for each input and returns their outputs in
// order, with JSON both ways. It returns ErrSuspended while they run. A child
// that does not succeed has used its own retries, so it gives a Permanent error;
// use Spawn to tolerate failures or to set job options.
func Map[Out, In any](ctx context.Context, name, function string, inputs []In) ([]Out, error) {
	jobs := make([]NewJob, len(inputs))
	for i, in := range inputs {
		payload, err := json.Marshal(in)
		if err != nil {
			return nil, Permanent(fmt.Errorf("input %d of %q cannot be encoded as JSON: %w", i, name, err))
		}
		jobs[i] = NewJob{Function: function, Payload: payload}
	}
	children, err := Spawn(ctx, name, jobs)
	if err != nil {
		return nil, err
	}
	var outputs []Out
	for result, err := range children.Results(ctx) {
		if err != nil {
			return nil, err
		}
		if result.State != Succeeded {
			return nil, Permanent(fmt.Errorf("child %s of %q ended as %s: %s", result.ID, name, result.State, result.Error))
		}
		var out Out
		if len(result.Output) > 0 {
			if err := json.Unmarshal(result.Output, &out); err != nil {
				return nil, Permanent(fmt.Errorf("the output of child %s of %q is not a %T: %w", result.ID, name, out, err))
			}
		}
		outputs = append(outputs, out)
	}
	return outputs, nil
}
