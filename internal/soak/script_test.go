package soak

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"syscall"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/acctest"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
)

// maxApplies is the most configurations that come before the destroy.
const maxApplies = 3

// style is how a resource is named and replaced.
type style string

const (
	plain    style = "plain"
	rotating style = "rotating"
	prefixed style = "prefixed"
	// overlapping is a named fleet with create_before_destroy, and unnamed a fleet with no name.
	overlapping style = "overlapping"
	unnamed     style = "unnamed"
)

type action string

const (
	keep    action = "keep"
	create  action = "create"
	change  action = "change"
	replace action = "replace"
	destroy action = "destroy"
)

// resource is one block of a configuration, and what a step does to it.
type resource struct {
	*kind
	style  style
	action action
	// generation counts replacements, and picks the name or the shape.
	generation int
	present    bool
	size       int
	note       string
	// edited says that the step changes the size or the note.
	edited bool
}

func (r resource) String() string {
	return fmt.Sprintf("%s %s %s (%s, size %d, note %s, shape %q)", r.action, r.style, r.typeName, r.name(), r.size, r.note, r.shape())
}

// generated says that a kill could leave an object that no rerun can find.
func (r resource) generated() bool { return r.style == prefixed || r.style == unnamed }

// trouble is what goes wrong in one command.
type trouble struct {
	faults []sim.Fault
	// hurried is a type whose timeouts end before its work does.
	hurried string
	// The signal comes after that many writes and then that many more requests.
	signal      syscall.Signal
	writes, lag int
	// losesState drops what a killed command had stored, as a lost runner does.
	losesState bool
	// fatal says that the command may end red.
	fatal bool
}

func (t trouble) String() string {
	var parts []string
	for _, f := range t.faults {
		parts = append(parts, fmt.Sprintf("%s on %s (method %q, body %q, status %d, skip %d)", f.Kind, f.System, f.Method, f.Body, f.Status, f.Skip))
	}
	if t.hurried != "" {
		parts = append(parts, "short timeouts on "+t.hurried)
	}
	if t.signal != 0 {
		parts = append(parts, fmt.Sprintf("signal %q at write %d + %d requests, state lost: %t", t.signal, t.writes, t.lag, t.losesState))
	}
	return "[" + strings.Join(parts, "; ") + "]"
}

// step is one configuration, applied until it is green.
type step struct {
	resources []resource
	// troubles are for the first attempts. The one after them has none and must be green.
	troubles []trouble
	// movesOn leaves a red apply as it is, for the next configuration to deal with.
	movesOn bool
}

// mayFailADelete says that an object on its way out may be left in a failure phase. If the next
// configuration wanted it back, every apply would rightly be red until someone tainted it.
func (s step) mayFailADelete() bool {
	return slices.ContainsFunc(s.resources, func(r resource) bool {
		deletes := r.action == destroy || (r.action == replace && r.style == plain)
		return deletes && slices.ContainsFunc(s.troubles[0].faults, func(f sim.Fault) bool { return f.Kind == sim.FailurePhase && f.System == r.system })
	})
}

// script is all that a seed decides. Its last step is the destroy.
type script struct {
	cli   acctest.CLI
	steps []step
}

type dice struct{ *rand.Rand }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

func newScript(seed uint64) script {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	s := script{cli: acctest.Ends[seed%2]}
	resources, applies, unfinished := d.resources(), maxApplies-d.IntN(2), false
	for n := range applies + 1 {
		resources = slices.Clone(resources)
		for i := range resources {
			d.act(&resources[i], n == applies)
		}
		next := step{resources: resources}
		for odds := 75; len(next.troubles) < 2 && d.chance(odds); odds = 25 {
			next.troubles = append(next.troubles, d.trouble(resources, unfinished, len(next.troubles) > 0))
		}
		next.movesOn = n < applies-1 && len(next.troubles) == 1 && next.troubles[0].signal != syscall.SIGKILL && d.chance(40) && !next.mayFailADelete()
		s.steps, unfinished = append(s.steps, next), next.movesOn
	}
	return s
}

func (d dice) resources() (all []resource) {
	var deck []*kind
	for _, k := range kinds {
		deck = append(deck, slices.Repeat([]*kind{k}, k.weight)...)
	}
	for range pick(d, 2, 2, 3) {
		k := pick(d, deck...)
		deck = slices.DeleteFunc(deck, func(other *kind) bool { return other == k })
		all = append(all, resource{kind: k, style: pick(d, k.styles...), size: 1 + d.IntN(3), note: "n"})
	}
	return all
}

func (d dice) act(r *resource, last bool) {
	switch {
	case last && r.present:
		r.action = destroy
	case last:
		r.action = keep
	case !r.present:
		r.action = create
	default:
		r.action = pick(d, replace, replace, replace, replace, replace, change, change, change, destroy, keep)
	}
	switch r.action {
	case create, destroy:
		r.present = r.action == create
	case replace:
		r.generation++
	default:
	}
	edits := r.action == change || (r.action == replace && d.chance(30))
	r.edited = edits
	resizes := edits && d.chance(70)
	if resizes {
		r.size = 1 + (r.size+d.IntN(2))%3
	}
	if edits && (!resizes || d.chance(50)) {
		r.note += "n"
	}
}

// trouble picks what befalls a command. unfinished says that an earlier step may have left work over.
func (d dice) trouble(resources []resource, unfinished, rerun bool) (t trouble) {
	busy := slices.DeleteFunc(slices.Clone(resources), func(r resource) bool { return r.action == keep })
	if len(busy) == 0 {
		return t
	}
	for range d.IntN(3) {
		t.faults = append(t.faults, d.passingFault(pick(d, busy...)))
	}
	target := pick(d, busy...)
	killable := !unfinished && !slices.ContainsFunc(busy, func(r resource) bool { return r.generated() && (r.action == create || r.action == replace) })
	// A failure in an update lasts until someone mends it, and OCM has no failure state.
	// A failed fleet stands in the way of an overlapping successor with the same name and parameters.
	replaceable := !unfinished && !rerun && target.system != ocm.System && target.style != overlapping &&
		!slices.ContainsFunc(busy, func(r resource) bool { return r.system == target.system && r.action == change })

	t.fatal = true
	switch roll := d.IntN(100); {
	case roll < 55:
		t.signal, t.writes, t.lag = syscall.SIGINT, 1+d.IntN(writesOf(busy)), pick(d, 0, 0, 1, 2)
		if killable && d.chance(70) {
			t.signal, t.losesState = syscall.SIGKILL, d.chance(50)
		}
		if d.chance(60) {
			t.faults = append(t.faults, sim.Fault{Kind: sim.NeverReady, System: target.system})
		}
	case roll < 68 && replaceable:
		f := sim.Fault{Kind: sim.FailurePhase, System: target.system}
		if target.system == tmc.System && target.action == replace {
			f.Skip = d.IntN(writesOf([]resource{target}))
		}
		t.faults = append(t.faults, f, sim.Fault{Kind: sim.NeverReady, System: target.system})
	case roll < 82:
		refusal := d.onWrite(target, sim.Error)
		refusal.Status = http.StatusForbidden
		t.faults = append(t.faults, refusal)
	case roll < 90 && target.present:
		t.hurried = target.typeName
		t.faults = append(t.faults, sim.Fault{Kind: sim.NeverReady, System: target.system})
	default:
		t.fatal = false
		t.faults = append(t.faults, d.passingFault(target), sim.Fault{Kind: sim.NeverReady, System: target.system})
	}
	return t
}

// writesOf is the least number of writes that the actions take.
func writesOf(busy []resource) (n int) {
	for _, r := range busy {
		switch {
		case r.action == replace && r.style == rotating:
			n += 4
		case r.action == replace:
			n += 2
		default:
			n++
		}
	}
	return n
}

// passingFault is one that the provider must ride out.
func (d dice) passingFault(r resource) sim.Fault {
	switch kind := pick(d, sim.Throttle, sim.Error, sim.HTMLError, sim.Drop, sim.LostReply, sim.LostReply, sim.TokenExpiry); {
	case kind == sim.TokenExpiry && r.hasTokens:
		return sim.Fault{Kind: kind, System: r.system}
	case kind == sim.TokenExpiry, kind == sim.LostReply:
		lost := d.onWrite(r, sim.LostReply)
		lost.Status = pick(d, 0, http.StatusGatewayTimeout)
		return lost
	case d.chance(50):
		return d.onWrite(r, kind)
	default:
		return sim.Fault{Kind: kind, System: r.system, Skip: d.IntN(6)}
	}
}

// onWrite aims a fault at a write that the resource's action makes.
func (d dice) onWrite(r resource, kind sim.Kind) sim.Fault {
	does := r.action
	if does == replace {
		does = pick(d, create, destroy)
	}
	f := r.writes[does]
	f.Kind, f.System = kind, r.system
	if r.action == replace && r.style == rotating {
		f.Skip = d.IntN(2)
	}
	return f
}
