package soak

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// curfew keeps a command from finishing its rollouts.
type curfew string

const (
	// timeIsUp leaves an apply only its first batch.
	timeIsUp curfew = "a time limit"
	// windowCloses does so windowLeft after the first write is due. On a slow host that may be before the first batch.
	windowCloses curfew = "a window"

	windowLeft = 3 * time.Second
)

// withCurfews has some steps that replace nodes meet only curfews. It has dice of its own, so that the rest of a seed stays as it is.
func withCurfews(s script, seed uint64) script {
	d := dice{rand.New(rand.NewPCG(seed, 1))}
	for i, next := range s.steps {
		renews := slices.ContainsFunc(next.resources, func(r resource) bool { return r.action == roll || r.rotates() })
		if release != "" || !renews || !d.chance(30) {
			continue
		}
		s.steps[i].troubles = nil
		for range 1 + d.IntN(2) {
			s.steps[i].troubles = append(s.steps[i].troubles, trouble{curfew: pick(d, timeIsUp, windowCloses)})
		}
	}
	return s
}

// impose sets up the curfew of the next command, or lifts the last.
func (q *sequence) impose(c curfew) {
	if q.firstWrite.After(q.began) {
		q.lead = q.firstWrite.Sub(q.began)
	}
	q.began = time.Now()
	limit, window := "", ""
	switch c {
	case timeIsUp:
		limit = "1ms"
	case windowCloses:
		opened := time.Now().UTC().Add(q.lead + windowLeft - time.Hour)
		window = fmt.Sprintf("maintenance_window {\ndays = [%q]\nstart = %q\nduration = \"1h\"\n}\n", opened.Weekday(), opened.Format(time.TimeOnly))
	}
	q.workspace.Env["FLEETPOOL_TIME_LIMIT"] = limit
	if window != q.window {
		q.window = window
		q.configure(q.configured, q.hurried)
	}
}

// holds gives the errors that a curfew caused, and says whether the command had no other.
func (o outcome) holds() (held []string, only bool) {
	failures := strings.Split(o.Text, "Error: ")[1:]
	held = where(failures, func(text string) bool {
		return o.curfew != "" && (strings.HasPrefix(text, "paused: ") || strings.Contains(text, "no maintenance_window is open"))
	})
	return held, len(held) > 0 && len(held) == len(failures)
}

// checkPause follows a command that only a curfew has made red. What it wrote to must be at rest.
func (q *sequence) checkPause(o outcome) {
	held, _ := o.holds()
	paused := strings.HasPrefix(held[0], "paused: ")
	q.tally.addIf(paused, "pauses by "+string(o.curfew))
	q.tally.addIf(!paused, "commands outside their window")
	q.check(o.curfew != timeIsUp || len(o.accepted) > 0, "a pause before the first batch", "%s", o.failure())
	for _, s := range o.situations {
		if len(o.writesTo(s.kind)) == 0 {
			continue
		}
		objects := where(q.ours(s.kind), func(o object) bool { return !o.leaving })
		switch {
		case s.rollShown():
			q.checkFleetsRest(s, objects)
		case s.rotationShown():
			q.checkRotationRests(s, objects)
		default:
			continue
		}
		q.tally.add("rollouts checked after a pause", 1)
		if q.cluster != nil {
			for _, n := range q.cluster.nodes() {
				q.check(!n.drained || !slices.ContainsFunc(objects, func(o object) bool { return isOf(n.Machine, s.kind, o) }), "paused, and a Node is left cordoned", "%s of %v", n.NodeName, n.Aliases)
			}
		}
	}
}

func (q *sequence) checkFleetsRest(s situation, fleets []object) {
	for _, o := range fleets {
		own := s.size
		if was, existed := find(s.objects, o.uid); existed && !s.owns(size) {
			own = was.size
		}
		q.check(o.size == own && !slices.Contains(o.leftovers, "no-termination"), "paused, and a setting is left raised", "%s has %q", o, o.leftovers)
		q.check(len(o.instances) == own, "paused, and an instance is extra or missing", "%s runs %v", o, o.instances)
	}
}

func (q *sequence) checkRotationRests(s situation, pools []object) {
	q.check(len(pools) == 1, "paused, and not between a rotation's halves", "%v", pools)
	q.check(pools[0].ready && pools[0].capacity >= s.neededCapacity(), "paused, and the stand-in is short", "%s", pools[0])
}

// A few seeds meet few curfews, so these scripts meet each in a roll and in a rotation.
func TestEachCurfew(t *testing.T) {
	t.Parallel()
	for _, c := range []curfew{timeIsUp, windowCloses} {
		t.Run(string(c), func(t *testing.T) {
			t.Parallel()
			pool := resource{kind: rosaHosted, style: rotating, scaling: fixed, action: create, present: true, size: 2, note: "n", nodes: true, drains: true, apps: []*species{budgeted}}
			fleet := pool
			fleet.kind, fleet.style, fleet.batch = rollingFleet, plain, 1
			made := []resource{pool, fleet}
			pool.action, pool.generation, fleet.action, fleet.upgrades = replace, 1, roll, 1
			changed := step{resources: []resource{pool, fleet}, troubles: slices.Repeat([]trouble{{curfew: c}}, 3)}
			counts := newTally()
			play(t, script{cli: acctest.Latest, steps: []step{{resources: made}, changed, teardown(changed)}}, nil, counts)
			require.Positive(t, counts.counts["pauses by "+string(c)]+counts.counts["commands outside their window"])
		})
	}
}
