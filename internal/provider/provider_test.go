package provider

import (
	"fmt"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"
	"github.com/hashicorp/terraform-plugin-testing/terraform"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestMain(m *testing.M) { acctest.Main(m) }

func TestSchemaIsValidAndDescribed(t *testing.T) {
	p := New("test")
	require.NoError(t, p.InternalValidate())

	var check func(path string, attributes map[string]*schema.Schema)
	check = func(path string, attributes map[string]*schema.Schema) {
		for key, s := range attributes {
			assert.Regexp(t, `^\S.*[.](\*\*)?$`, s.Description, "%s.%s", path, key)
			if nested, ok := s.Elem.(*schema.Resource); ok {
				check(path+"."+key, nested.Schema)
			}
		}
	}
	check("provider", p.Schema)
	for _, types := range []map[string]*schema.Resource{p.ResourcesMap, p.DataSourcesMap} {
		for name, r := range types {
			assert.NotEmpty(t, r.Description, name)
			check(name, r.Schema)
		}
	}
}

func TestNodePoolHasTheVendorsAttributes(t *testing.T) {
	// name is optional here, because name_prefix can take its place.
	acctest.HasVendorAttributes(t, New("test").ResourcesMap["fleetpool_tmc_cluster_node_pool"], "schemas/tmc.json", "tanzu-mission-control_cluster_node_pool", "name")
}

func poolConfig(class string, count int) string {
	return fmt.Sprintf(`resource "fleetpool_tmc_cluster_node_pool" "this" {
  management_cluster_name = "supervisor-1"
  provisioner_name        = "team-a"
  cluster_name            = "demo"
  name                    = "workers"
  spec {
    worker_node_count = %d
    tkg_service_vsphere {
      class         = %q
      storage_class = "gold"
    }
  }
}
`, count, class)
}

// terraform-plugin-testing picks its CLI from the environment, so these run one after another.
func TestNodePoolLifeCycle(t *testing.T) {
	const address = "fleetpool_tmc_cluster_node_pool.this"
	for _, cli := range acctest.All {
		t.Run(string(cli), func(t *testing.T) {
			server := acctest.StartSim(t, sim.Options{Settle: acctest.Settle})
			api := simtmc.New(server.Server)
			api.Seed()
			for name, value := range server.Env() {
				t.Setenv(name, value)
			}
			t.Setenv("TF_ACC_TERRAFORM_PATH", cli.Path(t))
			if cli != acctest.Terraform012 { // It knows no provider addresses.
				t.Setenv("TF_ACC_PROVIDER_HOST", "terraform.local")
				t.Setenv("TF_ACC_PROVIDER_NAMESPACE", "fleetpool")
			}
			t.Setenv("TF_CLI_ARGS_init", "-plugin-dir="+t.TempDir())

			step := func(class string, count int, action plancheck.ResourceActionType) resource.TestStep {
				return resource.TestStep{
					Config:            acctest.RequiredProviders + poolConfig(class, count),
					ConfigPlanChecks:  resource.ConfigPlanChecks{PreApply: []plancheck.PlanCheck{plancheck.ExpectResourceAction(address, action)}},
					ConfigStateChecks: []statecheck.StateCheck{statecheck.ExpectKnownValue(address, tfjsonpath.New("ready"), knownvalue.Bool(true))},
					PostApplyFunc: func() {
						got := api.Pool(simtmc.Demo.Pool("workers"))
						require.NotNil(t, got)
						assert.Equal(t, []string{"READY", class, fmt.Sprint(count)}, []string{got.Status.Phase, got.Spec.ServiceVsphere.Class, got.Spec.Count})
					},
				}
			}
			disappears := step("large", 0, plancheck.ResourceActionCreate)
			disappears.PreConfig = func() { server.Fault(sim.Fault{Kind: sim.DeletedElsewhere, System: simtmc.System, Name: "workers"}) }

			resource.UnitTest(t, resource.TestCase{
				ProtoV5ProviderFactories: map[string]func() (tfprotov5.ProviderServer, error){
					"fleetpool": func() (tfprotov5.ProviderServer, error) { return NewServer("test"), nil }, //nolint:unparam // The library sets the signature.
				},
				Steps: []resource.TestStep{
					step("small", 3, plancheck.ResourceActionCreate),
					step("small", 0, plancheck.ResourceActionUpdate),
					{ResourceName: address, ImportState: true, ImportStateVerify: true},
					step("large", 0, plancheck.ResourceActionDestroyBeforeCreate),
					disappears,
				},
				CheckDestroy: func(*terraform.State) error {
					assert.Empty(t, api.Pools(simtmc.Demo))
					return nil
				},
			})
		})
	}
}
