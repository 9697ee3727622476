// Package blockdiff names the attributes in which flattened blocks differ.
package blockdiff

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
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

// Changed names the attributes that differ between two flattened blocks.
func Changed(from, to attr.Block) []string { return Unshown(from, to, from) }

// leaves maps the path of each value that is set to its text.
func leaves(root attr.Block) map[string]string {
	all := map[string]string{}
	var walk func(prefix string, b attr.Block)
	walk = func(prefix string, b attr.Block) {
		for key, value := range b {
			switch value := value.(type) {
			case []any:
				for i, nested := range b.Blocks(key) {
					if text, ok := value[i].(string); ok {
						all[fmt.Sprintf("%s%s[%d]", prefix, key, i)] = strconv.Quote(text)
					}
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
