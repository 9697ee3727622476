package rosa

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
)

func expandCommon(kind ocm.Kind, b attr.Block) Spec {
	var spec Spec
	spec.PoolRef = ocm.PoolRef{Kind: kind, Cluster: b.String(clusterKey), Name: b.String(nameKey)}
	spec.Labels, spec.Taints, spec.Subnets = b.StringMap(labelsKey), expandTaints(b), strings.Fields(b.String(subnetKey))
	spec.Size = ocm.Replicas(b.Int(replicasKey))
	return spec
}

// flattenCommon, like the other flatten functions, takes the values that state
// or the plan had. They are empty for an import or a data source.
func flattenCommon(p *ocm.Pool, prior attr.Block) attr.Block {
	var taints []attr.Block
	for _, t := range attr.InOrderOf(p.Taints, expandTaints(prior), func(t ocm.Taint) [2]string { return [2]string{t.Key, t.Effect} }) {
		taints = append(taints, attr.Block{taintKeyKey: t.Key, taintValueKey: t.Value, taintEffectKey: t.Effect})
	}
	b := attr.Block{clusterKey: p.Cluster, nameKey: p.Name, labelsKey: attr.Map(p.Labels), taintsKey: attr.List(taints...), replicasKey: p.Size.Min}
	if p.Size.Autoscaled {
		notInUse(b, prior, replicasKey)
	}
	return b
}

// notInUse clears numbers that the pool does not have. The SDK cannot store
// null, so one that is null already is left out, lest it turn into a real 0.
func notInUse(b, prior attr.Block, keys ...string) {
	for _, key := range keys {
		b[key] = nil
		if prior.Int(key) == 0 && prior.Float(key) == 0 {
			delete(b, key)
		}
	}
}

func expandTaints(b attr.Block) []ocm.Taint {
	var taints []ocm.Taint
	for _, t := range b.Blocks(taintsKey) {
		taints = append(taints, ocm.Taint{Key: t.String(taintKeyKey), Value: t.String(taintValueKey), Effect: taintEffects.Clean(t.String(taintEffectKey))})
	}
	return taints
}

func expandBounds(b attr.Block) ocm.Size {
	return ocm.Size{Autoscaled: true, Min: b.Int(minReplicasKey), Max: b.Int(maxReplicasKey)}
}

// securityGroups drops "", which is how some modules say that there are none.
func securityGroups(ids []string) []string {
	return slices.DeleteFunc(ids, func(id string) bool { return id == "" })
}

func inOrderOf(server, user []string) []string {
	return attr.InOrderOf(server, user, func(s string) string { return s })
}

func expandClassic(b attr.Block) Spec {
	spec := expandCommon(ocm.Classic, b)
	if b.Bool(autoscalingEnabledKey) {
		spec.Size = expandBounds(b)
	}
	spec.InstanceType, spec.Zones, spec.DiskGiB = b.String(machineTypeKey), strings.Fields(b.String(zoneKey)), b.Int(diskSizeKey)
	spec.Spot, spec.MaxSpotPrice = b.Bool(spotKey), b.Float(spotPriceKey)
	spec.SecurityGroups, spec.Tags = securityGroups(b.Strings(awsSecurityGroupsKey)), b.StringMap(awsTagsKey)
	return spec
}

func flattenClassic(seen Seen, prior attr.Block) attr.Block {
	p, b := seen.Pool, flattenCommon(seen.Pool, prior)
	b[autoscalingEnabledKey], b[minReplicasKey], b[maxReplicasKey] = p.Size.Autoscaled, p.Size.Min, p.Size.Max
	if !p.Size.Autoscaled {
		notInUse(b, prior, minReplicasKey, maxReplicasKey)
	}
	b[spotKey], b[spotPriceKey] = p.Spot, p.MaxSpotPrice
	if p.MaxSpotPrice == 0 {
		notInUse(b, prior, spotPriceKey)
	}
	// Every pool has these, so a reply without one is no reason to replace it.
	b[machineTypeKey], b[diskSizeKey] = cmp.Or(p.InstanceType, prior.String(machineTypeKey)), cmp.Or(p.DiskGiB, prior.Int(diskSizeKey))

	b[multiZoneKey] = !inOneZone(p)
	b[zoneKey], b[zonesKey] = oneOrMany(p.Zones)
	b[subnetKey], b[subnetsKey] = oneOrMany(p.Subnets)
	b[awsSecurityGroupsKey] = inOrderOf(p.SecurityGroups, prior.Strings(awsSecurityGroupsKey))
	own, inherited := splitTags(seen, prior.StringMap(awsTagsKey), prior.StringMap(inheritedTagsKey), prior.String(machineTypeKey) == "")
	b[awsTagsKey], b[inheritedTagsKey] = attr.Map(own), attr.Map(inherited)
	return b
}

func oneOrMany(items []string) (one string, many []string) {
	if len(items) == 1 {
		return items[0], nil
	}
	return "", items
}

func expandHosted(b attr.Block) Spec {
	spec := expandCommon(ocm.Hosted, b)
	if scaling := b.Block(autoscalingKey); scaling.Bool(enabledKey) {
		spec.Size = expandBounds(scaling)
	}
	spec.AutoRepair, spec.WaitForUpgrade = b.Bool(autoRepairKey), b.Bool(waitForUpgradeKey)
	spec.TuningConfigs, spec.KubeletConfigs = b.Strings(tuningConfigsKey), strings.Fields(b.String(kubeletConfigsKey))

	// The schema has validated what is parsed here; an empty value stays empty.
	spec.Version, _ = parseVersion(b.String(versionKey))
	spec.Acknowledged, _ = parseMinorVersion(b.String(acknowledgementsKey))
	spec.UpgradeAt, _ = attr.ParseTime(b.String(upgradeAtKey))
	spec.Rollout = expandRollout(b)
	spec.InGroup = strings.TrimSpace(b.String(lifecycle.GroupKey)) != ""
	if (spec.InGroup || len(b.Strings(lifecycle.ChecksKey)) > 0) && spec.UpgradeAt.IsZero() {
		spec.WaitForUpgrade = true // The next member of the group starts, and the checks are asked, when this one returns.
	}

	aws := b.Block(nodePoolKey)
	spec.InstanceType, spec.DiskGiB, spec.DrainMinutes = aws.String(instanceTypeKey), aws.Int(diskSizeKey), new(aws.Int(drainKey))
	spec.Spot, spec.MaxSpotPrice = aws.Bool(spotKey), aws.Float(spotPriceKey)
	spec.SecurityGroups, spec.Tags = securityGroups(aws.Strings(securityGroupsKey)), aws.StringMap(nodeTagsKey)
	spec.MetadataTokens, spec.ImageType = metadataModes.Clean(aws.String(metadataTokensKey)), imageTypes.Clean(aws.String(imageTypeKey))
	spec.ReservationID, spec.ReservationPreference = aws.String(reservationIDKey), reservationPreferences.Clean(aws.String(reservationPreferenceKey))
	return spec
}

func flattenHosted(seen Seen, prior attr.Block) attr.Block {
	p, b, priorAWS := seen.Pool, flattenCommon(seen.Pool, prior), prior.Block(nodePoolKey)
	scaling := attr.Block{enabledKey: p.Size.Autoscaled}
	if p.Size.Autoscaled {
		scaling[minReplicasKey], scaling[maxReplicasKey] = p.Size.Min, p.Size.Max
	}
	b[autoscalingKey] = attr.List(scaling)
	b[subnetKey], b[zoneKey], b[autoRepairKey] = cmp.Or(sole(p.Subnets), prior.String(subnetKey)), sole(p.Zones), p.AutoRepair
	b[tuningConfigsKey], b[kubeletConfigsKey] = inOrderOf(p.TuningConfigs, prior.Strings(tuningConfigsKey)), strings.Join(p.KubeletConfigs, ",")
	b[rolloutKey], b[managementKey] = attr.List(flattenRollout(p.Rollout)), attr.List()
	if prior.Has(managementKey) {
		b[managementKey] = flattenManagement(p)
	}
	b[statusKey] = attr.List(attr.Block{currentReplicasKey: p.Status.Nodes, messageKey: p.Status.Message})

	// version is what was asked for, which an import can only take from what runs.
	unconfigured := !prior.Has(nodePoolKey)
	b[currentVersionKey], b[versionKey] = p.Version, prior.String(versionKey)
	if unconfigured {
		b[versionKey] = p.Version
	}
	own, inherited := splitTags(seen, priorAWS.StringMap(nodeTagsKey), prior.StringMap(inheritedTagsKey), unconfigured)
	b[inheritedTagsKey] = attr.Map(inherited)
	b[nodePoolKey] = attr.List(attr.Block{
		instanceTypeKey:          cmp.Or(p.InstanceType, priorAWS.String(instanceTypeKey)),
		diskSizeKey:              cmp.Or(p.DiskGiB, priorAWS.Int(diskSizeKey)),
		instanceProfileKey:       p.InstanceProfile,
		nodeTagsKey:              attr.Map(own),
		securityGroupsKey:        inOrderOf(p.SecurityGroups, priorAWS.Strings(securityGroupsKey)),
		metadataTokensKey:        p.MetadataTokens,
		reservationIDKey:         p.ReservationID,
		reservationPreferenceKey: p.ReservationPreference,
		spotKey:                  p.Spot,
		spotPriceKey:             p.MaxSpotPrice,
		imageTypeKey:             p.ImageType,
		drainKey:                 *p.DrainMinutes,
	})
	return b
}
