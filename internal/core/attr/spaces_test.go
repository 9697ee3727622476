package attr

import (
	"testing"

	"github.com/hashicorp/go-cty/cty"
	ctyjson "github.com/hashicorp/go-cty/cty/json"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTrimmedSparesFreeTextAndStoredSpellings(t *testing.T) {
	text := &schema.Schema{Type: schema.TypeString, Optional: true}
	r := &schema.Resource{Schema: map[string]*schema.Schema{
		"class": text, "old": text, "script": text, "description": text,
		"secret": {Type: schema.TypeString, Optional: true, Sensitive: true},
		"tags":   {Type: schema.TypeMap, Optional: true, Elem: StringElem()},
		"pool":   OptionalBlock("", map[string]*schema.Schema{"groups": {Type: schema.TypeSet, Optional: true, Elem: StringElem()}}),
	}}
	value := func(json string) cty.Value {
		v, err := ctyjson.Unmarshal([]byte(json), r.CoreConfigSchema().ImpliedType())
		require.NoError(t, err)
		return v
	}
	const free = `"script": "a\nb\n", "description": "d\n", "secret": "s ", "tags": {"k": "v "}`
	got := Trimmed(value(`{"class": " small\r\n", "old": "x\n", "pool": [{"groups": ["a ", "a", "b\n"]}], `+free+`}`), value(`{"old": "x "}`), r.Schema)
	assert.True(t, got.RawEquals(value(`{"class": "small", "old": "x ", "pool": [{"groups": ["a", "b"]}], `+free+`}`)), got.GoString())
}
