package forecast

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/cli/selection"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/oneline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/forecast"
)

const (
	noRollouts = "The plan has no rollouts.\n"
	maxCell    = 160
)

var columns = []string{"Type", "Object", "Operation", "Nodes", "Batches", "Extra", "Pods", "Blockers"}

func isBlocked(f forecast.Forecast) bool { return len(f.Blockers) > 0 }

func cleaned(text string) string { return oneline.Head(oneline.Clean(text), maxCell) }

func objectOf(f forecast.Forecast) string {
	if strings.HasSuffix(f.ID, f.Name) {
		return cleaned(f.ID)
	}
	return cleaned(f.Name + " (" + f.ID + ")")
}

// cells passes each text of the file through quote.
func cells(f forecast.Forecast, quote func(string) string) []string {
	row := []string{quote(cleaned(strings.TrimPrefix(f.Type, selection.TypePrefix))), quote(objectOf(f)), quote(cleaned(string(f.Operation)))}
	for _, n := range []*int{f.Nodes, f.Batches, f.ExtraNodes, f.Pods, new(len(f.Blockers))} {
		if n == nil {
			row = append(row, "?")
		} else {
			row = append(row, strconv.Itoa(*n))
		}
	}
	return row
}

// verdict reads like "3 rollouts: 1 would stop, 1 not checked against a cluster".
func verdict(forecasts []forecast.Forecast) string {
	blocked, unchecked := 0, 0
	for _, f := range forecasts {
		if isBlocked(f) {
			blocked++
		} else if f.Pods == nil && f.Workloads == nil {
			unchecked++
		}
	}
	var parts []string
	if blocked > 0 {
		parts = append(parts, fmt.Sprintf("%d would stop", blocked))
	}
	if unchecked > 0 {
		parts = append(parts, fmt.Sprintf("%d not checked against a cluster", unchecked))
	}
	if len(parts) == 0 {
		parts = []string{"no blockers"}
	}
	return oneline.Count(len(forecasts), "rollout", "rollouts") + ": " + strings.Join(parts, ", ")
}

// terminalReport has every finding.
func terminalReport(forecasts []forecast.Forecast) string {
	if len(forecasts) == 0 {
		return noRollouts
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.ToUpper(strings.Join(columns, "\t")))
	for _, f := range forecasts {
		fmt.Fprintln(table, strings.Join(cells(f, func(text string) string { return text }), "\t"))
	}
	_ = table.Flush() // A Builder takes every write.
	for _, f := range forecasts {
		if len(f.Sections()) > 0 {
			fmt.Fprintf(&text, "\n%s\n", objectOf(f))
		}
		for _, section := range f.Sections() {
			fmt.Fprintf(&text, "  %s:\n", section.Heading)
			for _, finding := range section.Findings {
				fmt.Fprintf(&text, "    %s\n", finding)
			}
		}
	}
	return text.String() + "\n" + verdict(forecasts) + "\n"
}

// markdownReport is brief, since a comment has a size limit.
func markdownReport(forecasts []forecast.Forecast) string {
	if len(forecasts) == 0 {
		return noRollouts
	}
	var text strings.Builder
	row := func(cells []string) { fmt.Fprintf(&text, "| %s |\n", strings.Join(cells, " | ")) }
	fmt.Fprintf(&text, "### %s\n\n", verdict(forecasts))
	row(columns)
	row(slices.Concat(slices.Repeat([]string{"---"}, 3), slices.Repeat([]string{"--:"}, len(columns)-3)))
	for _, f := range forecasts {
		row(cells(f, func(text string) string { return cellEscapes.Replace(codeSpan(text)) }))
	}
	for _, f := range forecasts {
		if len(f.Sections()) > 0 {
			fmt.Fprintf(&text, "\n#### %s\n", codeSpan(objectOf(f)))
		}
		for _, section := range f.Sections() {
			lines := forecast.Brief(section.Findings, func(f forecast.Finding) string { return codeSpan(f.String()) })
			fmt.Fprintf(&text, "\n%s:\n\n- %s\n", section.Heading, strings.Join(lines, "\n- "))
		}
	}
	return text.String()
}

// A bar ends a cell even inside a code span. Renderers differ on a backslash before an escaped one, so a space parts them.
var cellEscapes = strings.NewReplacer(`\|`, `\ \|`, "|", `\|`)

// codeSpan keeps a line from being read as markup, a link or a mention, which a backslash would not.
func codeSpan(line string) string {
	longest := 0
	for _, run := range strings.FieldsFunc(line, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	if longest > 0 || line == "" {
		line = " " + line + " "
	}
	fence := strings.Repeat("`", longest+1)
	return fence + line + fence
}
