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

const hostedPoolLabel = "hypershift.openshift.io/nodePool"

func classicNodes(size *lifecycle.Size) *nodes.Source {
	return nodes.PoolSource(nodepools.Size(*size).Start, func(_ context.Context, _ any, pool cty.Value) (nodes.Tie, error) {
		name := attr.At(pool, nameKey).String()
		tie := nodes.TieWhere("a Machine whose MachineSet has the label hive.openshift.io/machine-pool="+name, func(node workload.Node) bool { return node.MachinePool == name })
		tie.ViaMachines = true
		return tie, nil
	})
}

func hostedNodes(size *lifecycle.Size) *nodes.Source {
	return nodes.PoolSource(nodepools.Size(*size).Start, func(ctx context.Context, meta any, pool cty.Value) (nodes.Tie, error) {
		c, err := lifecycle.Connect[*ocm.Client](meta, ocm.System)
		if err != nil {
			return nodes.Tie{}, err
		}
		id := attr.At(pool, clusterKey).String()
		cluster, err := c.GetCluster(ctx, id, time.Hour) // An old copy will do, since a cluster's names never change.
		if err != nil {
			return nodes.Tie{}, fmt.Errorf("reading cluster %s: %w", id, err)
		}
		suffix := "-" + attr.At(pool, nameKey).String()
		tie := nodes.LabelTie(map[string]string{hostedPoolLabel: cmp.Or(cluster.DomainPrefix, cluster.Name) + suffix})
		tie.Foreign = func(node workload.Node) bool { // The prefix is inferred, so a selector may overrule that part.
			return node.Labels[hostedPoolLabel] != "" && !strings.HasSuffix(node.Labels[hostedPoolLabel], suffix)
		}
		return tie, nil
	})
}
