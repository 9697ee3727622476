package soak

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// tally counts what happened in all sequences.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func newTally() *tally { return &tally{counts: map[string]int{"failures": 0}} }

func (t *tally) add(what string, n int) (total int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[what] += n
	return t.counts[what]
}

func (t *tally) addIf(happened bool, what string) {
	if happened {
		t.add(what, 1)
	}
}

func (t *tally) String() (text string) {
	for _, what := range slices.Sorted(maps.Keys(t.counts)) {
		text += fmt.Sprintf("\n%6d %s", t.counts[what], what)
	}
	return text
}

func (q *sequence) countStep(next step) {
	if q.configured != nil && !q.converged {
		q.tally.addIf(next.reverts, "reverts of an unfinished step")
		q.tally.addIf(!next.reverts, "other steps after an unfinished one")
	}
	for _, r := range next.resources {
		q.tally.addIf(r.action == replace && r.replaces(), "replacements, "+string(r.style))
		q.tally.addIf(r.action == roll, "rolls")
		q.tally.addIf(r.action == move, "changes of address")
		q.tally.addIf(r.unknown != "", "values unknown at plan")
	}
}

func (q *sequence) countOutcome(o outcome) {
	q.tally.add("commands", 1)
	q.tally.add("faults set", len(o.faults))
	q.tally.add("writes checked", len(o.accepted)-len(o.writesTo(clusterKind)))
	q.tally.add("evictions", len(where(o.accepted, request.isEviction)))
	q.tally.addIf(o.sent != 0 && o.target == clusterKind, "signals during a drain")
	q.tally.add("objects adopted", strings.Count(strings.ToLower(o.Text), "warning: adopted"))
	q.tally.addIf(o.saved, "saved plans")
	q.tally.addIf(o.sent == syscall.SIGKILL, "kills")
	q.tally.addIf(o.sent == syscall.SIGINT, "interrupts")
	q.tally.addIf(q.crashed(o), "crashes of Terraform 0.12")
	q.tally.addIf(!o.green && o.lasts(), "red for a fault")
	q.countMeddling(o.meddled)
}

func (q *sequence) countMeddling(m meddled) {
	q.tally.addIf(m.kind != nil, fmt.Sprintf("times someone %s an object %s", m.deed, m.moment))
}
