package nodes

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/drain"
)

// maxNamed keeps a message about a large pool readable.
const maxNamed = 20

// Census is an object's Nodes, as one list of each of its clusters shows them.
type Census struct {
	Health  health.Health
	Ready   int
	Members []Member
}

// Member is one of the Nodes.
type Member struct {
	workload.Node
	// Machine is the ID that the tie gives.
	Machine string
	Cluster *workload.Client
}

// Cordoned reports whether a drain of ours has been left on any of them.
func (c Census) Cordoned() bool {
	return slices.ContainsFunc(c.Members, func(m Member) bool { return drain.IsMarked(m.Node) })
}

// LiftCordons undoes what a killed drain has left.
func (c *Census) LiftCordons(ctx context.Context) error {
	for i, m := range c.Members {
		if err := drain.Lift(ctx, m.Cluster, []workload.Node{m.Node}); err != nil {
			return err
		}
		c.Members[i].Annotations = nil
	}
	return nil
}

// Newest is when the youngest of them was created.
func (c Census) Newest() (newest time.Time) {
	for _, m := range c.Members {
		if m.Created.After(newest) {
			newest = m.Created
		}
	}
	return newest
}

// count judges one group. Nodes that were not created after that time are a predecessor's.
func count(g Group, all []workload.Node, after time.Time) (c Census) {
	ready, joined, predecessors := map[string]bool{}, map[string]bool{}, 0
	var sick []string
	for _, node := range all {
		machine := g.Tie.Machine(node)
		switch {
		case machine == "":
			continue
		case !after.IsZero() && !node.Created.After(after):
			predecessors++
			continue
		case node.Ready:
			ready[machine] = true
		default:
			sick = append(sick, fmt.Sprintf("%s (%s)", node.Name, node.Trouble))
		}
		joined[machine], c.Members = true, append(c.Members, Member{Node: node, Machine: machine})
	}
	c.Ready = len(ready)
	c.Health = health.Of(health.Size{Wanted: float64(g.Wanted), Running: float64(c.Ready), Unit: "Nodes Ready"}, "")
	if c.Health.State == health.Ready {
		return c
	}

	var absent, reasons []string
	for machine, name := range g.Machines {
		if !joined[machine] {
			absent = append(absent, name)
		}
	}
	if len(absent) > 0 {
		reasons = append(reasons, "never joined: "+some(absent))
	} else if missing := g.Wanted - len(joined); missing > 0 && len(joined) > 0 {
		reasons = append(reasons, fmt.Sprintf("%d never joined", missing))
	}
	if len(sick) > 0 {
		reasons = append(reasons, "not Ready: "+some(sick))
	}
	if predecessors > 0 {
		reasons = append(reasons, fmt.Sprintf("%d older Nodes are from before this pool was made, and do not count", predecessors))
	} else if len(joined) == 0 {
		reasons = append(reasons, fmt.Sprintf("no Node has %s; if these Nodes are marked in another way, set %s", g.Tie.Text, SelectorPath))
	}
	if c.Health.Reason = strings.Join(reasons, "; "); g.Name != "" {
		c.Health.Reason = "in " + g.Name + ", " + c.Health.Reason
	}
	return c
}

// HealthOf judges some machines by their Nodes, which are by machine.
func HealthOf(machines []string, byMachine map[string]workload.Node) health.Health {
	g := Group{Wanted: len(machines), Machines: map[string]string{}, Tie: TieWhere("joined for them", func(workload.Node) bool { return true })}
	for _, machine := range machines {
		g.Machines[cmp.Or(byMachine[machine].Name, machine)] = machine
	}
	return count(g, slices.Collect(maps.Values(byMachine)), time.Time{}).Health
}

func some(names []string) string {
	slices.Sort(names)
	if len(names) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
	}
	return strings.Join(names, ", ")
}

// Judge is the health of an object, given the vendor's health and its Nodes. As long as
// the vendor says that it is working, has failed or is leaving, that comes first.
func Judge(vendor health.Health, c Census) health.Health {
	if c.Health.State == health.Ready || (vendor.State != health.Ready && vendor.State != health.Degraded) {
		return vendor
	}
	h := c.Health
	if h.Final = vendor.Final; h.Final {
		h = h.AtWorstDegraded()
	}
	return h
}
