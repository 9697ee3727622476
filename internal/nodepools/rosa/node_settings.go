package rosa

import (
	"fmt"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
)

// OCM gives a hosted pool's node its labels and taints once, when it is created.

// changedNodeSettings gives the planned labels and taints that differ from state, or may.
func changedNodeSettings(prior, planned cty.Value) (changed []attr.Config) {
	if labels := attr.At(planned, labelsKey); !attr.Same(labels.Value(), attr.At(prior, labelsKey).Value()) {
		changed = append(changed, labels)
	}
	if taints := attr.At(planned, taintsKey); !taints.Value().IsWhollyKnown() || !ocm.SameItems(rawTaints(taints), rawTaints(attr.At(prior, taintsKey))) {
		changed = append(changed, taints)
	}
	return changed
}

// rotateForNodeSettings has such a change replace a pool that can rotate, which the core then makes a rotation.
func rotateForNodeSettings(call *lifecycle.Call, prior, planned cty.Value) {
	standIn := attr.At(planned, nodepools.StandInNameKey)
	if (standIn.Known() && standIn.String() == "") || isDefaultState(ocm.Hosted, prior) || attr.At(prior, lifecycle.ProtectionKey).Bool() {
		return
	}
	for _, changed := range changedNodeSettings(prior, planned) {
		call.Replace(changed.Name())
	}
}

// warnOfNodeSettings is the [lifecycle.Type.Warn] for a pool that does not rotate.
func warnOfNodeSettings(prior, planned cty.Value, operation lifecycle.Operation) (diags diag.Diagnostics) {
	if (operation != lifecycle.Update && operation != lifecycle.Roll) || attr.At(prior, statusKey+"."+currentReplicasKey).Float() == 0 {
		return nil
	}
	for _, changed := range changedNodeSettings(prior, planned) {
		if changed.Value().IsWhollyKnown() { // The plan at apply warns of what is unknown now.
			warning := changed.Warnf("of %s change only on new nodes; those that run now keep the old ones", attr.At(prior, nameKey).String())
			warning[0].Detail = nodeSettingsAdvice(prior)
			diags = append(diags, warning...)
		}
	}
	return diags
}

// warnOfOutdatedNodes is a [nodes.Source.Warn].
func warnOfOutdatedNodes(pool cty.Value, members []nodes.Member) diag.Diagnostics {
	labels, taints := attr.At(pool, labelsKey).StringMap(), rawTaints(attr.At(pool, taintsKey))
	outdated := 0
	for _, m := range members {
		if !hasSettings(m.Node, labels, taints) {
			outdated++
		}
	}
	if outdated == 0 {
		return nil
	}
	ref := ocm.PoolRef{Cluster: attr.At(pool, clusterKey).String(), Name: attr.At(pool, nameKey).String()}
	return diag.Diagnostics{{
		Severity: diag.Warning,
		Summary:  fmt.Sprintf("%d of the %d Nodes of %s %s lack its labels or taints", outdated, len(members), noun, importID(ref)),
		Detail:   nodeSettingsAdvice(pool),
	}}
}

func hasSettings(node workload.Node, labels map[string]string, taints []ocm.Taint) bool {
	for key, want := range labels {
		if value, present := node.Labels[key]; !present || value != want {
			return false
		}
	}
	var present []ocm.Taint
	for _, taint := range node.Taints {
		present = append(present, ocm.Taint{Key: taint.Key, Value: taint.Value, Effect: string(taint.Effect)})
	}
	return !slices.ContainsFunc(taints, func(taint ocm.Taint) bool { return !slices.Contains(present, taint) })
}

func nodeSettingsAdvice(pool cty.Value) string {
	const cause = "OCM gives a hosted pool's node its labels and taints once, when it is created. "
	if isDefaultState(ocm.Hosted, pool) {
		return cause + "A default pool cannot rotate. Move its workloads to a new pool, or edit its nodes with kubectl label and kubectl taint."
	}
	return cause + "To replace the nodes, set temporary_name_for_rotation, turn deletion_protection off, and change rotation_trigger from one value to another. " +
		"Later changes of labels or taints then rotate the pool by themselves."
}
