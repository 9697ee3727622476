package soak

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const standInName = "ours-spare"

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

// scaling says who decides a resource's size.
type scaling string

const (
	fixed      scaling = "fixed"
	autoscaled scaling = "autoscaled"
	external   scaling = "externally scaled"
)

// resource is one block of a configuration, and what a step does to it.
type resource struct {
	*kind
	action  action
	present bool
	style   style
	scaling scaling
	// generation counts replacements, and picks the name or the shape. moves counts changes of address.
	generation, moves, upgrades int
	size                        int
	note                        string
	// ignored is in ignore_changes, or left unset. unknown has its value only at apply.
	ignored, unknown field
	protected        bool
	// startsRotating says that a plain pool gets a stand-in name with its first change.
	startsRotating bool
	// extraSeconds lengthen the delete timeout: a change that only state holds.
	extraSeconds int
	// nodes, drains and grouped say that it has a nodes block, a drain and the rollout group. impliesDrain leaves the drain block out.
	nodes, drains, grouped, impliesDrain bool
	apps                                 []*species
	// gated says that it has a health check, and rollsBack that a failed rollout is to go back.
	gated, rollsBack bool
	// shrinks says that the step lowers its size.
	shrinks bool
	// terminates is a fleet's terminate_instances, or "" to leave it out.
	terminates string
	// batch is a rolling fleet's batch size.
	batch int
}

func (r resource) String() string {
	return fmt.Sprintf("%s %s %s %s (%s, size %d, note %s, shape %q, version %q, ignoring %q, unknown %q, protected %t, nodes %t, drain %t, apps %v, grouped %t, batch %d, terminates %q, gates %v)",
		r.action, r.style, r.scaling, r.address(), r.name(), r.size, r.note, r.value(shape), r.value(version), r.ignored, r.unknown, r.protected,
		r.nodes, r.drains, r.apps, r.grouped, r.batch, r.terminates, r.gateLines())
}

func (r resource) address() string { return fmt.Sprint(r.typeName, ".at", r.moves) }

// name is the start of the name if that is generated.
func (r resource) name() string {
	if len(r.shapes) > 0 {
		return "ours-0"
	}
	return fmt.Sprint(cmp.Or(r.stem, "ours"), "-", r.generation)
}

func (r resource) isNamed(o object) bool {
	switch r.style {
	case prefixed:
		return strings.HasPrefix(o.name, r.name()+"-")
	case unnamed:
		return o.name == ""
	default:
		return o.name == r.name()
	}
}

// generated says that a kill could leave an object that no rerun can find.
func (r resource) generated() bool { return r.style == prefixed || r.style == unnamed }

// owns says that the configuration decides the field after the create too.
func (r resource) owns(f field) bool { return f != r.ignored && (f != size || r.scaling != external) }

// fits says that the object needs no replacement.
func (r resource) fits(o object) bool {
	return r.isNamed(o) && (o.shape == r.value(shape) || !r.owns(shape))
}

func (r resource) value(f field) string {
	switch {
	case f == size:
		return strconv.Itoa(r.size)
	case f == note:
		return r.note
	case f == shape && len(r.shapes) > 0:
		return r.shapes[r.generation%len(r.shapes)]
	case f == version && len(r.versions) > 0:
		return r.versions[r.upgrades]
	}
	return ""
}

// path is where a field is in the block.
func (r resource) path(f field) string {
	if f == size && r.scaling == autoscaled {
		return "min_replicas"
	}
	return r.paths[f]
}

// leavesUnset says that the ignored field is absent from the block, and so needs no ignore_changes.
func (r resource) leavesUnset() bool { return r.kind == rosaHosted && r.ignored == version }

func (r resource) hcl(hurried bool) string {
	lines := []string{r.body}
	if r.lines != nil {
		lines = append(lines, r.lines(r))
	}
	switch {
	case r.style == prefixed:
		lines = append(lines, `name_prefix = "$name-"`)
	case r.style != unnamed && !strings.Contains(r.body, "$name"):
		lines = append(lines, `name = "$name"`)
	}
	if r.style == rotating {
		lines = append(lines, fmt.Sprintf("temporary_name_for_rotation = %q", standInName), `rotation_soak = "50ms"`)
	}
	if r.style == prefixed && r.kind == rosaClassic && !r.nodes && release == "" {
		lines = append(lines, `rotation_soak = "50ms"`)
	}
	if r.scaling == external {
		lines = append(lines, "externally_scaled = true")
	}
	if r.protected {
		lines = append(lines, "deletion_protection = true")
	}
	if r.nodes {
		lines = append(lines, "nodes {\ncluster = \"prod\"\n"+r.drainBlock()+"\n}")
	}
	if r.terminates != "" {
		lines = append(lines, "terminate_instances = "+r.terminates)
	}
	if r.grouped {
		lines = append(lines, `rollout_group = "all"`)
	}
	lines = append(lines, r.gateLines()...)
	limit := "240s"
	if hurried {
		limit = "2s"
	}
	lines = append(lines, r.lifecycle(), fmt.Sprintf("timeouts {\ncreate = %q\nupdate = %[1]q\ndelete = \"%ds\"\n}", limit, 240+r.extraSeconds))

	fill := []string{"$name", r.name()}
	for _, f := range fields {
		fill = append(fill, "$"+string(f), r.expression(f))
	}
	return fmt.Sprintf("resource %q \"at%d\" {%s\n}\n", r.typeName, r.moves, strings.NewReplacer(fill...).Replace(strings.Join(lines, "\n")))
}

// drainBlock allows for the releases, in which only a block turns the drain on.
func (r resource) drainBlock() string {
	implied := release == "" && (r.system == fleet.system || r.kind == pf9Cluster)
	switch {
	case r.drains && (!implied || !r.impliesDrain):
		return "drain {}"
	case !r.drains && implied:
		return "drain { enabled = false }"
	}
	return ""
}

func (r resource) lifecycle() string {
	ignored := r.path(r.ignored)
	if r.leavesUnset() {
		ignored = ""
	}
	overlaps := slices.Contains([]style{prefixed, overlapping}, r.style)
	return fmt.Sprintf("lifecycle {\ncreate_before_destroy = %t\nignore_changes = [%s]\n}", overlaps, ignored)
}

// expression is always a string, which HCL converts. uuid() has its 36 characters only at apply.
func (r resource) expression(f field) string {
	if f == r.unknown {
		return fmt.Sprintf("[%q][length(uuid()) - 36]", r.value(f))
	}
	return strconv.Quote(r.value(f))
}
