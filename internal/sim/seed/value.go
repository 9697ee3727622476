package seed

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/world"
)

// value is a place in the file. A reader that finds a mistake notes it and
// returns a zero, so that one pass finds them all.
type value struct {
	seed *Seed
	path string
	// node is nil for a key that is left out, whose line and column are those of its object.
	node         *yaml.Node
	line, column int
}

func (v value) at(path string, node *yaml.Node) value {
	v.path, v.node = strings.TrimPrefix(path, "."), node
	if node != nil {
		v.line, v.column = node.Line, node.Column
		if node.Kind == yaml.AliasNode {
			v.node = node.Alias
		}
	}
	return v
}

func (v value) isSet() bool { return v.node != nil && v.node.ShortTag() != "!!null" }

func (v value) is(kind yaml.Kind) bool { return v.isSet() && v.node.Kind == kind }

func (v value) failf(format string, args ...any) {
	text := strings.TrimPrefix(v.path+": "+fmt.Sprintf(format, args...), ": ")
	v.seed.mistakes = append(v.seed.mistakes, mistake{line: v.line, column: v.column, text: text})
}

// add has the entry at this place carried out by [Seed.Apply].
func (v value) add(do func(world.World) error) { v.seed.steps = append(v.seed.steps, step{v, do}) }

// fits refuses what would take long to read, as aliases of aliases do.
func (v value) fits(budget *int, depth int) bool {
	switch *budget--; {
	case v.node == nil:
		return true
	case *budget < 0:
		v.failf("the file holds more than the limit of %d values", maxValues)
	case depth > maxDepth:
		v.failf("this is nested deeper than the limit of %d levels", maxDepth)
	case v.node.Kind == yaml.MappingNode && len(v.node.Content) > 2*maxKeys:
		v.failf("this has more than the limit of %d keys", maxKeys)
	default:
		return !slices.ContainsFunc(v.node.Content, func(child *yaml.Node) bool { return !v.at("", child).fits(budget, depth+1) })
	}
	return false
}

// expect reports whether the value is given and of that kind.
func (v value) expect(kind yaml.Kind, what string) bool {
	if v.isSet() && v.node.Kind != kind {
		found := map[yaml.Kind]string{yaml.SequenceNode: "a list", yaml.MappingNode: "keys with values", yaml.ScalarNode: strconv.Quote(v.node.Value)}
		v.failf("must be %s, not %s", what, found[v.node.Kind])
	}
	return v.is(kind)
}

func (v value) required() value {
	if !v.isSet() {
		v.failf("is required")
	}
	return v
}

// object is a value with keys.
type object struct {
	value
	fields map[string]yaml.Node
}

// mapping takes any keys.
func (v value) mapping() object {
	o := object{value: v}
	if !v.expect(yaml.MappingNode, "keys with values") {
		return o
	}
	// The library resolves merges, and finds a key that is given twice.
	if err := v.node.Decode(&o.fields); err != nil {
		v.failf("%s", strings.TrimPrefix(strings.TrimPrefix(err.Error(), "yaml: "), "unmarshal errors:\n"))
	}
	return o
}

// object takes only the known keys.
func (v value) object(known ...string) object {
	o := v.mapping()
	for _, key := range o.keys() {
		if !slices.Contains(known, key) {
			o.key(key).failf("unknown key %q; the keys here are %s", key, strings.Join(known, ", "))
		}
	}
	return o
}

func (o object) keys() []string { return slices.Sorted(maps.Keys(o.fields)) }

// key is the place of a key itself, or of its value if a merge brought it.
func (o object) key(name string) value {
	for i := 0; i < len(o.node.Content); i += 2 {
		if o.node.Content[i].Value == name {
			return o.at(o.path, o.node.Content[i])
		}
	}
	return o.at(o.path, new(o.fields[name]))
}

func (o object) get(key string) value {
	if node, ok := o.fields[key]; ok {
		return o.at(o.path+"."+key, &node)
	}
	return o.at(o.path+"."+key, nil)
}

// shorthand is [value.object] for an entry that may be written as the value of its first key alone.
func (v value) shorthand(known ...string) (first value, _ object) {
	if !v.is(yaml.MappingNode) {
		return v.required(), object{value: v}
	}
	o := v.object(known...)
	return o.get(known[0]).required(), o
}

func (v value) list() (items []value) {
	if v.expect(yaml.SequenceNode, "a list") {
		for i, node := range v.node.Content {
			items = append(items, v.at(fmt.Sprintf("%s[%d]", v.path, i), node))
		}
	}
	return items
}

// form is what a text must look like.
type form struct {
	pattern *regexp.Regexp
	words   string
}

func newForm(pattern, words string) form {
	return form{regexp.MustCompile("^(?:" + pattern + ")$"), words}
}

var (
	anyText  = newForm(`(?s).*`, "text")
	word     = newForm(`[A-Za-z0-9][-A-Za-z0-9_.+]{0,252}`, "a name of letters, digits and - _ . +")
	dnsLabel = newForm(`[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?`, "a name of at most 63 lower-case letters, digits and hyphens")
)

// text is the value as it was typed, so that an ID such as 0123 or 1e10 is no number.
func (v value) text(f form) string {
	if !v.expect(yaml.ScalarNode, f.words) {
		return ""
	}
	text := strings.TrimSpace(v.node.Value)
	if !f.pattern.MatchString(text) {
		v.failf("must be %s, not %q", f.words, text)
		return ""
	}
	return text
}

func (v value) texts(f form) (all []string) {
	for _, item := range v.list() {
		all = append(all, item.required().text(f))
	}
	return all
}

func (v value) textsByKey(f form) map[string]string {
	o, all := v.mapping(), map[string]string{}
	for _, key := range o.keys() {
		all[key] = o.get(key).text(f)
	}
	return all
}

// choice forgives letter case.
func (v value) choice(choices ...string) string {
	text := v.text(anyText)
	if i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, text) }); i >= 0 {
		return choices[i]
	}
	if v.is(yaml.ScalarNode) {
		v.failf("must be one of %s, not %q", strings.Join(choices, ", "), text)
	}
	return ""
}

func (v value) flag() bool {
	switch text := v.text(anyText); strings.ToLower(text) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
	default:
		if v.is(yaml.ScalarNode) {
			v.failf("must be true or false, not %q", text)
		}
	}
	return false
}

// number gives usual for a key that is left out.
func (v value) number(usual, least, most float64) float64 {
	if !v.expect(yaml.ScalarNode, "a number") {
		return usual
	}
	if n, err := strconv.ParseFloat(v.text(anyText), 64); err == nil && n >= least && n <= most {
		return n
	}
	v.failf("must be a number from %v to %v, not %q", least, most, v.node.Value)
	return usual
}

func (v value) count(usual, least, most int) int {
	n := v.number(float64(usual), float64(least), float64(most))
	if n != float64(int(n)) {
		v.failf("must be a whole number, not %v", n)
	}
	return int(n)
}

func (v value) duration() time.Duration {
	text := v.text(anyText)
	d, err := time.ParseDuration(strings.ToLower(text))
	if v.is(yaml.ScalarNode) && (err != nil || d < 0) {
		v.failf("must be a duration such as 2s, not %q", text)
	}
	return d
}

// data is free-form JSON.
func (v value) data() (data any) {
	if !v.isSet() {
		return nil
	}
	err := v.node.Decode(&data)
	if err == nil {
		_, err = json.Marshal(data)
	}
	if err != nil {
		v.failf("must be a value that JSON can hold: %s", err)
		return nil
	}
	return data
}

// names finds an entry that repeats another.
type names map[string]value

func (n names) once(name string, at value) string {
	if first, taken := n[name]; taken && name != "" {
		at.failf("%q is already given on line %d", name, first.line)
	}
	n[name] = at
	return name
}

// of reads the name of an entry, which is required.
func (n names) of(v value, f form) string { return n.once(v.required().text(f), v) }
