package console

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestSafeSpellsOutWhatATerminalWouldObey(t *testing.T) {
	for text, want := range map[string]string{
		"plain, grüß 世界 👩‍💻\n\tok": "plain, grüß 世界 👩‍💻\n\tok",
		"\x1b[2Jgone":              `\x1b[2Jgone`,
		"ok\rfake\a\b":             `ok\x0dfake\x07\x08`,
		"line\r\n":                 "line\n",
		"\u009b31m\x7f":            `\u009b31m\u007f`,
		"\x9b31m":                  `\x9b31m`,
		"a\u202eb":                 `a\u202eb`,
	} {
		if got := Safe(text); got != want {
			t.Errorf("Safe(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestSafeLeavesNoControlsAndKeepsJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		safe := Safe(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")))
		if !utf8.ValidString(safe) || strings.ContainsFunc(safe, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
			t.Fatalf("unsafe: %q", safe)
		}
		text := rapid.String().Draw(t, "text")
		encoded, _ := json.Marshal(text)
		var decoded string
		if err := json.Unmarshal([]byte(Safe(string(encoded))), &decoded); err != nil || decoded != text {
			t.Fatalf("%q came back as %q, %v", text, decoded, err)
		}
	})
}

func TestSummary(t *testing.T) {
	for text, want := range map[string]string{"short": "short", "one\ntwo": "one …", "ääääääää": "äääää…", "end\n": "end"} {
		if got := Summary(text, 6); got != want {
			t.Errorf("Summary(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestTableKeepsEachRowOnOneAlignedLine(t *testing.T) {
	var out strings.Builder
	table := (&Console{Out: &out}).Table("NAME", "NOTE")
	table.Row("世界世", "a\nb\x1b")
	table.Row("", "c")
	table.Flush()
	if want := "NAME    NOTE\n世界世  a\\nb\\x1b\n-       c\n"; out.String() != want {
		t.Errorf("got\n%swant\n%s", out.String(), want)
	}
}

func TestBytesReachAPipeUnchanged(t *testing.T) {
	var out strings.Builder
	const raw = "\x1b[1m\x00\xff\r\nno newline"
	if (&Console{Out: &out}).Bytes([]byte(raw)); out.String() != raw {
		t.Errorf("got %q", out.String())
	}
}
