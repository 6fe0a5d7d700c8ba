package functions

import (
	"bytes"
	"slices"
	"strings"
)

const (
	// maxLine is where a line is cut. It leaves room in an attempt's logs for others.
	maxLine = 16 << 10
	// maxLastWords leaves room in an error for a stack.
	maxLastWords = 5 << 10
)

var cutNotice = []byte("[the logs were cut here: an attempt keeps " + byteSize(MaxLogSize) + "]\n")

// crashOpenings begin what the Go, Rust, C and AssemblyScript runtimes print as they die.
var crashOpenings = []string{"panic: ", "fatal error: ", "runtime: ", "thread '", "Assertion failed: ", "abort: "}

// logs is an attempt's text output, which is passed on a line at a time.
type logs struct {
	partial [stderr + 1][]byte // each file's unfinished line, to a byte past maxLine
	size    int
	cut     bool

	// recent is the end of stderr, for the error if the guest dies. Once a crash
	// report opens it stays put, because the start of one says the most.
	recent  []byte
	crashed bool
}

func (in *instance) writeLog(file uint32, data []byte) {
	partial := &in.logs.partial[file]
	for len(data) > 0 {
		in.checkStop()
		line, rest, ended := bytes.Cut(data, []byte{'\n'})
		*partial = append(*partial, line[:min(len(line), maxLine+1-len(*partial))]...)
		if ended {
			in.endLine(file)
		}
		data = rest
	}
}

func (in *instance) flushLogs() {
	for file := range in.logs.partial {
		if len(in.logs.partial[file]) > 0 {
			in.endLine(uint32(file))
		}
	}
}

func (in *instance) endLine(file uint32) {
	l := &in.logs
	line := l.partial[file]
	long := len(line) > maxLine
	text := in.printable(string(line[:min(len(line), maxLine)]), long)
	if long {
		text += " [this line was cut at " + byteSize(maxLine) + "]"
	}
	line = append(append(line[:0], text...), '\n')
	l.partial[file] = line[:0]

	if file == stderr {
		l.remember(line)
	}
	if l.cut || in.job.Host == nil {
		return
	}
	if l.size += len(line); l.size > MaxLogSize {
		l.cut, line = true, cutNotice
	}
	in.job.Host.Log(line)
}

func (l *logs) remember(line []byte) {
	// A report that has filled up may have been an ordinary line that looked like one.
	replaceable := !l.crashed || len(l.recent) == maxLastWords
	if replaceable && slices.ContainsFunc(crashOpenings, func(s string) bool { return bytes.HasPrefix(line, []byte(s)) }) {
		l.recent, l.crashed = l.recent[:0], true
	}
	if l.crashed {
		line = line[:min(len(line), maxLastWords-len(l.recent))]
	}
	l.recent = append(l.recent, line...)
	l.recent = l.recent[max(len(l.recent)-maxLastWords, 0):]
}

// lastWords is a crash report, or else the last few lines of stderr.
func (l *logs) lastWords() string {
	const few = 10
	lines := strings.Split(strings.TrimSpace(string(l.recent)), "\n")
	if !l.crashed {
		lines = lines[max(len(lines)-few, 0):]
	}
	return strings.Join(lines, "\n")
}
