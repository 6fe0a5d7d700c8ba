package lines

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

// queue accepts every payload but those that it has an error for.
type queue struct {
	refuse   map[string]error
	payloads []string
}

func (q *queue) EnqueueMany(_ context.Context, specs []scheduler.JobSpec) ([]scheduler.Enqueued, error) {
	answers := make([]scheduler.Enqueued, len(specs))
	for i, spec := range specs {
		if answers[i].Err = q.refuse[string(spec.Payload)]; answers[i].Err == nil {
			q.payloads = append(q.payloads, string(spec.Payload))
		}
	}
	return answers, nil
}

func (q *queue) take(ctx context.Context, source io.Reader) (report Report, numbers []int) {
	report = Enqueue(ctx, q, scheduler.JobSpec{}, source, func(batch []Line) error {
		for _, line := range batch {
			numbers = append(numbers, line.Number)
		}
		return nil
	})
	return report, numbers
}

func TestLinesAreTheSameHoweverTheyAreSaved(t *testing.T) {
	want := []string{`{"name":"Zoë"}`, "  indented  ", strings.Repeat("long", 50_000), "last"}
	clean := want[0] + "\n\n" + want[1] + "\n \t\n" + want[2] + "\n" + want[3] + "\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(crlf)
	for name, text := range map[string]string{
		"clean": clean, "byte-order mark": "\uFEFF" + clean, "CRLF": crlf, "CR": strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16": utf16, "no final newline": strings.TrimSuffix(clean, "\n"), "blank end": crlf + "\r\n\r\n",
	} {
		for _, source := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			var q queue
			report, numbers := q.take(t.Context(), source)
			if !slices.Equal(q.payloads, want) || !slices.Equal(numbers, []int{1, 3, 5, 6}) || report.Stopped != nil {
				t.Errorf("%s: got lines %v, %.30q, %v", name, numbers, q.payloads, report.Stopped)
			}
		}
	}
}

func TestBytesThatAreNotTextPassUnchanged(t *testing.T) {
	for _, mark := range []string{"", "\uFEFF"} {
		var q queue
		if q.take(t.Context(), strings.NewReader(mark+"caf\xe9\x00\n")); !slices.Equal(q.payloads, []string{"caf\xe9\x00"}) {
			t.Errorf("got %q", q.payloads)
		}
	}
}

type endless struct{}

func (endless) Read(buffer []byte) (int, error) {
	return copy(buffer, strings.Repeat("x", len(buffer))), nil
}

func TestLineOverTheLimitStopsTheStream(t *testing.T) {
	var q queue
	largest := strings.Repeat("y", scheduler.MaxPayload)
	report, _ := q.take(t.Context(), io.MultiReader(strings.NewReader("first\r\n"+largest+"\r\n"), endless{}))
	if !slices.Equal(q.payloads, []string{"first", largest}) || !errors.Is(report.Stopped, scheduler.ErrTooLarge) || report.Last != 3 {
		t.Errorf("got %d jobs and %+v", len(q.payloads), report)
	}
}

func TestFailedReadSendsNoPartOfALine(t *testing.T) {
	var q queue
	broken := errors.New("disk error")
	report, _ := q.take(t.Context(), io.MultiReader(strings.NewReader("whole\nhal"), iotest.ErrReader(broken)))
	if !slices.Equal(q.payloads, []string{"whole"}) || !errors.Is(report.Stopped, broken) || report.Last != 2 {
		t.Errorf("got %q and %+v", q.payloads, report)
	}
}

func TestRefusedLinesAreReportedExactly(t *testing.T) {
	q := queue{refuse: map[string]error{"full": scheduler.ErrQueueFull}}
	report, _ := q.take(t.Context(), strings.NewReader("a\nfull\n\nfull\nb\nfull\nc\n"))
	want := []Span{{2, 4, scheduler.ErrQueueFull}, {6, 6, scheduler.ErrQueueFull}}
	if !reflect.DeepEqual(report.Spans, want) || report.Accepted != 3 || report.Refused != 3 || report.Stopped != nil {
		t.Errorf("got %+v", report)
	}
}

func TestFailureStopsAtAKnownLine(t *testing.T) {
	var text strings.Builder
	for i := 1; i <= 100_000; i++ {
		fmt.Fprintln(&text, i)
	}
	q := queue{refuse: map[string]error{"7": scheduler.ErrRedisFull}}
	report, _ := q.take(t.Context(), strings.NewReader(text.String()))
	if !errors.Is(report.Stopped, scheduler.ErrRedisFull) || report.Last == 100_000 ||
		q.payloads[len(q.payloads)-1] != fmt.Sprint(report.Last) || report.Accepted != report.Last-1 {
		t.Errorf("got %+v, with %d jobs", report, len(q.payloads))
	}
}

func TestSlowProducerIsNotHeldBack(t *testing.T) {
	source, producer := io.Pipe()
	defer producer.Close()
	go func() { _, _ = io.WriteString(producer, "only one\n") }()
	ctx, interrupt := context.WithCancelCause(t.Context())
	seen := errors.New("the line arrived while the stream was still open")
	report := Enqueue(ctx, &queue{}, scheduler.JobSpec{}, source, func([]Line) error {
		interrupt(seen)
		return nil
	})
	if !errors.Is(report.Stopped, seen) || report.Accepted != 1 {
		t.Errorf("got %+v", report)
	}
}
