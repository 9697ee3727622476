package tmc

import (
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/objectmeta"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/poolspec"
)

// poolKeys are the top-level attributes that [expandPool] reads.
var poolKeys = []string{managementClusterKey, provisionerKey, clusterKey, nameKey, objectmeta.Key, specKey}

func expandName(b attr.Block) api.PoolName {
	return api.PoolName{
		ManagementCluster: b.String(managementClusterKey),
		Provisioner:       b.String(provisionerKey),
		Cluster:           b.String(clusterKey),
		Name:              b.String(nameKey),
	}
}

func expandPool(b attr.Block) *api.Pool {
	return &api.Pool{FullName: expandName(b), Meta: objectmeta.Expand(b.Block(objectmeta.Key)), Spec: poolspec.Expand(b.Block(specKey))}
}

func flattenPool(name api.PoolName, pool *api.Pool) attr.Block {
	return attr.Block{
		managementClusterKey: name.ManagementCluster,
		provisionerKey:       name.Provisioner,
		clusterKey:           name.Cluster,
		nameKey:              name.Name,
		objectmeta.Key:       attr.List(objectmeta.Flatten(pool.Meta)),
		specKey:              attr.List(poolspec.Flatten(pool.Spec)),
		statusKey:            attr.Map(flattenStatus(pool.Status)),
	}
}

// flattenPoolAsWritten shows a pool as the user sees it: without what the server added, and with lists in their order.
func flattenPoolAsWritten(name api.PoolName, pool *api.Pool, user attr.Block) attr.Block {
	flat := flattenPool(name, pool)
	flat[objectmeta.Key] = objectmeta.FlattenAsWritten(pool.Meta, user)
	flat[specKey] = attr.List(poolspec.FlattenAsWritten(pool.Spec, user.Block(specKey)))
	return flat
}

func flattenStatus(status api.PoolStatus) map[string]string {
	flat := map[string]string{"phase": string(status.Phase)}
	if ready, ok := status.Conditions["Ready"]; ok {
		flat["type"], flat["status"], flat["severity"] = ready.Type, ready.Status, ready.Severity
	}
	return flat
}
