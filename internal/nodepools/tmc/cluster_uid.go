package tmc

import (
	"context"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
)

const clusterUIDKey = "cluster_uid"

func clusterUIDSchema() *schema.Schema {
	return &schema.Schema{
		Type: schema.TypeString,
		Description: "The `meta[0].uid` of the cluster's resource. A cluster takes its pools with it when it is replaced, and with this set the same plan creates the pool again. " +
			"A change from one value to another **forces replacement**, even of a pool that rotates; setting or removing it does not. " +
			"Never take it from a data source, which is unknown whenever the cluster has a change pending.",
		Optional:         true,
		ValidateDiagFunc: attr.ValidOrEmpty(attr.ParseName),
	}
}

func replaceWithCluster(_ context.Context, d *schema.ResourceDiff, call *lifecycle.Call) error {
	before, after := attr.Prior(d, clusterUIDKey).String(clusterUIDKey), attr.At(d.GetRawConfig(), clusterUIDKey)
	if before != "" && (!after.Known() || (after.String() != "" && after.String() != before)) {
		call.Replace(clusterUIDKey)
	}
	return nil
}
