package console

import (
	"strings"

	"github.com/rivo/uniseg"
)

// Table lines up rows of text in columns.
type Table struct {
	console *Console
	rows    [][]string
	widths  []int
}

// pageRows is how many rows a Table holds back to measure them, so that a list
// of any length streams.
const pageRows = 1000

// Table starts a table, with a heading if one is given. Flush ends it.
func (c *Console) Table(heading ...string) *Table {
	t := &Table{console: c}
	if len(heading) > 0 {
		t.Row(heading...)
	}
	return t
}

// Row adds a row. Each cell stays on one line, and an empty one shows a dash.
func (t *Table) Row(cells ...string) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = strings.ReplaceAll(strings.ReplaceAll(Safe(cell), "\n", `\n`), "\t", " ")
		if cell == "" {
			row[i] = "-"
		}
		if i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		t.widths[i] = max(t.widths[i], uniseg.StringWidth(row[i]))
	}
	if t.rows = append(t.rows, row); len(t.rows) == pageRows {
		t.Flush()
	}
}

// Flush writes the rows that are held back.
func (t *Table) Flush() {
	var text strings.Builder
	for _, row := range t.rows {
		last := len(row) - 1
		for i, cell := range row[:last] {
			text.WriteString(cell + strings.Repeat(" ", t.widths[i]-uniseg.StringWidth(cell)+2))
		}
		text.WriteString(row[last] + "\n")
	}
	t.rows = t.rows[:0]
	t.console.write(text.String())
}
