package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

// Limits on one bulk enqueue.
const (
	maxBulkJobs = 10_000
	maxBulkSize = 32 << 20
)

// bulkJob is one job of a bulk enqueue.
type bulkJob struct {
	Function      string             `json:"function"`
	Payload       payload            `json:"payload"`
	PayloadBase64 []byte             `json:"payload_base64"`
	Priority      *int               `json:"priority"`
	Retries       *int               `json:"retries"`
	Delay         scheduler.Duration `json:"delay"`
	At            time.Time          `json:"at"`
	Key           string             `json:"key"`
	KeyWindow     scheduler.Duration `json:"key_window"`
	Debounce      scheduler.Duration `json:"debounce"`
	Lock          string             `json:"lock"`
	Group         string             `json:"group"`
	After         []string           `json:"after"`
}

func (j bulkJob) spec() scheduler.JobSpec {
	return scheduler.JobSpec{
		Function: j.Function, Payload: append(j.Payload, j.PayloadBase64...), Priority: j.Priority, Retries: j.Retries,
		Delay: time.Duration(j.Delay), At: j.At,
		Key: j.Key, KeyWindow: time.Duration(j.KeyWindow), Debounce: time.Duration(j.Debounce),
		Lock: j.Lock, Group: j.Group, After: j.After,
	}
}

// bulkResult is what became of one job of a bulk request.
type bulkResult struct {
	ID        string   `json:"id,omitempty"`
	Duplicate bool     `json:"duplicate,omitempty"`
	Error     *problem `json:"error,omitempty"`
}

// specs reads the jobs of a bulk enqueue. It refuses them all if any is malformed.
func (r *request) specs() ([]scheduler.JobSpec, error) {
	body, err := decodeBody[struct {
		Jobs boundedJobs `json:"jobs"`
	}](r, maxBulkSize)
	if err != nil {
		return nil, err
	}
	specs := make([]scheduler.JobSpec, len(body.Jobs))
	for i, job := range body.Jobs {
		if len(job.Payload) > 0 && len(job.PayloadBase64) > 0 {
			return nil, problemf(http.StatusBadRequest, "jobs[%d] has payload and payload_base64; give one", i)
		}
		specs[i] = job.spec()
		if key := r.idempotencyKey(); key != "" && job.Key == "" {
			specs[i].Key, specs[i].KeyWindow = key+"#"+strconv.Itoa(i), cmp.Or(specs[i].KeyWindow, idempotencyWindow)
		}
		if err := specs[i].Validate(); err != nil {
			return nil, fmt.Errorf("jobs[%d]: %w; no job was enqueued", i, err)
		}
	}
	return specs, nil
}

// boundedJobs stops decoding at the limit: a body of millions of empty objects
// would otherwise take a hundred times its size in memory.
type boundedJobs []bulkJob

// UnmarshalJSON implements [json.Unmarshaler].
func (b *boundedJobs) UnmarshalJSON(raw []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	if token, _ := decoder.Token(); token != json.Delim('[') {
		return problemf(http.StatusBadRequest, "jobs must be an array")
	}
	for decoder.More() {
		if len(*b) == maxBulkJobs {
			return problemf(http.StatusRequestEntityTooLarge, "there are more than %d jobs; split them over several requests", maxBulkJobs)
		}
		var job bulkJob
		if err := decoder.Decode(&job); err != nil {
			return unreadable(fmt.Sprintf("jobs[%d]", len(*b)), err)
		}
		*b = append(*b, job)
	}
	return nil
}

func (s *Server) enqueueMany(r *request) (answer, error) {
	specs, err := r.specs()
	if err != nil {
		return answer{}, err
	}
	// Whatever stops the batch is also the error of each job that it kept out.
	enqueued, _ := s.scheduler.EnqueueMany(r.ctx, specs)
	results, refused := make([]bulkResult, len(enqueued)), 0
	for i, one := range enqueued {
		results[i] = bulkResult{ID: one.ID, Duplicate: one.Duplicate}
		if one.Err != nil {
			results[i].Error = problemOf(one.Err)
			refused++
		}
	}
	status := http.StatusAccepted
	if refused > 0 {
		if !slices.ContainsFunc(results, func(one bulkResult) bool { return one.Error == nil || one.Error.Code != results[0].Error.Code }) {
			return answer{}, results[0].Error
		}
		status = http.StatusMultiStatus
	}
	return withJSON(status, struct {
		Accepted int          `json:"accepted"`
		Refused  int          `json:"refused"`
		Jobs     []bulkResult `json:"jobs"`
	}{len(results) - refused, refused, results})
}
