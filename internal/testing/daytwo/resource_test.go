package daytwo_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	simworld "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/world"
)

// resource is one resource block, as a test wants it now.
type resource struct {
	*kind
	// label is the block's name, and key its one for_each key.
	label, key string

	name, team string
	size       int
	// shape and version are indexes into the kind's.
	shape, version int
	// trigger is the rotation_trigger, unless it is 0.
	trigger int

	autoscaled, prefixed bool
	// unknown hides the shape, or else the name, until apply.
	unknown bool
	// arguments, timeouts and lifecycle are more HCL.
	arguments, timeouts, lifecycle string
	// edits are pairs of old and new text for the kind's body.
	edits []string

	nodes []string
}

// group is resources that go through a test together, usually one of each kind.
type group []*resource

func (g group) set(change func(*resource)) group {
	for _, r := range g {
		change(r)
	}
	return g
}

func (g group) of(kinds ...*kind) group {
	return slices.DeleteFunc(slices.Clone(g), func(r *resource) bool { return !slices.Contains(kinds, r.kind) })
}

func (g group) but(kinds ...*kind) group { return g.of(without(everyKind, kinds...)...) }

func join(groups ...group) group { return slices.Concat(groups...) }

func resize(size int) func(*resource) { return func(r *resource) { r.size = size } }

func relabel(r *resource) { r.team = "b" }

func with(argument string) func(*resource) {
	return func(r *resource) { r.arguments += argument + "\n" }
}

func limit(timeouts string) func(*resource) { return func(r *resource) { r.timeouts = timeouts } }

// reshape changes something that cannot change in place.
func reshape(r *resource) {
	if r.shapes == nil {
		rename(r)
	} else {
		r.shape++
	}
}

func rename(r *resource) { r.name += "2" }

func unrename(r *resource) { r.name = strings.TrimSuffix(r.name, "2") }

func unshape(r *resource) {
	if r.shapes == nil {
		unrename(r)
	} else {
		r.shape--
	}
}

// arm lets a pool with no shapes rotate all the same.
func arm(r *resource) {
	if r.shapes == nil {
		r.trigger = 1
	}
}

// rotate makes a change that rotates an armed pool.
func rotate(r *resource) {
	if r.shapes == nil {
		r.trigger++
	} else {
		r.shape++
	}
}

func unrotate(r *resource) {
	if r.shapes == nil {
		r.trigger--
	} else {
		r.shape--
	}
}

func trigger(value int) func(*resource) { return func(r *resource) { r.trigger = value } }

func edit(from, to string) func(*resource) {
	return func(r *resource) { r.edits = append(r.edits, from, to) }
}

func upgrade(r *resource) { r.version++ }

func rotating(r *resource) { soaking("10ms")(r) }

func soaking(pause string) func(*resource) {
	return func(r *resource) {
		with(fmt.Sprintf("temporary_name_for_rotation = %q\nrotation_soak = %q", r.standIn(), pause))(r)
	}
}

func (r *resource) standIn() string { return r.name + "-t" }

func (r *resource) String() string { return r.name }

// wanted is the server's copy as the configuration asks for it, less its IDs.
func (r *resource) wanted() served {
	o := served{name: r.name, team: r.team, ready: true}
	if r.sizePath != "" {
		o.size = r.size
	}
	if r.shapes != nil {
		o.shape = r.shapes[r.shape]
	}
	if r.versions != nil {
		o.version = r.versions[r.version]
	}
	return o
}

func (r *resource) hcl(w simworld.World) string {
	want, body := r.wanted(), strings.NewReplacer(r.edits...).Replace(r.body)
	if r.sizing != nil {
		body += "\n" + r.sizing(w, r)
	}
	name, shape := strconv.Quote(r.name), strconv.Quote(want.shape)
	switch {
	case r.prefixed:
		body = strings.Replace(body, "\nname ", "\nname_prefix ", 1)
		name = strconv.Quote(r.stem + "-")
	case r.unknown && r.shapes == nil:
		name = untilApply(r.name)
	case r.unknown:
		shape = untilApply(want.shape)
	}
	body = strings.NewReplacer("$name", name, "$shape", shape, "$size", strconv.Itoa(r.size), "$team", strconv.Quote(r.team), "$version", strconv.Quote(want.version)).Replace(body)
	if r.trigger != 0 {
		body += fmt.Sprintf("\nrotation_trigger = \"%d\"", r.trigger)
	}
	if r.timeouts != "" {
		body += "\ntimeouts {\n" + r.timeouts + "\n}"
	}
	return fmt.Sprintf("resource %q %q {\nfor_each = toset([%q])\n%s\n%s\nlifecycle {\n%s\n}\n}\n", r.typeName, r.label, r.key, body, r.arguments, r.lifecycle)
}

// untilApply is an expression for the text that no plan can evaluate.
func untilApply(text string) string {
	return fmt.Sprintf(`substr("%s${timestamp()}", 0, %d)`, text, len(text))
}
