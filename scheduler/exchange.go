package scheduler

import (
	"context"
	"strings"
	"time"
)

// Verb is what a worker asks Redis to do with a job that it has done with.
type Verb string

// The verbs of a [Report].
const (
	VerbSucceed   Verb = "succeed"
	VerbFail      Verb = "fail"      // for good
	VerbRetry     Verb = "retry"     // after Delay, spending a retry
	VerbDefer     Verb = "defer"     // after Delay, spending none
	VerbInterrupt Verb = "interrupt" // it was stopped through no fault of its own
	VerbRelease   Verb = "release"   // it never started, and goes back in its place after any Delay

	// verbPlain is the success of a job that has nothing to commit or release.
	verbPlain Verb = "plain"
	// These come from [Transaction.Suspension].
	verbSleep Verb = "sleep"
	verbAwait Verb = "await"
)

// Outcome returns how an attempt that is reported with the verb has ended.
func (v Verb) Outcome() Outcome {
	switch v {
	case VerbSucceed:
		return OutcomeSucceeded
	case VerbFail, VerbRetry:
		return OutcomeFailed
	case VerbDefer:
		return OutcomeDeferred
	case verbSleep, verbAwait:
		return OutcomeSuspended
	}
	return OutcomeInterrupted
}

// Report is the end of a claim. The job's guest must have stopped.
type Report struct {
	Claim    *Claim
	Verb     Verb
	Delay    time.Duration
	Output   []byte
	Error    string
	Logs     []byte
	Progress *Progress
	// Transaction, if there is one, commits with VerbSucceed.
	Transaction *Transaction

	detail string
}

// Cost is a worker's measure of a function's recent jobs.
type Cost struct {
	Function string
	CPU      time.Duration
	// Quick is set if they end within a millisecond, waits included.
	Quick bool
}

// Want is how much more a worker can start soon.
type Want struct {
	// Slots is how many jobs besides one for each report sent, and Budget how much CPU time, by each function's Cost.
	Slots  int
	Budget time.Duration
	// Slice is the most that one job counts for, and what it does with no Cost.
	Slice time.Duration
	// Skip lists functions that it does not want now.
	Skip []string
}

// Exchanged is the answer to an exchange.
type Exchanged struct {
	// Reported is how many of the reports were sent; the rest did not fit.
	Reported int
	// Overruled has, by job, the reports that did not stand. [ErrCancelled] means
	// that the job has ended so. With any other error it is still running, and
	// needs a report that commits nothing.
	Overruled map[string]error
	Claims    []Claim
	// Drained is set if no more jobs were to be had.
	Drained bool
}

// MaxClaims bounds the bytes of records in one reply to about a megabyte.
const MaxClaims = 256

// Exchange reports attempts and claims jobs in one script. Up to [Lanes] run at
// once, in any order. After any error the session must be ended.
func (s *Session) Exchange(ctx context.Context, reports []*Report, costs []Cost, want Want) (Exchanged, error) {
	// Reports are put together apart, as their ids go before them.
	var rest reportList
	ids := make([]string, 0, len(reports))
	rest.args = make([]any, 0, 2*len(reports)+32)
	for _, report := range reports {
		if rest.full() {
			break
		}
		if report.Verb == VerbSucceed && report.Transaction != nil {
			if err := report.Transaction.seal(ctx); err != nil {
				return Exchanged{}, err
			}
		}
		ids = append(ids, report.Claim.ID)
		rest.addReport(report)
	}
	rest.add(itoa(len(costs)))
	for _, cost := range costs {
		rest.add(cost.Function, itoa(cost.CPU.Microseconds()), flag(cost.Quick))
	}
	rest.addList(s.queues)
	rest.addList(want.Skip)
	rest.add(itoa(min(want.Slots+len(ids), MaxClaims)), itoa(want.Budget.Microseconds()), itoa(want.Slice.Microseconds()))

	at := <-s.freeLanes
	defer func() { s.freeLanes <- at }()
	lane := &s.lanes[at]
	r := newRequest(exchangeScript, s.worker.ID, itoa(at+1))
	s.addAnswered(r)
	r.add(strings.Join(ids, ""))
	r.append(rest.args, &rest.request)
	r.sender, r.draining = &lane.sender, true
	command, err := s.scheduler.eval(ctx, r)
	if err != nil {
		return Exchanged{}, err
	}
	lane.answered.Store(lane.sender.sent)
	reply, err := command.StringSlice()
	if err != nil {
		return Exchanged{}, err
	}
	exchanged := s.readExchanged(ctx, reply[:len(reply)-1], reply[len(reply)-1])
	exchanged.Reported = len(ids)
	s.scheduler.prefetchPayloads(ctx, exchanged.Claims)
	return exchanged, nil
}

// reportList puts reports that differ only in detail and body into runs.
type reportList struct {
	request
	lease     *lease
	verb      Verb
	length    int
	setLength func(int)
}

func (r *reportList) addReport(report *Report) {
	claim, verb, detail, output := report.Claim, report.Verb, report.detail, report.Output
	transaction := report.Transaction
	if transaction == nil {
		transaction = &Transaction{}
	}
	switch {
	case verb == VerbRetry || verb == VerbDefer || verb == VerbRelease:
		detail, output = itoa(millis(min(max(report.Delay, 0), MaxDelay))), nil
	case verb != VerbSucceed:
		output = nil
	case len(output) > maxInlineBody:
		detail, output = r.addBlob(output), nil
	case claim.plain.Load() && transaction.outer.empty():
		verb = verbPlain
	}
	body := encodeBody(report.Error, report.Logs, output, report.Progress)
	if verb == verbPlain {
		detail = itoa(claim.size + len(body))
	}
	if claim.lease != r.lease || verb != r.verb || verb == VerbSucceed {
		r.add(claim.lease.token, string(verb))
		r.lease, r.verb, r.length, r.setLength = claim.lease, verb, 0, r.reserve()
	}
	r.length++
	r.setLength(r.length)
	r.add(detail)
	r.addBytes(body)
	if verb == VerbSucceed {
		r.addEffects(len(transaction.steps), transaction.store.name, &transaction.outer)
	}
	if r.weight++; verb != verbPlain {
		r.weight += 3
	}
}

func (s *Session) readExchanged(ctx context.Context, records []string, summary string) Exchanged {
	drained, lines, _ := strings.Cut(summary, "\n")
	exchanged := Exchanged{Drained: drained == "1", Claims: make([]Claim, len(records))}
	next := 0
	for lines != "" {
		var line string
		line, lines, _ = strings.Cut(lines, "\n")
		if overruled, ok := strings.CutPrefix(line, "!"); ok {
			if exchanged.Overruled == nil {
				exchanged.Overruled = map[string]error{}
			}
			exchanged.Overruled[overruled[:idLength]] = s.scheduler.refusal(ctx, overruled[idLength:])
			continue
		}
		token, ids, _ := strings.Cut(line, " ")
		lease := parseLease(token)
		for ; ids != ""; ids, next = ids[idLength:], next+1 {
			exchanged.Claims[next].parse(ids[:idLength], records[next], &lease)
		}
	}
	return exchanged
}
