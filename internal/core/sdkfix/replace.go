package sdkfix

import (
	"strconv"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// pathOf follows one of the SDK's dotted keys as far as a path can: to a value, a set or a map.
func pathOf(t cty.Type, key string) *tftypes.AttributePath {
	path := tftypes.NewAttributePath()
	for part := range strings.SplitSeq(key, ".") {
		switch index, err := strconv.Atoi(part); {
		case t.IsObjectType():
			path, t = path.WithAttributeName(part), t.AttributeType(part)
		case t.IsListType() && err == nil:
			path, t = path.WithElementKeyInt(index), t.ElementType()
		default:
			return path
		}
	}
	return path
}
