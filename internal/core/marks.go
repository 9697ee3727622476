package core

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

// markSet is what the provider notes on the server's copy. A resource sees them as
// entries in the maps at [lifecycle.Type.Marks], and Terraform does not see them.
type markSet struct {
	adopted, standInFor, trigger, triggered, drains, nodesAfter, poolNodesAfter string
	origin                                                                      marks.Origin
}

func (m *markSet) byKey() map[string]*string {
	return map[string]*string{
		marks.Adopted: &m.adopted, marks.StandInFor: &m.standInFor, marks.Trigger: &m.trigger, marks.Triggered: &m.triggered,
		marks.Drains: &m.drains, marks.NodesAfter: &m.nodesAfter, marks.PoolNodesAfter: &m.poolNodesAfter,
	}
}

// digest is a hash that is valid as a label value in every system.
func digest(text string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(text))) }

// addTo puts the marks in the maps at the paths. All but the first are computed, and may be unknown.
func (m markSet) addTo(object cty.Value, paths []string) cty.Value {
	if object.IsNull() || m == (markSet{}) {
		return object
	}
	for i, path := range paths {
		at := attr.At(object, path)
		if i > 0 && !at.Known() {
			continue
		}
		entries := map[string]cty.Value{}
		if at.IsSet() && at.Value().LengthInt() > 0 {
			entries = at.Value().AsValueMap()
		}
		for key, mark := range m.byKey() {
			if *mark != "" {
				entries[key] = cty.StringVal(*mark)
			}
		}
		for key, part := range m.origin.Parts(marks.LabelWidth) {
			entries[key] = cty.StringVal(part)
		}
		object = attr.With(object, path, cty.MapVal(entries))
	}
	return object
}

// takeMarks moves the marks out of an object. A map left empty is null if it is null in like,
// unless it is computed: the SDK would plan an update to fill that in.
func takeMarks(object, like cty.Value, paths []string, attributes map[string]*schema.Schema) (_ cty.Value, found markSet) {
	for _, path := range paths {
		at := attr.At(object, path)
		if !at.IsSet() {
			continue
		}
		entries := at.Value().AsValueMap()
		before := len(entries)
		for key, mark := range found.byKey() {
			if value, ok := entries[key]; ok {
				*mark = attr.NewConfig(value).String()
				delete(entries, key)
			}
		}
		found.origin = cmp.Or(found.origin, marks.OriginIn(at.StringMap()))
		maps.DeleteFunc(entries, func(key string, _ cty.Value) bool { return marks.IsOrigin(key) })
		switch {
		case len(entries) == before:
		case len(entries) > 0:
			object = attr.With(object, path, cty.MapVal(entries))
		case attr.At(like, path).IsUnset() && !like.IsNull() && !attr.SchemaAt(attributes, path).Computed:
			object = attr.With(object, path, cty.NullVal(at.Value().Type()))
		default:
			object = attr.With(object, path, cty.MapValEmpty(cty.String))
		}
	}
	return object, found
}
