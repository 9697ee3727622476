package tmc

import (
	"context"
	"regexp"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/forecast"
)

const (
	poolLabel         = "vks.vmware.com/nodepool"
	clusterAnnotation = "cluster.x-k8s.io/cluster-name"
	// ownerAnnotation names a Node's MachineSet: CLUSTER-POOL, cut to ownerStemLength, and two suffixes.
	ownerAnnotation = "cluster.x-k8s.io/owner-name"
	ownerStemLength = 51
)

const mend = "TMC cannot replace one node. With a login to the management cluster or Supervisor, delete the Machine that the Node's annotation cluster.x-k8s.io/machine names; " +
	"it is drained, and another is made."

// ownerSuffixes ends in five random characters or, before Cluster API 1.5.1, in a hash.
var ownerSuffixes = regexp.MustCompile(`^-[a-z0-9]{5}-[a-z0-9]{1,16}$`)

func nodesSource(size *lifecycle.Size) *nodes.Source {
	return nodes.PoolSource(nodepools.Size(*size).Start, mend, func(_ context.Context, _ any, pool cty.Value) (nodes.Tie, error) {
		return poolTie(attr.At(pool, clusterKey).String(), attr.At(pool, nameKey).String()), nil
	})
}

func successorsBy(ofSpec func(prior, planned attr.Config) forecast.Successors) func(context.Context, any, cty.Value, cty.Value) forecast.Successors {
	return func(_ context.Context, _ any, prior, planned cty.Value) forecast.Successors {
		successors := ofSpec(attr.NewConfig(prior).Block(specKey), attr.NewConfig(planned).Block(specKey))
		successors.Renamed.Labels = []string{poolLabel}
		return successors
	}
}

// poolTie trusts the label where a Node has it. A MachineSet's name that was cut short could be a sibling's, so it ties nothing.
func poolTie(cluster, pool string) nodes.Tie {
	stem, text := cluster+"-"+pool, "the label "+poolLabel+"="+pool
	if len(stem) < ownerStemLength {
		text += " or the annotation " + ownerAnnotation + "=" + stem + "-xxxxx-yyyyy"
	}
	foreign := func(node workload.Node) bool {
		labelled, ofCluster := node.Labels[poolLabel], node.Annotations[clusterAnnotation]
		return (labelled != "" && labelled != pool) || (ofCluster != "" && ofCluster != cluster)
	}
	tie := nodes.TieWhere(text+", in cluster "+cluster, func(node workload.Node) bool {
		suffixes, hasStem := strings.CutPrefix(node.Annotations[ownerAnnotation], stem)
		return !foreign(node) && (node.Labels[poolLabel] == pool || (len(stem) < ownerStemLength && hasStem && ownerSuffixes.MatchString(suffixes)))
	})
	tie.Foreign = foreign
	return tie
}
