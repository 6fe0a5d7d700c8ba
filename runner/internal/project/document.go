package project

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// maxProblems is how many mistakes one error lists.
const maxProblems = 10

// document is a parsed file, and the mistakes found in it so far.
type document struct {
	path     string
	text     []byte
	root     table
	problems []problem
}

// table is a TOML table and the keys that lead to it.
type table struct {
	keys   []string
	values map[string]any
}

func (t table) at(key string) []string { return append(slices.Clip(t.keys), key) }

type problem struct {
	keys []string
	text string
}

func parse(path string, text []byte) (*document, error) {
	doc := &document{path: path, text: text}
	err := toml.Unmarshal(text, &doc.root.values)
	if err == nil {
		return doc, nil
	}
	// The line itself is not shown: it may hold a password.
	cause := strings.TrimPrefix(err.Error(), "toml: ")
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := syntax.Position()
		// The parser names one byte of a character, which misleads when it has more.
		culprit := strings.Split(string(text), "\n")[line-1][column-1:]
		if r, size := utf8.DecodeRuneInString(culprit); r == utf8.RuneError && size == 1 {
			cause = "this is not UTF-8; save the file in that encoding"
		} else if size > 1 {
			cause = fmt.Sprintf("the character %#U cannot stand outside a string; retype it as a plain space, quote or letter", r)
		}
		return nil, fmt.Errorf("%s:%d:%d: not valid TOML: %s", path, line, column, cause)
	}
	return nil, fmt.Errorf("%s: not valid TOML: %s", path, cause)
}

// complain records a mistake at the given keys.
func (d *document) complain(keys []string, format string, args ...any) {
	d.problems = append(d.problems, problem{keys: keys, text: fmt.Sprintf(format, args...)})
}

// sub returns the table under a key, which is empty if the key is absent.
func (d *document) sub(t table, key string) table {
	value, present := t.values[key]
	values, isTable := value.(map[string]any)
	if present && !isTable {
		d.complain(t.at(key), "%s must be a table, written [%s]", key, strings.Join(t.at(key), "."))
	}
	return table{keys: t.at(key), values: values}
}

// err lists the mistakes in the order of the file, each with its line.
func (d *document) err() error {
	offsets := d.keyOffsets()
	offsetOf := func(p problem) int { return offsets[strings.Join(p.keys, "\x00")] }
	slices.SortStableFunc(d.problems, func(a, b problem) int { return cmp.Compare(offsetOf(a), offsetOf(b)) })
	var errs []error
	for i, p := range d.problems {
		if i == maxProblems {
			errs = append(errs, fmt.Errorf("and %d more", len(d.problems)-i))
			break
		}
		line := 1 + strings.Count(string(d.text[:offsetOf(p)]), "\n")
		errs = append(errs, fmt.Errorf("%s:%d: %s", d.path, line, p.text))
	}
	return errors.Join(errs...)
}

// keyOffsets maps every path of keys, joined by NULs, to where it first appears.
func (d *document) keyOffsets() map[string]int {
	offsets := map[string]int{}
	var visit func(node *unstable.Node, keys []string) []string
	visit = func(node *unstable.Node, keys []string) []string {
		for parts := node.Key(); parts.Next(); {
			keys = append(slices.Clip(keys), string(parts.Node().Data))
			path := strings.Join(keys, "\x00")
			if _, seen := offsets[path]; !seen {
				offsets[path] = int(parts.Node().Raw.Offset)
			}
		}
		if node.Kind == unstable.KeyValue && node.Value().Kind == unstable.InlineTable {
			for children := node.Value().Children(); children.Next(); {
				visit(children.Node(), keys)
			}
		}
		return keys
	}
	var parser unstable.Parser
	var header []string
	for parser.Reset(d.text); parser.NextExpression(); {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			visit(node, header)
		} else {
			header = visit(node, nil)
		}
	}
	return offsets
}
