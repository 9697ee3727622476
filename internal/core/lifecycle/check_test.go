package lifecycle

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

func TestCheckNamesAllThatATypeLacks(t *testing.T) {
	r := &schema.Resource{Schema: map[string]*schema.Schema{
		"spec":   attr.OptionalBlock("", map[string]*schema.Schema{"count": {}}),
		ReadyKey: ReadySchema(),
	}}
	err := Type{Name: "t", Status: []string{"spec.phase"}, Size: &Size{Count: "spec.count", Autoscaled: "auto"}, Pool: &Pool{}}.Check(r)
	for _, lack := range []string{"Noun", "ID", "List", "Marks", "DefaultLimit", "an Importer", "both ready", "Size.Min", "Pool.MaxName", "an attribute at spec.phase", "an attribute at auto"} {
		assert.ErrorContains(t, err, "t needs "+lack)
	}
	assert.NotContains(t, err.Error(), "spec.count")
}
