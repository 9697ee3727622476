package soak

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// ailment is what the health check of the trouble's target does, from some write to that target on.
type ailment string

const (
	goesBad ailment = "goes bad"
	// The provider must ride out these two.
	fallsSilent ailment = "cannot be asked"
	flaps       ailment = "flaps"
)

// silentAnswers is how long a check cannot be asked, and strikes how many bad answers in a row fail a rollout.
const silentAnswers, strikes = 12, 3

// answers follows the target's check during one command.
type answers struct {
	// ailing counts the questions since the ailment began.
	ailing int
	// good says that one has been answered well since machines last came or went.
	good bool
	// unsanctioned has the removals that came without such an answer.
	unsanctioned []request
}

func (r resource) canGoBack() bool { return r.kind == rollingFleet || r.style == rotating }

// addGates gives checks to some of the resources that roll or rotate, and ailments to some of their rollouts.
func (d dice) addGates(steps []step) {
	for i := range steps[0].resources {
		if !steps[1].resources[i].canGoBack() || !d.chance(65) {
			continue
		}
		for n := range steps {
			r := &steps[n].resources[i]
			r.gated = true
			switch {
			case n == 0:
			case steps[n].reverts && steps[n-1].troubleAt(0).ailment == goesBad && steps[n-1].troubles[0].target == r.kind:
				steps[n].troubles = []trouble{{ailment: goesBad, target: r.kind}}
			case (r.action == roll || r.rotates()) && !steps[n-1].movesOn && steps[n].troubleAt(0).ailment == "" && d.chance(75):
				r.rollsBack = d.chance(75)
				steps[n].troubles, steps[n].drift = d.ailments(*r), nil
			}
		}
	}
}

func (d dice) ailments(r resource) []trouble {
	t := trouble{ailment: pick(d, goesBad, goesBad, fallsSilent, flaps), target: r.kind, ailsAt: 1 + d.IntN(writesOf(r)-1)}
	if t.ailment != goesBad || !r.rollsBack || d.chance(35) {
		return []trouble{t}
	}
	t.killsBackAt, t.losesState = 1+d.IntN(3), d.chance(50)
	if d.chance(70) {
		return []trouble{t, {ailment: goesBad, target: r.kind}}
	}
	return []trouble{t}
}

func (r resource) gateLines() (lines []string) {
	if r.gated {
		lines = append(lines, fmt.Sprintf("rollout_checks = [%q]", r.system))
	}
	if r.rollsBack {
		lines = append(lines, `rollout_on_failure = "roll_back"`)
	}
	return lines
}

// serveChecks answers for each system at its name.
func (s *stage) serveChecks() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status := s.answer(r.URL.Path[1:])
		if status == 0 {
			panic(http.ErrAbortHandler) // net/http's way to drop the connection.
		}
		w.Header().Set("Connection", "close") // Go would repeat a GET that is dropped on a connection in use.
		w.WriteHeader(status)
	}))
	s.t.Cleanup(server.Close)
	s.checksURL = server.URL
}

func (s *stage) checkBlocks(resources []resource) (blocks string) {
	for _, r := range where(resources, func(r resource) bool { return r.gated }) {
		blocks += fmt.Sprintf("health_check {\nname = %q\nurl = \"%s/%[1]s\"\ninterval = \"100ms\"\n}\n", r.system, s.checksURL)
	}
	return blocks
}

// answer gives a status, or 0 for none.
func (s *stage) answer(system string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.attempt
	if a == nil || a.ailment == "" || a.target.system != system {
		return http.StatusOK
	}
	if len(a.writesTo(a.target)) >= a.ailsAt {
		a.answers.ailing++
	}
	switch n := a.answers.ailing; {
	case n == 0:
	// Two answers in turn are good, since one may go to a question that the provider has withdrawn.
	case a.ailment == goesBad, a.ailment == flaps && (n-1)%(strikes+1) < strikes-1:
		return http.StatusServiceUnavailable
	case a.ailment == fallsSilent && n <= silentAnswers:
		return 0
	}
	a.answers.good = true
	return http.StatusOK
}

// followGate comes after each accepted write, and kills a job on its way back.
func (a *attempt) followGate(w request) {
	if a.ailment == "" || w.kind != a.target {
		return
	}
	removes := w.call == "TerminateInstances" || len(removedBy(w)) > 0
	if removes && !a.answers.good {
		a.answers.unsanctioned = append(a.answers.unsanctioned, w)
	}
	if removes || w.call == "ModifyFleet" || len(w.after) > len(w.before) {
		a.answers.good = false
	}
	if a.killsBackAt > 0 && a.answers.ailing >= strikes {
		a.killsBackAt--
		if a.killsBackAt == 0 {
			a.killedBack = true
			a.send(syscall.SIGKILL)
		}
	}
}

func removedBy(w request) []object {
	return where(w.before, func(was object) bool {
		now, stays := find(w.after, was.uid)
		return !was.leaving && (!stays || now.leaving)
	})
}

// advancedBy says that a removal leads towards the configuration.
func (s situation) advancedBy(w request) bool {
	for _, was := range w.before {
		now, _ := find(w.after, was.uid)
		for id, runs := range was.instances {
			if now.instances[id] == "" && runs != s.value(version) {
				return true
			}
		}
	}
	poolFits := slices.ContainsFunc(w.before, func(o object) bool { return !o.leaving && s.fits(o) })
	return s.isPool && slices.ContainsFunc(removedBy(w), func(o object) bool { return o.isStandIn() == poolFits })
}

// checkGate judges a command in which the resource's check was ailing.
func (q *sequence) checkGate(s situation, o outcome) {
	if o.ailment == "" || o.target != s.kind {
		return
	}
	q.tally.addIf(o.answers.ailing > 0, "commands in which a check "+string(o.ailment))
	q.tally.addIf(o.killedBack, "kills of a rollback")
	failed := strings.Contains(o.Text, fmt.Sprintf("health check %q has failed", s.system))
	if q.reverting && (s.midRotation() || slices.ContainsFunc(s.objects, object.midRoll)) {
		q.tally.add("reverts under a bad check", 1)
		q.check(!failed, "a check held the way back", "%s", o.failure())
		return
	}
	for _, w := range o.answers.unsanctioned {
		q.check(!s.advancedBy(w), "machines were removed without a good answer", "%s", w.call)
	}
	if !failed || !s.rollsBack || o.sent != 0 || s.origin.uid == "" {
		return
	}

	q.tally.add("rollbacks", 1)
	now := q.observe(s.resource)
	back, atRest := now.atRest()
	isAsBefore := back.shape == s.origin.shape && (back.version == s.origin.version || !s.owns(version)) && !back.hasInstanceBesides(s.origin.instanceVersion())
	q.check(atRest && !back.midRoll() && isAsBefore, "a rollback did not end on what ran before", "%v was %s", now.objects, s.origin)
}

func (o object) instanceVersion() string {
	for _, runs := range o.instances {
		return runs
	}
	return ""
}

// Few seeds meet a given ailment, so these scripts meet each.
func TestEachAilment(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		kind     *kind
		troubles []trouble
		reverts  bool
		counted  string
	}{
		"a killed rollback of a roll":     {rollingFleet, []trouble{{ailment: goesBad, ailsAt: 5, killsBackAt: 1}, {ailment: goesBad}}, false, "rollbacks"},
		"a killed rollback of a rotation": {tmcPool, []trouble{{ailment: goesBad, ailsAt: 3, killsBackAt: 1}, {ailment: goesBad}}, false, "rollbacks"},
		"a revert under a bad check":      {rosaClassic, []trouble{{ailment: goesBad, ailsAt: 3}}, true, "reverts under a bad check"},
		"silence":                         {rollingFleet, []trouble{{ailment: fallsSilent, ailsAt: 2}}, false, "commands in which a check cannot be asked"},
		"flapping":                        {tmcPool, []trouble{{ailment: flaps, ailsAt: 1}}, false, "commands in which a check flaps"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			made := resource{kind: c.kind, style: rotating, scaling: fixed, action: create, present: true, size: 2, note: "n", gated: true}
			changed := made
			changed.action, changed.generation = replace, 1
			if c.kind == rollingFleet {
				made.style, made.batch = plain, 1
				changed = made
				changed.action, changed.upgrades = roll, 1
			}
			changed.rollsBack = !c.reverts
			for n := range c.troubles {
				c.troubles[n].target = c.kind
			}
			steps := []step{{resources: []resource{made}}, {resources: []resource{changed}, troubles: c.troubles, movesOn: true}}
			if c.reverts {
				steps = append(steps, revert(steps[1], steps[0]))
				steps[2].troubles = []trouble{{ailment: goesBad, target: c.kind}}
			}
			counts := newTally()
			play(t, script{cli: acctest.Latest, steps: append(steps, teardown(steps[0]))}, nil, counts)
			require.Equal(t, 1, counts.counts[c.counted], counts)
		})
	}
}
