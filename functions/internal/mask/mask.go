// Package mask hides secrets in text that leaves the sandbox as a log or an error.
// It guards against accidents: a handler that wants to disclose a secret can.
package mask

import (
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Hidden stands in for a secret.
const Hidden = "***"

// minLine is the shortest line of a secret with several that is hidden by itself.
// Shorter ones, such as the braces of a JSON key file, give nothing away.
const minLine = 8

// Secrets is every form of some secrets that Apply looks for. Nil hides nothing.
type Secrets []string

// New covers each value as it is and as loggers and URLs escape it. Logs are masked
// a line at a time, so it covers each line of a value too.
func New(values map[string]string) (s Secrets) {
	for _, value := range values {
		value = strings.TrimSpace(value)
		if value == "" {
			continue
		}
		quoted := strconv.Quote(value)
		inJSON, _ := json.Marshal(value) // a string always encodes
		s = append(s, value, quoted[1:len(quoted)-1], string(inJSON[1:len(inJSON)-1]), url.QueryEscape(value), url.PathEscape(value))
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= minLine {
				s = append(s, line)
			}
		}
	}
	slices.Sort(s)
	return slices.Compact(s)
}

// Apply replaces each run of text that belongs to a secret with Hidden, so secrets
// that overlap leave nothing behind. If the text was cut short, it also hides an
// ending that could be the start of one.
func (s Secrets) Apply(text string, cut bool) string {
	var secret []bool
	hide := func(from, to int) {
		if secret == nil {
			secret = make([]bool, len(text))
		}
		for i := from; i < to; i++ {
			secret[i] = true
		}
	}
	for _, form := range s {
		for from, done := 0, 0; ; from++ {
			i := strings.Index(text[from:], form)
			if i < 0 {
				break
			}
			from += i
			hide(max(from, done), from+len(form))
			done = from + len(form)
		}
		for n := min(len(form)-1, len(text)); cut && n > 0; n-- {
			if strings.HasSuffix(text, form[:n]) {
				hide(len(text)-n, len(text))
				break
			}
		}
	}
	if secret == nil {
		return text
	}
	var masked strings.Builder
	for i := range len(text) {
		if !secret[i] {
			masked.WriteByte(text[i])
		} else if i == 0 || !secret[i-1] {
			masked.WriteString(Hidden)
		}
	}
	return masked.String()
}
