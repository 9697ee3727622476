package soak

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
)

// remedies are what the user is ready to use in a step, each only where it is needed.
type remedies struct {
	forName, forProtection bool
	// refusedName says that an apply has failed for a name, so adoption is on even if there is no orphan.
	refusedName bool
	// givesUp has the kinds whose late cluster the user has agreed to lose.
	givesUp []*kind
}

func (r *remedies) learn(excuses []string) {
	r.refusedName = r.refusedName || slices.Contains(excuses, refusedForName)
	r.forName = r.forName || r.refusedName
	r.forProtection = r.forProtection || slices.Contains(excuses, refusedByProtection)
}

// recover does what the guides tell a user to do before an attempt, and returns what the attempt then meets.
func (q *sequence) recover(next step, t trouble, way remedies) (situations []situation) {
	adopting, allowed := false, ""
	for _, r := range next.resources {
		if !t.unmended {
			q.mend(q.observe(r))
		}
		adopting = q.settleOrphans(q.observe(r), next.imports, way) || adopting || (way.refusedName && r.style == overlapping)
		s := q.observe(r)
		q.makeRoom(s)
		for _, entry := range s.entries {
			unprotects := entry.Get("deletion_protection") == true && way.forProtection
			if (unprotects || slices.Contains(way.givesUp, r.kind)) && s.deleteIsDue() {
				s.mayDelete, allowed = true, allowed+" "+fmt.Sprint(r.parent, entry.Get(r.key))
			}
		}
		situations = append(situations, s)
	}
	for i := range situations {
		situations[i].adopting = adopting
	}
	q.workspace.Env["FLEETPOOL_ADOPT_EXISTING"], q.workspace.Env["FLEETPOOL_ALLOW_DELETE"] = fmt.Sprint(adopting), allowed
	if adopting || allowed != "" {
		q.tell("  adoption %t, allowed to delete %q", adopting, allowed)
	}
	return situations
}

// mend fixes the cause of a failure, but only where the configuration keeps the object. The provider must get
// rid of the others by itself, and of one that failed as it was made, if the API reports that and it can be replaced.
func (q *sequence) mend(s situation) {
	for _, o := range s.objects {
		kept := s.present && (s.fits(o) || (o.isStandIn() && (o.shape == s.value(shape) || !s.owns(shape))))
		replaceable := q.stillborn[o.uid] && s.system != ocm.System && s.style != overlapping
		if do := s.deeds[mends]; do != nil && kept && !replaceable {
			q.roster.admitting(func() { do(q.stage, o) })
		}
		if kept {
			q.unstick(s, o)
		}
	}
}

// takeWaysOut does what the refusal of a harmful replacement advises: it untaints, raises the size in
// the step's configuration, or gives up a late cluster that the configuration itself replaces.
func (q *sequence) takeWaysOut(next step, o outcome, way *remedies) {
	for i, s := range o.situations {
		switch {
		case s.excuse(o.Text) != refusedAsHarmful:
		case q.observe(s.resource).tainted():
			q.mustRun("untaint", s.address())
		case s.tainted(): // Terraform 0.12 has dropped the taint by itself, as it does after any failed delete.
		case s.isCluster():
			way.givesUp = append(way.givesUp, s.kind)
		default:
			q.tell("  the user raises the size of %s to %d", s.address(), s.liveSize())
			next.resources[i].size = s.liveSize()
			q.configure(next.resources, q.hurried) // Terraform plans the configuration before a destroy too.
		}
	}
}

// removeTolerations stops the tolerant apps that an error names, since their pods may return for ever, and reports whether there were any.
func (q *sequence) removeTolerations(o outcome) (named bool) {
	_, failure, _ := strings.Cut(o.Text, "Error: ")
	for _, s := range o.situations {
		for _, w := range q.judge.wardsOf(s.kind) {
			if w.species == tolerant && strings.Contains(failure, w.name) && strings.Contains(failure, "toleration") {
				q.judge.forget(w)
				q.cluster.Stop(w.name)
				named = true
			}
		}
	}
	return named
}

// settleOrphans deals with what a killed job left out of state, and reports whether that takes adoption.
func (q *sequence) settleOrphans(s situation, imports bool, way remedies) (adopts bool) {
	for _, o := range s.orphans() {
		switch wanted := s.present && !s.generated() && s.isNamed(o) && o.shape == s.value(shape); {
		case !wanted:
			q.tell("  the user deletes %s by hand", o.key)
			q.tally.add("orphans of a kill deleted by hand", 1)
			s.deeds[deletes](q.stage, o)
			q.waive(s.kind)
		case !way.forName:
		// An imported entry has no drain block, so its delete would not drain.
		case imports && len(s.entries) == 0 && !s.drains:
			q.mustRun("import", s.address(), s.parent+o.key)
		default:
			adopts = true
		}
	}
	return adopts
}

// tidy follows a command's checks. A namesake that state leads to is ours from the next refresh on; its owner deletes any other.
func (q *sequence) tidy(o outcome) {
	for _, before := range o.situations {
		s := q.observe(before.resource)
		for _, newcomer := range q.newcomers(s.kind) {
			if q.namesakes[newcomer.uid] && !s.inState(newcomer) {
				s.deeds[deletes](q.stage, newcomer)
			}
			if o.failsAnObject() && !o.existed[newcomer.uid] {
				q.stillborn[newcomer.uid] = true
			}
		}
	}
	clear(q.namesakes)
	if o.green {
		clear(q.stillborn)
		q.lift()
		q.roster.each((*arrival).admit)
	}
}
