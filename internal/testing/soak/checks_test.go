package soak

import (
	"slices"
	"strings"
	"syscall"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// deposedCrash is Terraform 0.12's own, when a create_before_destroy is interrupted before anything was created.
const deposedCrash = "panic: EvalApplyPre for "

// check ends the sequence at the first rule that is broken, and counts it.
func (q *sequence) check(holds bool, broken, format string, args ...any) {
	q.t.Helper()
	if !holds {
		q.tally.add("failed: "+broken, 1)
		q.t.Fatalf(broken+": "+format, args...)
	}
}

// checkAlways holds however a command ended.
func (q *sequence) checkAlways(o outcome) {
	q.check(!strings.Contains(o.Text, "bug in the provider"), "Terraform found a bug in the provider", "%s", o.Text)
	q.check(!strings.Contains(o.Text, "panic:") || q.crashed(o), "a panic", "%s", o.Text)
	for _, s := range o.situations {
		for _, w := range o.writesTo(s.kind) {
			q.checkWrite(s, w)
		}
		objects := s.list(q.stage)
		for uid, was := range q.theirs[s.kind] {
			now, _ := find(objects, uid)
			q.check(now.whole == was, "someone else's object was touched", "%s became %s", was, now.whole)
		}
		q.checkState(s, o)
		q.checkRoll(s, o)
		q.checkGate(s, o)
	}
	q.checkTurns(o)
	q.checkCluster(o)
}

func (q *sequence) crashed(o outcome) bool {
	return o.sent != 0 && q.cli == acctest.Terraform012 && strings.Contains(o.Text, deposedCrash)
}

// checkState requires that only a kill leaves an object out of state, and that only adoption takes one in.
func (q *sequence) checkState(before situation, o outcome) {
	after := q.observe(before.resource)
	for _, orphan := range after.orphans() {
		_, already := find(before.orphans(), orphan.uid)
		q.check(already || o.sent == syscall.SIGKILL || q.crashed(o) || o.uncertain(), "an object is running and is not in state", "%s", orphan)
	}
	for _, orphan := range before.orphans() {
		q.check(before.adopting || !after.inState(orphan), "an object was taken over unasked", "%s", orphan)
	}
}

// checkRed requires a cause that the provider could not ride out, and returns those that lie in a resource.
func (q *sequence) checkRed(o outcome) (excuses []string) {
	for _, s := range o.situations {
		if excuse := s.excuse(o.Text); excuse != "" {
			excuses = append(excuses, excuse)
			q.tally.add("red for "+excuse, 1)
		}
	}
	if q.removeTolerations(o) {
		excuses = append(excuses, podsReturn)
		q.tally.add("red for "+podsReturn, 1)
	}
	if _, only := o.holds(); only {
		q.checkPause(o)
	} else if len(excuses) == 0 && !o.lasts() {
		q.check(!o.gaveUp, "a wait that nothing could end", "%s", o.failure())
		q.check(o.sent != 0, "red with no lasting cause", "%s", o.failure())
	}
	return excuses
}

// checkGreen requires one ready object for the resource, as planned and in state, and no other.
func (q *sequence) checkGreen(s situation) {
	now := q.observe(s.resource)
	if !s.present {
		q.check(len(now.objects) == 0, "green, and an object is left behind", "%v", now.objects)
		q.check(len(now.entries) == 0, "green, and state is wrong", "it still has a %s", s.typeName)
		return
	}
	// A saved plan that leaves the resource out cannot notice that it went afterwards.
	if s.plan.empty() && (s.meddled.deed == deletes || s.meddled.deed == recreates) {
		return
	}
	q.check(len(now.objects) > 0, "green, and the object is missing", "%s", s.address())
	q.check(len(now.objects) == 1, "green, and an object is left behind", "%v", now.objects)
	o := now.objects[0]
	q.check(!o.leaving, "green, and the object is being deleted", "%s", o)
	q.check(o.ready, "green, and the object is not ready", "%s", o)
	if q.checkNothingIsLeft(s, o); s.nodes {
		q.checkNodesAreReady(s, o)
	}
	q.check(!s.contested(), "green, although someone else changed what the plan changes", "%s", o)
	q.check(s.isNamed(o), "green, and the name is wrong", "%s", o)
	for _, f := range fields {
		right := s.rightValues(f)
		q.check(right == nil || slices.Contains(right, o.value(f)), "green, and the "+string(f)+" is wrong", "%s should have one of %q", o, right)
	}
	entry := now.entries[s.address()]
	q.check(len(now.entries) == 1 && entry.Get(s.key) == o.key && !entry.Tainted(), "green, and state is wrong", "%s has %v", o, now.entries)
}

func (q *sequence) checkPlanIsEmpty() {
	result := q.runQuiet("plan", "-detailed-exitcode")
	q.check(result.Code == 0, "the plan after a green apply is not empty", "%s", result.Stdout)
}
