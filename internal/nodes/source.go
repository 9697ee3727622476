// Package nodes lets Kubernetes judge an object: it finds the Nodes of a pool, a
// fleet or a cluster, and says whether enough of them are Ready.
package nodes

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/forecast"
)

// Source is all that a resource type supplies.
type Source struct {
	// Groups says which Nodes the object of a state should have.
	Groups func(ctx context.Context, meta any, state cty.Value, fresh client.Freshness) ([]Group, error)
	// Kubeconfig is set for a type that can fetch the kubeconfig of a [Group.Cluster].
	Kubeconfig func(ctx context.Context, meta any, state cty.Value, cluster string) ([]byte, error)

	// Mend says how a user replaces the Nodes of these machines, which are sick.
	Mend func(state cty.Value, machines []string) string

	// Warn, if set, gives a refresh's warnings about the Nodes that it has found.
	Warn func(state cty.Value, members []Member) diag.Diagnostics
	// Check, if set, is a further rule for a configuration that has the block.
	Check func(config attr.Config) diag.Diagnostics

	// DrainsBefore says when its Nodes are drained, and reads like "the pool is deleted". NoDrain says why they never are.
	DrainsBefore, NoDrain string
	// DrainsByDefault is for a vendor that keeps no budgets.
	DrainsByDefault bool
	// DeleteDrains reports whether the delete of that state needs a drain. Nil means never.
	DeleteDrains func(state cty.Value) bool
	// DeniedDelete, if set, tries that delete as a dry run, and names the permissions that are missing.
	DeniedDelete func(ctx context.Context, meta any, state cty.Value) []string
	// Successors, if set, describes the Nodes that a plan adds. The core fills in a pool's count and names.
	Successors func(ctx context.Context, meta any, prior, planned cty.Value) forecast.Successors
}

// PoolSource is the source of a standalone pool, which wants as many Nodes as size says.
func PoolSource(size func(pool cty.Value) int64, mend string, tie func(ctx context.Context, meta any, pool cty.Value) (Tie, error)) *Source {
	return &Source{
		Groups: func(ctx context.Context, meta any, pool cty.Value, _ client.Freshness) ([]Group, error) {
			t, err := tie(ctx, meta, pool)
			return []Group{{Tie: t, Wanted: int(size(pool))}}, err
		},
		Mend:         Always(mend + " To replace every node of the pool, change rotation_trigger."),
		DrainsBefore: "the pool is deleted by a destroy, a replacement or a rotation",
		DeleteDrains: func(cty.Value) bool { return true },
	}
}

// WithSuccessors sets [Source.Successors].
func (s *Source) WithSuccessors(describe func(ctx context.Context, meta any, prior, planned cty.Value) forecast.Successors) *Source {
	s.Successors = describe
	return s
}

// Always is a [Source.Mend] that names no machine.
func Always(advice string) func(cty.Value, []string) string {
	return func(cty.Value, []string) string { return advice }
}

// Group is Nodes that belong together in one cluster.
type Group struct {
	// Cluster tells apart the clusters of an object that has several.
	Cluster string
	// Name tells apart the groups of an object that has several, and reads like "pool a of cluster b".
	Name string
	Tie  Tie
	// Wanted is how many must be Ready.
	Wanted int
	// Machines names the machines that should each have a Node, by the ID that the tie gives, where the API lists them.
	Machines map[string]string
}

// Tie tells whose a Node is.
type Tie struct {
	// Text completes "no Node has ...".
	Text string
	// Machine gives the ID of the machine behind a Node of the group, or "" for any other Node.
	Machine func(workload.Node) string
	// Foreign, if set, reports whether a Node is certainly someone else's, whatever a selector says.
	Foreign func(workload.Node) bool
	// ViaMachines says that it needs [workload.Node.MachinePool].
	ViaMachines bool

	// replaced is the Text of the system's own tie, where a selector has taken its place.
	replaced string
}

// TieWhere ties the Nodes for which owns holds.
func TieWhere(text string, owns func(workload.Node) bool) Tie {
	return Tie{Text: text, Machine: func(node workload.Node) string {
		if owns(node) {
			return node.Name
		}
		return ""
	}}
}

// LabelTie ties the Nodes that have all of these labels, with these whole values.
func LabelTie(labels map[string]string) Tie {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, key+"="+labels[key])
	}
	return TieWhere("the label "+strings.Join(pairs, " and "), func(node workload.Node) bool {
		for key, want := range labels {
			if value, present := node.Labels[key]; !present || value != want {
				return false
			}
		}
		return true
	})
}

// withSelector replaces the ties. A selector cannot tell one cluster's groups apart, so they become one.
func withSelector(groups []Group, selector map[string]string) (merged []Group) {
	if len(selector) == 0 {
		return groups
	}
	selected := LabelTie(selector)
	for _, g := range groups {
		if i := slices.IndexFunc(merged, func(m Group) bool { return m.Cluster == g.Cluster }); i >= 0 {
			merged[i].Wanted += g.Wanted
			continue
		}
		own := g.Tie
		merged = append(merged, Group{Cluster: g.Cluster, Wanted: g.Wanted, Machines: g.Machines, Tie: Tie{Text: selected.Text, replaced: own.Text, Machine: func(node workload.Node) string {
			if machine := own.Machine(node); g.Machines[machine] != "" { // A listed machine would otherwise end undrained.
				return machine
			}
			if selected.Machine(node) == "" || (own.Foreign != nil && own.Foreign(node)) {
				return ""
			}
			return cmp.Or(own.Machine(node), node.Name)
		}}})
	}
	return merged
}
