package rosa

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
)

// Older classic clusters have lower limits.
const (
	largeDisksSince, oldMaxDiskGiB = "4.14.0", 1024
	largePoolsSince, oldMaxNodes   = "4.14.14", 180
)

// errorAt is an error that a plan shows at a top-level attribute.
func errorAt(key, format string, args ...any) error {
	return cty.GetAttrPath(key).NewErrorf("%s %s", key, fmt.Sprintf(format, args...))
}

func checkKind(kind ocm.Kind, cluster *ocm.Cluster) error {
	switch cluster.Kind() {
	case kind:
		return nil
	case ocm.Hosted:
		return errorAt(clusterKey, "%q has a hosted control plane, so its pools are %s", cluster.ID, HostedName)
	default:
		return errorAt(clusterKey, "%q is a classic cluster, so its pools are %s", cluster.ID, ClassicName)
	}
}

// checkTakesPools judges the read of the cluster in which a pool is to be created.
func checkTakesPools(id string, cluster *ocm.Cluster, readErr error) error {
	switch {
	case errors.Is(readErr, client.ErrNotFound):
		return fmt.Errorf("there is no cluster with the ID %q (a cluster's name will not do): %w", id, readErr)
	case readErr != nil:
		return readErr
	case cluster.State == ocm.ClusterError, cluster.State == ocm.ClusterUninstalling:
		return fmt.Errorf("the cluster cannot take a pool in state %s", cluster.Describe())
	}
	return nil
}

// fitToCluster checks a new pool against its cluster, and returns what to send.
func fitToCluster(want Spec, cluster *ocm.Cluster) (*ocm.Pool, error) {
	pool := want.Pool
	if pool.Kind == ocm.Hosted {
		pool.ChannelGroup = cluster.Version.ChannelGroup
		return &pool, nil
	}
	var err error
	if pool.Zones, err = place(want, cluster); err != nil {
		return nil, err
	}
	if pool.DiskGiB > oldMaxDiskGiB && compareVersions(cluster.Version.RawID, largeDisksSince+"-0") < 0 {
		return nil, errorAt(diskSizeKey, "must be at most %d on a cluster older than %s, not %d", oldMaxDiskGiB, largeDisksSince, pool.DiskGiB)
	}
	return &pool, checkSize(pool.Size, &pool, cluster)
}

// place returns the zones to send for a classic pool. None leaves it to the subnet or the cluster.
func place(want Spec, cluster *ocm.Cluster) ([]string, error) {
	zone, zones := cmp.Or(want.Zones...), cluster.Nodes.Zones
	switch {
	case !cluster.MultiAZ && zone != "" && zone != sole(zones):
		return nil, errorAt(zoneKey, "cannot be %q, since cluster %q has a single zone, %s", zone, cluster.ID, sole(zones))
	case !cluster.MultiAZ && want.MultiZone != nil && *want.MultiZone:
		return nil, errorAt(multiZoneKey, "cannot be true, since cluster %q has a single zone", cluster.ID)
	case zone != "" && !slices.Contains(zones, zone):
		return nil, errorAt(zoneKey, "must be one of the cluster's zones %v, not %q", zones, zone)
	case !cluster.MultiAZ || len(want.Subnets) > 0:
		return nil, nil
	case zone == "" && want.MultiZone != nil && !*want.MultiZone:
		if len(zones) == 0 {
			return nil, errorAt(multiZoneKey, "is false, but cluster %q lists no zone to choose", cluster.ID)
		}
		return zones[:1], nil
	}
	return want.Zones, nil
}

func inOneZone(p *ocm.Pool) bool { return len(p.Zones) == 1 || len(p.Subnets) == 1 }

// checkSize checks a size for a pool that is placed like placed.
func checkSize(size ocm.Size, placed *ocm.Pool, cluster *ocm.Cluster) error {
	if placed.Kind == ocm.Hosted {
		return nil
	}
	low, high := replicasKey, replicasKey
	if size.Autoscaled {
		low, high = minReplicasKey, maxReplicasKey
	}
	const notThirds = "must be a multiple of 3 in a pool that spans three zones, not %d"
	switch spans := cluster.MultiAZ && !inOneZone(placed); {
	case spans && size.Min%3 != 0:
		return errorAt(low, notThirds, size.Min)
	case spans && size.Max%3 != 0:
		return errorAt(high, notThirds, size.Max)
	case size.Max > oldMaxNodes && compareVersions(cluster.Version.RawID, largePoolsSince) < 0:
		return errorAt(high, "must be at most %d on a cluster older than %s, not %d", oldMaxNodes, largePoolsSince, size.Max)
	}
	return nil
}

// checkFixed requires that an existing pool could have come from the configuration.
func checkFixed(want Spec, live Seen) error {
	have := live.Pool
	var wrong []string
	differs := func(different bool, key string, has any) {
		if different {
			wrong = append(wrong, fmt.Sprintf("%s is %v", key, has))
		}
	}
	// The server chooses what these leave unset.
	chosen := func(key, wanted, has string) { differs(wanted != "" && wanted != has, key, fmt.Sprintf("%q", has)) }

	typeKey, tagsKey, groupsKey := machineTypeKey, awsTagsKey, awsSecurityGroupsKey
	if want.Kind == ocm.Hosted {
		typeKey, tagsKey, groupsKey = instanceTypeKey, nodeTagsKey, securityGroupsKey
	}
	chosen(typeKey, want.InstanceType, have.InstanceType)
	chosen(zoneKey, cmp.Or(want.Zones...), sole(have.Zones))
	chosen(subnetKey, cmp.Or(want.Subnets...), sole(have.Subnets))
	chosen(metadataTokensKey, want.MetadataTokens, have.MetadataTokens)
	chosen(imageTypeKey, want.ImageType, have.ImageType)
	chosen(reservationPreferenceKey, want.ReservationPreference, have.ReservationPreference)
	differs(want.MultiZone != nil && *want.MultiZone == inOneZone(have), multiZoneKey, !inOneZone(have))
	differs(want.DiskGiB != 0 && want.DiskGiB != have.DiskGiB, diskSizeKey, have.DiskGiB)
	differs(want.Spot != have.Spot, spotKey, have.Spot)
	differs(want.MaxSpotPrice != have.MaxSpotPrice, spotPriceKey, have.MaxSpotPrice)
	differs(want.ReservationID != have.ReservationID, reservationIDKey, fmt.Sprintf("%q", have.ReservationID))
	differs(!ocm.SameItems(want.SecurityGroups, have.SecurityGroups), groupsKey, have.SecurityGroups)
	own, _ := splitTags(live, want.Tags, nil, false)
	differs(!maps.Equal(own, want.Tags), tagsKey, own)
	if len(wrong) > 0 {
		return fmt.Errorf("the pool exists with fixed attributes other than those configured: its %s; configure those values, or use a pool of another name", strings.Join(wrong, ", its "))
	}
	return nil
}

// sole is the item of a list of one, or else "".
func sole(items []string) string {
	if len(items) != 1 {
		return ""
	}
	return items[0]
}
