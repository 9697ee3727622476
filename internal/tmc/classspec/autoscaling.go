package classspec

import (
	"math"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
)

const (
	autoScalingKey = "auto_scaling"
	enabledKey     = "enabled"
	minCountKey    = "min_count"
	maxCountKey    = "max_count"
)

// Size names the attributes that hold the size of a standalone pool.
func Size() *lifecycle.Size {
	const replicas, scaling = specKey + "." + ReplicasKey, specKey + "." + autoScalingKey + "."
	return &lifecycle.Size{Count: replicas, Running: replicas, RunningMayBeOld: true, Autoscaled: scaling + enabledKey, Min: scaling + minCountKey, Max: scaling + maxCountKey}
}

// IsRealZero is the [lifecycle.Type.RealZero] of a cluster with inline pools, which may scale down to no nodes.
func IsRealZero(path string) bool { return strings.HasSuffix(path, "."+autoScalingKey+"."+minCountKey) }

func autoScalingSchema() *schema.Schema {
	bound := func(description string) *schema.Schema {
		return &schema.Schema{Type: schema.TypeInt, Description: description, Optional: true, ValidateFunc: validation.IntBetween(0, math.MaxInt32)}
	}
	return attr.OptionalBlock("Lets the cluster's autoscaler size the pool. It needs vSphere 8.0 U3, TKG Service 3.0 and Kubernetes 1.27 or later, and the autoscaler package in the cluster. "+
		"Deleting the block turns that off; a pool that never had it keeps what was set elsewhere.", map[string]*schema.Schema{
		enabledKey:  {Type: schema.TypeBool, Description: "Whether the scaler owns the count. With `false` the bounds are not sent.", Required: true},
		minCountKey: bound("Fewest nodes. It must be given when `enabled` is `true`."),
		maxCountKey: bound("Most nodes, at least 1. It must be given when `enabled` is `true`."),
	})
}

// CheckPool holds the rules of a [PoolSchema] block that span attributes.
func CheckPool(spec attr.Config) diag.Diagnostics {
	scaling := spec.Block(autoScalingKey)
	least, most := scaling.Attr(minCountKey), scaling.Attr(maxCountKey)
	switch {
	case !scaling.Attr(enabledKey).Bool():
	case least.IsUnset() || most.IsUnset():
		return scaling.Errorf("needs %s and %s when it is enabled", minCountKey, maxCountKey)
	case most.IsSet() && most.Float() < max(least.Float(), 1):
		return most.Errorf("must be at least 1, and not below %s", minCountKey)
	}
	return nil
}

// scalerOwnsReplicas hides a change of count in a pool that exists and is to autoscale.
func scalerOwnsReplicas(key, before, _ string, d *schema.ResourceData) bool {
	pool := strings.TrimSuffix(key, specKey+".0."+ReplicasKey)
	// Another inline pool may have stood at this place in the list.
	samePool := pool == "" || !d.HasChange(pool+nameKey)
	return d.Id() != "" && before != "" && samePool && configAt(d.GetRawConfig(), pool+specKey+".0."+autoScalingKey+".0."+enabledKey).Bool()
}

// expandAutoScaling gives nil for a spec without the block.
func expandAutoScaling(spec attr.Block) *api.AutoScaling {
	switch b := spec.Block(autoScalingKey); {
	case !spec.Has(autoScalingKey):
		return nil
	case b.Bool(enabledKey):
		return &api.AutoScaling{Enabled: true, MinCount: b.Int(minCountKey), MaxCount: b.Int(maxCountKey)}
	}
	return &api.AutoScaling{}
}

func flattenAutoScaling(a api.AutoScaling) []any {
	return attr.List(attr.Block{enabledKey: a.Enabled, minCountKey: a.MinCount, maxCountKey: a.MaxCount})
}
