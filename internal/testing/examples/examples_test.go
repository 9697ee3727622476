// Package examples tests what is under examples/.
package examples

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/provider"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestMain(m *testing.M) { acctest.Main(m) }

// quickClaudie spares the example the minute that a real operator needs.
const quickClaudie = `resource "fleetpool_claudie_input_manifest" "prod" {
  settle_time = "1s"
}
`

func path(parts ...string) string {
	return filepath.Join(acctest.Root(), "examples", filepath.Join(parts...))
}

func read(t *testing.T, parts ...string) string {
	t.Helper()
	text, err := os.ReadFile(path(parts...))
	require.NoError(t, err)
	return string(text)
}

func folders(t *testing.T, kind string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(path(kind))
	require.NoError(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestEveryTypeHasAnExample(t *testing.T) {
	t.Parallel()
	p := provider.New("test")
	require.Equal(t, slices.Sorted(maps.Keys(p.ResourcesMap)), folders(t, "resources"))
	for name := range p.ResourcesMap {
		assert.Contains(t, read(t, "resources", name, "resource.tf"), fmt.Sprintf("resource %q", name))
		assert.Contains(t, read(t, "resources", name, "import.sh"), "terraform import "+name+".")
	}
	require.Equal(t, slices.Sorted(maps.Keys(p.DataSourcesMap)), folders(t, "data-sources"))
	for name := range p.DataSourcesMap {
		assert.Contains(t, read(t, "data-sources", name, "data-source.tf"), fmt.Sprintf("data %q", name))
	}
	for name, s := range p.Schema {
		if s.Elem != nil {
			assert.Contains(t, read(t, "provider", "provider.tf"), "\n  "+name+" {\n")
		}
	}
}

// addModules makes each example of a kind a module of the workspace, and returns the calls.
func addModules(t *testing.T, w *acctest.Workspace, kind, extra string) string {
	t.Helper()
	require.NoError(t, os.CopyFS(filepath.Join(w.Dir, kind), os.DirFS(path(kind))))
	var calls strings.Builder
	for _, name := range folders(t, kind) {
		w.WriteFile(filepath.Join(kind, name, "versions.tf"), acctest.RequiredProviders)
		fmt.Fprintf(&calls, "module \"%[1]s-%[2]s\" {\n  source = \"./%[1]s/%[2]s\"\n%[3]s}\n", kind, name, extra)
	}
	return calls.String()
}

func TestEveryExampleAppliesToAnEmptyPlan(t *testing.T) {
	t.Parallel()
	server, world := acctest.StartWorld(t, sim.Options{Settle: acctest.Settle})
	w := acctest.NewWorkspace(t, acctest.Latest, server.Env())
	w.Config(addModules(t, w, "resources", "") + addModules(t, w, "data-sources", "  count = var.read ? 1 : 0\n"))
	w.WriteFile("variables.tf", "variable \"read\" {\n  default = true\n}\n")
	w.WriteFile("resources/fleetpool_claudie_input_manifest/override.tf", quickClaudie)

	// Several data sources read what the resources' examples build.
	w.Apply("-parallelism=30", "-var=read=false")
	w.Apply("-parallelism=30")
	w.PlansNothing()

	assert.NotNil(t, world.TMC.Group("shops"))
	assert.Equal(t, []string{"web"}, world.TMC.Pools(tmc.Demo))
	assert.Equal(t, []string{"batch", "worker"}, world.ROSA.Pools("classic"))
	assert.Equal(t, []string{"web", "workers"}, world.ROSA.Pools("hcp"))
	assert.Len(t, world.EC2.Fleets(), 4)
	assert.Len(t, world.PF9.Clusters("edge"), 1)
	assert.NotNil(t, world.Kube.Manifest("claudie", "prod"))

	// A list whose example names the wrong cluster would apply too, and find nothing.
	lists := 0
	for address, instance := range w.State() {
		if ids, isList := instance.Attributes["import_ids"]; isList {
			lists++
			assert.NotEmpty(t, ids, address)
		}
	}
	assert.NotZero(t, lists)
}

// It names hosts that do not exist, so it is validated and not applied.
func TestTheProviderExampleIsValid(t *testing.T) {
	t.Parallel()
	// Terraform does not check a provider block that nothing uses.
	config := read(t, "provider", "provider.tf") + read(t, "data-sources", "fleetpool_claudie_input_manifest", "data-source.tf")
	// The version that it pins must be the one that `make install` installs.
	result := follow(t, config, "terraform init >/dev/null\nterraform validate -no-color\n")
	assert.Contains(t, result.Text, "The configuration is valid.")
	assert.NotContains(t, result.Text, "Warning")
}

func TestExamplesAreFormatted(t *testing.T) {
	t.Parallel()
	output, err := exec.CommandContext(t.Context(), acctest.Latest.Path(t), "fmt", "-check", "-recursive", path()).CombinedOutput()
	require.NoError(t, err, "run terraform fmt on:\n%s", output)
}

func TestTheWorkflowsPassActionlint(t *testing.T) {
	t.Parallel()
	actionlint := acctest.Tool(t, "actionlint-1.7.12", "actionlint")
	output, err := exec.CommandContext(t.Context(), actionlint, path("github-actions", "terraform.yml"), path("github-actions", "nightly.yml")).CombinedOutput()
	require.NoError(t, err, "%s", output)
}
