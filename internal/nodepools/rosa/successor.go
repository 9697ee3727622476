package rosa

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
)

func withUnknown(planned cty.Value, paths ...string) cty.Value {
	for _, path := range paths {
		planned = attr.With(planned, path, cty.UnknownVal(attr.At(planned, path).Value().Type()))
	}
	return planned
}

// inheritClassic keeps a successor where the pool is. State shows a place in up to
// three ways, of which a create takes one, so the other two are left to the server.
func inheritClassic(prior, config, planned cty.Value) cty.Value {
	was := func(key string) attr.Config { return attr.At(prior, key) }
	zone, subnet, multi := attr.At(config, zoneKey), attr.At(config, subnetKey), attr.At(config, multiZoneKey)
	wasZone := was(zoneKey).String()
	if wasZone == "" {
		wasZone = sole(rawStrings(was(zonesKey)))
	}

	place := map[string]cty.Value{}
	switch {
	case !zone.Known() || !subnet.Known() || !multi.Known(), subnet.String() != "", multi.Bool():
	case zone.String() != "" && (zone.String() != wasZone || was(subnetKey).String() == ""):
	// A zone may have several subnets.
	case was(subnetKey).String() != "":
		place[subnetKey] = was(subnetKey).Value()
	case wasZone != "":
		place[zoneKey] = cty.StringVal(wasZone)
	}

	planned = withUnknown(planned, zonesKey, subnetsKey)
	for key, configured := range map[string]attr.Config{zoneKey: zone, subnetKey: subnet, multiZoneKey: multi} {
		value, inherited := place[key]
		switch {
		case inherited:
			planned = attr.With(planned, key, value)
		case configured.IsUnset() || configured.Value().RawEquals(cty.StringVal("")):
			planned = withUnknown(planned, key)
		default:
			planned = attr.With(planned, key, configured.Value())
		}
	}
	return planned
}

// inheritHosted keeps a successor on the version that the pool runs, which may be behind the control plane's.
func inheritHosted(prior, config, planned cty.Value) cty.Value {
	planned = withUnknown(planned, zoneKey, currentVersionKey)
	if attr.Same(prior.GetAttr(subnetKey), planned.GetAttr(subnetKey)) {
		planned = attr.With(planned, zoneKey, prior.GetAttr(zoneKey))
	}
	if version := attr.At(config, versionKey); version.Known() && version.String() == "" {
		planned = attr.With(planned, versionKey, attr.At(prior, currentVersionKey).Value())
	}

	if running := prior.GetAttr(currentVersionKey); attr.Same(running, planned.GetAttr(versionKey)) {
		planned = attr.With(planned, currentVersionKey, running)
	}

	const preferencePath = nodePoolKey + "." + reservationPreferenceKey
	aws, wasAWS := attr.NewConfig(config).Block(nodePoolKey), attr.NewConfig(prior).Block(nodePoolKey)
	if preference := aws.Attr(reservationPreferenceKey); preference.Known() && preference.String() == "" {
		spot, reservation := aws.Attr(spotKey), aws.Attr(reservationIDKey)
		// A reservation implies its preference, and spot allows none.
		if !spot.Known() || !reservation.Known() || reservation.String()+wasAWS.Attr(reservationIDKey).String() != "" ||
			(spot.Bool() && wasAWS.Attr(reservationPreferenceKey).String() != ocm.ReservationNone) {
			planned = withUnknown(planned, preferencePath)
		}
	}
	return planned
}

// maxMinorsBehind is how far a hosted pool may lag its control plane.
const maxMinorsBehind = 2

// checkSuccessor is a [lifecycle.Type.CheckSuccessor]. The plan of any create has the rules for a cluster that is there.
func checkSuccessor(ctx context.Context, meta *lifecycle.Meta, _ string, config cty.Value) error {
	id := attr.At(config, clusterKey).String()
	c, err := lifecycle.Connect[*ocm.Client](meta, ocm.System)
	if id == "" || errors.Is(err, lifecycle.ErrUnknownConfig) {
		return nil
	}
	if err != nil {
		return err
	}
	cluster, err := c.GetCluster(ctx, id, clusterAge)
	if err := checkTakesPools(id, cluster, err); err != nil {
		return err
	}
	wanted, _ := parseVersion(attr.At(config, versionKey).String()) // The schema has validated it.
	if wanted == "" {
		return nil
	}
	controlPlane := cluster.Version.RawID
	switch {
	case compareVersions(wanted, controlPlane) > 0:
		return fmt.Errorf("%s %s is above the control plane's, which is %s", versionKey, wanted, controlPlane)
	case minorsBehind(wanted, controlPlane) > maxMinorsBehind:
		return fmt.Errorf("%s %s is more than %d minor versions behind the control plane's, which is %s", versionKey, wanted, maxMinorsBehind, controlPlane)
	}
	if enabled, err := c.HostedVersionEnabled(ctx, wanted, cluster.Version.ChannelGroup); err == nil && !enabled {
		return fmt.Errorf("%s %s is not enabled for hosted control planes", versionKey, wanted)
	}
	return nil
}

// refuseHiddenDowngrade is a [lifecycle.Pool.RefuseSuccessor]. State holds the version that was asked for, so a plan shows no change of it.
func refuseHiddenDowngrade(prior, config cty.Value) error {
	version := attr.At(config, versionKey)
	wanted, _ := parseVersion(version.String()) // The schema has validated both.
	stored, _ := parseVersion(attr.At(prior, versionKey).String())
	if wanted != stored || againstRunning(version, prior) >= 0 {
		return nil
	}
	return fmt.Errorf("it has been upgraded to %[2]s, and would go back to %[3]s; set %[1]s = %[2]q, or leave %[1]s out", versionKey, attr.At(prior, currentVersionKey).String(), wanted)
}
