// Package report collects readings, compares their medians with targets, and
// draws the tables and the chart.
package report

import (
	"cmp"
	"math"
	"slices"
)

// Runner is the contender that every ratio is about.
const Runner = "Runner"

// Unit is what a metric is counted in.
type Unit string

// More is better for PerSecond, and less for the others.
const (
	PerSecond Unit = "/s"
	Micros    Unit = " µs"
	Millis    Unit = " ms"
	Bytes     Unit = " B"
)

// advantage returns how many times better ours is than theirs.
func (u Unit) advantage(ours, theirs float64) float64 {
	if u == PerSecond {
		return ours / theirs
	}
	return theirs / ours
}

// Metric is one row of a table. Runner is compared with the best peer, unless
// Against or Limit says otherwise.
type Metric struct {
	Name string
	Unit Unit
	// Against names the contender to compare with, and In the metric that has its
	// readings if that is not this one.
	Against, In string
	// Times is the ratio to reach, or 0 if there is no target.
	Times float64
	// Limit is a figure to reach, for a target that involves no peer.
	Limit float64
}

// Series is one contender's readings of a metric, one for each round.
type Series struct {
	Who    string
	Values []float64
}

// Median returns the middle reading.
func (s Series) Median() float64 { return Quantile(s.Values, 0.5) }

// Row is a metric with its readings.
type Row struct {
	Metric
	Table  string
	Series []Series
	// Ratio is how many times better Runner did than Rival, or 0 if either is missing.
	Ratio float64
	Rival string
}

// Met reports whether the row has reached its target, and whether that can be told.
func (r Row) Met() (met, known bool) {
	if ours, ok := r.of(Runner); ok && r.Limit > 0 {
		return r.Unit.advantage(ours.Median(), r.Limit) >= 1, true
	}
	return r.Ratio >= r.Times, r.Times > 0 && r.Rival != ""
}

func (r Row) of(who string) (Series, bool) {
	if i := slices.IndexFunc(r.Series, func(s Series) bool { return s.Who == who }); i >= 0 {
		return r.Series[i], true
	}
	return Series{}, false
}

// Sheet holds the readings of a run. The zero value is empty.
type Sheet struct {
	// Notes say how the run was made.
	Notes []string
	rows  []Row
}

// Record adds one reading.
func (s *Sheet) Record(table string, metric Metric, who string, value float64) {
	if s.find(metric.Name) < 0 {
		s.rows = append(s.rows, Row{Metric: metric, Table: table})
	}
	row := &s.rows[s.find(metric.Name)]
	for i := range row.Series {
		if row.Series[i].Who == who {
			row.Series[i].Values = append(row.Series[i].Values, value)
			return
		}
	}
	row.Series = append(row.Series, Series{who, []float64{value}})
}

func (s *Sheet) find(metric string) int {
	return slices.IndexFunc(s.rows, func(r Row) bool { return r.Name == metric })
}

// Rows returns the rows with their ratios, in the order of their first readings.
func (s *Sheet) Rows() []Row {
	rows := slices.Clone(s.rows)
	for i := range rows {
		row := &rows[i]
		ours, measured := row.of(Runner)
		source := s.find(cmp.Or(row.In, row.Name))
		if !measured || source < 0 {
			continue
		}
		for _, theirs := range rows[source].Series {
			eligible := theirs.Who == row.Against || row.Against == "" && theirs.Who != Runner
			ratio := row.Unit.advantage(ours.Median(), theirs.Median())
			if eligible && (row.Rival == "" || ratio < row.Ratio) {
				row.Ratio, row.Rival = ratio, theirs.Who
			}
		}
	}
	return rows
}

// Quantile returns the q-th quantile of values, between the two nearest if need be.
func Quantile(values []float64, q float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	rank := q * float64(len(sorted)-1)
	below, above := sorted[int(rank)], sorted[int(math.Ceil(rank))]
	return below + (above-below)*(rank-math.Floor(rank))
}
