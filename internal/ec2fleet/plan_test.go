package ec2fleet

import (
	"sync"
	"testing"

	"github.com/hashicorp/go-cty/cty"
	ctyjson "github.com/hashicorp/go-cty/cty/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/sdkfix"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
)

func planOfCreate(t *testing.T, fleet lifecycle.Type, meta any, tags cty.Value) (tfvalue.Change, error) {
	r := sdkfix.New(fleet, fleet.Resource(), func() any { return meta })
	config, err := ctyjson.Unmarshal([]byte(`{
		"launch_template_config": [{"launch_template_specification": [{"launch_template_name": "workers", "version": "1"}]}],
		"target_capacity_specification": [{"default_target_capacity_type": "spot", "total_target_capacity": 2}],
		"timeouts": {"create": "3m"}
	}`), r.Null().Type())
	require.NoError(t, err)
	config = attr.With(config, tagsKey, tags)
	plan, diags := r.Plan(t.Context(), tfvalue.Change{Prior: r.Null(), Planned: config, Config: config})
	return plan, diags.Err()
}

func withRules(rules aws.TagRules) *lifecycle.Meta {
	connect := sync.OnceValues(func() (any, error) { return &aws.Client{Tags: rules}, nil })
	return &lifecycle.Meta{Clients: map[string]func() (any, error){aws.System: connect}}
}

func team(value cty.Value) cty.Value { return cty.MapVal(map[string]cty.Value{"team": value}) }

func TestPlanOfACreateFollowsTheProvidersTagRules(t *testing.T) {
	tags := team(cty.StringVal("web"))
	plan, err := planOfCreate(t, FleetType(), withRules(aws.TagRules{Defaults: map[string]string{"site": "a"}}), tags)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"site": "a", "team": "web"}, attr.At(plan.Planned, tagsAllKey).StringMap())

	_, err = planOfCreate(t, FleetType(), withRules(aws.TagRules{IgnoredKeys: []string{"team"}}), tags)
	require.ErrorContains(t, err, "covered by the provider's ignore_tags")
}
