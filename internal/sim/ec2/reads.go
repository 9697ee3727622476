package ec2

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// visible finds a fleet as reads see it.
func (a *API) visible(r request, id string) (*Fleet, *failure) {
	f, refusal := a.find(r.region, id)
	if refusal != nil {
		return nil, refusal
	}
	if f = f.shown(r.now); f == nil {
		return nil, notFound(id)
	}
	return f, nil
}

func (a *API) describeFleets(r request) (string, *failure) {
	var found []*Fleet
	for _, id := range r.Values("FleetId") {
		if f, refusal := a.visible(r, id); refusal == nil {
			found = append(found, f)
		} else if !a.switches.OmitUnknownIDs {
			return "", refusal
		}
	}
	for _, f := range a.fleets {
		if shown := f.shown(r.now); !r.has("FleetId.1") && shown != nil && f.Region == r.region && f.kind() != instant {
			found = append(found, shown)
		}
	}
	for _, filter := range r.Items("Filter") {
		field := map[string]func(*Fleet) string{
			"fleet-state":     func(f *Fleet) string { return strings.ReplaceAll(f.State, "_", "-") },
			"activity-status": func(f *Fleet) string { return strings.ReplaceAll(f.Activity, "_", "-") },
			"type":            (*Fleet).kind,
		}[filter["Name"]]
		if field == nil {
			return "", fail("InvalidParameterValue", "The filter '%s' is invalid", filter["Name"])
		}
		values := filter.Values("Value")
		found = slices.DeleteFunc(found, func(f *Fleet) bool { return !slices.Contains(values, field(f)) })
	}
	return paged(r, a.switches.PageSize, "fleetSet", found, a.renderFleet)
}

func (a *API) renderFleet(f *Fleet) string {
	p := a.withDefaults(f)
	p["FleetId"], p["FleetState"], p["CreateTime"] = f.ID, f.State, stamp(f.CreatedAt)
	p["FulfilledCapacity"], p["FulfilledOnDemandCapacity"] = decimal(f.Capacity()), decimal(f.Capacity(onDemand))
	if f.Activity != "" && !a.switches.NoActivityStatus {
		p["ActivityStatus"] = f.Activity
	}
	return p.render(a.switches.ReverseLists) + renderTags(f.Tags) + f.renderOutcome()
}

// withDefaults returns the fleet's parameters with what AWS adds on a read.
func (a *API) withDefaults(f *Fleet) Params {
	p := Params{
		"Type": maintain, "ReplaceUnhealthyInstances": "false", "TerminateInstancesWithExpiration": "false",
		"SpotOptions.AllocationStrategy": "lowestPrice", "SpotOptions.InstanceInterruptionBehavior": "terminate", "OnDemandOptions.AllocationStrategy": "lowestPrice",
	}
	maps.Copy(p, f.Params)
	fill := func(name, value string) { p[name] = cmp.Or(p[name], value) }
	if strings.HasPrefix(p["SpotOptions.AllocationStrategy"], "lowest") {
		fill("SpotOptions.InstancePoolsToUseCount", "1")
	}
	if f.kind() == maintain {
		fill("ExcessCapacityTerminationPolicy", "termination")
	}
	for name, lifecycle := range map[string]string{target + "OnDemandTargetCapacity": onDemand, target + "SpotTargetCapacity": spot} {
		if f.kind() == instant {
			fill(name, "0")
		} else if !a.switches.KeepSplit || !p.has(name) {
			p[name] = decimal(f.targets()[lifecycle])
		}
	}
	for _, name := range []string{"SpotOptions.AllocationStrategy", "OnDemandOptions.AllocationStrategy"} {
		if a.switches.Hyphenate && p[name] == "lowestPrice" {
			p[name] = "lowest-price"
		}
	}
	for options, lifecycle := range map[string]string{"SpotOptions.": spot, "OnDemandOptions.": onDemand} {
		if p[options+"SingleAvailabilityZone"] == "true" || p[options+"SingleInstanceType"] == "true" {
			fill(options+"MinTargetCapacity", decimal(f.targets()[lifecycle]))
		}
	}
	for name, value := range f.Params {
		if at, ok := strings.CutSuffix(name, ".Version"); ok && a.switches.ResolveVersions && strings.HasPrefix(value, "$") {
			if t, number := a.source(f, f.Params.Under(at)); t != nil {
				p[name] = strconv.Itoa(number)
			}
		}
		if a.switches.OmitMaxPrice && strings.HasSuffix(name, ".MaxPrice") {
			delete(p, name)
		}
	}
	if !a.switches.FillDefaults {
		return p
	}

	fill("ValidFrom", stamp(time.Unix(0, 0)))
	fill("ValidUntil", stamp(time.Unix(0, 0)))
	fill(target+"TargetCapacityUnitType", "units")
	for name, value := range f.Params {
		if at, ok := strings.CutSuffix(name, "LaunchTemplateName"); ok && a.template("", value) != nil {
			fill(at+"LaunchTemplateId", a.template("", value).id)
		}
		if at, ok := strings.CutSuffix(name, ".InstanceType"); ok {
			fill(at+".WeightedCapacity", "1")
		}
		if at, ok := strings.CutSuffix(name, "SubnetId"); ok {
			fill(at+"AvailabilityZone", a.zoneOf(value, f.Region))
		}
		if p.has(name) && strings.HasSuffix(name, "Price") && !strings.Contains(name, "Percentage") {
			p[name] = fmt.Sprintf("%.6f", p.Number(name))
		}
		if at, ok := strings.CutSuffix(name, "VCpuCount.Min"); ok {
			fill(at+"BareMetal", "excluded")
			fill(at+"BurstablePerformance", "excluded")
			fill(at+"LocalStorage", "included")
			fill(at+"RequireHibernateSupport", "false")
			fill(at+"OnDemandMaxPricePercentageOverLowestPrice", "20")
			if !p.has(at + "MaxSpotPriceAsPercentageOfOptimalOnDemandPrice") {
				fill(at+"SpotMaxPricePercentageOverLowestPrice", "100")
			}
		}
	}
	return p
}

// renderOutcome writes what an instant fleet launched and, if that is too little, an error for each override.
func (f *Fleet) renderOutcome() string {
	if f.kind() != instant {
		return ""
	}
	groups, launched := map[string][]Instance{}, 0.0
	for _, i := range f.Instances {
		groups[i.Type+i.Lifecycle], launched = append(groups[i.Type+i.Lifecycle], i), launched+i.Weight
	}
	var failed []Params
	if launched < f.Params.Number(target+"TotalTargetCapacity") {
		failed = f.overrides()
	}
	code, message := "InsufficientInstanceCapacity", "There is no capacity available that matches your request."
	if f.failure != "" {
		code, message = "UnauthorizedOperation", f.failure
	}
	return list("fleetInstanceSet", slices.Sorted(maps.Keys(groups)), func(key string) string {
		return text("instanceType", groups[key][0].Type) + text("lifecycle", groups[key][0].Lifecycle) + list("instanceIds", groups[key], func(i Instance) string { return i.ID })
	}) + list("errorSet", failed, func(override Params) string {
		return text("errorCode", code) + text("errorMessage", message) + wrap("launchTemplateAndOverrides", wrap("overrides", override.render(false)))
	})
}

func (a *API) describeHistory(r request) (string, *failure) {
	f, refusal := a.visible(r, r.Params["FleetId"])
	if refusal = cmp.Or(refusal, firstBroken("MissingParameter", rule{!r.has("StartTime"), "StartTime is required."})); refusal != nil {
		return "", refusal
	}
	events := slices.DeleteFunc(slices.Clone(f.history), func(e event) bool {
		return e.at.Before(r.time("StartTime")) || r.now.Sub(e.at) < time.Duration(a.switches.HistoryLag)
	})
	return paged(r, a.switches.PageSize, "historyRecordSet", events, func(e event) string {
		return text("eventType", e.kind) + text("timestamp", stamp(e.at)) + wrap("eventInformation", text("eventSubType", e.subType)+text("eventDescription", e.description))
	})
}

func (a *API) describeFleetInstances(r request) (string, *failure) {
	f, refusal := a.visible(r, r.Params["FleetId"])
	if refusal != nil {
		return "", refusal
	}
	if f.kind() == instant {
		return "", fail("Unsupported", "Describe fleet instances is not supported by this type of fleet.")
	}
	return paged(r, a.switches.PageSize, "activeInstanceSet", f.Running(), func(i Instance) string {
		return text("instanceId", i.ID) + text("instanceType", i.Type) + text("instanceHealth", "healthy")
	})
}
