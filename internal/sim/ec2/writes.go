package ec2

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"time"
)

// maxTarget is the quota on one fleet's instances or vCPUs.
const maxTarget = 10_000

var fleetID = regexp.MustCompile(`^fleet-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

func (a *API) find(region, id string) (*Fleet, *failure) {
	if !fleetID.MatchString(id) {
		return nil, fail("InvalidFleetId.Malformed", "The FleetId %s is malformed.", id)
	}
	for _, f := range a.fleets {
		if f.ID == id && f.Region == region {
			return f, nil
		}
	}
	return nil, notFound(id)
}

func notFound(id string) *failure {
	return fail("InvalidFleetId.NotFound", "The FleetId(s) %s do not exist.", id)
}

func (a *API) createFleet(r request) (string, *failure) {
	for _, f := range a.fleets {
		if r.has("ClientToken") && f.Region == r.region && f.created["ClientToken"] == r.Params["ClientToken"] {
			if !maps.Equal(f.created, r.Params) {
				return "", fail("IdempotentParameterMismatch", "The client token was used before with other parameters.")
			}
			return text("fleetId", f.ID) + f.renderOutcome(), nil
		}
	}
	tags, refusal := withTags(nil, r.Under("TagSpecification.1").Items("Tag"))
	if refusal = cmp.Or(refusal, a.checkFleet(r.Params)); refusal != nil {
		return "", refusal
	}

	var id [16]byte
	_, _ = rand.Read(id[:]) // The callback returns no error.
	f := &Fleet{
		ID: fmt.Sprintf("fleet-%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]), Region: r.region, State: "submitted", CreatedAt: r.now,
		Params: maps.Clone(r.Params), Tags: tags, created: r.Params, changedAt: r.now, staleUntil: r.now.Add(time.Duration(a.switches.StaleReads)),
	}
	maps.DeleteFunc(f.Params, func(name, _ string) bool {
		return name == "Action" || name == "Version" || strings.HasPrefix(name, "TagSpecification.")
	})
	a.fleets = append(a.fleets, f)
	a.pinAliases(f)
	f.note(r.now, "fleetRequestChange", "submitted", "")
	a.takeFailure(f)

	switch {
	case f.kind() == instant:
		a.launchInstant(f)
	case r.Number(target+"TotalTargetCapacity") > maxTarget && r.Params[target+"TargetCapacityUnitType"] != "memory-mib":
		f.State = "deleted"
		f.note(r.now, "error", "spotInstanceCountLimitExceeded", "The target capacity is above the account's quota.")
	case r.time("ValidFrom").After(r.now):
		f.changedAt = r.time("ValidFrom")
	}
	return text("fleetId", f.ID) + f.renderOutcome(), nil
}

func (a *API) takeFailure(f *Fleet) {
	f.failure = ""
	for _, name := range []string{f.name(), f.ID} {
		if reason, fails := a.server.TakeFailure(System, name); fails {
			f.failure = reason
			return
		}
	}
}

func (a *API) launchInstant(f *Fleet) {
	f.State, f.Activity = "active", "fulfilled"
	if f.failure == "" {
		a.launch(f, 1)
	}
	if f.Capacity(spot) < f.Params.Number("SpotOptions.MinTargetCapacity") || f.Capacity(onDemand) < f.Params.Number("OnDemandOptions.MinTargetCapacity") {
		f.Instances = nil
	}
}

func (a *API) modifyFleet(r request) (string, *failure) {
	f, refusal := a.find(r.region, r.Params["FleetId"])
	switch {
	case refusal != nil:
		return "", refusal
	case f.kind() != maintain:
		return "", fail("Unsupported", "Only a fleet of type maintain can be modified.")
	case f.deleted() || f.State == "modifying" || a.busy(f, r.now):
		return "", fail("FleetNotInModifiableState", "The fleet %s cannot be modified in its present state.", f.ID)
	case !r.has(target + "TotalTargetCapacity"):
		return "", fail("MissingParameter", "TotalTargetCapacity is required.")
	case a.switches.RefuseSplitChange && (r.has(target+"OnDemandTargetCapacity") || r.has(target+"SpotTargetCapacity")):
		return "", fail("InvalidTargetCapacitySpecification", "Only the total target capacity can be modified.")
	}

	next := maps.Clone(f.Params)
	if a.switches.ResetPolicy {
		delete(next, "ExcessCapacityTerminationPolicy")
	}
	hasTemplates := len(r.Under("LaunchTemplateConfig")) > 0
	if hasTemplates {
		maps.DeleteFunc(next, func(name, _ string) bool { return strings.HasPrefix(name, configs) })
	}
	for name, value := range r.Params {
		if name != "Action" && name != "Version" && name != "FleetId" {
			next[strings.Replace(name, "LaunchTemplateConfig.", configs+".", 1)] = value
		}
	}
	if refusal := a.checkFleet(next); refusal != nil {
		return "", refusal
	}
	a.beforeWrite(f, r.now)
	was := f.targets()
	f.Params = next
	f.keepsExcess = a.switches.KeepExcess && f.targets()[spot] >= was[spot] && f.targets()[onDemand] >= was[onDemand]
	if hasTemplates {
		a.pinAliases(f)
	}
	a.takeFailure(f)
	if begins := r.now.Add(time.Duration(a.switches.StaleStatus)); !f.Params.time("ValidFrom").After(begins) {
		f.changedAt = begins
		if a.switches.StaleStatus == 0 {
			f.State = "modifying"
		}
	}
	return text("return", "true"), nil
}

func (a *API) deleteFleets(r request) (string, *failure) {
	if !r.has("TerminateInstances") || !r.has("FleetId.1") {
		return "", fail("MissingParameter", "FleetId and TerminateInstances are required.")
	}
	var done, refused []string
	for _, id := range r.Values("FleetId") {
		if reply, code := a.deleteFleet(r, id); code == "" {
			done = append(done, text("fleetId", id)+reply)
		} else {
			refused = append(refused, text("fleetId", id)+wrap("error", text("code", code)+text("message", "The fleet "+id+" was not deleted.")))
		}
	}
	asIs := func(item string) string { return item }
	return list("successfulFleetDeletionSet", done, asIs) + list("unsuccessfulFleetDeletionSet", refused, asIs), nil
}

func (a *API) deleteFleet(r request, id string) (reply, code string) {
	f, _ := a.find(r.region, id)
	terminate := r.Params["TerminateInstances"] == "true"
	switch {
	case !fleetID.MatchString(id):
		return "", "fleetIdMalformed"
	case f == nil:
		return "", "fleetIdDoesNotExist"
	case a.switches.DeleteError != "":
		return "", a.switches.DeleteError
	case f.deleted() || a.busy(f, r.now):
		return "", "fleetNotInDeletableState"
	case f.kind() == instant && !terminate:
		return "", "NoTerminateInstancesNotSupported"
	}
	a.beforeWrite(f, r.now)
	previous := f.State
	f.State, f.changedAt = "deleted_running", r.now
	if terminate || f.Capacity() == 0 {
		f.State = "deleted_terminating"
		f.setAll("shutting-down")
	}
	return text("currentFleetState", f.State) + text("previousFleetState", previous), ""
}

func (a *API) createTags(r request) (string, *failure) {
	return a.retag(r, func(tags map[string]string) (map[string]string, *failure) { return withTags(tags, r.Items("Tag")) })
}

func (a *API) deleteTags(r request) (string, *failure) {
	return a.retag(r, func(tags map[string]string) (map[string]string, *failure) {
		left, named := maps.Clone(tags), r.Items("Tag")
		if named == nil {
			clear(left)
		}
		for _, tag := range named {
			if !tag.has("Value") || left[tag["Key"]] == tag["Value"] {
				delete(left, tag["Key"])
			}
		}
		return left, nil
	})
}

func (a *API) retag(r request, change func(map[string]string) (map[string]string, *failure)) (string, *failure) {
	for _, id := range r.Values("ResourceId") {
		if t := a.template(id, ""); t != nil {
			tags, refusal := change(t.tags)
			if refusal != nil {
				return "", refusal
			}
			t.tags = tags
			continue
		}
		f, refusal := a.find(r.region, id)
		if refusal != nil {
			return "", refusal
		}
		tags, refusal := change(f.Tags)
		if refusal != nil {
			return "", refusal
		}
		a.beforeWrite(f, r.now)
		f.Tags = tags
	}
	return text("return", "true"), nil
}
