package soak

import (
	"slices"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// situation is one resource as a command met it. What the command may do follows from this alone.
type situation struct {
	resource
	// objects and entries are the server's and state's when the plan was made.
	objects []object
	entries map[string]acctest.Instance
	// origin is the object as the step found it, if that was at rest.
	origin object
	// adopting and mayDelete are FLEETPOOL_ADOPT_EXISTING and FLEETPOOL_ALLOW_DELETE.
	adopting, mayDelete bool
	plan                plan
	// meddled is what someone else did to it after the plan.
	meddled meddled
	// struck says that one of its Nodes failed before the plan.
	struck bool
}

func (s situation) anyEntry(is func(address string, entry acctest.Instance) bool) bool {
	for address, entry := range s.entries {
		if is(address, entry) {
			return true
		}
	}
	return false
}

func (s situation) inState(o object) bool {
	return s.anyEntry(func(_ string, entry acctest.Instance) bool { return entry.Get(s.key) == o.key })
}

// inCurrentEntry is false for a deposed object.
func (s situation) inCurrentEntry(o object) bool { return s.entries[s.address()].Get(s.key) == o.key }

// orphans are the objects that nothing in state leads to.
func (s situation) orphans() []object {
	return where(s.objects, func(o object) bool { return !o.leaving && !s.inState(o) && (!o.isStandIn() || len(s.entries) == 0) })
}

// atRest returns the resource's object if it has just one, ready and in state.
func (s situation) atRest() (object, bool) {
	if len(s.objects) != 1 || !s.objects[0].ready || !s.inState(s.objects[0]) {
		return object{}, false
	}
	return s.objects[0], true
}

func (s situation) tainted() bool {
	return s.anyEntry(func(_ string, entry acctest.Instance) bool { return entry.Tainted() })
}

func (s situation) moved() bool {
	return s.anyEntry(func(address string, _ acctest.Instance) bool { return !strings.HasPrefix(address, s.address()) })
}

func (s situation) protectedInState() bool {
	return s.anyEntry(func(_ string, entry acctest.Instance) bool { return entry.Get("deletion_protection") == true })
}

// guarded says that deletion_protection is in force.
func (s situation) guarded() bool { return s.protectedInState() && !s.mayDelete }

func (s situation) midRotation() bool { return slices.ContainsFunc(s.objects, object.isStandIn) }

// deleteIsDue says that the user has asked for something that deletes an object.
func (s situation) deleteIsDue() bool {
	replacedForUnknown := s.unknown == shape && s.owns(shape) && s.style != rotating && !s.protectedInState()
	rotatesForLabels := s.kind == rosaHosted && s.style == rotating && !s.protectedInState() && s.plans(note)
	return !s.present || s.tainted() || s.moved() || replacedForUnknown || rotatesForLabels || len(s.objects) > 1 ||
		slices.ContainsFunc(s.objects, func(o object) bool { return o.leaving || !s.fits(o) })
}

// rotationShown says that the plan showed a rotation, and that one was due.
func (s situation) rotationShown() bool {
	shown := s.plan.changes("rollouts") || (firstRelease && s.plan.updates)
	return shown && s.deleteIsDue() && (s.style == rotating || s.midRotation())
}

// keepsCapacity says that the configuration asks for a replacement without a gap.
func (s situation) keepsCapacity() bool {
	overlaps := s.style == prefixed || s.style == overlapping
	return s.present && !s.moved() && (overlaps || (s.style == rotating && !s.tainted()))
}

// contested says that the plan changes in place what someone else changed before the apply.
func (s situation) contested() bool {
	f := s.meddled.field()
	return s.meddled.moment == afterPlan && s.changedByOthers(f) && s.plan.updates && s.owns(f) && s.meddled.was.value(f) != s.value(f)
}

func (s situation) changedByOthers(f field) bool {
	return f != "" && s.meddled.field() == f && s.meddled.was.value(f) != s.meddled.became.value(f)
}

// rightValues are those that a field may have after a green command. None means any.
func (s situation) rightValues(f field) []string {
	var values []string
	if s.owns(f) || s.plan.creates {
		values = append(values, s.value(f))
	}
	if !s.owns(f) && (!s.plan.creates || s.adopting) {
		for _, o := range s.objects {
			values = append(values, o.value(f))
		}
	}
	switch inWait := s.meddled.moment == inWait; {
	case f == version && s.leavesUnset() && s.plan.creates:
		return nil
	case !s.changedByOthers(f):
		return values
	case inWait && (s.plan.creates || s.rotationShown() || s.plans(f)):
		// Two jobs wrote the field, or the one that someone else wrote was a stand-in.
		return nil
	case s.plan.creates:
		return values
	}
	return []string{s.meddled.became.value(f)}
}

// plans says that the configuration asks for another value than the server had at the plan.
func (s situation) plans(f field) bool {
	return s.owns(f) && slices.ContainsFunc(s.objects, func(o object) bool { return o.value(f) != s.value(f) })
}

// nameIsTaken says that a create would meet an object that no delete of the same apply takes away first.
func (s situation) nameIsTaken() bool {
	return s.present && !s.generated() && slices.ContainsFunc(s.objects, func(o object) bool {
		return !o.leaving && s.isNamed(o) && (!s.inState(o) || (s.style == overlapping && o.shape == s.value(shape) && s.plan.creates))
	})
}

// liveSize is what a successor must start with. Nothing shows that of an autoscaled classic pool without Nodes.
func (s situation) liveSize() (live int) {
	if s.kind == rosaClassic && s.scaling == autoscaled && !s.nodes {
		return maxReplicas
	}
	for _, o := range s.objects {
		live = max(live, o.size, o.capacity)
	}
	return live
}

// replacementHarms says that a replacement would shrink the object unseen, skip its rotation, or destroy a cluster that may be only late.
func (s situation) replacementHarms() bool {
	shrinks := (!s.owns(size) || s.scaling == autoscaled) && s.size < s.liveSize()
	cutShort := s.anyEntry(func(_ string, entry acctest.Instance) bool {
		outcome, _ := entry.Get("unfinished_create").(string)
		return outcome != ""
	})
	return s.present && s.deleteIsDue() && !s.mayDelete && (shrinks || (s.tainted() && s.style == rotating) || (s.isCluster() && cutShort))
}

// rotatesBlindly says that a stand-in could start too small, which no leave to delete makes right.
func (s situation) rotatesBlindly() bool {
	return s.present && s.deleteIsDue() && s.kind == rosaClassic && s.scaling == autoscaled && !s.nodes && s.size < maxReplicas
}

// excuse says why the command may be red on this resource's account, or is empty.
func (s situation) excuse(output string) string {
	says := func(text string) bool { return strings.Contains(output, text) }
	saysOfOne := func(text string) bool {
		return slices.ContainsFunc(s.objects, func(o object) bool { return says(o.key + text) })
	}
	m := s.meddled
	switch {
	case s.guarded() && s.deleteIsDue() && says("deletion_protection"):
		return refusedByProtection
	case s.replacementHarms() && saysOfOne(" cannot be replaced safely"),
		s.rotatesBlindly() && saysOfOne(" cannot be rotated, because the API does not show"):
		return refusedAsHarmful
	case s.moved() && saysOfOne(" was not deleted: ") && says("paused: ") && says("already exists"):
		return "a move whose delete was paused"
	case !s.adopting && s.nameIsTaken() && says("already exists"):
		return refusedForName
	case m.moment == afterPlan && m.deed == deletes && s.plan.updates,
		m.moment == afterPlan && m.deed == recreates && (s.plan.updates || (s.plan.creates && !s.generated())),
		m.moment != afterPlan && (m.deed == deletes || m.deed == recreates):
		return "someone else took the object away"
	// A manifest's spec is written whole, so any change to it conflicts with any other.
	case says("Plan again") && (s.contested() || (s.kind == claudieManifest && (m.moment == afterPlan || m.moment == inWait) && (s.plans(size) || s.plans(version)))),
		m.moment == inWait && s.scaling != external && s.changedByOthers(m.field()) && s.rightValues(m.field()) == nil:
		return "someone else changed the same attribute"
	// No plan can show the attach while the node is still listed, so the apply must stop.
	case says("since the plan was made") && s.present && slices.ContainsFunc(s.objects, func(o object) bool { return o.detaching }):
		return detachUnderWay
	}
	return ""
}

// The user can get past these.
const (
	refusedByProtection = "deletion_protection"
	refusedAsHarmful    = "a replacement that would lose what its plan does not show"
	refusedForName      = "a name that is taken"
	podsReturn          = "pods that return to a cordoned Node"
	detachUnderWay      = "a detach that an earlier job sent"
)
