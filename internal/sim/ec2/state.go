package ec2

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

const (
	spot, onDemand = "spot", "on-demand"
	// maxInstances keeps a huge target from filling the simulator's memory.
	maxInstances = 10_000
)

// Fleet is the server's copy of a fleet.
type Fleet struct {
	ID, Region      string
	State, Activity string
	CreatedAt       time.Time
	// Params are those of CreateFleet, as ModifyFleet has changed them.
	Params    Params
	Tags      map[string]string
	Instances []Instance

	created Params // as first sent, to judge a replay of the token
	history []event
	// pinned has the numbers that its aliases stood for when they were sent, by template ID and alias.
	pinned map[string]int
	// keepsExcess is set by [Switches.KeepExcess].
	keepsExcess bool
	// failure is the reason for which nothing launches.
	failure string
	// changedAt is when work on the last write begins.
	changedAt time.Time
	// stale is what reads show until staleUntil; nil means that they do not find the fleet.
	stale      *Fleet
	staleUntil time.Time
}

// Instance is one that a fleet launched.
type Instance struct {
	ID, Type, Lifecycle string
	// State is running, shutting-down or terminated.
	State  string
	Weight float64
	// TemplateID and Version are what it was launched from.
	TemplateID   string
	Version      int
	Subnet, Zone string
	// EndedAt is when TerminateInstances named it, if it did.
	LaunchedAt, EndedAt time.Time
}

type event struct {
	at                         time.Time
	kind, subType, description string
}

// Capacity sums the instances that have not ended, of the given lifecycles or of all.
func (f *Fleet) Capacity(lifecycles ...string) (sum float64) {
	for _, i := range f.Instances {
		if i.State != "terminated" && (lifecycles == nil || slices.Contains(lifecycles, i.Lifecycle)) {
			sum += i.Weight
		}
	}
	return sum
}

func (f *Fleet) name() string { return cmp.Or(f.Tags["Name"], f.Tags["fleetpool-name"], f.ID) }
func (f *Fleet) kind() string { return cmp.Or(f.Params["Type"], maintain) }

func (f *Fleet) deleted() bool {
	return slices.Contains([]string{"deleted", "deleted_running", "deleted_terminating"}, f.State)
}

func (f *Fleet) clone() *Fleet {
	c := *f
	c.Params, c.Tags, c.Instances, c.stale = maps.Clone(f.Params), maps.Clone(f.Tags), slices.Clone(f.Instances), nil
	return &c
}

// shown is the fleet as a read sees it, or nil.
func (f *Fleet) shown(now time.Time) *Fleet {
	if now.Before(f.staleUntil) {
		return f.stale
	}
	return f
}

// targets gives the default type what the other leaves of the total.
func (f *Fleet) targets() map[string]float64 {
	total := f.Params.Number(target + "TotalTargetCapacity")
	if f.Params[target+"DefaultTargetCapacityType"] == spot {
		other := f.Params.Number(target + "OnDemandTargetCapacity")
		return map[string]float64{onDemand: other, spot: total - other}
	}
	other := f.Params.Number(target + "SpotTargetCapacity")
	return map[string]float64{onDemand: total - other, spot: other}
}

// note adds an event, unless the same has been noted since the last write.
func (f *Fleet) note(at time.Time, kind, subType, description string) {
	if !slices.ContainsFunc(f.history, func(e event) bool { return e.subType == subType && !e.at.Before(f.changedAt) }) {
		f.history = append(f.history, event{at: at, kind: kind, subType: subType, description: description})
	}
}

// beforeWrite keeps what reads go on showing for a while.
func (a *API) beforeWrite(f *Fleet, now time.Time) {
	if !now.Before(f.staleUntil) {
		f.stale = f.clone()
	}
	f.staleUntil = now.Add(time.Duration(a.switches.StaleReads))
}

func (a *API) advanceAll(now time.Time) {
	for _, f := range a.fleets {
		a.advance(f, now)
	}
}

// advance brings a fleet up to the present: a quarter of the settle time to take
// a write in, and capacity that arrives evenly over the whole of it.
func (a *API) advance(f *Fleet, now time.Time) {
	a.finishTerminations(f, now)
	if now.Before(f.changedAt) {
		return
	}
	done := 1.0
	if a.server.Settle > 0 {
		done = min(float64(now.Sub(f.changedAt))/float64(a.server.Settle), 1)
	}
	by := f.changedAt.Add(a.server.Settle)
	held := a.server.Holds(sim.NeverReady, System, f.name(), by) || a.server.Holds(sim.NeverReady, System, f.ID, by)

	switch {
	case f.State == "deleted_terminating" && done == 1 && !held:
		f.setAll("terminated")
		if f.kind() != instant { // That one's state lags by up to two days.
			f.State = "deleted"
		}
		return
	case f.kind() != maintain && f.Activity == "fulfilled": // It does not launch again.
		return
	case f.deleted(), f.kind() == instant, done < 0.25, a.busy(f, now) && f.State == "modifying":
		return
	}
	f.State, f.Activity = "active", "pending_fulfillment"
	switch {
	case held:
	case f.failure != "":
		f.Activity = "error"
		f.note(now, "error", "iamFleetRoleInvalid", f.failure)
	case !a.launch(f, done):
		f.Activity = "error"
		f.note(now, "error", "allLaunchSpecsTemporarilyBlacklisted", "Several attempts to launch instances have failed: there is no capacity in any of the pools.")
	case f.shrink(done == 1):
		f.Activity = "pending_termination"
	case f.Capacity(spot) >= f.targets()[spot] && f.Capacity(onDemand) >= f.targets()[onDemand]:
		f.Activity = "fulfilled"
		if f.kind() != maintain && a.switches.DeleteFulfilledRequests {
			f.State = "deleted_running"
			if f.Capacity() == 0 {
				f.State = "deleted"
			}
		}
	}
}

func (a *API) busy(f *Fleet, now time.Time) bool {
	return a.server.Holds(sim.Busy, System, f.name(), now) || a.server.Holds(sim.Busy, System, f.ID, now)
}

// launch fills a share of each target from the pools in turn, and reports whether there was capacity for it.
func (a *API) launch(f *Fleet, share float64) bool {
	var pools []Instance
	for _, lifecycle := range []string{onDemand, spot} {
		have, all := f.Capacity(lifecycle), f.Capacity()
		// The last instance comes only at the end, and may overshoot.
		for want := f.targets()[lifecycle]; have < want; {
			if pools == nil {
				pools = a.pools(f)
			}
			if len(pools) == 0 {
				return false
			}
			next := pools[len(f.Instances)%len(pools)]
			if share < 1 && have+next.Weight > want*share {
				break
			}
			if (a.switches.Capacity >= 0 && all+next.Weight > a.switches.Capacity) || len(f.Instances) >= maxInstances {
				return false
			}
			a.serial++
			next.ID, next.Lifecycle, next.State, next.LaunchedAt = fmt.Sprintf("i-%017x", a.serial), lifecycle, "running", time.Now()
			f.Instances, have, all = append(f.Instances, next), have+next.Weight, all+next.Weight
		}
	}
	return true
}

// shrink reports whether there are instances to spare, and ends them if now is set.
func (f *Fleet) shrink(now bool) bool {
	if f.Params["ExcessCapacityTerminationPolicy"] == "no-termination" || f.keepsExcess {
		return false
	}
	spare := f.targets()
	for lifecycle, want := range spare {
		spare[lifecycle] = f.Capacity(lifecycle) - want
	}
	for n, i := range slices.Backward(f.Instances) {
		if i.State == "running" && i.Weight <= spare[i.Lifecycle] {
			if !now {
				return true
			}
			f.Instances[n].State, spare[i.Lifecycle] = "terminated", spare[i.Lifecycle]-i.Weight
		}
	}
	return false
}

func (f *Fleet) setAll(state string) {
	for n, i := range f.Instances {
		if i.State != "terminated" {
			f.Instances[n].State = state
		}
	}
}

// overridesOf gives a template without any an empty one.
func overridesOf(config Params) []Params {
	if overrides := config.Items("Overrides"); overrides != nil {
		return overrides
	}
	return []Params{{}}
}

func (f *Fleet) overrides() (all []Params) {
	for _, config := range f.Params.Items(configs) {
		all = append(all, overridesOf(config)...)
	}
	return all
}

// source is the template and the version that a fleet launches for a specification. The template is nil if it has been deleted.
func (a *API) source(f *Fleet, spec Params) (*template, int) {
	t, _ := a.templateIn(spec)
	if t == nil {
		return nil, 0
	}
	if number, ok := f.pinned[t.id+spec["Version"]]; ok && a.switches.PinAliases {
		return t, number
	}
	number, _ := t.number(spec["Version"]) // The write was checked.
	return t, number
}

// pinAliases follows a write that has the fleet's templates.
func (a *API) pinAliases(f *Fleet) {
	f.pinned = map[string]int{}
	for _, config := range f.Params.Items(configs) {
		spec := config.Under("LaunchTemplateSpecification")
		if t, number := a.source(f, spec); t != nil {
			f.pinned[t.id+spec["Version"]] = number
		}
	}
}

// pools returns the instance that each override would launch, if it can.
func (a *API) pools(f *Fleet) (pools []Instance) {
	for _, config := range f.Params.Items(configs) {
		t, version := a.source(f, config.Under("LaunchTemplateSpecification"))
		if t == nil {
			continue
		}
		for _, o := range overridesOf(config) {
			subnet, _, _ := strings.Cut(o["SubnetId"], ",")
			pool := Instance{
				Type: cmp.Or(o["InstanceType"], t.version(version).data["InstanceType"], usualType), Weight: cmp.Or(o.Number("WeightedCapacity"), 1),
				TemplateID: t.id, Version: version, Subnet: cmp.Or(subnet, "subnet-default"), Zone: cmp.Or(o["AvailabilityZone"], a.zoneOf(subnet, f.Region)),
			}
			if requirements := o.Under("InstanceRequirements"); len(requirements) > 0 {
				matches := matching(a.catalogue, requirements, []string{"x86_64"})
				if len(matches) == 0 {
					continue
				}
				pool.Type = matches[0].name
				pool.Weight = cmp.Or(map[string]float64{"vcpu": matches[0].vcpus, "memory-mib": matches[0].gib * 1024}[f.Params[target+"TargetCapacityUnitType"]], pool.Weight)
			}
			pools = append(pools, pool)
		}
	}
	return pools
}

// Fleets returns a copy of every fleet, deleted ones included, oldest first.
func (a *API) Fleets() (all []*Fleet) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.advanceAll(time.Now())
	for _, f := range a.fleets {
		all = append(all, f.clone())
	}
	return all
}

// Edit changes a fleet at once, as someone else would have a while ago.
func (a *API) Edit(id string, change func(*Fleet)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, f := range a.fleets {
		if f.ID == id {
			change(f)
		}
	}
}
