package bench

import (
	"fmt"
	"html"
	"os"
	"strings"
)

// target is a figure that was held against a limit.
type target struct {
	work string
	// used is the share of the limit that was used; above 1 it is missed.
	used float64
}

var (
	targets []target
	heading string
)

// atMost prints a figure beside its upper limit.
func atMost(work string, measured, limit float64) {
	report(work, measured, fmt.Sprintf("at most %g", limit), measured/limit)
}

// atLeast prints a figure beside its lower limit.
func atLeast(work string, measured, limit float64) {
	report(work, measured, fmt.Sprintf("at least %g", limit), limit/measured)
}

// figure prints a figure that has no target. Indented work belongs to the last that was not.
func figure(work string, measured float64) {
	remember(work)
	fmt.Printf("%-72s %9.2f\n", work, measured)
}

func report(work string, measured float64, limit string, used float64) {
	verdict := "met"
	if used > 1 {
		verdict = "MISSED"
	}
	targets = append(targets, target{work: remember(work), used: used})
	if err := drawChart(); err != nil {
		fmt.Println("drawing the chart:", err)
	}
	fmt.Printf("%-72s %9.2f   %-14s %s\n", work, measured, limit, verdict)
}

func remember(work string) string {
	if strings.HasPrefix(work, " ") {
		return heading + ": " + strings.TrimSpace(work)
	}
	heading, _, _ = strings.Cut(work, ":")
	return work
}

// drawChart writes each ratio so far as a bar against its target, to the file that CHART names.
func drawChart() error {
	path := os.Getenv("CHART")
	if path == "" {
		return nil
	}
	const row, left, scale = 18, 720, 160
	var bars strings.Builder
	y := 2 * row
	for _, t := range targets {
		if !strings.Contains(t.work, "times") && !strings.Contains(t.work, "share") {
			continue
		}
		colour := "#2b7a4b"
		if t.used > 1 {
			colour = "#c0392b"
		}
		fmt.Fprintf(&bars, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%s</text><rect x=\"%d\" y=\"%d\" width=\"%.0f\" height=\"12\" fill=\"%s\"/>\n",
			left-8, y+10, html.EscapeString(t.work), left, y, min(t.used, 1.7)*scale, colour)
		y += row
	}
	return os.WriteFile(path, fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="1000" height="%d" font-family="sans-serif" font-size="12">
<rect width="100%%" height="100%%" fill="white"/>
<text x="%[2]d" y="20" text-anchor="middle">target (shorter is better)</text>
%[3]s<line x1="%[2]d" x2="%[2]d" y1="26" y2="%[1]d" stroke="black"/>
</svg>
`, y+6, left+scale, &bars), 0o644)
}
