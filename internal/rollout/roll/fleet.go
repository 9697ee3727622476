// Package roll replaces a fleet's outdated instances, and ends those that a lower target
// leaves spare. It is a loop around one pure decision, and keeps nothing that a rerun would need.
package roll

import (
	"math"
	"slices"
	"time"
)

// slack allows for the rounding in a sum of weights such as 0.1.
const slack = 1e-6

// Kind is a way to buy capacity. A fleet fills the target of each kind separately.
type Kind int

// The fleet's default kind, which is spot or on demand, and the other one.
const (
	Default Kind = iota
	Other
)

var kinds = []Kind{Default, Other}

// Target is the capacity that a fleet is asked for. The default kind gets what the other leaves of the total.
type Target struct{ Total, Other int }

func (t Target) of(kind Kind) float64 {
	if kind == Other {
		return float64(t.Other)
	}
	return float64(t.Total - t.Other)
}

func (t Target) raisedBy(kind Kind, capacity float64) Target {
	whole := int(math.Ceil(capacity - slack))
	if t.Total += whole; kind == Other {
		t.Other += whole
	}
	return t
}

// Setting is what ModifyFleet sets.
type Setting struct {
	Target Target
	// KeepsExcess is the policy no-termination, under which AWS ends no instance for being spare.
	KeepsExcess bool
}

// Instance is one that is not ending.
type Instance struct {
	ID       string
	Kind     Kind
	Weight   float64
	Launched time.Time
	Outdated bool
	// Trouble says why it is not ready, and reads like "has not joined the cluster".
	Trouble string

	// soaked and drained say what this run has done for it.
	soaked, drained bool
}

func (i Instance) ready() bool { return i.Trouble == "" }

// Fleet is what one look shows.
type Fleet struct {
	Setting
	// Record is nil unless a roll is unfinished.
	Record    *Record
	Instances []Instance
	// Ending is the number of instances that are shutting down.
	Ending int
	// Counted is the capacity of each kind by AWS's own count.
	Counted [2]float64
	// Busy says why nothing can be decided from this look.
	Busy string

	// modified says that this run has sent the fleet the plan's changes.
	modified bool
	// mayCountEnded says that AWS has had little time to notice the last termination.
	mayCountEnded bool
}

type group []Instance

func (g group) where(holds func(Instance) bool) group {
	return slices.DeleteFunc(slices.Clone(g), func(i Instance) bool { return !holds(i) })
}

func (g group) of(kind Kind) group { return g.where(func(i Instance) bool { return i.Kind == kind }) }

func (g group) outdated() group { return g.where(func(i Instance) bool { return i.Outdated }) }

func (g group) current() group { return g.where(func(i Instance) bool { return !i.Outdated }) }

func (g group) ready() group { return g.where(Instance.ready) }

func (g group) unready() group { return g.where(func(i Instance) bool { return !i.ready() }) }

func (g group) weight() (sum float64) {
	for _, i := range g {
		sum += i.Weight
	}
	return sum
}

func (g group) ids() []string {
	ids := make([]string, len(g))
	for n, i := range g {
		ids[n] = i.ID
	}
	return ids
}
