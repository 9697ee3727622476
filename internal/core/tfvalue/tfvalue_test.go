package tfvalue

import (
	"testing"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCausesTellKnownFromUnknown(t *testing.T) {
	spec := cty.ObjectVal(map[string]cty.Value{"class": cty.UnknownVal(cty.String), "zone": cty.StringVal("a")})
	inSpec := func(name string) *tftypes.AttributePath {
		return tftypes.NewAttributePath().WithAttributeName("spec").WithElementKeyInt(0).WithAttributeName(name)
	}
	c := Change{
		Config:  cty.ObjectVal(map[string]cty.Value{"id": cty.NullVal(cty.String), "spec": cty.ListVal([]cty.Value{spec})}),
		Replace: []*tftypes.AttributePath{inSpec("class"), tftypes.NewAttributePath().WithAttributeName("id")},
	}
	assert.Equal(t, Causes{{Name: "spec.class"}}, c.Causes())
	assert.False(t, c.Causes().Certain())

	c.Replace = append(c.Replace, inSpec("zone"), inSpec("class"))
	assert.True(t, c.Causes().Certain())
	assert.Equal(t, "spec.class, spec.zone", c.Causes().String())
}

func TestPrivateKeepsOtherEntries(t *testing.T) {
	for _, none := range []Private{nil, Private("null")} {
		assert.Equal(t, none, none.With("ours", 0))
		assert.JSONEq(t, `{"ours":1}`, string(none.With("ours", 1)))
	}
	both, n := Private(`{"sdk":{"a":1}}`).With("ours", 7), 0
	both.Load("ours", &n)
	assert.Equal(t, 7, n)
	assert.JSONEq(t, `{"sdk":{"a":1}}`, string(both.With("ours", 0)))
}

func TestAdviceGoesOnErrorsOnly(t *testing.T) {
	warning := Warning("careful", "why")
	require.NoError(t, warning.Err())
	both := append(warning, Errorf("failed %d times", 2)...).Advise("try %s", "again")
	require.EqualError(t, both.Err(), "failed 2 times\ntry again")
	assert.Equal(t, "why", both[0].Detail)
}

func TestConclusionKeepsTheCausesAndDropsTheAdvice(t *testing.T) {
	for summary, detail := range map[string]string{
		"it stopped:\n\n  - one\n  - two\n\nRevert it": "  - one\n  - two\n\nIt went back.",
		"it stopped:\n\nRevert it":                     "It went back.",
	} {
		concluded := Errorf("%s", summary).Advise("Apply again.").Conclude("It went %s.", "back")[0]
		assert.Equal(t, "it stopped:", concluded.Summary)
		assert.Equal(t, detail, concluded.Detail)
	}
}
