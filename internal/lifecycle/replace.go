package lifecycle

import (
	"context"
	"reflect"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/mitchellh/copystructure"
)

// The SDK copies a resource's whole schema before each CustomizeDiff, which is a
// third of a plan's CPU, only so that ResourceDiff.ForceNew may edit it. The copies
// share their entries instead; the linter forbids that method, and [Replace] stands in.
func init() {
	copystructure.ShallowCopiers[reflect.TypeFor[*schema.Schema]()] = struct{}{}
}

type replacedKey struct{}

// Replace, in a CustomizeDiff, says that the change of a key such as "spec.0.name" replaces the object.
func Replace(ctx context.Context, key string) {
	keys := ctx.Value(replacedKey{}).(*[]string)
	*keys = append(*keys, key)
}

// CollectReplaced returns the context of a plan in which [Replace] adds to keys.
func CollectReplaced(ctx context.Context, keys *[]string) context.Context {
	return context.WithValue(ctx, replacedKey{}, keys)
}
