package status

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/cli/selection"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/listing"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/oneline"
)

// The longest cells, in bytes. JSON has the whole text.
const (
	maxObject  = 160
	maxVersion = 40
	maxReason  = 300
)

// nodesColumn is the first of two that are shown only if some Nodes were found.
const nodesColumn = 4

var colours = map[health.State]string{health.Down: "31", health.Degraded: "33", health.Deleting: "36", health.Working: "36", health.Ready: "32"}

func writeTable(w io.Writer, rows []row, colour bool) error {
	lines := [][]string{{"HEALTH", "TYPE", "ID", "RUNNING/WANTED", "READY", "CORDONED", "VERSION", "REASON"}}
	for _, r := range rows {
		lines = append(lines, r.cells())
	}
	if !slices.ContainsFunc(rows, func(r row) bool { return r.nodes != nil }) {
		for i, cells := range lines {
			lines[i] = slices.Delete(cells, nodesColumn, nodesColumn+2)
		}
	}
	widths := make([]int, len(lines[0]))
	for _, cells := range lines {
		for i, cell := range cells {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}

	var text strings.Builder
	for n, cells := range lines {
		line := ""
		for i, cell := range cells {
			gap := strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell)+2)
			if colour && n > 0 && i == 0 {
				cell = "\x1b[" + colours[health.State(cell)] + "m" + cell + "\x1b[0m"
			}
			line += cell + gap
		}
		text.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	_, err := fmt.Fprintf(w, "%s\n%s\n", &text, closingCount(rows))
	return err
}

func (r row) cells() []string {
	object := r.id
	if !strings.HasSuffix(r.id, r.name) {
		object += " (" + r.name + ")"
	}
	size := "-"
	if wanted, running := r.sizes(); wanted != nil {
		size = number(running) + "/" + number(wanted)
	}
	ready, cordoned := "-", "-"
	if r.nodes != nil {
		ready, cordoned = strconv.Itoa(r.nodes.ready), strconv.Itoa(r.nodes.cordoned)
	}
	return []string{
		string(r.Health.State), strings.TrimPrefix(r.typeName, selection.TypePrefix), oneline.Head(oneline.Clean(object), maxObject), size, ready, cordoned,
		cmp.Or(oneline.Head(oneline.Clean(r.Version), maxVersion), "-"), oneline.Head(oneline.Clean(r.remarks()), maxReason),
	}
}

// remarks put ahead of the reason what JSON has in fields of their own.
func (r row) remarks() string {
	remarks := []string{r.Rollout, "", r.Health.Reason}
	if r.Outdated != nil && *r.Outdated > 0 {
		remarks[1] = fmt.Sprintf("%d outdated", *r.Outdated)
	}
	return strings.Join(slices.DeleteFunc(remarks, func(text string) bool { return text == "" }), "; ")
}

func number(n *float64) string {
	if n == nil {
		return "?"
	}
	return strconv.FormatFloat(*n, 'f', -1, 32)
}

// closingCount reads like "5 objects: 1 down, 4 ready; 1 unfinished rotation".
func closingCount(rows []row) string {
	byState, rotations, rolls := map[health.State]int{}, 0, 0
	for _, r := range rows {
		byState[r.Health.State]++
		if r.StandInFor != "" {
			rotations++
		}
		if r.rolling() {
			rolls++
		}
	}
	text, separator := count(len(rows), "object"), ": "
	for _, state := range worstFirst {
		if n := byState[state]; n > 0 {
			text, separator = text+separator+strconv.Itoa(n)+" "+string(state), ", "
		}
	}
	if rotations > 0 {
		text += "; " + count(rotations, listing.UnfinishedRotation)
	}
	if rolls > 0 {
		text += "; " + count(rolls, listing.UnfinishedRoll)
	}
	return text
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

type entry struct {
	Type    string       `json:"type"`
	ID      string       `json:"id"`
	Health  health.State `json:"health"`
	Wanted  *float64     `json:"wanted"`
	Running *float64     `json:"running"`
	Version string       `json:"version"`
	Reason  string       `json:"reason"`

	Outdated   *int   `json:"outdated,omitempty"`
	Rollout    string `json:"rollout,omitempty"`
	ReadyNodes *int   `json:"ready_nodes,omitempty"`
	Cordoned   *int   `json:"cordoned,omitempty"`
}

func writeJSON(w io.Writer, rows []row) error {
	entries := make([]entry, len(rows))
	for i, r := range rows {
		entries[i] = entry{Type: r.typeName, ID: r.id, Health: r.Health.State, Version: r.Version, Reason: r.Health.Reason, Outdated: r.Outdated, Rollout: r.Rollout}
		entries[i].Wanted, entries[i].Running = r.sizes()
		if r.nodes != nil {
			entries[i].ReadyNodes, entries[i].Cordoned = &r.nodes.ready, &r.nodes.cordoned
		}
	}
	encoded, err := json.MarshalIndent(entries, "", "  ")
	if err != nil {
		return err
	}
	// The encoder lets through some characters that a terminal obeys, such as U+009B.
	var text strings.Builder
	for _, r := range string(encoded) + "\n" {
		if r == '\n' || unicode.IsPrint(r) {
			text.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&text, `\u%04x`, unit)
		}
	}
	_, err = io.WriteString(w, text.String())
	return err
}
