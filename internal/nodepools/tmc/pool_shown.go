package tmc

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
)

// Unshown names the attributes that differ between from and to, and for which
// got does not have the new value. All three are flattened blocks.
func Unshown(from, to, got attr.Block) []string {
	before, wanted, shown := leaves(from), leaves(to), leaves(got)
	changed := maps.Clone(before)
	maps.Copy(changed, wanted)

	var paths []string
	for path := range changed {
		if before[path] != wanted[path] && shown[path] != wanted[path] {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// unshownInPool compares in the order of to, since the server may sort a list.
func unshownInPool(from, to, got *api.Pool) []string {
	settable := func(p *api.Pool) attr.Block {
		meta := api.Meta{Description: p.Meta.Description, Labels: p.Meta.Labels, Annotations: p.Meta.Annotations}
		return attr.Block{
			MetaKey: attr.List(FlattenMeta(OwnMeta(meta, to.Meta))),
			specKey: attr.List(flattenSpec(OwnSpec(p.Spec, to.Spec))),
		}
	}
	return Unshown(settable(from), settable(to), settable(got))
}

// leaves maps the path of each value that is set to its text.
func leaves(root attr.Block) map[string]string {
	all := map[string]string{}
	var walk func(prefix string, b attr.Block)
	walk = func(prefix string, b attr.Block) {
		for key, value := range b {
			switch value.(type) {
			case []any:
				for i, nested := range b.Blocks(key) {
					walk(fmt.Sprintf("%s%s[%d].", prefix, key, i), nested)
				}
			case map[string]any:
				for name, text := range b.StringMap(key) {
					all[fmt.Sprintf("%s%s[%q]", prefix, key, name)] = strconv.Quote(text)
				}
			default:
				if value != "" && value != 0.0 {
					all[prefix+key] = fmt.Sprint(value)
				}
			}
		}
	}
	walk("", root)
	return all
}
