package scheduler

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// Enqueue makes a job. Concurrent calls share round trips.
func (s *Scheduler) Enqueue(ctx context.Context, spec JobSpec) (Enqueued, error) {
	return s.enqueueOne(ctx, spec, &s.enqueues, "")
}

func (s *Scheduler) enqueueOne(ctx context.Context, spec JobSpec, shared *coalescer[*JobSpec, Enqueued], watcher string) (Enqueued, error) {
	if err := spec.Validate(); err != nil {
		return Enqueued{Err: err}, err
	}
	spec.Trace = cmp.Or(spec.Trace, TraceOf(ctx))
	if len(spec.Payload) > maxSharedPayload {
		results := []Enqueued{{}}
		_ = s.enqueueValid(ctx, []*JobSpec{&spec}, header{fieldWatcher: watcher}, results)
		return results[0], results[0].Err
	}
	// The batch may outlive this call, and the caller's hold on the bytes.
	spec.Payload = bytes.Clone(spec.Payload)
	result, abandoned, err := shared.call(ctx, &spec)
	if abandoned {
		err = outcomeUnknown(err)
	}
	result.Err = cmp.Or(err, result.Err)
	return result, result.Err
}

// maxSharedPayload keeps a large upload from holding up other callers.
const maxSharedPayload = 64 << 10

func (s *Scheduler) enqueueCoalesced(specs []*JobSpec, watcher string) ([]Enqueued, error) {
	results := make([]Enqueued, len(specs))
	_ = s.enqueueValid(s.life, specs, header{fieldWatcher: watcher}, results) // each result has its error
	return results, nil
}

// EnqueueMany makes jobs in order, and returns an answer to each spec. One that
// is refused does not stop the others. The error is a failure that does, such as
// Redis being down or full; the specs that it affected have it in their answers.
func (s *Scheduler) EnqueueMany(ctx context.Context, specs []JobSpec) ([]Enqueued, error) {
	results := make([]Enqueued, len(specs))
	pointers := make([]*JobSpec, len(specs))
	for i := range specs {
		pointers[i], results[i].Err = &specs[i], specs[i].Validate()
	}
	return results, s.enqueueValid(ctx, pointers, header{fieldTrace: TraceOf(ctx)}, results)
}

// enqueueValid sends, batch by batch, each spec whose result has no error yet.
func (s *Scheduler) enqueueValid(ctx context.Context, specs []*JobSpec, common header, results []Enqueued) error {
	for next := 0; next < len(specs); {
		r := newRequest(enqueueScript)
		setCount := r.reserve()
		var sent []sentJob
		for ; next < len(specs) && !r.full(); next++ {
			if results[next].Err == nil {
				sent = append(sent, sentJob{next, r.addJob(specs[next], &common)})
			}
		}
		if len(sent) == 0 {
			break
		}
		setCount(len(sent))
		reply, err := s.evalText(ctx, r)
		if err != nil {
			for _, job := range sent {
				results[job.index].Err = err
			}
			unsent := errorf(ErrUnavailable, "not sent, as an earlier batch failed: %s", err.Error())
			if !errors.Is(err, ErrOutcomeUnknown) {
				unsent = err
			}
			for i := next; i < len(specs); i++ {
				results[i].Err = cmp.Or(results[i].Err, unsent)
			}
			return err
		}
		s.readEnqueued(ctx, reply, sent, specs, results)
	}
	return nil
}

// sentJob is a spec's place among those given, and its header as Redis got it.
type sentJob struct {
	index  int
	header string
}

func (s *Scheduler) readEnqueued(ctx context.Context, reply string, sent []sentJob, specs []*JobSpec, results []Enqueued) {
	before, lines, _ := strings.Cut(reply, "\n")
	id := atoi64(before)
	byHeader := map[string]Enqueued{}
	refusals := map[string]error{} // as explaining one may take a round trip
	for n, job := range sent {
		id++
		i := job.index
		line, rest, _ := strings.Cut(lines, "\n")
		position, note, _ := strings.Cut(line, " ")
		if atoi(position) == n+1 {
			lines = rest
		} else {
			note = ""
		}
		switch code, subject, _ := strings.Cut(note, " "); code {
		case "duplicate":
			results[i] = Enqueued{ID: subject, Duplicate: true}
		case "full":
			results[i].Err = errorf(ErrQueueFull,
				"function %q is full: it has its max_queued of %s unfinished jobs; try again later", specs[i].Function, subject)
		case "group-full":
			results[i].Err = errorf(ErrQueueFull,
				"group %q of function %q is full: it has its group_max_queued of %s unfinished jobs; try again later", specs[i].Group, specs[i].Function, subject)
		case "function", "after":
			if refusals[note] == nil {
				refusals[note] = s.refusal(ctx, note)
			}
			results[i].Err = refusals[note]
		default:
			if code != "" {
				priority, runAt, _ := strings.Cut(subject, " ")
				byHeader[job.header] = Enqueued{state: State(code), priority: atoi(priority), runAt: atoi64(runAt)}
			}
			results[i] = byHeader[job.header]
			results[i].ID = itoa(id)
		}
	}
}

// refusal explains a script's code for why it would not do something.
func (s *Scheduler) refusal(ctx context.Context, text string) error {
	switch code, subject, _ := strings.Cut(text, " "); code {
	case "function":
		return s.notDeployed(ctx, subject)
	case "after", "missing":
		return jobNotFound(subject)
	case "counter":
		return notCounter(subject)
	case "unmet":
		return errorf(ErrConflict, "it was to run after job %s, which is gone and is not known to have succeeded; enqueue it anew", subject)
	case "key":
		return errorf(ErrConflict, "job %s has its key now; wait for that one to finish, or cancel it", subject)
	case "cancelled":
		return ErrCancelled
	default: // stale or undone
		return ErrLeaseLost
	}
}

func (s *Scheduler) notDeployed(ctx context.Context, name string) error {
	var names *redis.StringSliceCmd
	hint := "; deploy it with `runner deploy`"
	if s.read(ctx, func(pipe redis.Pipeliner) { names = pipe.HKeys(ctx, s.key("policies")) }) == nil {
		hint = cmp.Or(DidYouMean(name, names.Val()), hint)
		for _, known := range names.Val() {
			if known == name {
				return errorf(ErrNotDeployed, "function %q is being deleted; deploy it again to keep it", name)
			}
		}
	}
	return errorf(ErrNotDeployed, "function %q is not deployed%s", name, hint)
}

// addJob adds what takeRequests() reads for one job, and returns its header. common
// has the fields that do not come from a spec, and a trace for a spec that has none.
func (r *request) addJob(spec *JobSpec, common *header) string {
	h := *common
	h[fieldFunction], h[fieldTrace] = spec.Function, cmp.Or(spec.Trace, h[fieldTrace])
	h[fieldGroup], h[fieldLock], h[fieldKey] = spec.Group, spec.Lock, spec.Key
	h[fieldAfter] = strings.Join(spec.After, ",")
	if spec.Priority != nil {
		h[fieldPriority] = itoa(*spec.Priority)
	}
	if spec.Retries != nil {
		h[fieldRetries] = itoa(*spec.Retries)
	}
	switch {
	case spec.Delay > 0:
		h[fieldRunAt] = "+" + itoa(millis(spec.Delay))
	case !spec.At.IsZero():
		h[fieldRunAt] = itoa(max(1, spec.At.Add(time.Millisecond-1).UnixMilli()))
	}
	if spec.KeyWindow > 0 {
		h[fieldWindow] = itoa(millis(spec.KeyWindow))
	}
	if spec.Debounce > 0 {
		h[fieldDebounce] = itoa(millis(spec.Debounce))
	}
	payload := spec.Payload
	if len(payload) > maxInlineBody {
		h[fieldBlob], payload = r.addBlob(payload), nil
	}
	text := h.String()
	r.add(text)
	r.addBytes(payload)
	r.weight += spec.weight()
	return text
}

// weight is about how much longer than a plain job this one takes Redis to make.
func (s *JobSpec) weight() int {
	weight := 1 + 3*len(s.After)
	if s.Lock != "" && s.Group != "" {
		return weight + 9 // the lock may have many lines to look through
	}
	if s.Key != "" || s.Lock != "" || s.Group != "" {
		return weight + 2
	}
	return weight
}
