// Package rollout takes machines away without harm to what runs on them. Each kind of rollout is a
// [Strategy], which only chooses steps. One [Runner] carries them out, and alone owns the time limits,
// the cluster's turn, the drain and the removal. No package under it imports Terraform's SDK.
package rollout

import (
	"context"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/drain"
)

// Strategy is a kind of rollout. All its progress is on the server, so a rerun needs no memory.
type Strategy interface {
	// Next reads, no older than fresh allows, and chooses a step. It writes nothing.
	Next(ctx context.Context, fresh client.Freshness) (Step, error)
	// Preview gives the retirements that are left, as the last read shows them. They have no Remove.
	Preview() []Retirement
}

// Step is a write, a wait or a retirement. With none of them, the rollout is done.
type Step struct {
	// Stage reads like "roll, batch 2". The steps of one stage share a time limit.
	Stage string
	// Limit, if set, takes the place of [Runner.Limit] for the stage that this step begins.
	Limit deadline.Limit
	// Status says what a write does or what a wait is for. Cause is a reason that the server gives apart from the object.
	Status, Cause string
	Place         Place
	// Back says that the goal is what ran before an unfinished rollout began, as after a revert. No check or window holds such a step.
	Back bool

	Write  func(context.Context) error
	Waits  bool
	Retire *Retirement
}

// IsDone reports whether it is none of the three.
func (s Step) IsDone() bool { return s.Write == nil && !s.Waits && s.Retire == nil }

// Machine is a vendor's machine and its Node, which is nil if it has not joined or Nodes are not read.
type Machine struct {
	ID   string
	Node *workload.Node
}

// Retirement is the removal of some machines.
type Retirement struct {
	// What tells it from the rollout's other retirements where the machines do not, and reads like "the stand-in".
	What string
	// Leaving go now, and Later in a later retirement. Successors take over from Leaving, and Staying are the object's others.
	Leaving, Later, Successors, Staying []Machine
	// AwaitsSuccessors, in a preview, says that successors are still to come.
	AwaitsSuccessors bool
	// Doubt, if set, says why the Nodes of the leaving machines may not be the ones given.
	Doubt string
	// Back says that it undoes an unfinished rollout.
	Back bool
	// Soak is how long the pods run on the successors before the removal.
	Soak time.Duration

	// Remove tells the vendor. Going says that the machines are on their way out, which may be so after an error, or not so without one.
	Remove func(context.Context) (going bool, _ error)
	// MachinesOutlive says that they go on running once they are removed.
	MachinesOutlive bool
	// EndsObject says that the object goes with them, so that no later run may come to it.
	EndsObject bool
}

func (r *Retirement) nodes() drain.Nodes {
	return drain.Nodes{Leaving: NodeNames(r.Leaving), Later: NodeNames(r.Later), Successors: NodeNames(r.Successors), Staying: NodeNames(r.Staying), Back: r.Back}
}

// NodeNames leaves out the machines that have no Node.
func NodeNames(machines []Machine) (names []string) {
	for _, node := range nodesOf(machines) {
		names = append(names, node.Name)
	}
	return names
}

func nodesOf(machines []Machine) (nodes []*workload.Node) {
	for _, m := range machines {
		if m.Node != nil {
			nodes = append(nodes, m.Node)
		}
	}
	return nodes
}

// covers reports whether the drain and the soak of r will do for a retirement that a later read has chosen.
// Machines may have gone since, but none may have come.
func (r *Retirement) covers(later *Retirement) bool {
	return later != nil && later.What == r.What && isAmong(later.Leaving, r.Leaving) && (r.Soak == 0 || isAmong(later.Successors, slices.Concat(r.Successors, r.Staying)))
}

func isAmong(some, all []Machine) bool {
	nodes := map[string][]string{}
	for _, m := range all {
		nodes[m.ID] = append(nodes[m.ID], NodeNames([]Machine{m})...)
	}
	return !slices.ContainsFunc(some, func(m Machine) bool {
		names, known := nodes[m.ID]
		return !known || (m.Node != nil && !slices.Contains(names, m.Node.Name))
	})
}
