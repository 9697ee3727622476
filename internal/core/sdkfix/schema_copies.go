package sdkfix

import (
	"reflect"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/mitchellh/copystructure"
)

// Before each CustomizeDiff the SDK copies the whole schema, which took a third of a fleet's plan.
// Only ResourceDiff.ForceNew writes to that copy, and the linter forbids it, so the attributes can be shared.
func init() { copystructure.ShallowCopiers[reflect.TypeFor[*schema.Schema]()] = struct{}{} }
