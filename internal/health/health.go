// Package health is the one judgement of an object: each resource type has a
// pure function from a read to a [Health], and everything else asks that.
package health

import (
	"slices"
	"strconv"
	"strings"
)

// State is how an object is doing.
type State string

// The states, from best to worst.
const (
	// Ready means that the object has what was asked for.
	Ready State = "ready"
	// Degraded means that some of its nodes are missing or sick.
	Degraded State = "degraded"
	// Working means that the platform is changing it.
	Working State = "working"
	// Down means that it has failed, or has fewer than half of its nodes.
	Down State = "down"
	// Deleting means that it is on its way out.
	Deleting State = "deleting"
)

var bestFirst = []State{Ready, Degraded, Working, Down, Deleting}

// Health is what one read says about an object.
type Health struct {
	State State
	// Size is nil where the API shows no numbers.
	Size *Size
	// Reason is the server's explanation, if it gives one.
	Reason string
	// Failed marks a Down that the API itself reports. Only that ends a wait early.
	Failed bool
	// MayBeStale marks a Ready that could be left from before the latest write.
	// A wait can confirm it; a single read cannot.
	MayBeStale bool
	// Final marks a Degraded that no wait would improve, as of a fleet that launched only once, long ago.
	Final bool
}

// Size is how much capacity is wanted and how much runs.
type Size struct {
	Wanted, Running float64
	// Unit is a plural, such as "nodes".
	Unit string
}

// Failure is a failure that the API reports.
func Failure(reason string) Health { return Health{State: Down, Failed: true, Reason: reason} }

// Of judges by the numbers alone.
func Of(size Size, reason string) Health {
	h := Health{State: Ready, Size: &size, Reason: reason}
	if size.Running*2 < size.Wanted {
		h.State = Down
	} else if size.Running < size.Wanted {
		h.State = Degraded
	}
	return h
}

// AtWorstDegraded is for an object whose missing nodes no wait would bring
// back. A failure that the API reports still counts.
func (h Health) AtWorstDegraded() Health {
	if h.State == Down && !h.Failed {
		h.State = Degraded
	}
	return h
}

// Worst is the health of a whole whose parts have these.
func Worst(parts ...Health) Health {
	worst, stale := Health{State: Ready}, false
	for _, part := range parts {
		if slices.Index(bestFirst, part.State) > slices.Index(bestFirst, worst.State) || (part.Failed && worst.State == Down && !worst.Failed) {
			worst = part
		}
		stale = stale || part.MayBeStale
	}
	worst.MayBeStale = stale
	return worst
}

// String reads like "degraded, with 3 of 4 nodes: REASON".
func (h Health) String() string {
	text := string(h.State)
	if h.Size != nil {
		text += ", with " + h.Size.String()
	}
	if h.Reason != "" {
		text += ": " + h.Reason
	}
	return text
}

func (s Size) String() string {
	number := func(n float64) string { return strconv.FormatFloat(n, 'f', -1, 32) }
	return strings.TrimSpace(number(s.Running) + " of " + number(s.Wanted) + " " + s.Unit)
}
