package tmc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/advice"
)

// forceDeleteVariable is for a cluster that no update can reach: one that is tainted, or already being deleted.
const forceDeleteVariable = "FLEETPOOL_TMC_FORCE_DELETE"

func resourceClusterDelete(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	object := clusterObject(d.Id())
	c, name, err := locate(d, call.Meta)
	if err != nil {
		return object.NotDeleted(err)
	}
	var warning diag.Diagnostics
	if state := attr.Values(d, clusterKeys...); kindIn(state.Block(specKey)) != "" {
		warning = checkOtherPools(ctx, name, c.PoolStates, namesOf(expandPools(state)), replacesBuiltCluster(d, call))
	}
	if warning.HasError() {
		return warning
	}

	force := attr.Values(d, forceDeleteKey).Bool(forceDeleteKey) || strings.TrimSuffix(strings.TrimSpace(os.Getenv(forceDeleteVariable)), "/") == d.Id()
	cluster, uid := clusterToSettle(c, name), call.FoundIdentity
	send := func(ctx context.Context, uid string) error { return c.DeleteCluster(ctx, name, uid, force) }
	if force { // It must also reach a cluster that is already being deleted.
		err = send(ctx, uid)
	} else {
		uid, err = cluster.StartDelete(ctx, uid, send)
	}
	if err != nil {
		return object.NotDeleted(err)
	}
	if err := cluster.AwaitGone(ctx, uid); err != nil {
		diags := object.NotDeleted(err)
		if !force {
			diags[0].Detail += fmt.Sprintf(" If the cluster itself no longer answers, run it with %s=%s in the environment. TMC then drops its record, and may leave machines running.",
				forceDeleteVariable, advice.ShellQuote(d.Id()))
		}
		return append(warning, diags...)
	}
	return warning
}

func resourceClassClusterDelete(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	object := clusterObject(d.Id())
	c, name, err := locate(d, call.Meta)
	if err != nil {
		return object.NotDeleted(err)
	}
	warning := checkOtherPools(ctx, name, c.ClassPoolStates, namesOf(expandClassPools(attr.Values(d, clusterKeys...))), replacesBuiltCluster(d, call))
	if warning.HasError() {
		return warning
	}

	cluster := classClusterToSettle(c, name)
	uid, err := cluster.StartDelete(ctx, call.FoundIdentity, func(ctx context.Context, uid string) error { return c.DeleteClassCluster(ctx, name, uid) })
	if err != nil {
		return object.NotDeleted(err)
	}
	if err := cluster.AwaitGone(ctx, uid); err != nil {
		return append(warning, object.NotDeleted(err)...)
	}
	return warning
}

// replacesBuiltCluster is false after a failed create, whose state may not list all the pools that it made.
func replacesBuiltCluster(d *schema.ResourceData, call *lifecycle.Call) bool {
	state := attr.Values(d, lifecycle.ReadyKey, lifecycle.UnfinishedKey)
	return call.Replacing && (state.Bool(lifecycle.ReadyKey) || state.String(lifecycle.UnfinishedKey) == "")
}

// checkOtherPools names the pools that go with a cluster, and that its resource does not list.
// It refuses a replacement, which would end green without them.
func checkOtherPools(ctx context.Context, cluster api.ClusterName, list func(context.Context, api.ClusterName) ([]api.PoolState, error), inline []string, replacing bool) diag.Diagnostics {
	const remedy = "A resource that manages such a pool still has it in state: the next apply creates it again. Set " +
		"cluster_uid on that resource, and one plan replaces both the cluster and the pool."
	pools, err := list(ctx, cluster)
	if err != nil && !errors.Is(err, client.ErrNotFound) {
		return diag.Diagnostics{{
			Severity: diag.Warning,
			Summary:  fmt.Sprintf("cluster %s takes all its node pools with it, and they could not be listed: %s", cluster, err),
			Detail:   remedy,
		}}
	}
	var others []string
	for _, pool := range pools {
		if !pool.Leaving && !slices.Contains(inline, pool.Name) {
			others = append(others, pool.Name)
		}
	}
	if len(others) == 0 {
		return nil
	}
	if replacing {
		return diag.Diagnostics{{
			Severity: diag.Error,
			Summary:  fmt.Sprintf("replacing cluster %s would delete node pools that this plan does not create again: %s", cluster, strings.Join(others, ", ")),
			Detail: "The cluster was not deleted. If the pools have resources here, first apply cluster_uid on those without replacing the cluster; one plan then replaces both. " +
				"To delete the cluster with all its pools, run this, and then apply:\n\n  terraform destroy -target='ADDRESS'\n\nADDRESS is the cluster's address as the plan prints it.",
		}}
	}
	return diag.Diagnostics{{
		Severity: diag.Warning,
		Summary:  fmt.Sprintf("cluster %s takes with it node pools that its resource does not list: %s", cluster, strings.Join(others, ", ")),
		Detail:   remedy,
	}}
}
