package console

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Safe returns text that a terminal can only show. Control characters other
// than newline and tab, marks that reorder text, and bytes that are not UTF-8
// are spelled out. Valid JSON stays valid, with the same meaning.
func Safe(text string) string {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	var safe strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1, r < ' ' && r != '\n' && r != '\t':
			fmt.Fprintf(&safe, `\x%02x`, text[0])
		case r >= 0x7f && (unicode.IsControl(r) || r >= 0x202a && unicode.Is(unicode.Bidi_Control, r)):
			fmt.Fprintf(&safe, `\u%04x`, r)
		default:
			safe.WriteString(text[:size])
		}
		text = text[size:]
	}
	return safe.String()
}

// Summary returns the first line of text, cut to at most limit characters.
func Summary(text string, limit int) string {
	line, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if short := fmt.Sprintf("%.*s", limit, line); short != line {
		return fmt.Sprintf("%.*s…", limit-1, line)
	}
	if rest != "" {
		return strings.TrimSpace(line) + " …"
	}
	return line
}

// Indent puts prefix before each line of text, and drops its final newline.
func Indent(prefix, text string) string {
	return prefix + strings.ReplaceAll(strings.TrimRight(text, "\r\n"), "\n", "\n"+prefix)
}
