// Package roll replaces a fleet's outdated instances, and ends those that a lower target
// leaves spare. Each step is one pure decision, and all that a rerun needs is in a tag on the fleet.
package roll

import (
	"math"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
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
	t.Total += whole
	if kind == Other {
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
	Zone     string
	Weight   float64
	Launched time.Time
	// Named says that the user has asked for it to be replaced, which makes it Outdated.
	Outdated, Named bool
	// Trouble says why it is not ready, and reads like "has not joined the cluster".
	Trouble string

	// Nodes has more than one if it has joined under two names.
	Nodes []*workload.Node

	// begun says that its retirement has.
	begun bool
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
	// Doubt is the [rollout.Retirement.Doubt].
	Doubt   string
	Heading Heading

	// modified says that this run has sent the fleet the plan's changes.
	modified bool
	// mayCountEnded says that AWS has had little time to notice the last termination.
	mayCountEnded bool
}

// ownInstances is how many there are without the extra ones of an unfinished roll.
func (f Fleet) ownInstances() float64 {
	instances, running := float64(len(f.Instances)), group(f.Instances).weight()
	if !f.Record.holds() {
		return instances
	}
	own := float64(max(f.Record.UserSetting(f.Setting).Target.Total, f.Record.Kept.Total))
	return instances * min(1, own/max(running, slack))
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

func (g group) without(others group) group {
	ids := map[string]bool{}
	for _, i := range others {
		ids[i.ID] = true
	}
	return g.where(func(i Instance) bool { return !ids[i.ID] })
}

func (g group) machines() (machines []rollout.Machine) {
	for _, i := range g {
		if len(i.Nodes) == 0 {
			machines = append(machines, rollout.Machine{ID: i.ID})
		}
		for _, node := range i.Nodes {
			machines = append(machines, rollout.Machine{ID: i.ID, Node: node})
		}
	}
	return machines
}
