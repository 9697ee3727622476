package nodes

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/oneline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/drain"
)

// maxNamed keeps a message about a large pool readable.
const maxNamed = 20

// Census is an object's Nodes, as one list of each of its clusters shows them.
type Census struct {
	Health  health.Health
	Ready   int
	Members []Member
	// Unmatched is set if an object that has had Nodes has running machines, and no Node.
	// Untied is set if a machine seems to have no Node, while a Node has no machine.
	Unmatched, Untied string
}

// Member is one of the Nodes.
type Member struct {
	workload.Node
	// Machine is the ID that the tie gives.
	Machine string
	Cluster *workload.Client
	// Unusable says why it does not count, and reads like "has no network".
	Unusable string
}

// Machines are all that have a Node.
func (c Census) Machines() []rollout.Machine {
	return c.MachinesWhere(func(Member) bool { return true })
}

// MachinesWhere gives the members for which holds does, in the order of their names.
func (c Census) MachinesWhere(holds func(Member) bool) (machines []rollout.Machine) {
	for i, m := range c.Members {
		if holds(m) {
			machines = append(machines, rollout.Machine{ID: m.Machine, Node: &c.Members[i].Node})
		}
	}
	slices.SortFunc(machines, func(a, b rollout.Machine) int { return cmp.Compare(a.Node.Name, b.Node.Name) })
	return machines
}

// Cordoned reports whether a drain of ours has been left on any of them.
func (c Census) Cordoned() bool {
	return slices.ContainsFunc(c.Members, func(m Member) bool { return drain.IsMarked(&m.Node) })
}

// LiftCordons undoes what a killed drain has left.
func (c *Census) LiftCordons(ctx context.Context) error {
	inCluster := map[*workload.Client][]*workload.Node{}
	for i, m := range c.Members {
		inCluster[m.Cluster] = append(inCluster[m.Cluster], &c.Members[i].Node)
	}
	for cluster, members := range inCluster {
		if err := drain.Lift(ctx, cluster, members); err != nil {
			return err
		}
	}
	c.ForgetMarks()
	return nil
}

// ForgetMarks is for a census whose Nodes have had their marks lifted since.
func (c *Census) ForgetMarks() {
	for i := range c.Members {
		c.Members[i].Annotations = nil
	}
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

// Count judges a group of an object whose nodes block, if it has one, is not known.
func Count(g Group, all []workload.Node) Census { return count(g, all, Subject{}) }

// count judges one group.
func count(g Group, all []workload.Node, s Subject) (c Census) {
	ready, joined, predecessors := map[string]bool{}, map[string]bool{}, 0
	var sick []string
	for _, node := range all {
		m := Member{Node: node, Machine: g.Tie.Machine(node)}
		if m.Machine == "" {
			continue
		}
		if !s.After.IsZero() && !node.Created.After(s.After) {
			predecessors++
			continue
		}
		m.Unusable = node.Unfit(s.StartupTaints)
		if s.Creates && !drain.IsCordonedByUs(&node) {
			m.Unusable = node.Unusable(s.StartupTaints)
		}
		if m.Unusable == "" {
			ready[m.Machine] = true
		} else {
			sick = append(sick, node.Name+" "+m.Unusable)
		}
		joined[m.Machine], c.Members = true, append(c.Members, m)
	}
	c.Unmatched, c.Untied = unmatched(g, c.Members, s), untied(g, c.Members, joined)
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
		reasons = append(reasons, some(sick))
	}
	if predecessors > 0 {
		reasons = append(reasons, fmt.Sprintf("%d older Nodes are from before this pool was made, and do not count", predecessors))
	} else if len(joined) == 0 {
		reasons = append(reasons, fmt.Sprintf("no Node has %s; if these Nodes are marked in another way, set %s", g.Tie.Text, SelectorPath))
	}
	c.Health.Reason = strings.Join(reasons, "; ")
	if g.Name != "" {
		c.Health.Reason = "in " + g.Name + ", " + c.Health.Reason
	}
	return c
}

func unmatched(g Group, members []Member, s Subject) string {
	if len(members) > 0 || !s.HadNodes || (g.Wanted == 0 && len(g.Machines) == 0) {
		return ""
	}
	return fmt.Sprintf("it has had Nodes and its machines run, but no Node of the cluster has %s. Check that the kubeconfig is the right cluster's", g.Tie.Text)
}

func untied(g Group, members []Member, joined map[string]bool) string {
	for machine := range g.Machines {
		if joined[machine] {
			continue
		}
		if i := slices.IndexFunc(members, func(m Member) bool { return !m.Dead && g.Machines[m.Machine] == "" }); i >= 0 {
			return fmt.Sprintf("nothing tells which machine Node %s is on, since it does not have %s", members[i].Name, cmp.Or(g.Tie.replaced, g.Tie.Text))
		}
		break
	}
	return ""
}

// HealthOf judges some machines by their Nodes.
func (c Census) HealthOf(machines []string) health.Health {
	var troubles []string
	for _, machine := range machines {
		trouble := machine + " has not joined"
		for _, m := range c.Members {
			if m.Machine == machine && m.Unusable == "" {
				trouble = ""
				break
			} else if m.Machine == machine {
				trouble = m.Name + " " + m.Unusable
			}
		}
		if trouble != "" {
			troubles = append(troubles, trouble)
		}
	}
	return health.Of(health.Size{Wanted: float64(len(machines)), Running: float64(len(machines) - len(troubles)), Unit: "Nodes Ready"}, some(troubles))
}

func some(names []string) string {
	slices.Sort(names)
	return strings.Join(oneline.First(names, maxNamed), ", ")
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
