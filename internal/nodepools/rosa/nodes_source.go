package rosa

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
)

const (
	hostedPoolLabel = "hypershift.openshift.io/nodePool"
	// machineAnnotation reads like "NAMESPACE/MACHINE".
	machineAnnotation = "machine.openshift.io/machine"
)

const (
	mendClassic = "OCM cannot replace one node. OpenShift itself replaces a worker that has not been Ready for about 10 minutes, unless more than 3 are sick. " +
		"To do it now, drain the Node and terminate its EC2 instance."
	mendHosted = "OCM cannot replace one node. With " + autoRepairKey + ", ROSA replaces one that has not been Ready for 8 minutes, unless more than 2 are sick. " +
		"To start that, drain the Node and terminate its EC2 instance, two at most at a time."
)

func classicNodes(size *lifecycle.Size) *nodes.Source {
	return nodes.PoolSource(nodepools.Size(*size).Start, mendClassic, func(_ context.Context, _ any, pool cty.Value) (nodes.Tie, error) {
		return classicTie(attr.At(pool, nameKey).String(), ""), nil
	})
}

// classicTie needs the cluster's infrastructure ID, with which its Machines' names begin, only where the Nodes may be another cluster's.
func classicTie(pool, infraID string) nodes.Tie {
	tie := nodes.TieWhere("a Machine whose MachineSet has the label hive.openshift.io/machine-pool="+pool, func(node workload.Node) bool {
		return node.MachinePool == pool && (infraID == "" || strings.Contains(node.Annotations[machineAnnotation], "/"+infraID+"-"))
	})
	tie.ViaMachines = true
	return tie
}

func hostedNodes(size *lifecycle.Size) *nodes.Source {
	source := nodes.PoolSource(nodepools.Size(*size).Start, mendHosted, func(ctx context.Context, meta any, pool cty.Value) (nodes.Tie, error) {
		c, err := lifecycle.Connect[*ocm.Client](meta, ocm.System)
		if err != nil {
			return nodes.Tie{}, err
		}
		id := attr.At(pool, clusterKey).String()
		cluster, err := c.GetCluster(ctx, id, time.Hour) // An old copy will do, since a cluster's names never change.
		if err != nil {
			return nodes.Tie{}, fmt.Errorf("reading cluster %s: %w", id, err)
		}
		return hostedTie(cluster, attr.At(pool, nameKey).String()), nil
	})
	source.Warn = warnOfOutdatedNodes
	return source
}

func hostedTie(cluster *ocm.Cluster, pool string) nodes.Tie {
	suffix := "-" + pool
	tie := nodes.LabelTie(map[string]string{hostedPoolLabel: cmp.Or(cluster.DomainPrefix, cluster.Name) + suffix})
	tie.Foreign = func(node workload.Node) bool { // The prefix is inferred, so a selector may overrule that part.
		return node.Labels[hostedPoolLabel] != "" && !strings.HasSuffix(node.Labels[hostedPoolLabel], suffix)
	}
	return tie
}

// listedNodes are those that a pool should have.
func listedNodes(cluster *ocm.Cluster, pool *ocm.Pool) []nodes.Group {
	tie := classicTie(pool.Name, cluster.InfraID)
	if cluster.Kind() == ocm.Hosted {
		tie = hostedTie(cluster, pool.Name)
	}
	return []nodes.Group{{Cluster: cluster.ID, Tie: tie, Wanted: pool.Size.Min}}
}
