package sdktest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/wasmrunner/wasm-runner/sdk/abi"
)

var errAbsent = errors.New("absent")

// attempt plays the worker for one run of the handler.
type attempt struct {
	job      *Job
	deadline time.Time

	mu         sync.Mutex
	draft      draft
	beforeStep *draft // nil outside a step
	used       map[string]bool
	suspended  bool
}

// draft is the job's state as the handler sees it, ahead of the commit.
type draft struct {
	store    map[string][]byte
	expiries map[string]time.Duration
	enqueued []abi.NewJob
}

func (d draft) clone() draft {
	return draft{maps.Clone(d.store), maps.Clone(d.expiries), slices.Clone(d.enqueued)}
}

func newAttempt(job *Job) *attempt {
	a := &attempt{job: job, deadline: time.Now().Add(job.Timeout), used: map[string]bool{}}
	a.dropDraft()
	return a
}

func (a *attempt) dropDraft() {
	a.draft = draft{store: a.job.Store, expiries: a.job.Expiries}.clone()
}

func (a *attempt) commit() {
	clear(a.job.Store)
	maps.Copy(a.job.Store, a.draft.store)
	a.job.Expiries = a.draft.expiries
	a.job.Enqueued = append(a.job.Enqueued, a.draft.enqueued...)
	a.dropDraft()
}

func (a *attempt) TimeLeft() time.Duration { return time.Until(a.deadline) }

func (a *attempt) Call(call abi.Call, request []byte) (abi.Status, []byte) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.suspended {
		return abi.StatusSuspended, nil
	}
	switch reply, err := a.answer(call, request); {
	case a.suspended:
		return abi.StatusSuspended, nil
	case errors.Is(err, errAbsent):
		return abi.StatusAbsent, nil
	case err != nil:
		return abi.StatusError, []byte(err.Error())
	default:
		return abi.StatusOK, slices.Clone(reply)
	}
}

func (a *attempt) answer(call abi.Call, request []byte) ([]byte, error) {
	switch call {
	case abi.CallJob:
		return abi.Encode(&a.job.Info), nil
	case abi.CallProgress:
		return decoded(request, func(p abi.Progress) ([]byte, error) {
			a.job.Progress = append(a.job.Progress, p)
			return nil, nil
		})
	case abi.CallGet:
		if value, found := a.draft.store[string(request)]; found {
			return value, nil
		}
		return nil, errAbsent
	case abi.CallList:
		return decoded(request, a.list)
	case abi.CallSet:
		return decoded(request, a.set)
	case abi.CallDelete:
		delete(a.draft.store, string(request))
		delete(a.draft.expiries, string(request))
		return nil, nil
	case abi.CallAdd:
		return decoded(request, a.add)
	case abi.CallEnqueue:
		return decoded(request, func(job abi.NewJob) ([]byte, error) {
			a.draft.enqueued = append(a.draft.enqueued, job)
			return nil, nil
		})
	case abi.CallBeginStep:
		return a.beginStep(string(request))
	case abi.CallEndStep:
		return decoded(request, a.endStep)
	case abi.CallAbortStep:
		a.draft, a.beforeStep = *a.beforeStep, nil
		return nil, nil
	case abi.CallSleep:
		return decoded(request, a.sleep)
	case abi.CallSpawn:
		return decoded(request, a.spawn)
	case abi.CallAwait:
		return a.await(string(request))
	case abi.CallResults:
		return decoded(request, a.results)
	}
	return nil, fmt.Errorf("sdktest does not answer the host call %q", call)
}

func decoded[M any, P interface {
	*M
	abi.Message
}](request []byte, answer func(M) ([]byte, error)) ([]byte, error) {
	var message M
	if err := abi.Decode(request, P(&message)); err != nil {
		return nil, err
	}
	return answer(message)
}

func (a *attempt) list(request abi.List) ([]byte, error) {
	var page abi.Entries
	for _, key := range slices.Sorted(maps.Keys(a.draft.store)) {
		if strings.HasPrefix(key, request.Prefix) && key > request.After && len(page) < request.Limit {
			page = append(page, abi.Entry{Key: key, Value: a.draft.store[key]})
		}
	}
	return abi.Encode(&page), nil
}

func (a *attempt) set(write abi.Set) ([]byte, error) {
	if write.Key == "" || len(write.Key) > abi.MaxKeySize || len(write.Value) > abi.MaxValueSize {
		return nil, fmt.Errorf("a key must have 1 to %d bytes and a value at most %d; these have %d and %d",
			abi.MaxKeySize, abi.MaxValueSize, len(write.Key), len(write.Value))
	}
	a.draft.store[write.Key] = write.Value
	delete(a.draft.expiries, write.Key)
	if write.TTL > 0 {
		a.draft.expiries[write.Key] = write.TTL
	}
	return nil, nil
}

func (a *attempt) add(request abi.Add) ([]byte, error) {
	var count int64
	if value, found := a.draft.store[request.Key]; found {
		var err error
		if count, err = strconv.ParseInt(string(value), 10, 64); err != nil {
			return nil, fmt.Errorf("key %q does not hold a counter", request.Key)
		}
	}
	return a.set(abi.Set{Key: request.Key, Value: strconv.AppendInt(nil, count+request.Delta, 10), TTL: a.draft.expiries[request.Key]})
}
