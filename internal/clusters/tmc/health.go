package tmc

import (
	"time"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/status"
)

// asPartOfCluster is what an inline pool's health means for its cluster.
func asPartOfCluster(name string, pool health.Health) health.Health {
	// Only the pool is being deleted. If the cluster were reported as deleting, the plan would replace it.
	if pool.State == health.Deleting {
		pool.State = health.Down
	}
	if pool.Reason != "" {
		pool.Reason = "node pool " + name + " has " + pool.Reason
	}
	return pool
}

// classClusterHealth joins a ClusterClass cluster's own health with its copy on the common
// route, which alone has TMC's verdict on the nodes, and is nil until that route shows it.
func classClusterHealth(own health.Health, common *api.Cluster, lacksKubeconfig bool) health.Health {
	if own.State != health.Ready {
		return own
	}
	if common == nil {
		return health.Health{State: health.Working, Reason: "its health is not reported yet"}
	}
	h := status.OfCluster(common, time.Time{}).Health
	if lacksKubeconfig {
		h = health.Worst(h, health.Health{State: health.Working, Reason: "TMC has no kubeconfig for it yet"})
	}
	h.MayBeStale = own.MayBeStale
	return h
}
