package report

import (
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
)

// The chart's layout, in pixels.
const (
	labelWidth = 330
	plotWidth  = 380
	chartWidth = labelWidth + plotWidth + 230
	rowHeight  = 24
	plotTop    = 64
)

// Chart draws, as SVG, the ratios against peers that have a target. Bars grow from
// 1x on a logarithmic scale, so one that a peer wins points left.
func Chart(rows []Row) string {
	rows = slices.DeleteFunc(slices.Clone(rows), func(r Row) bool {
		return r.Times == 0 || r.Rival == Runner || !(r.Ratio > 0) || math.IsInf(r.Ratio, 0)
	})
	low, high := -1.0, 1.0
	for _, r := range rows {
		low = min(low, math.Floor(math.Log2(r.Ratio)))
		high = max(high, math.Ceil(math.Log2(max(r.Ratio, r.Times))))
	}
	x := func(ratio float64) float64 { return labelWidth + plotWidth*(math.Log2(ratio)-low)/(high-low) }
	bottom := plotTop + rowHeight*len(rows)

	var out strings.Builder
	fmt.Fprintf(&out, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" role="img" font-family="sans-serif" font-size="13" fill="#1f2328">
<title>How many times better Runner does than its peers</title>
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="16" y="26" font-size="16" font-weight="bold">How many times better Runner does than its peers</text>
<text x="16" y="46" fill="#59636e">Medians, on a logarithmic scale. A black mark is the target, and an orange bar falls short of it.</text>
`, chartWidth, bottom+32)
	for power := low; power <= high; power++ {
		tick := math.Exp2(power)
		fmt.Fprintf(&out, `<path d="M%.1[1]f %[2]dV%[3]d" stroke="#d1d9e0"/><text x="%.1[1]f" y="%[4]d" text-anchor="middle" fill="#59636e">%[5]sx</text>`+"\n",
			x(tick), plotTop, bottom, bottom+18, figure(tick))
	}
	for i, r := range rows {
		y, colour := plotTop+rowHeight*i, "#d9730d"
		if met, _ := r.Met(); met {
			colour = "#2b6cb0"
		}
		fmt.Fprintf(&out, `<text x="%d" y="%d" text-anchor="end">%s</text>`, labelWidth-10, y+16, html.EscapeString(r.Name))
		fmt.Fprintf(&out, `<rect x="%.1f" y="%d" width="%.1f" height="14" fill="%s"/>`, x(min(1, r.Ratio)), y+5, math.Abs(x(r.Ratio)-x(1)), colour)
		fmt.Fprintf(&out, `<path d="M%.1f %dv20" stroke="#000" stroke-width="2"/>`, x(r.Times), y+2)
		fmt.Fprintf(&out, `<text x="%d" y="%d">%sx %s</text>`+"\n", labelWidth+plotWidth+10, y+16, figure(r.Ratio), html.EscapeString(r.Rival))
	}
	return out.String() + "</svg>\n"
}
