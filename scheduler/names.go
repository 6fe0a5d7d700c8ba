package scheduler

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]*$`)

// CheckName refuses what cannot name a namespace, function, queue, trigger or
// store; what says which of these it is, for the error.
func CheckName(what, name string) error {
	if len(name) > MaxName {
		return errorf(ErrInvalid, "%s name is %d bytes long; the limit is %d", what, len(name), MaxName)
	}
	if !namePattern.MatchString(name) {
		return errorf(ErrInvalid, "%q is not a valid %s name; use letters, digits, '_', '-' and '.', starting with a letter or digit", name, what)
	}
	return nil
}

// checkText refuses text that is too long, or that could be mistaken for the
// tabs and newlines which separate stored fields.
func checkText(what, text string, limit int) error {
	if len(text) > limit {
		return errorf(ErrInvalid, "%s is %d bytes long; the limit is %d", what, len(text), limit)
	}
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return errorf(ErrInvalid, "%s %q must be UTF-8 text without control characters", what, text)
	}
	return nil
}

// idLength is the number of digits in a job's id: the microsecond of its
// enqueue by Redis's clock, moved on as far as it takes to be unique.
const idLength = 16

func validID(id string) bool {
	return len(id) == idLength && strings.Trim(id, "0123456789") == ""
}
