package claudie

import (
	"cmp"
	"slices"

	"github.com/hashicorp/go-cty/cty"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/claudie"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

// place is a dynamic pool, or one static node, in a cluster.
type place struct{ cluster, pool, endpoint string }

// mostNodes gives how many nodes a manifest allows in each place.
func mostNodes(manifest cty.Value) map[place]int {
	spec, most := expandSpec(attr.NewConfig(manifest).Block(specKey)), map[place]int{}
	pools := api.Value(spec.NodePools)
	for _, cluster := range api.Value(spec.Kubernetes).Clusters {
		for _, name := range slices.Concat(cluster.Pools.Control, cluster.Pools.Compute) {
			if at := slices.IndexFunc(pools.Dynamic, func(pool api.DynamicPool) bool { return pool.Name == name }); at >= 0 {
				pool := pools.Dynamic[at]
				most[place{cluster: cluster.Name, pool: name}] += int(cmp.Or(api.Value(pool.Count), api.Value(api.Value(pool.Autoscaler).Max)))
			}
			if at := slices.IndexFunc(pools.Static, func(pool api.StaticPool) bool { return pool.Name == name }); at >= 0 {
				for _, node := range pools.Static[at].Nodes {
					most[place{cluster.Name, name, node.Endpoint}] = 1
				}
			}
		}
	}
	return most
}

// removesNodes is a [lifecycle.Type.RemovesNodes].
func removesNodes(prior, planned cty.Value) bool {
	left := mostNodes(planned)
	for where, had := range mostNodes(prior) {
		if left[where] < had {
			return true
		}
	}
	return false
}
