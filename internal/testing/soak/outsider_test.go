package soak

import "fmt"

// What someone else sets is never what a configuration holds.
const (
	theirSize   = 5
	theirNote   = "theirs"
	theirReason = "the nodes stopped answering"
)

func theirLabels() map[string]string { return map[string]string{"note": theirNote} }

// deed is something that is done to an object outside Terraform.
type deed string

const (
	scales    deed = "scales"
	upgrades  deed = "upgrades"
	deletes   deed = "deletes"
	recreates deed = "re-creates"
	breaks    deed = "breaks"
	// reclaims ends one of a fleet's instances.
	reclaims deed = "takes an instance of"
	// mends fixes the cause of a failure, and leaves a sound object as it is.
	mends deed = "mends"
)

type moment string

const (
	beforePlan moment = "before the plan"
	afterPlan  moment = "between plan and apply"
	// inWait is while the provider polls for an object that it has written.
	inWait moment = "during a wait"
	// inSoak is as soon as a pool that a rotation made is ready.
	inSoak moment = "during rotation_soak"
)

// meddling is someone else's deed on a resource's object. The zero value is none.
type meddling struct {
	kind   *kind
	deed   deed
	moment moment
	// nth picks among the objects that the command writes: in a rotation, 0 is the stand-in.
	nth int
}

func (m meddling) String() string {
	return fmt.Sprintf("someone %s %s %s", m.deed, m.kind.typeName, m.moment)
}

// field is what the deed changes in place, if anything.
func (m meddling) field() field { return map[deed]field{scales: size, upgrades: version}[m.deed] }

// drift picks what others do before a step. Most of it is to fields that the configuration leaves to them.
func (d dice) drift(resources []resource) (all []meddling) {
	for _, r := range resources {
		m := meddling{kind: r.kind, moment: beforePlan}
		switch {
		case !r.present:
			continue
		case r.action == keep && d.chance(50):
			m.deed = breaks
		case (!r.owns(size) || r.scaling == autoscaled) && d.chance(60):
			m.deed = scales
		case !r.owns(version) && d.chance(60):
			m.deed = upgrades
		case d.chance(10):
			m.deed = pick(d, scales, deletes, recreates, breaks)
		}
		// A new object under another ID is a stranger's for good, and neither OCM nor EC2 reports a failure of an object whose size is not ours to judge.
		unfit := (m.deed == recreates && !r.foundByName()) || (m.deed == breaks && (r.kind == rosaHosted || r.system == fleet.system) && r.scaling == external)
		if r.deeds[m.deed] != nil && !unfit {
			all = append(all, m)
		}
	}
	return all
}

// meddling picks what someone does while a command is under way.
func (d dice) meddling(r resource) meddling {
	m := meddling{kind: r.kind, deed: pick(d, scales, scales, deletes, recreates), moment: pick(d, afterPlan, afterPlan, inWait)}
	if !r.owns(version) && d.chance(50) {
		m.deed = upgrades
	}
	switch {
	case r.rotates() && d.chance(30):
		m.deed, m.moment = deletes, inSoak
	case r.action == roll && d.chance(40):
		m.deed, m.moment = reclaims, inWait
	case r.action == create:
		m.moment = inWait
	case r.action == destroy:
		m.deed, m.moment = pick(d, deletes, recreates, recreates), afterPlan
	}
	if r.rotates() {
		m.nth = d.IntN(2)
	}
	return m
}

// meddled is a meddling that took place.
type meddled struct {
	meddling
	// was and became are the object before and after. became is zero if it was deleted.
	was, became object
}

// meddle does the deed. A namesake that appears after the plan is not ours.
func (s *stage) meddle(m meddling, victim object) meddled {
	before := m.kind.list(s)
	s.roster.admitting(func() { m.kind.deeds[m.deed](s, victim) })
	if m.field() == "" {
		s.waive(m.kind)
	}
	if m.deed == scales {
		s.restingSize[victim.uid] = theirSize
	}
	done := meddled{meddling: m, was: victim}
	for _, o := range m.kind.list(s) {
		if _, existed := find(before, o.uid); !existed || o.uid == victim.uid {
			done.became = o
		}
	}
	if m.deed == recreates && m.moment != beforePlan && done.became.uid != victim.uid {
		s.namesakes[done.became.uid] = true
	}
	return done
}

// meddleIfDue is called after each request to the meddling's system. The moments are ones after
// which the provider must read again, since nothing can guard a write against a change just before it.
func (s *stage) meddleIfDue(a *attempt, polling bool) {
	m := a.meddling
	if a.meddled.kind != nil || m.nth >= len(a.written[m.kind]) {
		return
	}
	staying := where(s.ours(m.kind), func(o object) bool { return !o.leaving })
	victim, found := find(staying, a.written[m.kind][m.nth])
	awaited := m.moment == inWait && polling && !victim.ready && victim.size > 0
	soaking := m.moment == inSoak && victim.ready && len(staying) == 2 && !a.existed[victim.uid]
	if found && (awaited || soaking) {
		a.meddled = s.meddle(m, victim)
		a.log = append(a.log, fmt.Sprintf("someone %s %s", m.deed, victim.key))
	}
}
