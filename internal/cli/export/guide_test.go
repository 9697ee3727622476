package export_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// shell runs a script in the workspace, with the CLI as "terraform" and the provider on PATH.
func shell(t *testing.T, w *acctest.Workspace, cli acctest.CLI, script string) string {
	t.Helper()
	bin := t.TempDir()
	require.NoError(t, os.Symlink(cli.Path(t), filepath.Join(bin, "terraform")))
	require.NoError(t, os.Symlink(acctest.ProviderBinary(t), filepath.Join(bin, "terraform-provider-fleetpool")))
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir = w.Dir
	cmd.Env = append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"), "TF_CLI_ARGS_init=-plugin-dir="+w.PluginDir(), "TF_CLI_ARGS_apply=-auto-approve -no-color")
	for name, value := range w.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

func TestMigrationGuidesExamples(t *testing.T) {
	t.Parallel()
	var examples []string
	for _, m := range regexp.MustCompile("(?s)```(?:sh|hcl)\n(.*?)```").FindAllStringSubmatch(read(t, acctest.Root(), "docs/guides/migration.md"), -1) {
		examples = append(examples, m[1])
	}
	require.Len(t, examples, 6)

	const example = "examples/resources/fleetpool_tmc_cluster_node_pool/resource.tf"
	e, pool := newEstate(t), read(t, acctest.Root(), example)
	e.build(t, example)
	t.Cleanup(func() { assert.Empty(t, e.writes()) })
	vendorState := func() []stateResource {
		resources := stateResources(t, read(t, e.builder.Dir, "terraform.tfstate"))
		resources[0].Type = "tanzu-mission-control_cluster_node_pool"
		delete(resources[0].Instances[0], "identity")
		return resources
	}
	workspace := func(t *testing.T) *acctest.Workspace {
		acctest.Tool(t, string(acctest.Latest), "terraform")
		return acctest.NewWorkspace(t, acctest.Latest, e.Env())
	}

	for name, route := range map[string]func(t *testing.T) *acctest.Workspace{
		"moved": func(t *testing.T) *acctest.Workspace {
			forThePool := strings.NewReplacer("aws_ec2_fleet", "tanzu-mission-control_cluster_node_pool", "ec2_fleet", "tmc_cluster_node_pool")
			return e.moveFrom(t, acctest.Latest, vendorState()).Config(forThePool.Replace(examples[0]))
		},
		"remove and import": func(t *testing.T) *acctest.Workspace {
			w := acctest.NewWorkspace(t, acctest.Terraform012, e.Env()).Config(pool)
			w.Must("validate")
			resources := vendorState()
			resources[0].Provider = "provider.tanzu-mission-control"
			state, err := json.Marshal(object{"version": 4, "terraform_version": "0.12.31", "serial": 1, "lineage": "vendor", "resources": resources})
			require.NoError(t, err)
			w.WriteFile("terraform.tfstate", string(state))
			shell(t, w, acctest.Terraform012, examples[1])
			return w
		},
		"identity": func(t *testing.T) *acctest.Workspace { return workspace(t).Config(pool + examples[3]) },
		"for_each": func(t *testing.T) *acctest.Workspace {
			return workspace(t).Config(strings.Replace(pool, "{", "{\nfor_each = data.fleetpool_tmc_cluster_node_pools.demo.names", 1) + examples[4])
		},
		"query": func(t *testing.T) *acctest.Workspace {
			w := workspace(t).Config(`provider "fleetpool" {}`)
			w.WriteFile("pools.tfquery.hcl", examples[5])
			w.Must("query", "-generate-config-out=generated.tf")
			return w
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := route(t)
			settles(t, w)
			assert.Equal(t, []string{"fleetpool_tmc_cluster_node_pool"}, typesIn(w))
		})
	}
	assert.Contains(t, shell(t, workspace(t), acctest.Latest, examples[2]), "1 imported, 0 added, 0 changed, 0 destroyed")
}
