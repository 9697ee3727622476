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

// poolNodes ties a pool's Nodes by what its cluster is called.
func poolNodes(size *lifecycle.Size, mend string, tie func(*ocm.Cluster, string) nodes.Tie) *nodes.Source {
	return nodes.PoolSource(nodepools.Size(*size).Start, mend, func(ctx context.Context, meta any, pool cty.Value) (nodes.Tie, error) {
		c, err := lifecycle.Connect[*ocm.Client](meta, ocm.System)
		if err != nil {
			return nodes.Tie{}, err
		}
		id := attr.At(pool, clusterKey).String()
		cluster, err := c.GetCluster(ctx, id, time.Hour) // An old copy will do, since a cluster's names never change.
		if err != nil {
			return nodes.Tie{}, fmt.Errorf("reading cluster %s: %w", id, err)
		}
		return tie(cluster, attr.At(pool, nameKey).String()), nil
	})
}

// classicTie tells another cluster's pool of the same name by the infrastructure ID, with which a Machine's name begins.
func classicTie(cluster *ocm.Cluster, pool string) nodes.Tie {
	prefix := ""
	if cluster.InfraID != "" {
		prefix = "/" + cluster.InfraID + "-"
	}
	tie := nodes.TieWhere("a Machine of this cluster whose MachineSet has the label hive.openshift.io/machine-pool="+pool, func(node workload.Node) bool {
		return node.MachinePool == pool && strings.Contains(node.Annotations[machineAnnotation], prefix)
	})
	tie.ViaMachines = true
	tie.Foreign = func(node workload.Node) bool { // The prefix is inferred, so a selector may overrule that part.
		return node.Annotations[machineAnnotation] != "" && !strings.Contains(node.Annotations[machineAnnotation], "-"+pool+"-")
	}
	return tie
}

func hostedNodes(size *lifecycle.Size) *nodes.Source {
	source := poolNodes(size, mendHosted, hostedTie)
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
	tie := classicTie(cluster, pool.Name)
	if cluster.Kind() == ocm.Hosted {
		tie = hostedTie(cluster, pool.Name)
	}
	return []nodes.Group{{Cluster: cluster.ID, Tie: tie, Wanted: pool.Size.Min}}
}
