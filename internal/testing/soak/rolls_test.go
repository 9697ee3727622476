package soak

import (
	"maps"
	"slices"
)

// extremes are the fewest ready instances that a fleet had during a command, and the most that ran.
type extremes struct{ fewestReady, mostRunning int }

func (a *attempt) noteExtremes(fleets []object) {
	for _, o := range where(fleets, func(o object) bool { return !o.leaving }) {
		seen, known := a.extremes[o.uid]
		if !known {
			seen.fewestReady = o.capacity
		}
		a.extremes[o.uid] = extremes{min(seen.fewestReady, o.capacity), max(seen.mostRunning, len(o.instances))}
	}
}

// midRoll says that a fleet has what a roll, or a shrink with a drain, puts on it for a while.
func (o object) midRoll() bool { return o.instances != nil && len(o.leftovers) > 0 }

func (o object) hasInstanceBesides(version string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(o.instances)), func(other string) bool { return other != version })
}

// rollShown says that the plan showed a roll, and that one was due.
func (s situation) rollShown() bool {
	return s.kind == rollingFleet && s.plan.changes("rollouts") &&
		slices.ContainsFunc(s.objects, func(o object) bool { return o.version != s.value(version) || o.hasInstanceBesides(o.version) })
}

// picksInstances says that the provider may move a fleet's target about, and end instances itself.
func (s situation) picksInstances() bool {
	resumes := s.plan.updates && slices.ContainsFunc(s.objects, object.midRoll)
	return s.rollShown() || resumes || (s.drains && s.system == fleet.system && s.plan.changes(s.path(size)))
}

// checkRoll requires that a fleet kept its ready capacity throughout, with at most one batch extra.
func (q *sequence) checkRoll(s situation, o outcome) {
	for _, was := range s.objects {
		seen, watched := o.extremes[was.uid]
		if !watched {
			continue
		}
		low, high := was.size, was.size
		// An adoption is planned as a create, which ignore_changes does not cover.
		if s.owns(size) || (s.plan.creates && s.adopting && s.scaling != external) {
			low, high = s.size, max(was.size, s.size)
		}
		if s.meddled.deed == scales {
			high = theirSize
		}
		q.check(seen.fewestReady >= min(was.capacity, low) || s.meddled.deed == reclaims, "a roll lost capacity", "%s fell to %d", was, seen.fewestReady)
		q.check(seen.mostRunning <= max(len(was.instances), high+s.batch), "a roll ran more than one batch extra", "%s rose to %d", was, seen.mostRunning)
	}
}

// checkTurns requires that no member of the rollout group begins while another one's rotation or roll is unfinished.
func (q *sequence) checkTurns(o outcome) {
	var turns []situation
	for _, w := range o.accepted {
		for _, s := range o.situations {
			if s.kind == w.kind && s.grouped && (s.rotationShown() || s.rollShown()) && (turns == nil || turns[len(turns)-1].kind != s.kind) {
				turns = append(turns, s)
			}
		}
	}
	for i := 1; i < len(turns); i++ {
		earlier := turns[i-1]
		resumes := slices.ContainsFunc(turns[i:], func(s situation) bool { return s.kind == earlier.kind })
		unfinished := slices.ContainsFunc(q.ours(earlier.kind), func(o object) bool { return o.isStandIn() || o.midRoll() })
		q.check(!resumes && !unfinished, "two members of a rollout group were under way at once", "%s began before %s had finished", turns[i].system, earlier.system)
		q.tally.add("turns in a rollout group", 1)
	}
}
