package rosa_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/listing"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools/rosa"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simocm "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestDataSourcesReadPoolsAndMachineTypes(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.addConsolePools()
		f.ocm.Switch(func(s *simocm.Switches) { s.PageSize = 7 })
		data := func(resource, label, cluster, key, name string) string {
			return fmt.Sprintf("data %q %q {\ncluster = %q\n%s = %q\n}\n", resource, label, cluster, key, name)
		}
		f.use(data(rosa.ClassicName, "a", "byo", "id", "spot"), data(rosa.ClassicName, "b", "multi", "name", "own"),
			data(rosa.HostedName, "c", "hosted", "name", "base"), `data "fleetpool_rosa_machine_types" "all" {}`).Apply()
		f.holds("data."+rosa.ClassicName+".a", map[string]any{
			"name": "spot", "replicas": 3, "availability_zone": zones[1], "subnet_id": "subnet-0b1", "max_spot_price": 0.1,
			"taints.0.schedule_type": "NoSchedule", "aws_tags": map[string]any{"team": "x"},
		})
		f.holds("data."+rosa.ClassicName+".b", map[string]any{"id": "own", "replicas": nil, "min_replicas": 0, "max_replicas": 6})
		f.holds("data."+rosa.HostedName+".c", map[string]any{
			"ready": true, "status.0.current_replicas": 2, "version": "4.17.5", "aws_node_pool.0.instance_type": "m6i.xlarge", "autoscaling.0.enabled": false,
			"management.0.type": "Replace", "management.0.max_surge": "1",
		})
		f.holds("data."+rosa.MachineTypesName+".all", map[string]any{
			"items.23.id": "r6i.xlarge", "items.23.cpu": 4, "items.23.memory": 32 << 30, "items.23.memory_gib": 32, "items.23.category": "memory_optimized", "items.24": nil,
		})

		f.ocm.Switch(func(s *simocm.Switches) { s.WrongKindNotFound = true })
		f.use(data(rosa.HostedName, "c", "hosted", "name", "nope"), data(rosa.HostedName, "d", "multi", "name", "base")).
			PlanFails("Node pool with id 'nope' not found", "is a classic cluster")
	})
}

func TestExamplesApplyToTheSeededSimulator(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.ocm.Seed()
		paths, err := filepath.Glob(filepath.Join(acctest.Root(), "examples", "*", "fleetpool_rosa_*", "*.tf"))
		require.NoError(t, err)
		for i, path := range paths {
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			f.WriteFile(fmt.Sprintf("example%d.tf", i), string(text))
		}
		f.Apply()
		assert.Equal(t, []string{"batch", "worker"}, f.ocm.Pools("classic"))
		assert.Equal(t, []string{"web", "workers"}, f.ocm.Pools("hcp"))
		assert.Contains(t, f.Output("large_memory_types"), "r6i.2xlarge")
		f.PlansNothing()
	})
}

func TestListFindsEveryPoolOfItsKindInScope(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.ocm.Switch(func(s *simocm.Switches) { s.PageSize = 2 })
		f.addCluster(simocm.Cluster{ID: "c1", Name: "shop", Hosted: true})
		for _, name := range []string{"a", "b", "c", "d"} {
			f.ocm.AddNodePool("c1", nodePool(name, 1))
		}
		base, err := url.Parse(f.PlainURL)
		require.NoError(t, err)
		config := ocm.Config{URL: base, Login: ocm.Login{TokenURL: base.JoinPath(simocm.TokenPath), ClientID: simocm.ClientID, ClientSecret: simocm.ClientSecret}}
		connect := func() (any, error) { return ocm.New(config, client.Options{}), nil } //nolint:unparam // Meta sets the signature.
		meta := &lifecycle.Meta{Clients: map[string]func() (any, error){ocm.System: connect}}
		list := func(kind int, cluster string) (ids []string, err error) {
			found, err := rosa.Types()[kind].List(t.Context(), meta, listing.Scope{Cluster: cluster})
			for _, listed := range found {
				ids = append(ids, listed.ID+" in "+listed.Cluster)
			}
			return ids, err
		}

		shop := []string{"c1,a in shop", "c1,b in shop", "c1,base in shop", "c1,c in shop", "c1,d in shop"}
		for cluster, want := range map[string][]string{"": append(shop[:5:5], "hosted,base in hosted"), "shop": shop, "c1": shop, "multi": nil} {
			found, err := list(1, cluster)
			require.NoError(t, err)
			assert.Equal(t, want, found, cluster)
		}

		f.inject(sim.Fault{Kind: sim.Error, Path: "multi/machine_pools", Status: http.StatusForbidden})
		found, err := list(0, "")
		require.ErrorContains(t, err, "cluster multi")
		assert.Equal(t, []string{"byo,base in byo", "single,base in single"}, found)
	})
}

type vendorAttributes struct {
	Attributes map[string]struct {
		Required, Optional bool
		Nested             vendorAttributes `json:"nested_type"`
	}
}

func TestEveryVendorAttributeIsThere(t *testing.T) {
	var vendor struct {
		Resources   map[string]vendorAttributes
		DataSources map[string]vendorAttributes `json:"data_sources"`
	}
	require.NoError(t, json.Unmarshal(acctest.Shared(t, "schemas/rhcs.json"), &vendor))

	var compare func(path string, ours *schema.Resource, theirs vendorAttributes, arguments bool)
	compare = func(path string, ours *schema.Resource, theirs vendorAttributes, arguments bool) {
		require.NotEmpty(t, theirs.Attributes, path)
		for name, their := range theirs.Attributes {
			our := ours.Schema[name]
			if name == "id" || !assert.NotNil(t, our, "%s.%s", path, name) {
				continue
			}
			if arguments {
				assert.Equal(t, their.Required || their.Optional, our.Required || our.Optional, "%s.%s", path, name)
				assert.False(t, our.Required && !their.Required, "%s.%s", path, name)
			}
			if their.Nested.Attributes != nil {
				nested, ok := our.Elem.(*schema.Resource)
				require.True(t, ok, "%s.%s", path, name)
				compare(path+"."+name, nested, their.Nested, arguments)
			}
		}
	}
	for _, pools := range rosa.Types()[:2] {
		compare(pools.Name, pools.Resource(), vendor.Resources[pools.Vendor.Type], true)
		compare("data."+pools.Name, pools.DataSource(), vendor.DataSources[pools.Vendor.Type], false)
	}
}
