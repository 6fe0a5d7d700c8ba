package scheduler

import (
	"strconv"
	"strings"
)

// The fields of a job's header, in the order of FIELDS in lua/prelude/records.lua.
const (
	fieldFunction = iota
	fieldPriority
	fieldRetries
	fieldRunAt
	fieldTrace
	fieldGroup
	fieldLock
	fieldKey
	fieldWindow
	fieldBlob
	fieldAfter
	fieldParent
	fieldBatch
	fieldTrigger
	fieldTick
	fieldAttempts
	fieldFailures
	fieldLost
	_ // strikes
	fieldOutput
	fieldStepped
	_ // extra
	_ // unmet
	fieldDebounce
	fieldWatcher
	fieldCount
)

type header [fieldCount]string

func (h *header) String() string {
	last := fieldCount
	for last > 1 && h[last-1] == "" {
		last--
	}
	return strings.Join(h[:last], "\t")
}

// parse reads a record into h, and returns the rest of it.
func (h *header) parse(record string) (plain bool, payload string) {
	fields, payload, _ := strings.Cut(record[1:], "\n")
	for i := 0; fields != "" && i < fieldCount; i++ {
		h[i], fields, _ = strings.Cut(fields, "\t")
	}
	return record[0] == 'p', payload
}

// runAt is when the job was last due, or will be.
func (h *header) runAt(id string) Time {
	if h[fieldRunAt] == "" {
		return enqueuedAt(id)
	}
	return fromMillis(atoi64(h[fieldRunAt]))
}

func enqueuedAt(id string) Time { return fromMillis(atoi64(id[:idLength-3])) }

// blobSize reads the end of a blob's name.
func blobSize(name string) int { return atoi(name[strings.LastIndexByte(name, '.')+1:]) }

// lease is the fencing token of one claim; see lua/prelude/sessions.lua.
type lease struct {
	token            string
	worker, function string
	version          int
	started          Time
}

func parseLease(token string) lease {
	fields := strings.Split(token, "\t")
	if len(fields) < 5 {
		return lease{}
	}
	return lease{token: token, worker: fields[0], function: fields[2], version: atoi(fields[3]), started: fromMillis(atoi64(fields[4]))}
}

// body is what an attempt left behind. Stored, it is the length of the error, a
// tab, that of the logs, a tab, the progress, a newline, and then the three texts.
type body struct {
	err, logs, output string
	progress          *Progress
}

func encodeBody(err string, logs, output []byte, progress *Progress) []byte {
	text := make([]byte, 0, 16+len(err)+len(logs)+len(output))
	text = append(strconv.AppendInt(text, int64(len(err)), 10), '\t')
	text = append(strconv.AppendInt(text, int64(len(logs)), 10), '\t')
	if progress != nil {
		text = strconv.AppendQuote(append(strconv.AppendFloat(text, progress.Fraction, 'g', -1, 64), ' '), progress.Message)
	}
	return append(append(append(append(text, '\n'), err...), logs...), output...)
}

func parseBody(text string) body {
	head, rest, _ := strings.Cut(text, "\n")
	errLength, head, _ := strings.Cut(head, "\t")
	logLength, progress, _ := strings.Cut(head, "\t")
	logsFrom := min(atoi(errLength), len(rest))
	outputFrom := min(logsFrom+atoi(logLength), len(rest))
	b := body{err: rest[:logsFrom], logs: rest[logsFrom:outputFrom], output: rest[outputFrom:]}
	if fraction, message, ok := strings.Cut(progress, " "); ok {
		b.progress = &Progress{}
		b.progress.Fraction, _ = strconv.ParseFloat(fraction, 64)
		b.progress.Message, _ = strconv.Unquote(message)
	}
	return b
}

// ending is a result, or an entry of a job's history.
type ending struct {
	at      Time
	state   State   // of a result
	outcome Outcome // empty if no attempt ended the job
	lease
	body
}

func parseEnding(text string) ending {
	head, rest, _ := strings.Cut(text, "\n")
	fields := append(strings.SplitN(head, "\t", 4), "", "", "")
	e := ending{at: fromMillis(atoi64(fields[0])), outcome: Outcome(fields[2]), lease: parseLease(fields[3]), body: parseBody(rest)}
	for _, state := range []State{Succeeded, Failed, Cancelled} {
		if strings.HasPrefix(fields[1], string(state[:1])) {
			e.state = state
		}
	}
	switch {
	case e.outcome != OutcomeLost:
	case e.state == Failed:
		e.err = "its worker died three times while running nothing else, so the job seems to be the cause; look for what exhausts the machine's memory"
	default:
		e.err = "worker " + e.worker + " stopped renewing its lease"
	}
	return e
}

func (e *ending) attempt(number int) Attempt {
	return Attempt{
		Number: number, Outcome: e.outcome, Version: e.version, Worker: e.worker,
		StartedAt: e.started, FinishedAt: e.at, Error: e.err, Logs: e.logs,
	}
}
