package scheduler

import (
	"encoding/json"
	"unicode/utf8"
)

// State is where a job is in its life.
type State string

// The states of a job. The last three are final.
const (
	Scheduled State = "scheduled" // until a time: a delay, a retry or a durable sleep
	Waiting   State = "waiting"   // for a lock or for other jobs
	Ready     State = "ready"     // for a worker
	Running   State = "running"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)

// States returns every state, in the order that a job meets them.
func States() []State {
	return []State{Scheduled, Waiting, Ready, Running, Succeeded, Failed, Cancelled}
}

// Finished reports whether the state is final.
func (s State) Finished() bool { return s == Succeeded || s == Failed || s == Cancelled }

// Job is a job as it stood when it was read.
type Job struct {
	ID       string `json:"id"`
	Function string `json:"function"`
	// Version and Worker are those of the latest attempt.
	Version  int    `json:"version"`
	State    State  `json:"state"`
	Priority int    `json:"priority"`
	Attempts int    `json:"attempts"`
	Worker   string `json:"worker"`
	// Error is why the job failed or, until it ends, why its last attempt did.
	Error string `json:"error"`
	// In JSON these two are payload and output when they are UTF-8, and
	// payload_base64 and output_base64 when they are not.
	Payload []byte `json:"-"`
	Output  []byte `json:"-"`

	EnqueuedAt Time `json:"enqueued_at"`
	RunAt      Time `json:"run_at"`
	StartedAt  Time `json:"started_at"`
	FinishedAt Time `json:"finished_at"`

	Key      string    `json:"key,omitempty"`
	Lock     string    `json:"lock,omitempty"`
	Group    string    `json:"group,omitempty"`
	After    []string  `json:"after,omitempty"`
	Parent   string    `json:"parent,omitempty"`
	Trigger  string    `json:"trigger,omitempty"`
	Tick     Time      `json:"tick,omitzero"`
	Progress *Progress `json:"progress,omitempty"`

	// The rest is filled by [Scheduler.Inspect] alone.

	// Reason says in words what an unfinished job is waiting for.
	Reason   string    `json:"reason,omitempty"`
	History  []Attempt `json:"history,omitempty"`
	Steps    []Step    `json:"steps,omitempty"`
	Children []Batch   `json:"children,omitempty"`

	// These are set for a large body, which is empty if it was not loaded.
	largePayload, largeOutput bool
}

// Progress is a handler's latest report on its own work.
type Progress struct {
	Fraction float64 `json:"fraction"`
	Message  string  `json:"message,omitempty"`
}

// Attempt is one run of a job's handler. A job keeps its latest 20.
type Attempt struct {
	Number     int     `json:"number"`
	Outcome    Outcome `json:"outcome"`
	Version    int     `json:"version"`
	Worker     string  `json:"worker"`
	StartedAt  Time    `json:"started_at"`
	FinishedAt Time    `json:"finished_at"`
	Error      string  `json:"error,omitempty"`
	Logs       string  `json:"logs,omitempty"`
}

// Outcome is how an attempt ended.
type Outcome string

// The outcomes of an attempt. Only OutcomeFailed spends a retry.
const (
	OutcomeRunning     Outcome = "running" // it has not ended yet
	OutcomeSucceeded   Outcome = "succeeded"
	OutcomeFailed      Outcome = "failed"
	OutcomeDeferred    Outcome = "deferred"    // the handler asked to be tried again later
	OutcomeSuspended   Outcome = "suspended"   // a durable sleep, or a wait for children
	OutcomeInterrupted Outcome = "interrupted" // its worker shut down or gave up its lease
	OutcomeLost        Outcome = "lost"        // its worker died
	OutcomeCancelled   Outcome = "cancelled"
)

// Step is a durable step that a job has finished.
type Step struct {
	Name       string   `json:"name"`
	Kind       StepKind `json:"kind"`
	FinishedAt Time     `json:"finished_at"`
}

// StepKind tells apart the three things that a job does only once.
type StepKind string

// The kinds of step.
const (
	StepRun   StepKind = "step"
	StepSleep StepKind = "sleep"
	StepSpawn StepKind = "spawn"
)

// Batch is a set of children that a job started under one name.
type Batch struct {
	Name       string `json:"name"`
	Total      int    `json:"total"`
	Unfinished int    `json:"unfinished"`
	// IDs are the first hundred.
	IDs []string `json:"ids"`
}

// jobJSON adds the bodies to a Job's other fields.
type jobJSON struct {
	*jobFields
	Payload       *string `json:"payload,omitempty"`
	PayloadBase64 []byte  `json:"payload_base64,omitempty"`
	Output        *string `json:"output,omitempty"`
	OutputBase64  []byte  `json:"output_base64,omitempty"`
}

type jobFields Job

// MarshalJSON implements [json.Marshaler].
func (j Job) MarshalJSON() ([]byte, error) {
	out := jobJSON{jobFields: (*jobFields)(&j)}
	if !j.largePayload || len(j.Payload) > 0 {
		out.Payload, out.PayloadBase64 = splitBody(j.Payload)
	}
	if !j.largeOutput || len(j.Output) > 0 {
		out.Output, out.OutputBase64 = splitBody(j.Output)
	}
	return json.Marshal(out)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (j *Job) UnmarshalJSON(data []byte) error {
	in := jobJSON{jobFields: (*jobFields)(j)}
	err := json.Unmarshal(data, &in)
	j.Payload, j.Output = joinBody(in.Payload, in.PayloadBase64), joinBody(in.Output, in.OutputBase64)
	return err
}

// splitBody returns a body as text when JSON can carry it as that unchanged.
func splitBody(body []byte) (text *string, binary []byte) {
	if utf8.Valid(body) {
		return new(string(body)), nil
	}
	return nil, body
}

func joinBody(text *string, binary []byte) []byte {
	if text != nil {
		return []byte(*text)
	}
	return binary
}
