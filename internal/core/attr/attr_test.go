package attr

import (
	"testing"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	unset, unknown = cty.NullVal(cty.String), cty.UnknownVal(cty.String)
	attributes     = map[string]*schema.Schema{"meta": OptionalBlock("", map[string]*schema.Schema{
		"note": {Type: schema.TypeString, Optional: true},
		"uid":  Computed(schema.TypeString, ""),
	})}
)

func meta(note, uid cty.Value) cty.Value {
	return cty.ObjectVal(map[string]cty.Value{"note": note, "uid": uid})
}

func object(blocks ...cty.Value) cty.Value {
	list := cty.ListValEmpty(meta(unset, unset).Type())
	if len(blocks) > 0 {
		list = cty.ListVal(blocks)
	}
	return cty.ObjectVal(map[string]cty.Value{"meta": list})
}

func TestPathsStepThroughTheFirstBlock(t *testing.T) {
	filled := With(object(), "meta.note", cty.StringVal("a"))
	assert.True(t, filled.RawEquals(object(meta(cty.StringVal("a"), unset))))
	assert.Equal(t, "meta[0].note", At(filled, "meta.note").Name())
	assert.True(t, At(object(), "meta.note").IsUnset())
	assert.True(t, At(filled, "meta.absent").IsUnset())
	assert.False(t, At(cty.UnknownVal(filled.Type()), "meta.note").Known())
	assert.Empty(t, At(cty.NullVal(filled.Type()), "meta.note").String())
}

func TestSameTakesNullForZeroAndNothingForUnknown(t *testing.T) {
	a, empty := cty.StringVal("a"), cty.StringVal("")
	for name, c := range map[string]struct {
		a, b            cty.Value
		same, arguments bool
	}{
		"null and empty":            {object(meta(unset, a)), object(meta(empty, a)), true, true},
		"another computed value":    {object(meta(a, a)), object(meta(a, unknown)), false, true},
		"another argument":          {object(meta(a, a)), object(meta(empty, a)), false, false},
		"an unknown argument":       {object(meta(unknown, a)), object(meta(unknown, a)), false, false},
		"no block and an empty one": {object(), object(meta(unset, unset)), false, false},
		"one block more":            {object(meta(a, a)), object(meta(a, a), meta(a, a)), false, false},
	} {
		assert.Equal(t, c.same, Same(c.a, c.b), name)
		assert.Equal(t, c.arguments, SameArguments(c.a, c.b, attributes), name)
	}
	assert.True(t, Same(cty.SetVal([]cty.Value{meta(unset, a), meta(a, a)}), cty.SetVal([]cty.Value{meta(a, a), meta(empty, a)})))
	assert.False(t, Same(cty.MapVal(map[string]cty.Value{"key": empty}), cty.MapValEmpty(cty.String)), "an entry with no value is an entry")
}

func TestComputedValuesAreBlankedAtAnyDepth(t *testing.T) {
	a := cty.StringVal("a")
	assert.True(t, Arguments(object(meta(a, a)), attributes).RawEquals(object(meta(a, unset))))
	assert.True(t, ComputedAsUnknown(object(meta(a, a)), attributes).RawEquals(object(meta(a, unknown))))
	assert.True(t, Arguments(object(), attributes).RawEquals(object()))
}

func TestBlockGivesZerosForWhatIsAbsent(t *testing.T) {
	b := Block{"empty": []any{nil}, "one": List(Block{"n": 3, "tags": Map(map[string]string{"a": "b"})})}
	assert.True(t, b.Has("empty"))
	assert.Zero(t, b.Block("empty").Int("n"))
	assert.Zero(t, b.Block("absent").Block("deeper").String("s"))
	assert.Equal(t, 3, b.Block("one").Int("n"))
	assert.Equal(t, map[string]string{"a": "b"}, b.Block("one").StringMap("tags"))
}

func TestArgumentComesBeforeItsVariable(t *testing.T) {
	t.Setenv("ATTR_TEST", " TRUE\r\n")
	assert.Equal(t, "TRUE", NewConfig(unset).OrEnv("ATTR_TEST"))
	assert.Equal(t, "token", NewConfig(cty.StringVal("\ufefftoken\n")).OrEnv("ATTR_TEST"))
	for argument, want := range map[cty.Value]bool{cty.NullVal(cty.Bool): true, cty.False: false} {
		got, err := NewConfig(argument).BoolOrEnv("ATTR_TEST")
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestServerItemsComeInTheUsersOrder(t *testing.T) {
	assert.Equal(t, []string{"c", "a", "b"}, InOrderOf([]string{"a", "b", "c"}, []string{"c", "gone", "a"}, func(s string) string { return s }))
}
