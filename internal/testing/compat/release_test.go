package compat

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/provider"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// nextRelease names the one folder of testdata that -update writes. Raise it
// once that version is published, and its files stay as they are for good.
const nextRelease = "0.3.0"

const (
	schemaFile  = "schema.txt"
	stateSuffix = ".state.json"
	claudie     = "fleetpool_claudie_input_manifest"
)

var update = flag.Bool("update", false, "record the schema and the states in testdata/"+nextRelease)

func TestMain(m *testing.M) { acctest.Main(m) }

// eachRelease runs a test on the folder of each release.
func eachRelease(t *testing.T, test func(t *testing.T, dir string)) {
	t.Helper()
	t.Parallel()
	releases, err := os.ReadDir("testdata")
	require.NoError(t, err)
	require.NotEmpty(t, releases)
	for _, release := range releases {
		t.Run(release.Name(), func(t *testing.T) {
			t.Parallel()
			test(t, filepath.Join("testdata", release.Name()))
		})
	}
}

// storedConfig is a resource's example as it is stored, and the blocks in it as "mode type name".
func storedConfig(t *testing.T, typeName string) (config string, blocks []string) {
	t.Helper()
	file, diags := hclwrite.ParseConfig(read(t, acctest.Root(), "examples", "resources", typeName, "resource.tf"), typeName, hcl.InitialPos)
	require.Empty(t, diags)
	for _, block := range file.Body().Blocks() {
		mode := map[string]string{"resource": "managed", "data": "data"}[block.Type()]
		if mode == "" {
			file.Body().RemoveBlock(block) // An output would change with each simulator.
			continue
		}
		blocks = append(blocks, mode+" "+strings.Join(block.Labels(), " "))
		if mode == "managed" {
			addOptIns(block.Body(), block.Labels()[0])
		}
		if block.Labels()[0] == claudie {
			block.Body().AppendNewline()
			block.Body().SetAttributeValue("settle_time", cty.StringVal("1s"))
		}
	}
	return strings.TrimSpace(string(file.Bytes())) + "\n", blocks
}

// addOptIns uses the arguments that the examples leave out because they need a workload cluster or a health check.
func addOptIns(body *hclwrite.Body, typeName string) {
	r := provider.New("test").ResourcesMap[typeName]
	if r.Schema["rollout_group"] == nil {
		return
	}
	body.AppendNewline()
	body.SetAttributeValue("rollout_group", cty.StringVal("all"))
	body.SetAttributeValue("rollout_checks", listOf("site"))
	if rolls := body.FirstMatchingBlock("rolling_update", nil); rolls != nil {
		body.SetAttributeValue("rollout_on_failure", cty.StringVal("roll_back"))
		rolls.Body().SetAttributeValue("up_to", cty.StringVal("50%"))
		rolls.Body().SetAttributeValue("replace_instances", listOf("i-0123456789abcdef0"))
	}
	if r.Schema["nodes"] == nil {
		return
	}
	nodes := body.AppendNewBlock("nodes", nil).Body()
	nodes.SetAttributeValue("startup_taints", listOf("example.com/warming-up"))
	if typeName == claudie {
		return
	}
	nodes.SetAttributeValue("cluster", cty.StringVal("prod"))
	drain := nodes.AppendNewBlock("drain", nil).Body()
	drain.SetAttributeValue("batch_size", cty.NumberIntVal(2))
	drain.SetAttributeValue("on_no_room", cty.StringVal("wait"))
	drain.SetAttributeValue("max_unavailable", cty.StringVal("50%"))
	drain.SetAttributeValue("start_first", cty.True)
	drain.SetAttributeValue("evict_jobs", cty.True)
	drain.SetAttributeValue("load_balancer_delay", cty.StringVal("10s"))
}

func listOf(text string) cty.Value { return cty.ListVal([]cty.Value{cty.StringVal(text)}) }

// It is not parallel, so the tests of each release see what -update wrote.
func TestEveryResourceTypeHasAStoredState(t *testing.T) {
	dir := filepath.Join("testdata", nextRelease)
	if *update {
		record(t, dir)
	}
	types := slices.Collect(maps.Keys(provider.New("test").ResourcesMap))
	require.ElementsMatch(t, types, storedTypes(t, dir), "see CONTRIBUTING.md")
}

// record replaces a release's folder with today's schema, and the states that the examples give.
func record(t *testing.T, dir string) {
	t.Helper()
	w, _ := newWorkspace(t)
	files := map[string]string{schemaFile: schemaOf(t, provider.NewServer("test")).String()}
	blocks := map[string][]string{}
	for name := range provider.New("test").ResourcesMap {
		files[name+".tf"], blocks[name] = storedConfig(t, name)
		w.WriteFile(name+".tf", files[name+".tf"])
	}
	w.Apply("-parallelism=30")

	all := decode[state](t, read(t, w.Dir, "terraform.tfstate"))
	for name, own := range blocks {
		one := all
		one.Resources = slices.DeleteFunc(slices.Clone(all.Resources), func(r resource) bool {
			return !slices.Contains(own, fmt.Sprintf("%s %s %s", r.Mode, r.Type, r.Name))
		})
		text := encode(t, one)
		for _, local := range []string{acctest.Root(), os.TempDir()} {
			require.NotContains(t, text, local, "the state of %s holds a local path", name)
		}
		files[name+stateSuffix] = text
	}

	require.NoError(t, os.RemoveAll(dir))
	require.NoError(t, os.MkdirAll(dir, 0o750))
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
}
