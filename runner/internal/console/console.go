// Package console writes for people and for pipes: results to stdout, all else
// to stderr, and never a control sequence that came from a user's text.
package console

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"
)

// Console is a process's three streams.
type Console struct {
	In       io.Reader
	Out, Err io.Writer

	mu       sync.Mutex
	writeErr error
}

// IsTerminal reports whether one of a Console's streams is a terminal.
func IsTerminal[Stream any](stream Stream) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// WriteErr returns the first failure to write a result.
func (c *Console) WriteErr() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.writeErr
}

func (c *Console) write(result string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.writeErr == nil {
		_, c.writeErr = io.WriteString(c.Out, result)
	}
}

// Printf writes a line of a result.
func (c *Console) Printf(format string, args ...any) {
	c.write(Safe(fmt.Sprintf(format, args...)) + "\n")
}

// Bytes writes a user's bytes as a result: exactly, unless to a terminal.
func (c *Console) Bytes(data []byte) {
	if !IsTerminal(c.Out) {
		c.write(string(data))
	} else if len(data) > 0 {
		c.Printf("%s", strings.TrimSuffix(string(data), "\n"))
	}
}

// JSON writes a result as one line of JSON.
func JSON[T any](c *Console, value T) error {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	c.Bytes([]byte(line.String()))
	return c.WriteErr()
}

// Notef writes a line that is not a result.
func (c *Console) Notef(format string, args ...any) {
	_, _ = fmt.Fprintf(c.Notes(), format+"\n", args...)
}

// Notes returns stderr as a writer that makes each write [Safe].
func (c *Console) Notes() io.Writer { return notes{c} }

type notes struct{ *Console }

func (n notes) Write(text []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	_, err := io.WriteString(n.Err, Safe(string(text)))
	return len(text), err
}

// Ask puts a question, and reports whether the answer was yes.
func (c *Console) Ask(question string) bool {
	_, _ = fmt.Fprintf(c.Notes(), "%s [y/N] ", question)
	answer, _ := bufio.NewReader(c.In).ReadString('\n')
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}
