package functions

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/wasmrunner/wasm-runner/functions/internal/egress"
	"github.com/wasmrunner/wasm-runner/sdk/abi"
)

// maxProgressMessage is where a progress message is cut.
const maxProgressMessage = 1 << 10

// Errors that stand for a status of their own.
var (
	errAbsent    = errors.New("absent")
	errSuspended = errors.New("suspended")
)

var (
	errNoJob   = errors.New("no job is running yet: make this call from the handler, not from start-up code")
	errNoState = errors.New("this job runs without a store, so it cannot keep state or start jobs")
)

// answer serves one abi.Call. request is guest memory.
type answer func(in *instance, request []byte) (reply []byte, err error)

func handlerImports() map[string]hostFunc {
	imports := map[string]hostFunc{
		abi.ImportInput:    {signature("ii", ""), func(in *instance, s []uint64) { copy(in.span(s[0], s[1]), in.payload()) }},
		abi.ImportOutput:   {signature("ii", ""), func(in *instance, s []uint64) { in.setOutput(in.span(s[0], s[1])) }},
		abi.ImportReply:    {signature("ii", ""), func(in *instance, s []uint64) { copy(in.span(s[0], s[1]), in.reply) }},
		abi.ImportTimeLeft: {signature("", "I"), func(in *instance, s []uint64) { s[0] = uint64(in.guard.timeLeft()) }},
	}
	add := func(call abi.Call, serve answer) {
		imports[string(call)] = hostFunc{signature("ii", "I"), func(in *instance, s []uint64) {
			status := in.dispatch(call, serve, in.span(s[0], s[1]))
			s[0] = abi.Pack(status, len(in.reply))
		}}
	}
	add(abi.CallJob, (*instance).describeJob)
	add(abi.CallFail, (*instance).recordFailure)
	add(abi.CallProgress, (*instance).reportProgress)
	add(abi.CallHTTP, decoding((*instance).requestHTTP))
	for call, serve := range stateCalls() {
		add(call, func(in *instance, request []byte) ([]byte, error) {
			if in.job.Host == nil {
				return nil, errNoState
			}
			return serve(in, request)
		})
	}
	return imports
}

// payload is empty for start-up code, whose work outlives the job that it precedes.
func (in *instance) payload() []byte {
	if !in.inJob {
		return nil
	}
	return in.job.Payload
}

// dispatch leaves the reply in in.reply.
func (in *instance) dispatch(call abi.Call, serve answer, request []byte) abi.Status {
	var err error
	switch in.reply = nil; {
	case in.suspended:
		err = errSuspended
	case !in.inJob:
		err = errNoJob
	case len(request) > abi.MaxSpawnSize:
		err = fmt.Errorf("the request is over the limit of %s", byteSize(abi.MaxSpawnSize))
		if call == abi.CallFail {
			in.abort(err) // or the attempt would succeed
		}
	default:
		in.reply, err = serve(in, request)
	}
	if err == nil {
		return abi.StatusOK
	}
	in.reply = nil
	switch {
	case errors.Is(err, errAbsent):
		return abi.StatusAbsent
	case errors.Is(err, errSuspended):
		in.suspended = true
		return abi.StatusSuspended
	}
	in.reply = []byte(err.Error())
	if errors.Is(err, egress.ErrDenied) {
		return abi.StatusDenied
	}
	return abi.StatusError
}

// decoding gives serve a message that does not point into guest memory.
func decoding[M any, P interface {
	*M
	abi.Message
}](serve func(*instance, P) ([]byte, error)) answer {
	return func(in *instance, request []byte) ([]byte, error) {
		message := P(new(M))
		if err := abi.Decode(bytes.Clone(request), message); err != nil {
			return nil, err
		}
		return serve(in, message)
	}
}

func (in *instance) describeJob([]byte) ([]byte, error) {
	j := in.job
	return abi.Encode(&abi.Job{
		ID: j.ID, Function: in.fn.options.Name, Attempt: j.Attempt,
		ScheduledAt: j.ScheduledAt, Trigger: j.Trigger, Tick: j.Tick,
	}), nil
}

// recordFailure fails the attempt even if the request is malformed: a handler that
// meant to fail must never be taken to have succeeded.
func (in *instance) recordFailure(request []byte) ([]byte, error) {
	in.failure = new(abi.Failure)
	err := abi.Decode(request, in.failure)
	if err != nil {
		in.failure = &abi.Failure{Message: "the handler failed with a " + err.Error()}
	}
	return nil, err
}

func (in *instance) reportProgress(request []byte) ([]byte, error) {
	var p abi.Progress
	err := abi.Decode(request, &p)
	if err == nil && in.job.Host != nil {
		size := min(len(p.Message), maxProgressMessage)
		in.job.Host.Progress(p.Fraction, in.printable(p.Message[:size], size < len(p.Message)))
	}
	return nil, err
}

func (in *instance) requestHTTP(request *abi.HTTPRequest) ([]byte, error) {
	response, err := in.fetch(*request)
	return abi.Encode(&response), err
}

func (in *instance) fetch(request abi.HTTPRequest) (response abi.HTTPResponse, err error) {
	err = in.wait(func(ctx context.Context) (err error) {
		response, err = in.fn.http.Do(ctx, request)
		return err
	})
	return response, err
}
