// Package forecast says what a rollout will do to a cluster's workloads, and what would stop it.
package forecast

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/oneline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/drain"
)

// Operation is a kind of rollout.
type Operation string

// The operations. In a Roll, new machines take the place of old ones under the same object. In an Upgrade the machines stay, and are drained in turn.
const (
	Roll    Operation = "roll"
	Rotate  Operation = "rotate"
	Upgrade Operation = "upgrade"
	Shrink  Operation = "shrink"
	Replace Operation = "replace"
	Delete  Operation = "delete"
)

// Forecast is one rollout, and one line of the forecast file. A number that is not known is nil.
type Forecast struct {
	Type      string    `json:"type"`
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Operation Operation `json:"operation"`
	// OnlyRemoves says that all the new machines are there already.
	OnlyRemoves bool `json:"-"`

	Nodes      *int `json:"nodes"`
	Batches    *int `json:"batches"`
	ExtraNodes *int `json:"extra_nodes"`
	Pods       *int `json:"pods"`
	Workloads  *int `json:"workloads"`

	Blockers []Finding `json:"blockers"`
	Notes    []Finding `json:"notes"`
	// Covered are the single replicas that start_first moves with no gap.
	Covered []Finding `json:"covered,omitempty"`
}

// Kind is a kind of [Finding].
type Kind string

// The first four kinds can be blockers.
const (
	NoRoom    = Kind(drain.NoRoomFor)
	Budget    = Kind(drain.Budget)
	Unmanaged = Kind(drain.Unmanaged)
	Held      = Kind(drain.Held)
	Restart   = Kind("restart")
	Job       = Kind("job")
	LocalData = Kind("local_data")
	Unknown   = Kind(drain.MayLackRoom)
	// StartFirst is only for [Forecast.Covered].
	StartFirst = Kind("start_first")
)

var worstFirst = []Kind{NoRoom, Budget, Unmanaged, Held, Restart, LocalData, Job, Unknown}

// Finding is a blocker or a note.
type Finding struct {
	Kind Kind `json:"kind"`
	// Object reads like "shop/db-0". ObjectKind is set if it names a workload.
	Object     string `json:"object"`
	ObjectKind string `json:"object_kind,omitempty"`
	// Reason reads like "it has one replica".
	Reason string `json:"reason"`
}

const maxSentence = 500

// String is a sentence for one line of a terminal.
func (f Finding) String() string { return oneline.Head(oneline.Clean(f.sentence()), maxSentence) }

func (f Finding) sentence() string {
	subject := strings.TrimSpace(f.ObjectKind + " " + f.Object)
	said := subject + ": " + f.Reason
	if predicate, aboutIt := strings.CutPrefix(f.Reason, "it "); aboutIt {
		said = subject + " " + predicate
	}
	switch f.Kind {
	case NoRoom, Budget, Unmanaged, Held:
		return drain.Finding{Kind: drain.Kind(f.Kind), Object: subject, Reason: f.Reason}.String()
	case Restart:
		return said + ", and is down while it restarts"
	default:
		return said
	}
}

func sorted(findings []Finding) []Finding {
	findings = append([]Finding{}, findings...)
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(slices.Index(worstFirst, a.Kind), slices.Index(worstFirst, b.Kind)), cmp.Compare(a.Object, b.Object), cmp.Compare(a.Reason, b.Reason))
	})
	return slices.Compact(findings)
}

// linesOfAKind keeps a warning or a comment short.
const linesOfAKind = 10

// Brief gives the findings worst first, and at most ten of each kind. Line words one, and a count stands for the rest.
func Brief(findings []Finding, line func(Finding) string) (lines []string) {
	for rest := sorted(findings); len(rest) > 0; {
		same := 1
		for same < len(rest) && rest[same].Kind == rest[0].Kind {
			same++
		}
		for _, f := range rest[:min(same, linesOfAKind)] {
			lines = append(lines, line(f))
		}
		if same > linesOfAKind {
			lines = append(lines, fmt.Sprintf("and %d more of that kind", same-linesOfAKind))
		}
		rest = rest[same:]
	}
	return lines
}

// Section is a list of findings with its heading.
type Section struct {
	Heading  string
	Findings []Finding
}

// Sections leaves out an empty one.
func (f Forecast) Sections() []Section {
	all := []Section{{"Would stop it", sorted(f.Blockers)}, {"Worth knowing", sorted(f.Notes)}, {"Covered by start_first", sorted(f.Covered)}}
	return slices.DeleteFunc(all, func(s Section) bool { return len(s.Findings) == 0 })
}

// Deed reads like "replace 12 Nodes in 4 batches, with 3 extra".
func (f Forecast) Deed() string {
	text := "replace "
	switch {
	case f.Operation == Shrink, f.Operation == Delete, f.OnlyRemoves:
		text = "remove "
	case f.Operation == Upgrade:
		text = "drain and upgrade "
	}
	if f.Nodes == nil {
		text += "Nodes"
	} else {
		text += oneline.Count(*f.Nodes, "Node", "Nodes")
	}
	if f.Batches != nil && *f.Batches > 1 {
		text += " in " + oneline.Count(*f.Batches, "batch", "batches")
	}
	if f.ExtraNodes != nil && *f.ExtraNodes > 0 {
		text += fmt.Sprintf(", with %d extra", *f.ExtraNodes)
	}
	return text
}

// Paragraphs are the body of the plan's warning.
func (f Forecast) Paragraphs() (paragraphs []string) {
	switch {
	case f.Pods == nil && f.Workloads != nil:
		paragraphs = append(paragraphs, "The vendor picks which, so it may move pods of "+oneline.Count(*f.Workloads, "workload", "workloads")+".")
	case f.Pods == nil:
	case *f.Pods == 0:
		paragraphs = append(paragraphs, "It moves no pod.")
	case f.Workloads == nil || *f.Workloads == 0:
		paragraphs = append(paragraphs, "It moves "+oneline.Count(*f.Pods, "pod", "pods")+".")
	default:
		paragraphs = append(paragraphs, "It moves "+oneline.Count(*f.Pods, "pod", "pods")+" of "+oneline.Count(*f.Workloads, "workload", "workloads")+".")
	}
	for _, s := range f.Sections() {
		paragraphs = append(paragraphs, s.Heading+":\n  "+strings.Join(Brief(s.Findings, Finding.String), "\n  "))
	}
	return paragraphs
}
