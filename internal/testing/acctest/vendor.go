package acctest

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// VendorBlock is a block in the output of `terraform providers schema -json`.
type VendorBlock struct {
	Attributes map[string]struct{ Required, Optional, Sensitive bool }
	Blocks     map[string]struct {
		Block VendorBlock
	} `json:"block_types"`
}

// HasVendorAttributes checks that a resource has each attribute and block of a
// vendor's type, as required, settable and sensitive as there, but for the named paths.
func HasVendorAttributes(t *testing.T, ours *schema.Resource, file, vendorType string, except ...string) {
	t.Helper()
	var vendor struct{ Resources map[string]VendorBlock }
	require.NoError(t, json.Unmarshal(Shared(t, file), &vendor))
	require.Contains(t, vendor.Resources, vendorType)
	compareBlock(t, "", ours.Schema, vendor.Resources[vendorType], append(except, "id", "timeouts"))
}

func compareBlock(t *testing.T, prefix string, ours map[string]*schema.Schema, vendor VendorBlock, except []string) {
	t.Helper()
	present := func(name string) bool {
		return !slices.Contains(except, prefix+name) && assert.NotNil(t, ours[name], "%s%s is missing", prefix, name)
	}
	for name, theirs := range vendor.Attributes {
		if present(name) {
			assert.Equal(t, theirs.Required, ours[name].Required, "%s%s: required", prefix, name)
			assert.Equal(t, theirs.Optional, ours[name].Optional, "%s%s: optional", prefix, name)
			assert.True(t, ours[name].Sensitive || !theirs.Sensitive, "%s%s: sensitive", prefix, name)
		}
	}
	for name, theirs := range vendor.Blocks {
		if present(name) {
			nested, ok := ours[name].Elem.(*schema.Resource)
			require.True(t, ok, "%s%s is not a block", prefix, name)
			compareBlock(t, prefix+name+".", nested.Schema, theirs.Block, except)
		}
	}
}
