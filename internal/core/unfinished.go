package core

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	ctyjson "github.com/hashicorp/go-cty/cty/json"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
)

// Terraform taints an object whose create failed, and the next apply replaces it. That must not cost a
// cluster that was only slow. So its delete sends nothing, and hands the entry to the create that follows.

const unfinishedKey = lifecycle.UnfinishedKey

// The values of unfinished_create that are no digest.
const (
	// notACluster is for an object that is replaced all the same.
	notACluster = "true"
	// earlierRelease is for a state that was not ready, and does not say why.
	earlierRelease = "unknown"
)

// failedPrefix comes before the value if the create ended in a failure that the API reported.
const failedPrefix = "failed:"

func unfinishedCreate(state cty.Value) string {
	return strings.TrimPrefix(attr.At(state, unfinishedKey).String(), failedPrefix)
}

// hasUnfinishedCreate reports whether an update is due that clears the attribute. A plan sees it only after terraform untaint.
func hasUnfinishedCreate(state cty.Value) bool {
	return unfinishedCreate(state) != "" && unfinishedCreate(state) != earlierRelease
}

// withUnfinishedCreate records the outcome of a create or an update. The attribute is in state because the delete of a tainted entry gets none of its private data.
func (r *Resource) withUnfinishedCreate(applied tfvalue.Object, prior, config cty.Value, failed bool) cty.Value {
	outcome := ""
	switch {
	case failed && prior.IsNull():
		outcome = cmp.Or(unfinishedCreate(applied.Value), r.digestOf(config), notACluster)
		if notesIn(applied.Private).Failed {
			outcome = failedPrefix + outcome
		}
	case failed:
		outcome = attr.At(prior, unfinishedKey).String()
	}
	return with(applied.Value, values{unfinishedKey: cty.StringVal(outcome)})
}

// digestOf tells whether a cluster's configuration has changed. It is "" for any other type, and while a value is unknown.
func (r *Resource) digestOf(config cty.Value) string {
	if r.t.Cluster == nil {
		return ""
	}
	attributes := maps.Clone(r.attributes)
	maps.DeleteFunc(attributes, func(key string, _ *schema.Schema) bool {
		return slices.Contains(r.t.Cluster.Settings, key) || slices.Contains([]string{lifecycle.WaitForReadyKey, protectionKey, nodes.BlockKey}, key) || strings.HasPrefix(key, "rollout_")
	})
	var text strings.Builder
	if !writeArguments(&text, config, attributes) {
		return ""
	}
	return digest(text.String())
}

// writeArguments leaves out secrets, and what is unset, so that a new attribute changes nothing. It reports whether all the rest is known.
func writeArguments(text *strings.Builder, block cty.Value, attributes map[string]*schema.Schema) (known bool) {
	if !block.IsKnown() {
		return false
	}
	for _, key := range slices.Sorted(maps.Keys(attributes)) {
		value := attr.NewConfig(block).Attr(key)
		nested, hasBlocks := attributes[key].Elem.(*schema.Resource)
		switch {
		case value.IsUnset() || attributes[key].Sensitive:
		case hasBlocks && value.Known():
			for _, item := range value.Items() {
				text.WriteString(key + "{")
				if !writeArguments(text, item.Value(), nested.Schema) {
					return false
				}
				text.WriteString("}")
			}
		case !value.Value().IsWhollyKnown():
			return false
		default:
			encoded, _ := ctyjson.Marshal(value.Value(), value.Value().Type()) // A known value always encodes.
			text.WriteString(key + "=" + string(encoded) + ";")
		}
	}
	return true
}

// isOnlyLate reports whether a replacement would delete a cluster whose create was cut short, and which has not failed.
func (r *Resource) isOnlyLate(state cty.Value, live object) bool {
	if r.t.Cluster == nil || unfinishedCreate(state) == "" || r.deleteIsAllowed(r.t.ImportID(state)) || live.wasRecreated(fingerprintIn(state)) {
		return false
	}
	// A platform that tries again after a failure may seem to work, or for a moment to be ready.
	if strings.HasPrefix(attr.At(state, unfinishedKey).String(), failedPrefix) {
		return (live.is(health.Ready) || live.is(health.Degraded)) && !live.health.MayBeStale
	}
	return live.Exists() && !live.is(health.Deleting) && !live.health.Failed
}

// keepLateCluster takes the place of the delete.
func (r *Resource) keepLateCluster(c tfvalue.Change, next successor, turn *turn) (tfvalue.Object, tfvalue.Diags) {
	if next.Name != r.turnKey(c.Prior) || (next.Digest != "" && next.Digest != unfinishedCreate(c.Prior)) {
		return c.Unchanged(), r.refuseChangedCluster(c.Prior)
	}
	turn.kept = &tfvalue.Object{Value: c.Prior}
	return tfvalue.Object{Value: c.Planned}, tfvalue.Warning(r.subject(c.Prior)+" is kept, although Terraform reports a replacement",
		"Its create was cut short, but it has not failed. So nothing is deleted, and this apply goes on waiting for it.")
}

// resumeLateCluster takes the place of the create. After a failure the entry is tainted again, and so is kept again.
func (r *Resource) resumeLateCluster(ctx context.Context, kept tfvalue.Object, config cty.Value) (tfvalue.Object, tfvalue.Diags) {
	if r.digestOf(config) != unfinishedCreate(kept.Value) {
		return kept, r.refuseChangedCluster(kept.Value)
	}
	kept.Value = with(kept.Value, values{lifecycle.ReadyKey: cty.False, rolloutsKey: cty.Zero})
	plan, diags := r.Plan(ctx, proposal(kept.Value, config))
	if diags.Failed() {
		return kept, diags
	}
	// The configuration is as it was, so an update that replaces nodes would undo what someone else has done since.
	if len(plan.Replace) > 0 || operationOf(plan).ReplacesNodes() {
		return kept, r.refuseChangedCluster(kept.Value)
	}
	plan.Planned = copied(plan.Planned, plan.Prior, nodes.ReadyKey, unfinishedKey)
	state, diags := r.update(ctx, plan, nil)
	state.Value = copied(state.Value, kept.Value, rolloutsKey, unfinishedKey)
	return state, diags
}

func (r *Resource) refuseChangedCluster(state cty.Value) tfvalue.Diags {
	return r.refuseHarm(r.t.ImportID(state), &message{"its last apply was cut short, but it has not failed, and it or the configuration may have changed since",
		"To keep it, revert the change and apply. Or, for a change that needs no replacement, run terraform untaint 'ADDRESS', with its address as the plan prints it; the next plan then shows what the change does to it. " +
			"A replacement destroys all that runs on it."})
}
