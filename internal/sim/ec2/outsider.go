package ec2

import (
	"fmt"
	"slices"
	"strconv"
)

// GrowFleet raises a Spot fleet's target. The instances are there at once.
func (a *API) GrowFleet(id string, total int) {
	a.Edit(id, func(f *Fleet) {
		f.Params[target+"TotalTargetCapacity"] = strconv.Itoa(total)
		a.launch(f, 1)
	})
}

// BreakFleet ends a fleet's instances, and keeps it from launching others.
func (a *API) BreakFleet(id, reason string) {
	a.Edit(id, func(f *Fleet) {
		f.setAll("terminated")
		f.failure = reason
	})
}

// MendFleet lets a fleet launch again.
func (a *API) MendFleet(id string) { a.Edit(id, func(f *Fleet) { f.failure = "" }) }

// EndFleet deletes a fleet and its instances at once. AWS goes on listing it.
func (a *API) EndFleet(id string) {
	a.Edit(id, func(f *Fleet) {
		f.setAll("terminated")
		f.State = "deleted"
	})
}

// RecreateFleet ends a fleet, and adds one that is the same but for its ID.
func (a *API) RecreateFleet(id string) {
	a.Edit(id, func(old *Fleet) {
		f := old.clone()
		a.serial++
		f.ID, f.created, f.Instances = fmt.Sprintf("fleet-00000000-0000-4000-8000-%012d", a.serial), Params{}, nil
		a.fleets = append(a.fleets, f)
	})
	a.EndFleet(id)
}

// ReclaimOldest ends a fleet's oldest instance, as a Spot interruption would.
func (a *API) ReclaimOldest(id string) {
	a.Edit(id, func(f *Fleet) {
		if n := slices.IndexFunc(f.Instances, func(i Instance) bool { return i.State == "running" }); n >= 0 {
			f.Instances[n].State = "terminated"
		}
	})
}
