package soak

import (
	"net/http"
	"path"
	"slices"
	"strings"
)

// checkWrite requires that an accepted write is one that the plan showed, and that it loses nothing.
func (q *sequence) checkWrite(s situation, w request) {
	showsAnything := s.plan.creates || s.plan.deletes || s.rotationShown() || s.picksInstances() ||
		slices.ContainsFunc(fields, func(f field) bool { return s.plan.changes(s.path(f)) })
	// An update may drop the tags that a killed swap of nodes has left.
	dropsTags := s.kind == pf9Cluster && s.plan.updates && strings.HasPrefix(w.call, http.MethodPut) && hasOrigin(w.before) && !hasOrigin(w.after)
	for _, was := range w.before {
		now, stays := find(w.after, was.uid)
		switch {
		case q.namesakes[was.uid]:
			q.check(stays && now.leaving == was.leaving && len(changes(w, was, now)) == 0, "someone else's namesake was written or deleted", "%s: %s", w.call, was)
		case was.leaving:
		case !stays || now.leaving:
			q.checkDelete(s, w, was)
		default:
			for _, f := range changes(w, was, now) {
				q.check(s.mayChange(was, f), "a change that the plan did not show", "%s changed the %s of %s", w.call, f, was)
			}
			q.check(w.call != "TerminateInstances" || s.picksInstances() || (s.plan.creates && s.adopting), "instances were ended that the plan did not show", "of %s", was)
		}
	}
	for _, now := range w.after {
		if _, existed := find(w.before, now.uid); !existed {
			q.check(s.plan.creates || s.rotationShown(), "a create that the plan did not show", "%s made %s", w.call, now)
			q.check(!now.isStandIn() || !s.guarded(), "a protected pool was rotated", "%s made %s", w.call, now)
		}
	}
	q.check(showsAnything || dropsTags, "a write where the plan showed none", "%s", w.call)
}

func hasOrigin(objects []object) bool {
	return slices.ContainsFunc(objects, func(o object) bool { return strings.Contains(o.whole, "fleetpool-origin-") })
}

func changes(w request, was, now object) []field {
	return where(fields, func(f field) bool {
		return was.value(f) != now.value(f) || (f == w.kind.deferred[path.Base(w.call)] && path.Base(path.Dir(w.call)) == was.key)
	})
}

func (s situation) mayChange(o object, f field) bool {
	_, existed := find(s.objects, o.uid)
	switch {
	case !existed, s.plan.creates && (s.adopting || s.keepsLateCluster(o, f)), s.midRotation() && s.rotationShown():
		// The object is still being brought to the configuration. The check after a green command judges the result.
		return true
	case f == size && s.picksInstances():
		return true
	case f == version && s.rollsBack && s.rollShown():
		return true
	case s.changedByOthers(f) && (s.meddled.moment == afterPlan || !s.plans(f)):
		return false
	}
	return s.owns(f) && s.plan.changes(s.path(f))
}

// keepsLateCluster says that the plan showed a tainted cluster's replacement, and that the cluster is brought to the same size or note instead.
func (s situation) keepsLateCluster(o object, f field) bool {
	return s.isCluster() && s.tainted() && s.inState(o) && f != version
}

func (q *sequence) checkDelete(s situation, w request, o object) {
	q.check((s.plan.deletes && s.deleteIsDue()) || s.rotationShown(), "a delete that the plan did not show, or that nothing asked for", "%s deleted %s", w.call, o)
	q.check(o.isStandIn() || !s.guarded(), "a protected object was deleted", "%s deleted %s", w.call, o)
	if !s.keepsCapacity() {
		return
	}
	left := 0
	for _, other := range w.after {
		if !q.namesakes[other.uid] {
			left += other.capacity
		}
	}
	needed := s.neededCapacity()
	if s.rollsBack && s.origin.uid != "" && !s.advancedBy(w) { // The way back leads to the former size too.
		needed = min(needed, s.origin.size)
	}
	q.check(left >= min(o.capacity, needed), "capacity was lost", "%s deleted %s and left %v", w.call, o, w.after)
}

// neededCapacity is what a successor must have before its predecessor goes.
func (s situation) neededCapacity() int {
	// An earlier command made the successor, and the size in today's configuration is ignored.
	if i := slices.IndexFunc(s.objects, s.inCurrentEntry); i >= 0 && s.style != rotating && !s.owns(size) && !s.plan.creates {
		return s.objects[i].size
	}
	if s.style != rotating || (s.owns(size) && s.scaling == fixed) {
		return s.size
	}
	// The size is someone else's, so a rotation keeps what it found.
	needed := theirSize
	for _, o := range s.objects {
		needed = min(needed, max(o.size, o.capacity))
	}
	if s.scaling == autoscaled && s.kind == rosaClassic {
		return min(needed, s.size) // OCM shows no live count.
	}
	return needed
}
