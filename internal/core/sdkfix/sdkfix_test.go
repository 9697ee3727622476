package sdkfix

import (
	"context"
	"testing"

	"github.com/hashicorp/go-cty/cty"
	ctyjson "github.com/hashicorp/go-cty/cty/json"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/timeouts"
)

// newResource is a resource whose server has the one node "a", and refuses every update.
func newResource(t *testing.T) (*Resource, func(json string) cty.Value) {
	meta := attr.OptionalBlock("", map[string]*schema.Schema{
		"note": {Type: schema.TypeString, Optional: true},
		"size": {Type: schema.TypeInt, Optional: true},
		"uid":  attr.Computed(schema.TypeString, ""),
	})
	meta.Computed = true
	declared := &schema.Resource{
		Schema: map[string]*schema.Schema{
			"count":  {Type: schema.TypeInt, Optional: true},
			"waits":  {Type: schema.TypeBool, Optional: true, Default: true},
			"labels": {Type: schema.TypeMap, Optional: true, Elem: attr.StringElem()},
			"nodes":  {Type: schema.TypeSet, Optional: true, Elem: attr.StringElem()},
			"meta":   meta,
		},
		Timeouts: timeouts.Block(),
		CustomizeDiff: lifecycle.WithCall(func(_ context.Context, d *schema.ResourceDiff, call *lifecycle.Call) error {
			if d.HasChange("meta.0.size") {
				call.Replace("meta.0.size")
			}
			return nil
		}),
		ReadWithoutTimeout: func(_ context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
			return diag.FromErr(d.Set("nodes", []string{"a"}))
		},
		UpdateWithoutTimeout: func(_ context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
			d.Partial(true)
			return diag.Errorf("refused")
		},
	}
	r := New(lifecycle.Type{Name: "t", Resettable: []string{"meta"}}, declared, func() any { return nil })
	return r, func(json string) cty.Value {
		value, err := ctyjson.Unmarshal([]byte(json), r.Null().Type())
		require.NoError(t, err)
		return value
	}
}

func TestConfigurationTakesThePlannedValues(t *testing.T) {
	r, value := newResource(t)
	for name, c := range map[string]struct{ config, planned, want string }{
		"an ignored change":            {`{"count":3}`, `{"count":30}`, `{"count":30}`},
		"an ignored removal":           {`{}`, `{"count":30}`, `{"count":30}`},
		"an ignored addition":          {`{"count":3}`, `{}`, `{}`},
		"one ignored key":              {`{"labels":{"a":"1"}}`, `{"labels":{"a":"1","b":"2"}}`, `{"labels":{"a":"1","b":"2"}}`},
		"zero stays set":               {`{"count":0}`, `{}`, `{"count":0}`},
		"unset stays unset in a block": {`{"meta":[{"note":"new"}]}`, `{"meta":[{"note":"old","size":0,"uid":"u"}]}`, `{"meta":[{"note":"old"}]}`},
		"what the plan adds by itself": {`{"meta":[]}`, `{"waits":true,"meta":[{"note":"server's"}]}`, `{"meta":[]}`},
	} {
		got := r.ConfigAsPlanned(tfvalue.Change{Config: value(c.config), Planned: value(c.planned)}).Config
		assert.True(t, value(c.want).RawEquals(got), "%s: %#v", name, got)
	}
}

func TestReadFillsInMissingDefaults(t *testing.T) {
	r, value := newResource(t)
	for state, want := range map[string]bool{`{"id":"x"}`: true, `{"id":"x","waits":false}`: false} {
		read, diags := r.Read(t.Context(), &lifecycle.Call{}, tfvalue.Object{Value: value(state)})
		require.NoError(t, diags.Err())
		assert.Equal(t, cty.BoolVal(want), read.Value.GetAttr("waits"))
	}
}

func TestPlanShowsWhatTheSDKWouldMiss(t *testing.T) {
	r, value := newResource(t)
	const rest = `"id":"x","waits":true,"meta":[{"note":"n","size":0,"uid":"u"}]`
	prior := value(`{` + rest + `}`)
	plan := func(proposed string, private tfvalue.Private) tfvalue.Change {
		planned, diags := r.Plan(t.Context(), tfvalue.Change{Prior: prior, Planned: value(proposed), Config: value(proposed), Private: private})
		require.NoError(t, diags.Err())
		return planned
	}
	assert.Equal(t, "5m", attr.At(plan(`{`+rest+`,"timeouts":{"delete":"5m"}}`, nil).Planned, "timeouts.delete").String())
	assert.Equal(t, "meta.size", plan(`{"id":"x","meta":[{"note":"n","size":2}]}`, nil).Causes().String())

	const noBlock = `{"id":"x","meta":[]}`
	assert.True(t, prior.RawEquals(plan(noBlock, nil).Planned), "a block that was never configured is the server's")
	configured := r.RecordConfiguredBlocks(tfvalue.Change{Config: prior}, nil, false)
	cleared := plan(noBlock, configured)
	assert.Empty(t, attr.At(cleared.Planned, "meta.note").String())
	assert.True(t, wasConfigured(r.RecordConfiguredBlocks(cleared, nil, true), "meta"), "a reset that failed is still owed")
	assert.False(t, wasConfigured(r.RecordConfiguredBlocks(cleared, nil, false), "meta"))
}

func TestRefusedUpdateStoresNoPlannedSet(t *testing.T) {
	r, value := newResource(t)
	prior, planned := value(`{"id":"x","nodes":["a"]}`), value(`{"id":"x","nodes":["a","b"]}`)
	applied, diags := r.Apply(t.Context(), &lifecycle.Call{}, tfvalue.Change{Prior: prior, Planned: planned, Config: planned})
	require.ErrorContains(t, diags.Err(), "refused")
	assert.True(t, prior.GetAttr("nodes").RawEquals(applied.Value.GetAttr("nodes")))
}

func TestCollectionThatStaysEmptyIsPlannedAsStored(t *testing.T) {
	r, value := newResource(t)
	for stored, configured := range map[string]string{`{}`: `null`, `null`: `{}`} {
		prior, proposed := value(`{"id":"x","waits":true,"meta":[],"labels":`+stored+`}`), value(`{"id":"x","count":1,"meta":[],"labels":`+configured+`}`)
		plan, diags := r.Plan(t.Context(), tfvalue.Change{Prior: prior, Planned: proposed, Config: proposed})
		require.NoError(t, diags.Err())
		assert.True(t, prior.GetAttr("labels").RawEquals(plan.Planned.GetAttr("labels")), stored)
	}
}
