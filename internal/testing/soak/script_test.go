package soak

import (
	"math/rand/v2"
	"slices"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// maxApplies is the most configurations that come before the destroy.
const maxApplies = 3

type action string

const (
	keep    action = "keep"
	create  action = "create"
	change  action = "change"
	replace action = "replace"
	destroy action = "destroy"
	taint   action = "taint"
	// move gives a resource another address, and keeps its name.
	move action = "move"
	// roll gives a rolling fleet the next version of its launch template.
	roll action = "roll"
)

// script is all that a seed decides. Its last step is the destroy.
type script struct {
	cli   acctest.CLI
	steps []step
}

// step is one configuration, applied until it is green.
type step struct {
	resources []resource
	// reverts says that it goes back to the configuration before the last.
	reverts bool
	// drift is what others do before the first plan.
	drift []meddling
	// troubles are for the first attempts. The attempts after them have none.
	troubles []trouble
	// movesOn leaves a red apply as it is after the last of them, for the next step to deal with.
	movesOn bool
	// imports says that what a killed job left is imported, and not adopted.
	imports bool
	// forewarned says that the user adopts, imports or allows a delete without waiting to be refused.
	forewarned bool
}

type dice struct{ *rand.Rand }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

func newScript(seed uint64) script {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	first := d.complete(step{resources: d.resources()}, step{}, 35)
	second := d.complete(d.edit(first), first, 100)
	steps := []step{first, second}
	switch {
	case second.movesOn && d.chance(55):
		steps = append(steps, d.complete(revert(second, first), second, 20))
	case second.movesOn && d.chance(65), !second.movesOn && d.chance(40):
		steps = append(steps, d.complete(d.edit(second), second, 80))
	}
	last := steps[len(steps)-1]
	steps = append(steps, d.complete(teardown(last), last, 30))
	if release == "" {
		d.addGates(steps)
	}
	return script{cli: acctest.Ends[seed%2], steps: steps}
}

// resources picks types of different systems, so that a request belongs to one resource.
func (d dice) resources() (all []resource) {
	var deck []*kind
	for _, k := range kinds {
		deck = append(deck, slices.Repeat([]*kind{k}, k.weight)...)
	}
	for range pick(d, 2, 2, 3) {
		k := pick(d, deck...)
		deck = where(deck, func(other *kind) bool { return other.system != k.system })
		r := resource{kind: k, action: create, present: true, style: pick(d, k.styles...), scaling: pick(d, k.scalings...), size: 1 + d.IntN(3), note: "n"}
		if f := pick(d, size, size, version, version, shape, "", "", "", ""); r.paths[f] != "" && (f != size || r.scaling == fixed) {
			r.ignored = f
		}
		if r.style == rotating && d.chance(25) {
			r.style, r.startsRotating = plain, true
		}
		r.protected = len(all) == 0 && (r.style == plain || r.style == rotating) && d.chance(25)
		all = append(all, r)
	}
	if !firstRelease {
		d.equip(all)
	}
	return all
}

// equip adds Nodes, drains, rolls and the rollout group.
func (d dice) equip(all []resource) {
	hasCluster := d.chance(75) || realPlane
	var members []*resource
	for i := range all {
		r := &all[i]
		if r.kind == fleet && d.chance(70) {
			// A size and a batch never add up to what someone else sets, which could not be told from the roll's own target.
			r.kind, r.batch = rollingFleet, pick(d, 1, 1, 4)
		}
		r.nodes = hasCluster && !r.lacksNodes && (d.chance(85) || realPlane)
		r.drains = r.nodes && r.kind != claudieManifest && (d.chance(85) || realPlane)
		if r.drains {
			r.apps, r.impliesDrain = d.apps(), !r.isPool && d.chance(50)
		}
		if r.system == fleet.system {
			r.terminates = pick(d, "true", "", "")
			if !r.nodes && d.chance(40) {
				r.terminates = "false"
			}
		}
		if r.kind == rollingFleet || r.style == rotating {
			members = append(members, r)
		}
	}
	if len(members) > 1 && d.chance(70) {
		for _, r := range members {
			r.grouped = true
		}
	}
}

// edit is the next configuration.
func (d dice) edit(last step) step {
	next := step{resources: slices.Clone(last.resources)}
	for i := range next.resources {
		r := &next.resources[i]
		r.action, r.unknown = create, ""
		if r.present {
			r.action = d.action(*r)
		}
		r.present = r.action != destroy
		switch r.action {
		case replace:
			r.generation++
		case move:
			r.moves++
		case roll:
			r.upgrades++
			if d.chance(15) {
				r.unknown = version
			}
			if d.chance(30) {
				d.changeInPlace(r, false)
			}
		default:
		}
		if r.action == change || (r.action == replace && d.chance(30)) {
			// OCM refuses an upgrade while another one runs.
			d.changeInPlace(r, !last.movesOn)
		}
		r.shrinks = r.size < last.resources[i].size && r.owns(size)
		if r.action == change || r.action == replace {
			if r.startsRotating {
				r.style = rotating
			}
			if f := pick(d, size, note, shape, shape); r.paths[f] != "" && d.chance(20) {
				r.unknown = f
			}
		}
	}
	return next
}

func (d dice) action(r resource) action {
	switch throw := d.IntN(100); {
	case r.kind == rollingFleet && (d.chance(60) || (r.grouped && throw < 70)):
		return roll
	case r.grouped && throw < 80, throw < 28, throw < 58 && (r.style == rotating || r.startsRotating):
		return replace
	case throw < 73:
		return change
	case throw < 80:
		return destroy
	case throw < 86:
		return taint
	case throw < 93 && r.style != overlapping:
		return move
	}
	return keep
}

func (d dice) changeInPlace(r *resource, mayUpgrade bool) {
	switch throw := d.IntN(100); {
	case throw < 35 && mayUpgrade && r.owns(version) && r.upgrades+1 < len(r.versions):
		r.upgrades++
	case throw < 70:
		if r.size = 1 + (r.size+d.IntN(2))%3; !r.owns(size) || d.chance(40) {
			r.note += "n"
		}
	case throw < 88:
		r.note += "n"
	default:
		r.extraSeconds++
		r.protected = false
	}
}

// revert goes back to an earlier configuration, but for Kubernetes versions, which no system lowers.
func revert(last, earlier step) step {
	next := step{resources: slices.Clone(earlier.resources), reverts: true}
	for i, was := range last.resources {
		r := &next.resources[i]
		if r.action = was.action; r.kind != rollingFleet {
			r.upgrades = was.upgrades
		}
		switch was.action {
		case destroy:
			r.action = create
		case taint:
			r.action = keep
		default:
		}
	}
	return next
}

func teardown(last step) step {
	next := step{resources: slices.Clone(last.resources)}
	for i := range next.resources {
		r := &next.resources[i]
		if r.action, r.unknown = keep, ""; r.present {
			r.action, r.present = destroy, false
		}
	}
	return next
}

// complete adds what befalls a step, and how the user meets it. odds is the chance of any trouble.
func (d dice) complete(s, last step, odds int) step {
	s.imports, s.forewarned = d.chance(40), d.chance(60)
	if last.resources != nil && !last.movesOn {
		s.drift = d.drift(s.resources)
	}
	brokenByOthers := slices.ContainsFunc(s.drift, func(m meddling) bool { return m.deed == breaks })
	stillFailing := last.movesOn && last.troubles[0].failsAnObject()
	switch {
	case brokenByOthers, stillFailing && d.chance(30):
		s.troubles = []trouble{{unmended: true}}
	case d.chance(odds):
		s.troubles = []trouble{d.trouble(s.resources, !last.movesOn)}
	default:
		return s
	}
	first := s.troubles[0]
	// The first step mostly finishes, so that the second has objects at rest to change.
	s.movesOn = d.chance(60) && (last.resources != nil || d.chance(40))
	switch {
	case first.hazard.recurs() && d.chance(60):
		for range 1 + d.IntN(3) {
			s.troubles = append(s.troubles, trouble{hazard: first.hazard, target: first.target, unmended: true})
		}
	case s.movesOn:
	case first.failsAnObject() && d.chance(40):
		s.troubles = append(s.troubles, trouble{unmended: true})
	case d.chance(12):
		s.troubles = append(s.troubles, d.trouble(s.resources, false))
	}
	return s
}
