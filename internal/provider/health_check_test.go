package provider

import (
	"maps"
	"testing"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
)

type checkArguments map[string]cty.Value

func checkBlocks(all ...checkArguments) attr.Config {
	var blocks []cty.Value
	for _, given := range all {
		block := attr.Blank(healthCheckSchema().Elem.(*schema.Resource).CoreConfigSchema().ImpliedType()).AsValueMap()
		block["name"], block["url"] = cty.StringVal("app"), cty.StringVal("http://127.0.0.1:1")
		maps.Copy(block, given)
		blocks = append(blocks, cty.ObjectVal(block))
	}
	return attr.NewConfig(cty.ListVal(blocks))
}

func TestHealthCheckThatCouldNeverWorkIsRefused(t *testing.T) {
	up := cty.StringVal("up")
	for refusal, blocks := range map[string][]checkArguments{
		"query needs min or max":   {{"query": up}},
		"min and max need query":   {{"max": cty.Zero}},
		"min is above max":         {{"query": up, "min": cty.NumberIntVal(1), "max": cty.Zero}},
		"must be the token alone":  {{"token": cty.StringVal("Bearer hidden")}},
		"cannot hold a user name":  {{"url": cty.StringVal("https://me:hidden@example.com")}},
		"must be an http or https": {{"url": cty.StringVal("ftp://example.com?key=hidden")}},
		"holds no certificate":     {{"ca_certificate": cty.StringVal("ca.pem")}},
		"more than one":            {{}, {"name": cty.StringVal("app\n")}},
	} {
		_, err := healthChecks(checkBlocks(blocks...), "test")
		require.ErrorContains(t, err, refusal)
		assert.NotContains(t, err.Error(), "hidden")
	}
}

func TestHealthCheckIsFoundByName(t *testing.T) {
	named, err := healthChecks(checkBlocks(
		checkArguments{"query": cty.StringVal("errors"), "max": cty.Zero},
		checkArguments{"name": cty.StringVal("later"), "url": cty.UnknownVal(cty.String)},
	), "test")
	require.NoError(t, err)
	check, err := named("app")
	require.NoError(t, err)
	assert.Equal(t, 10*time.Second, check.Interval)
	_, err = named("later")
	require.ErrorIs(t, err, lifecycle.ErrUnknownConfig)
	_, err = named("ap")
	require.ErrorContains(t, err, `are named ["app" "later"]`)
}
