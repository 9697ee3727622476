package provider

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/listing"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simpf9 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

type pf9VendorAttributes map[string]struct {
	Type                          any
	Required, Optional, Sensitive bool
	Nested                        *struct{ Attributes pf9VendorAttributes } `json:"nested_type"`
}

func TestPlatform9HasTheVendorsAttributes(t *testing.T) {
	var vendor struct {
		Resources   map[string]struct{ Attributes pf9VendorAttributes }
		DataSources map[string]struct{ Attributes pf9VendorAttributes } `json:"data_sources"`
	}
	require.NoError(t, json.Unmarshal(acctest.Shared(t, "schemas/pf9.json"), &vendor))
	absent := []string{"pf9_cluster.id", "pf9_cluster.addons.phase", "data.pf9_clusters.id", "data.pf9_nodes.id", "data.pf9_nodepools.id", "data.pf9_hosts.id"}
	otherMode := []string{
		"pf9_cluster.custom_registry.url", "pf9_cluster.etcd_backup.interval.backup_interval",
		"data.pf9_cluster.id", "data.pf9_cluster.name", "data.pf9_nodes.filter.name", "data.pf9_nodes.filter.values",
	}
	types := map[any]schema.ValueType{
		"string": schema.TypeString, "bool": schema.TypeBool, "number": schema.TypeInt, "list": schema.TypeList, "set": schema.TypeSet, "map": schema.TypeMap,
	}

	var compare func(prefix string, ours map[string]*schema.Schema, theirs pf9VendorAttributes)
	compare = func(prefix string, ours map[string]*schema.Schema, theirs pf9VendorAttributes) {
		for name, want := range theirs {
			path, got := prefix+"."+name, ours[name]
			if slices.Contains(absent, path) || !assert.NotNil(t, got, path) {
				continue
			}
			if !slices.Contains(otherMode, path) {
				assert.Equal(t, []bool{want.Required, want.Optional}, []bool{got.Required, got.Optional}, path)
			}
			assert.True(t, got.Sensitive || !want.Sensitive, path)
			if collection, ok := want.Type.([]any); ok {
				want.Type = collection[0]
			}
			if want.Nested == nil {
				assert.Equal(t, types[want.Type], got.Type, path)
			} else {
				compare(path, got.Elem.(*schema.Resource).Schema, want.Nested.Attributes)
			}
		}
	}
	p := New("test")
	compare("pf9_cluster", p.ResourcesMap["fleetpool_pf9_cluster"].Schema, vendor.Resources["pf9_cluster"].Attributes)
	require.Len(t, vendor.DataSources, 8)
	for name, source := range vendor.DataSources {
		compare("data."+name, p.DataSourcesMap["fleetpool_"+name].Schema, source.Attributes)
	}
}

func TestPlatform9BlockWinsOverTheEnvironment(t *testing.T) {
	none := attr.NewConfig(cty.NullVal(cty.DynamicPseudoType))
	assert.False(t, pf9System().inEnvironment())
	t.Setenv("DU_USERNAME", "ops\r\n")
	_, err := pf9Config(none)
	require.EqualError(t, err, "the login needs account_url (or DU_FQDN) and password (or DU_PASSWORD)")

	t.Setenv("DU_FQDN", "Acme.Example.com/\n")
	t.Setenv("DU_PASSWORD", " pass \r\n")
	assert.True(t, pf9System().inEnvironment())
	settings := func(block attr.Config) []string {
		config, err := pf9Config(block)
		require.NoError(t, err)
		return []string{config.AccountURL.String(), config.Username, config.Password, config.Tenant, config.Region}
	}
	assert.Equal(t, []string{"https://acme.example.com", "ops", " pass ", "service", "RegionOne"}, settings(none))

	t.Setenv("DU_TENANT", "dev")
	t.Setenv("DU_REGION", "West")
	block := cty.ObjectVal(map[string]cty.Value{"account_url": cty.StringVal("http://127.0.0.1:1"), "password": cty.StringVal("p"), "region": cty.StringVal("East")})
	assert.Equal(t, []string{"http://127.0.0.1:1", "ops", "p", "dev", "East"}, settings(attr.NewConfig(block)))

	t.Setenv("DU_FQDN", "https://ops:secret@acme.example.com")
	_, err = pf9Config(none)
	require.ErrorContains(t, err, "account_url (or DU_FQDN) must be")
	assert.NotContains(t, err.Error(), "secret")
}

func TestPlatform9ListHoldsWhatCanBeImported(t *testing.T) {
	server := acctest.StartSim(t, sim.Options{})
	api := simpf9.New(server.Server)
	for name, value := range server.Env() {
		t.Setenv(name, value)
	}
	var want []listing.Object
	for i := range 130 {
		name := "c" + strings.Repeat("x", i)
		want = append(want, listing.Object{ID: api.AddCluster(simpf9.Service, simpf9.Cluster{Fields: simpf9.Fields{"name": name}}), Name: name})
	}
	api.AddCluster(api.AddProject("dev"), simpf9.Cluster{Fields: simpf9.Fields{"name": "elsewhere"}})

	meta := configure([]system{pf9System()}, attr.NewConfig(cty.EmptyObjectVal), "test")
	for scope, want := range map[string][]listing.Object{"": want, "cx": want[1:2], want[2].ID: want[2:3], "elsewhere": {}} {
		got, err := pf9System().types[0].List(t.Context(), meta, listing.Scope{Cluster: scope})
		require.NoError(t, err)
		assert.Equal(t, want, got, scope)
	}
}
