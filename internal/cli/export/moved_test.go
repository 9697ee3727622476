package export_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/provider"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

type object = map[string]any

// vendorTypes gives, for each of ours, the vendor's type and the file that has its schema.
var vendorTypes = map[string][2]string{
	"fleetpool_tmc_cluster_node_pool":        {"tanzu-mission-control_cluster_node_pool", "tmc"},
	"fleetpool_tmc_cluster":                  {"tanzu-mission-control_cluster", "tmc"},
	"fleetpool_tmc_cluster_group":            {"tanzu-mission-control_cluster_group", "tmc"},
	"fleetpool_tmc_tanzu_kubernetes_cluster": {"tanzu-mission-control_tanzu_kubernetes_cluster", "tmc-clusterclass"},
	"fleetpool_rosa_machine_pool":            {"rhcs_machine_pool", "rhcs"},
	"fleetpool_rosa_hcp_machine_pool":        {"rhcs_hcp_machine_pool", "rhcs"},
	"fleetpool_ec2_fleet":                    {"aws_ec2_fleet", "aws"},
	"fleetpool_pf9_cluster":                  {"pf9_cluster", "pf9"},
}

type stateResource struct {
	Mode      string   `json:"mode"`
	Type      string   `json:"type"`
	Name      string   `json:"name"`
	Provider  string   `json:"provider"`
	Instances []object `json:"instances"`
}

func stateResources(t *testing.T, text string) []stateResource {
	t.Helper()
	var state struct{ Resources []stateResource }
	require.NoError(t, json.Unmarshal([]byte(text), &state))
	return state.Resources
}

// moveFrom follows the migration guide for a state whose vendor's provider is not installed.
func (e *estate) moveFrom(t *testing.T, cli acctest.CLI, resources []stateResource) *acctest.Workspace {
	t.Helper()
	const vendor = "example.com/vendor/old"
	w := acctest.NewWorkspace(t, cli, e.Env())
	w.WriteFile("versions.tf", read(t, e.builder.Dir, "*.tf"))
	var moves strings.Builder
	for i, r := range resources {
		for ours, theirs := range vendorTypes {
			if theirs[0] == r.Type {
				resources[i].Provider = `provider["` + vendor + `"]`
				fmt.Fprintf(&moves, "moved {\n  from = %s.%s\n  to   = %s.%s\n}\n", r.Type, r.Name, ours, r.Name)
			}
		}
	}
	w.Config(moves.String()).Must("validate")
	state, err := json.Marshal(object{"version": 4, "terraform_version": "1.8.0", "serial": 1, "lineage": "vendor", "resources": resources})
	require.NoError(t, err)
	w.WriteFile("terraform.tfstate", string(state))
	w.Must("state", "replace-provider", "-auto-approve", vendor, provider.Address)
	return w
}

func TestMovedFromRecordedVendorStates(t *testing.T) {
	acctest.Each(t, []acctest.CLI{acctest.Latest, acctest.OpenTofu}, func(t *testing.T, cli acctest.CLI) {
		e := newEstate(t)
		config := string(acctest.Shared(t, "cases/tmc/pool-tkg-service-vsphere.update.tf"))
		config = strings.Replace(config, `"5"`, `"3"`, 1)
		for _, name := range []string{"instant", "minimal", "mixed_overrides", "requirements"} {
			config += string(acctest.Shared(t, "cases/ec2/"+name+".tf"))
		}
		e.builder.Config(strings.NewReplacer("tanzu-mission-control_", "fleetpool_tmc_", "aws_ec2_fleet", "fleetpool_ec2_fleet").Replace(config)).Apply()
		e.ForgetRequests()

		resources := stateResources(t, string(acctest.Shared(t, "cases/tmc/vendor.tfstate.json")))
		for _, r := range stateResources(t, string(acctest.Shared(t, "cases/ec2/vendor.tfstate.json"))) {
			// Only the fleet's whereabouts are changed, to those of its twin on the simulator.
			twin := e.builder.State()["fleetpool_ec2_fleet."+r.Name]
			attributes, _ := r.Instances[0]["attributes"].(object)
			attributes["id"], attributes["region"] = twin.Get("id"), twin.Get("region")
			resources = append(resources, r)
		}
		w := e.moveFrom(t, cli, resources)
		assert.Contains(t, w.Apply().Text, "0 added, 3 changed, 0 destroyed", "three fleets leave terminate_instances to its default")
		w.PlansNothing()
		assert.Equal(t, "supervisor-1/team-a/demo/workers", w.State()["fleetpool_tmc_cluster_node_pool.this"].Get("id"))
		assert.Empty(t, e.writes())
	})
}

// vendorSchema is a block or a nested type in the output of `terraform providers schema -json`.
type vendorSchema struct {
	Attributes map[string]struct {
		Nested *vendorSchema `json:"nested_type"`
	}
	Blocks  map[string]struct{ Block vendorSchema } `json:"block_types"`
	Nesting string                                  `json:"nesting_mode"`
}

// shape rewrites our state as the vendor's schema would hold it.
func (s vendorSchema) shape(ours object) object {
	each := func(s vendorSchema, value any) []any {
		blocks, _ := value.([]any)
		shaped := []any{}
		for _, block := range blocks {
			block, _ := block.(object)
			shaped = append(shaped, s.shape(block))
		}
		return shaped
	}
	theirs := object{}
	for name, block := range s.Blocks {
		theirs[name] = each(block.Block, ours[name])
	}
	delete(theirs, "timeouts")
	for name, attribute := range s.Attributes {
		if theirs[name] = ours[name]; attribute.Nested == nil {
			continue
		}
		switch blocks := each(*attribute.Nested, ours[name]); {
		case len(blocks) == 0:
			theirs[name] = nil
		case attribute.Nested.Nesting == "single":
			theirs[name] = blocks[0]
		case attribute.Nested.Nesting == "map":
			theirs[name] = object{"coredns": blocks[0]}
		default:
			theirs[name] = blocks
		}
	}
	return theirs
}

func TestMovedFromStatesBuiltFromTheVendorsSchemas(t *testing.T) {
	t.Parallel()
	acctest.SharedPath(t, "schemas")
	e := newEstate(t)
	e.build(t, "examples/resources/fleetpool_[prt]*/resource.tf")
	t.Cleanup(func() { assert.Empty(t, e.writes()) })

	for _, cli := range []acctest.CLI{acctest.Latest, acctest.OpenTofu} {
		t.Run(string(cli), func(t *testing.T) {
			t.Parallel()
			resources := stateResources(t, read(t, e.builder.Dir, "terraform.tfstate"))
			for i, r := range resources {
				vendor, moves := vendorTypes[r.Type]
				if !moves || r.Mode != "managed" {
					continue
				}
				var file struct{ Resources map[string]vendorSchema }
				require.NoError(t, json.Unmarshal(acctest.Shared(t, "schemas/"+vendor[1]+".json"), &file))
				ours, _ := r.Instances[0]["attributes"].(object)
				theirs := file.Resources[vendor[0]].shape(ours)
				if meta, _ := theirs["meta"].([]any); len(meta) > 0 {
					// TMC's provider has IDs of its own, and stores what the server adds.
					block, _ := meta[0].(object)
					labels, _ := block["labels"].(object)
					theirs["id"], block["labels"] = block["uid"], withCreator(labels)
				}
				resources[i].Type, resources[i].Instances = vendor[0], []object{{"schema_version": 0, "attributes": theirs}}
			}
			w := e.moveFrom(t, cli, resources)
			settles(t, w)
			assert.Equal(t, typesIn(e.builder), typesIn(w))
		})
	}
}

func withCreator(labels object) object {
	all := object{"tmc.cloud.vmware.com/creator": "sim-user"}
	for key, value := range labels {
		all[key] = value
	}
	return all
}

func TestMovedFromTheRealAWSProvider(t *testing.T) {
	t.Parallel()
	if os.Getenv("FLEETPOOL_FULL") == "" {
		t.Skip("needs hashicorp/aws, which `make test-full` installs")
	}
	binary := acctest.AWSProvider(t)
	e := newEstate(t)
	w := acctest.NewWorkspace(t, acctest.Latest, e.Env())
	mirror := filepath.Join(w.PluginDir(), "example.com/hashicorp/aws/6.46.0", runtime.GOOS+"_"+runtime.GOARCH)
	require.NoError(t, os.MkdirAll(mirror, 0o750))
	require.NoError(t, os.WriteFile(filepath.Join(mirror, "terraform-provider-aws_v6.46.0"), []byte("#!/bin/sh\nexec '"+binary+"' \"$@\"\n"), 0o700))
	w.WriteFile("versions.tf", strings.Replace(acctest.RequiredProviders, "fleetpool = {", "aws = { source = \"example.com/hashicorp/aws\" }\nfleetpool = {", 1))

	const fleet = `resource "aws_ec2_fleet" "this" {
  launch_template_config {
    launch_template_specification {
      launch_template_name = "workers"
      version              = "1"
    }
    override { instance_type = "m6i.large" }
  }
  target_capacity_specification {
    default_target_capacity_type = "spot"
    total_target_capacity        = 2
  }
}
`
	w.Config(fleet + "provider \"aws\" {\n  skip_requesting_account_id = true\n}\n").Apply()
	e.ForgetRequests()
	w.Config(strings.Replace(fleet, "aws_", "fleetpool_", 1) + "moved {\n  from = aws_ec2_fleet.this\n  to = fleetpool_ec2_fleet.this\n}\n")
	assert.Contains(t, w.Apply().Text, "0 added, 1 changed, 0 destroyed", "terminate_instances has another default")
	assert.Empty(t, w.State()["fleetpool_ec2_fleet.this"].Get("launch_template_config.0.override.0.priority"), "the vendor's 0 means unset")
	w.PlansNothing()
	assert.Empty(t, e.writes())
}
