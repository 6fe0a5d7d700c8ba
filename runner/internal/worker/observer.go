package worker

import (
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

// Observer hears what a worker does, on the worker's goroutines, so it must be quick.
type Observer interface {
	// AttemptEnded is called once Redis has recorded the attempt.
	AttemptEnded(*Ended)
	TickFired(trigger string, late time.Duration)
	// LeaseLost says how many jobs the worker held when it lost its lease.
	LeaseLost(jobs int)
}

// Ended is an attempt that is over.
type Ended struct {
	ID, Function string
	Attempt      int
	Outcome      scheduler.Outcome
	// Final is set if the job has ended too. Otherwise RetryIn is any delay before the next attempt.
	Final   bool
	RetryIn time.Duration
	// Waited is how long the job was due before it was claimed.
	Waited, Ran  time.Duration
	Error        string
	Logs, Output []byte
	Trigger      string
}

func (a *attempt) ended(cancelled bool) Ended {
	claim, report := a.claim, &a.report
	ended := Ended{
		ID: claim.ID, Function: claim.Function, Attempt: claim.Attempt, Outcome: report.Verb.Outcome(),
		Final: report.Verb == scheduler.VerbSucceed || report.Verb == scheduler.VerbFail, RetryIn: report.Delay,
		Waited: claim.Waited(), Ran: a.ran, Error: report.Error, Logs: report.Logs, Output: report.Output, Trigger: claim.Trigger,
	}
	if cancelled {
		ended.Outcome, ended.Final, ended.RetryIn, ended.Output = scheduler.OutcomeCancelled, true, 0, nil
	}
	return ended
}
