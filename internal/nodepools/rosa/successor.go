package rosa

import (
	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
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
