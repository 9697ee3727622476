package export

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/listing"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/advice"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

var awkward = rapid.Custom(func(t *rapid.T) string {
	pieces := []string{"$", "%", "{", "}", "${", "%{", `"`, "'", `\`, "`", "\n", "\r", "\t", " ", "for", "null", "a", "-", "池", "\u200b", "\x7f"}
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6).Draw(t, "pieces"), "")
})

func TestTextStaysTextInHCL(t *testing.T) {
	acctest.Property(t, func(t *rapid.T) {
		want := rapid.MapOfN(awkward, awkward, 1, 20).Draw(t, "labels")
		values := map[string]cty.Value{}
		for key, value := range want {
			values[key] = cty.StringVal(value)
		}
		text := hclwrite.Format(literal(cty.MapVal(values)).Bytes())
		expression, diags := hclsyntax.ParseExpression(text, "", hcl.InitialPos)
		require.Empty(t, diags, "%s", text)
		parsed, diags := expression.Value(nil)
		require.Empty(t, diags, "%s", text)
		got := map[string]string{}
		for key, value := range parsed.AsValueMap() {
			got[key] = value.AsString()
		}
		require.Equal(t, want, got, "%s", text)
	})
}

func TestTextStaysTextInTheShell(t *testing.T) {
	acctest.Property(t, func(t *rapid.T) {
		want := awkward.Draw(t, "id")
		got, err := exec.CommandContext(t.Context(), "sh", "-c", "printf %s "+advice.ShellQuote(want)).Output()
		require.NoError(t, err)
		require.Equal(t, want, string(got))
	})
}

func TestLabelsAreReadableUniqueAndStable(t *testing.T) {
	objects := []listing.Object{
		{ID: "m/p/demo/web", Cluster: "demo", Name: "web"},
		{ID: "m/p/demo/a-b", Cluster: "demo", Name: "a-b"},
		{ID: "m/q/demo/a.b", Cluster: "demo", Name: "A.b"},
		{ID: "1", Name: "1st"},
		{ID: "2", Name: "池"},
	}
	labelled := listing.Label(objects)
	labels := map[string]string{}
	for _, object := range labelled {
		assert.True(t, hclsyntax.ValidIdentifier(object.Label), object.Label)
		labels[object.Label] = object.ID
	}
	assert.Len(t, labels, len(objects))
	assert.Equal(t, "m/p/demo/web", labels["demo_web"])
	assert.Equal(t, "1", labels["_1st"])
	assert.Equal(t, labelled, listing.Label([]listing.Object{objects[4], objects[2], objects[3], objects[1], objects[0]}))
}
