package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// Markdown returns the notes and the tables.
func (s *Sheet) Markdown() string {
	var out strings.Builder
	for _, note := range s.Notes {
		fmt.Fprintf(&out, "- %s\n", note)
	}
	table := ""
	for _, row := range s.Rows() {
		if row.Table != table {
			table = row.Table
			fmt.Fprintf(&out, "\n### %s\n\n| Measure | Runner | Range | Peers | Ratio | Target |\n|---|--:|--:|---|---|---|\n", table)
		}
		fmt.Fprintf(&out, "| %s |\n", strings.Join(row.cells(), " | "))
	}
	return out.String()
}

func (r Row) cells() []string {
	var ours, spread, ratio string
	var peers []string
	for _, s := range r.Series {
		median := figure(s.Median()) + string(r.Unit)
		if s.Who != Runner {
			peers = append(peers, s.Who+" "+median)
		} else if ours = median; len(s.Values) > 1 {
			spread = figure(slices.Min(s.Values)) + " to " + figure(slices.Max(s.Values))
		}
	}
	if r.Rival != "" {
		ratio = figure(r.Ratio) + "x " + r.rival()
	}
	return []string{r.Name, ours, spread, strings.Join(peers, "; "), ratio, r.target()}
}

func (r Row) rival() string {
	if r.In != "" {
		return fmt.Sprintf("%s in “%s”", r.Rival, r.In)
	}
	return r.Rival
}

func (r Row) target() string {
	var target string
	if r.Limit > 0 {
		target = figure(r.Limit) + string(r.Unit)
	} else if r.Times > 0 {
		target = figure(r.Times) + "x"
	}
	switch met, known := r.Met(); {
	case !known:
		return target
	case met:
		return target + ": met"
	}
	return target + ": **missed**"
}

// figure rounds to three significant digits, which is already more than repeats.
func figure(value float64) string {
	if value == 0 {
		return "0"
	}
	exponent := int(math.Floor(math.Log10(math.Abs(value)))) - 2
	if exponent < 0 {
		return humanize.Commaf(math.Round(value*math.Pow10(-exponent)) / math.Pow10(-exponent))
	}
	return humanize.Commaf(math.Round(value/math.Pow10(exponent)) * math.Pow10(exponent))
}
