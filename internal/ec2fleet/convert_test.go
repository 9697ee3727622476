package ec2fleet

import (
	"encoding/json"
	"testing"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/listing"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simec2 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestFleetHasTheVendorsAttributes(t *testing.T) {
	// The vendor lets these be set and then sends none of them. Here they are read-only.
	readOnly := []string{stateKey, fulfilledKey, fulfilledOnDemandKey, tagsAllKey}
	for key := range fleetSchema()[instanceSetKey].Elem.(*schema.Resource).Schema {
		readOnly = append(readOnly, instanceSetKey+"."+key)
	}
	require.Len(t, readOnly, 8)
	acctest.HasVendorAttributes(t, resourceFleet(), "schemas/aws.json", "aws_ec2_fleet", readOnly...)
	for _, key := range readOnly[:4] {
		assert.True(t, fleetSchema()[key].Computed, key)
	}
}

func drawOverride(t *rapid.T) aws.Override {
	bound := rapid.Ptr(rapid.SampledFrom([]float64{0, 1, 8}), true)
	o := aws.Override{
		InstanceType: rapid.SampledFrom([]string{"m5.large", "c6i.large"}).Draw(t, "type"),
		MaxPrice:     rapid.SampledFrom([]string{"", "0.5", "0.500000"}).Draw(t, "price"),
		Priority:     bound.Draw(t, "priority"),
	}
	if rapid.Bool().Draw(t, "by attributes") {
		o.InstanceType, o.InstanceRequirements = "", &aws.Requirements{
			BareMetal:        rapid.SampledFrom(append([]string{""}, inclusions...)).Draw(t, "metal"),
			SpotOverLowest:   rapid.SampledFrom([]int{0, 100, 7}).Draw(t, "spot"),
			CPUManufacturers: rapid.Permutation([]string{"amd", "intel"}).Draw(t, "cpus"),
		}
		for _, f := range rangeFields(o.InstanceRequirements) {
			*f.value = aws.Range{Min: bound.Draw(t, "min"), Max: bound.Draw(t, "max")}
		}
	}
	return o
}

func TestTemplatesSurviveStateAndKeepItsOrder(t *testing.T) {
	r := resourceFleet()
	stored := func(t *rapid.T, configs []aws.TemplateConfig, prior attr.Block) attr.Block {
		d := r.Data(nil)
		require.NoError(t, d.Set(templatesKey, flattenTemplates(configs, prior)))
		return attr.Values(d, templatesKey)
	}
	acctest.Property(t, func(t *rapid.T) {
		configs := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) aws.TemplateConfig {
			return aws.TemplateConfig{Template: aws.Template{Name: "workers", Version: "1"}, Overrides: rapid.SliceOfN(rapid.Custom(drawOverride), 0, 3).Draw(t, "overrides")}
		}), 1, 2).Draw(t, "configs")
		state := stored(t, configs, nil)
		require.Equal(t, templatesPrint(configs), templatesPrint(expandTemplates(state)))

		shuffled := rapid.Permutation(configs).Draw(t, "order")
		for i := range shuffled {
			shuffled[i].Overrides = rapid.Permutation(shuffled[i].Overrides).Draw(t, "order")
		}
		require.Equal(t, expandTemplates(state), expandTemplates(stored(t, shuffled, state)))
	})
}

func TestOverrideChangedElsewhereKeepsItsPlace(t *testing.T) {
	written := []attr.Block{{instanceTypeKey: "z"}, {instanceTypeKey: "a"}, {instanceTypeKey: "m"}}
	live := []aws.Override{{InstanceType: "a"}, {InstanceType: "b"}, {InstanceType: "m"}, {InstanceType: "z", WeightedCapacity: 2}}
	var order []string
	for _, b := range (attr.Block{"": flattenOverrides(live, written)}).Blocks("") {
		order = append(order, b.String(instanceTypeKey)+formatNumber(b.Float(weightKey)))
	}
	assert.Equal(t, []string{"z2", "a0", "m0", "b0"}, order)
}

func TestReplyWithEveryOptionalPartAbsent(t *testing.T) {
	for _, configs := range [][]aws.TemplateConfig{nil, {{}}, {{Overrides: []aws.Override{{}, {InstanceRequirements: &aws.Requirements{}}}}}} {
		d := resourceFleet().Data(nil)
		require.NoError(t, flattenFleet(&aws.Fleet{Spec: aws.Spec{LaunchTemplateConfigs: configs}, Instances: []aws.Launched{{}}}, nil).Store(d))
		assert.Equal(t, []any{0, lowestPrice, len(configs)}, []any{d.Get(targetKey + ".0." + totalKey), d.Get(spotOptionsKey + ".0." + strategyKey), d.Get(templatesKey + ".#")})
	}
}

func TestVendorStateKeepsZeroAndUnsetApart(t *testing.T) {
	var state attr.Block
	require.NoError(t, json.Unmarshal([]byte(`{"launch_template_config": [{"override": [
		{"priority": 0, "instance_requirements": [{"accelerator_count": [{"min": 0, "max": 0}]}]},
		{"priority": 2, "instance_requirements": [{"accelerator_count": [{"min": 1, "max": 0}]}]},
		{"priority": null, "instance_requirements": [{"accelerator_count": [{"min": 1, "max": 4}]}]}]}]}`), &state))
	FleetType().Vendor.Adapt(state)
	var got []any
	for _, o := range state.Block(templatesKey).Blocks(overrideKey) {
		got = append(got, o[priorityKey], o.Block(requirementsKey).Block(acceleratorCountKey)[maxKey])
	}
	assert.Equal(t, []any{"", "0", "2", "", "", "4"}, got)
}

func TestListFollowsEveryPage(t *testing.T) {
	server := acctest.StartSim(t, sim.Options{})
	api := simec2.New(server.Server)
	api.Seed()
	api.Switch(func(s *simec2.Switches) { s.PageSize = 2 })
	for name, value := range server.Env() {
		t.Setenv(name, value)
	}
	c, err := aws.New(t.Context(), aws.Config{}, client.Options{})
	require.NoError(t, err)
	create := func(region, fleetType string, tags map[string]string) string {
		fleet, err := c.CreateFleet(t.Context(), region, aws.Spec{
			Type: fleetType, Target: aws.Target{Total: 1, DefaultType: spot}, LaunchTemplateConfigs: []aws.TemplateConfig{{Template: aws.Template{Name: "workers", Version: "1"}}},
		}, tags)
		require.NoError(t, err)
		return fleet.ID
	}
	want := []listing.Object{{ID: create(c.Region, aws.Request, map[string]string{"Name": "web"}), Name: "web"}}
	for _, id := range []string{create(c.Region, aws.Maintain, nil), create(c.Region, aws.Maintain, nil)} {
		want = append(want, listing.Object{ID: id, Name: id})
	}
	create("eu-west-1", aws.Maintain, nil)
	_, err = c.DeleteFleet(t.Context(), aws.Ref{Region: c.Region, ID: create(c.Region, aws.Maintain, nil)}, false)
	require.NoError(t, err)

	meta := &lifecycle.Meta{Clients: map[string]func() (any, error){aws.System: func() (any, error) { return c, nil }}} //nolint:unparam // Meta sets the signature.
	found, err := FleetType().List(t.Context(), meta, listing.Scope{})
	require.NoError(t, err)
	assert.ElementsMatch(t, want, found)
	found, err = FleetType().List(t.Context(), meta, listing.Scope{Cluster: "demo"})
	require.NoError(t, err)
	assert.Empty(t, found)
}
