package report

import (
	"encoding/xml"
	"strings"
	"testing"
)

func sample() *Sheet {
	var s Sheet
	record := func(metric Metric, who string, values ...float64) {
		for _, value := range values {
			s.Record("Table", metric, who, value)
		}
	}
	drain := Metric{Name: "drain <&>", Unit: PerSecond, Times: 4}
	record(drain, Runner, 90_000, 10, 61_234)
	record(drain, "slow", 10_000)
	record(drain, "fast", 10_000, 30_000)
	wait := Metric{Name: "wait", Unit: Millis, Against: "slow", Times: 2}
	record(wait, Runner, 0.25)
	record(wait, "slow", 1)
	record(wait, "fast", 0.1)
	record(Metric{Name: "locks", Unit: PerSecond, Against: "slow", In: drain.Name, Times: 1}, Runner, 5000)
	record(Metric{Name: "alone", Unit: PerSecond, Times: 2}, Runner, 7)
	record(Metric{Name: "page", Unit: Millis, Limit: 100}, Runner, 101)
	return &s
}

func TestRatiosAndTargets(t *testing.T) {
	table := sample().Markdown()
	for _, want := range []string{
		"| drain <&> | 61,200/s | 10 to 90,000 | slow 10,000/s; fast 20,000/s | 3.06x fast | 4x: **missed** |",
		"| wait | 0.25 ms |  | slow 1 ms; fast 0.1 ms | 4x slow | 2x: met |",
		"| locks | 5,000/s |  |  | 0.5x slow in “drain <&>” | 1x: **missed** |",
		"| alone | 7/s |  |  |  | 2x |",
		"| page | 101 ms |  |  |  | 100 ms: **missed** |",
	} {
		if !strings.Contains(table, want) {
			t.Errorf("no row %s in\n%s", want, table)
		}
	}
}

func TestChartHasABarForEachRatioWithATarget(t *testing.T) {
	var svg struct {
		Rects []struct{} `xml:"rect"`
	}
	if err := xml.Unmarshal([]byte(Chart(sample().Rows())), &svg); err != nil {
		t.Fatal(err)
	}
	if bars := len(svg.Rects) - 1; bars != 3 {
		t.Errorf("%d bars, want 3", bars)
	}
}
