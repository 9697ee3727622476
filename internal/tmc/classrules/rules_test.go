package classrules

import (
	"testing"

	"github.com/hashicorp/go-cty/cty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/classspec"
)

func rulesOf(t *testing.T, required bool, schemaText string) *Rules {
	t.Helper()
	variable := api.ClassVariable{Name: "v", Required: required}
	variable.Schema.Template.Raw = []byte(`{"openAPIV3Schema":` + schemaText + `}`)
	var class api.Class
	class.Spec.Variables = append(class.Spec.Variables, variable)
	rules, err := New(&class)
	require.NoError(t, err)
	return rules
}

func TestVariablesAreCheckedAsKubernetesWould(t *testing.T) {
	const fields = `"type":"object","required":["a","b"],"properties":{"a":{"type":"integer"},"b":{"type":"string","default":"x"}}`
	for _, c := range []struct{ schema, variables, fault string }{
		{`{"type":"string"}`, `{}`, "v is required"},
		{`{"type":"string"}`, `{"v":null}`, "v is required"},
		{`{"type":"string","default":"x"}`, `{}`, ""},
		{`{"type":"string","pattern":"^a"}`, `{"v":"b"}`, "v should match"},
		{`{"type":"string","maxLength":1}`, `{"v":"ab"}`, "at most 1"},
		{`{` + fields + `}`, `{"v":{"a":1.0}}`, ""},
		{`{` + fields + `}`, `{"v":{"a":1.5}}`, "v.a must be of type integer"},
		{`{` + fields + `}`, `{"v":{}}`, "v.a is required"},
		{`{"type":"array","items":{` + fields + `}}`, `{"v":[{"a":1,"c":1}]}`, "v[0].c is not defined"},
		{`{` + fields + `,"x-kubernetes-preserve-unknown-fields":true}`, `{"v":{"a":1,"c":1}}`, ""},
		{`{"type":"object","additionalProperties":{"type":"string"}}`, `{"v":{"any":1}}`, "v.any must be of type string"},
		{`{"x-kubernetes-int-or-string":true,"anyOf":[{"type":"integer"},{"type":"string"}]}`, `{"v":"20Gi"}`, ""},
		{`{"$ref":"#/elsewhere"}`, `{"v":1}`, ""},
	} {
		err := rulesOf(t, true, c.schema).CheckVariables(attr.NewConfig(cty.StringVal(c.variables)))
		if c.fault == "" {
			assert.NoError(t, err, c)
		} else {
			assert.ErrorContains(t, err, c.fault, c)
		}
	}
	assert.NoError(t, rulesOf(t, true, `{}`).CheckVariables(attr.NewConfig(cty.UnknownVal(cty.String))))
}

func TestImportLeavesOutDefaultsAndWhatTheClassDoesNotList(t *testing.T) {
	rules := rulesOf(t, false, `{"type":"array","items":{"type":"object","properties":{"n":{"type":"integer","default":2},"free":{"type":"object"}}}}`)
	served := classspec.ExpandVariables(`{"added":1,"v":[{"n":2,"added":1},{"n":3,"free":{"k":"v"}}]}`)
	assert.JSONEq(t, `{"v":[{},{"n":3,"free":{"k":"v"}}]}`, rules.Written(served).String())
}
