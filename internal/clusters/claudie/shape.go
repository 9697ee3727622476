package claudie

import (
	"maps"
	"strings"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/claudie"
)

// shape is the part of a cluster's spec that Claudie cannot change without work.
type shape struct {
	Version string `json:"version"`
	// Sizes has each pool by its place and name, with 0 if it autoscales, and each static node.
	Sizes map[string]int64 `json:"sizes"`
}

// takesWorkToBecome is false where only an autoscaler comes or goes, since the pool may have that size already.
func (s shape) takesWorkToBecome(other shape) bool {
	return s.Version != other.Version || !maps.EqualFunc(s.Sizes, other.Sizes, func(a, b int64) bool { return a == b || a == 0 || b == 0 })
}

// shapesOf gives each cluster's shape, which includes the machines of its load balancers.
func shapesOf(spec *api.Spec) map[string]shape {
	s := api.Value(spec)
	members := map[string]map[string]int64{}
	for _, pool := range api.Value(s.NodePools).Dynamic {
		members[pool.Name] = map[string]int64{pool.Name: api.Value(pool.Count)}
	}
	for _, pool := range api.Value(s.NodePools).Static {
		members[pool.Name] = map[string]int64{}
		for _, node := range pool.Nodes {
			members[pool.Name][pool.Name+"/"+node.Endpoint] = 1
		}
	}

	shapes := map[string]shape{}
	add := func(cluster, place string, pools []string) {
		for _, pool := range pools {
			for member, size := range members[pool] {
				shapes[cluster].Sizes[place+"/"+member] = size
			}
		}
	}
	for _, cluster := range api.Value(s.Kubernetes).Clusters {
		shapes[cluster.Name] = shape{Version: strings.TrimPrefix(cluster.Version, "v"), Sizes: map[string]int64{}}
		add(cluster.Name, "control", cluster.Pools.Control)
		add(cluster.Name, "compute", cluster.Pools.Compute)
	}
	for _, balancer := range api.Value(s.LoadBalancers).Clusters {
		if _, exists := shapes[balancer.TargetedK8s]; exists {
			add(balancer.TargetedK8s, "balancer/"+balancer.Name, balancer.Pools)
		}
	}
	return shapes
}
