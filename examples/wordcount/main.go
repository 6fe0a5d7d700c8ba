// Wordcount is a map-reduce. It splits a long text, has a child job of the same
// function count each part, and adds up their counts.
package main

import (
	"context"
	"strings"
	"unicode"

	"github.com/wasmrunner/wasm-runner/sdk"
)

// Text is the payload.
type Text struct {
	Text string `json:"text"`
	// PartSize is about how many bytes one job counts. It defaults to 64 KiB.
	PartSize int `json:"part_size,omitempty"`
}

// Counts is the output: how often each word occurs, in lower case.
type Counts map[string]int

func init() { sdk.Handle(countWords) }

func main() {}

func countWords(ctx context.Context, in Text) (Counts, error) {
	parts := split(in)
	if len(parts) == 1 {
		return count(in.Text), nil
	}
	job, err := sdk.CurrentJob(ctx)
	if err != nil {
		return nil, err
	}
	// The first run ends here, and holds no worker while the children run.
	counted, err := sdk.Map[Counts](ctx, "parts", job.Function, parts)
	if err != nil {
		return nil, err
	}
	total := Counts{}
	for _, counts := range counted {
		for word, n := range counts {
			total[word] += n
		}
	}
	return total, nil
}

// split cuts at the first space after each PartSize bytes, so no word is cut,
// and no part can be split again.
func split(in Text) (parts []Text) {
	size := in.PartSize
	if size <= 0 {
		size = 64 << 10
	}
	rest := in.Text
	for len(rest) > size {
		space := strings.IndexFunc(rest[size:], unicode.IsSpace)
		if space < 0 {
			break
		}
		parts = append(parts, Text{rest[:size+space], in.PartSize})
		rest = rest[size+space:]
	}
	return append(parts, Text{rest, in.PartSize})
}

func count(text string) Counts {
	counts := Counts{}
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), separates) {
		if word = strings.Trim(word, "'’"); word != "" {
			counts[word]++
		}
	}
	return counts
}

func separates(r rune) bool {
	return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) && r != '\'' && r != '’'
}
