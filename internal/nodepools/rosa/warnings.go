package rosa

import (
	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/advice"
)

func isDefaultState(kind ocm.Kind, state cty.Value) bool {
	return isDefault(ocm.PoolRef{Kind: kind, Name: attr.At(state, nameKey).String()})
}

func irreplaceable(kind ocm.Kind) func(cty.Value) string {
	return func(state cty.Value) string {
		if !isDefaultState(kind, state) {
			return ""
		}
		return "It is a default pool, which cannot be made again once it is deleted. Revert the change, or add a pool of another name and then remove this resource, " +
			"which deletes the pool and its nodes. If the cluster itself is being replaced, first take the pool out of state, which leaves it running:" + advice.Command("state rm")
	}
}

// replacesNodes gives the changes that make OCM replace a hosted pool's nodes.
func replacesNodes(prior, planned cty.Value) []attr.Config {
	changed := lifecycle.ChangeOf(kubeletConfigsKey)(prior, planned)
	if tuning := attr.At(planned, tuningConfigsKey); !tuning.Value().IsWhollyKnown() || !ocm.SameItems(rawStrings(tuning), rawStrings(attr.At(prior, tuningConfigsKey))) {
		changed = append(changed, tuning)
	}
	for _, version := range lifecycle.ChangeOf(versionKey)(prior, planned) {
		if !version.Known() || againstRunning(version, prior) > 0 {
			changed = append(changed, version)
		}
	}
	return changed
}

func againstRunning(version attr.Config, prior cty.Value) int {
	wanted, _ := parseVersion(version.String()) // An invalid version compares as equal, and is reported elsewhere.
	return compareVersions(wanted, attr.At(prior, currentVersionKey).String())
}

func rawTaints(list attr.Config) (taints []ocm.Taint) {
	for _, t := range list.Items() {
		taints = append(taints, ocm.Taint{Key: t.Attr(taintKeyKey).String(), Value: t.Attr(taintValueKey).String(), Effect: taintEffects.Clean(t.Attr(taintEffectKey).String())})
	}
	return taints
}
