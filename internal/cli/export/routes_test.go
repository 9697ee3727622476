package export_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/provider"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

var tmcPoolTypes = []string{"--type", "fleetpool_tmc_cluster_node_pool", "--type", " TMC_Tanzu_Kubernetes_Node_Pool"}

func resourceTypes() []string { return slices.Sorted(maps.Keys(provider.New("test").ResourcesMap)) }

func typesIn(w *acctest.Workspace) []string {
	var types []string
	for address := range w.State() {
		if name, _, _ := strings.Cut(address, "."); name != "data" {
			types = append(types, name)
		}
	}
	slices.Sort(types)
	return slices.Compact(types)
}

// onlyClustersChange allows for the one update that a TMC cluster's import owes: it clears imported_pools.
func onlyClustersChange(t *testing.T, applied string) {
	t.Helper()
	for _, m := range regexp.MustCompile(`(\w+)\.\S+: Modifying`).FindAllStringSubmatch(applied, -1) {
		assert.Contains(t, []string{"fleetpool_tmc_cluster", "fleetpool_tmc_tanzu_kubernetes_cluster"}, m[1])
	}
}

func TestEveryRouteEndsInAnEmptyPlanWithNoWrite(t *testing.T) {
	t.Parallel()
	e := newEstate(t)
	e.build(t, "examples/resources/*/resource.tf", "internal/cli/export/testdata/awkward.tf")
	t.Cleanup(func() { assert.Empty(t, e.writes()) })

	// A TMC pool is inline when its cluster is exported, so the pools get an export of their own.
	inline := []string{"fleetpool_tmc_cluster_node_pool", "fleetpool_tmc_tanzu_kubernetes_node_pool"}
	rest := slices.DeleteFunc(resourceTypes(), func(name string) bool { return slices.Contains(inline, name) })
	importBlocks := read(t, e.export(t, acctest.Latest).Dir, "imports.tf") + read(t, e.export(t, acctest.Latest, tmcPoolTypes...).Dir, "imports.tf")

	for name, c := range map[string]struct{ args, types []string }{"all": {nil, rest}, "TMC pools": {tmcPoolTypes, inline}} {
		t.Run("export "+name, func(t *testing.T) {
			t.Parallel()
			w := e.export(t, acctest.Latest, c.args...)
			assert.Equal(t, read(t, w.Dir, "*"), read(t, e.export(t, acctest.Latest, c.args...).Dir, "*"), "a second run writes the same")
			assert.NotRegexp(t, `(?m)^\s*(wait_for_ready|ready|uid|tags_all|timeouts) |= (null|\[\]|\{\})$|\{\n\s*\}`, read(t, w.Dir, "*.tf"))
			w.Must("fmt", "-check", "-diff")
			onlyClustersChange(t, settles(t, w))
			assert.Equal(t, c.types, typesIn(w))
		})
		t.Run("legacy export "+name, func(t *testing.T) {
			t.Parallel()
			w := e.export(t, acctest.Terraform012, append(c.args, "--legacy")...)
			w.Must("validate")
			for _, want := range []string{"Import successful", "Already in state"} {
				output := shell(t, w, acctest.Terraform012, "./import.sh")
				assert.Equal(t, len(w.State()), strings.Count(output, want))
			}
			onlyClustersChange(t, settles(t, w))
			assert.Equal(t, c.types, typesIn(w))
		})
	}

	t.Run("zeros and text", func(t *testing.T) {
		t.Parallel()
		text := strings.Join(strings.Fields(read(t, e.export(t, acctest.Latest).Dir, "*.tf")), " ")
		for _, want := range []string{
			`worker_node_count = "0"`, "replicas = 0", "min_replicas = 0", `priority = "0"`, "min = 0", `storage_disk_size = "0"`,
			"auto_repair = false", `resource "fleetpool_rosa_machine_pool" "classic_batch"`, "cluster_variables = jsonencode({",
		} {
			assert.Contains(t, text, " "+want)
		}
	})

	for _, cli := range []acctest.CLI{acctest.Latest, acctest.OpenTofu} {
		t.Run("generated configuration on "+string(cli), func(t *testing.T) {
			t.Parallel()
			w := acctest.NewWorkspace(t, cli, e.Env()).Config(importBlocks + `provider "fleetpool" {}`)
			w.Must("plan", "-generate-config-out=generated.tf")
			settles(t, w)
			assert.Equal(t, resourceTypes(), typesIn(w))
		})
	}

	t.Run("query, and import by identity", func(t *testing.T) {
		t.Parallel()
		acctest.Tool(t, string(acctest.Latest), "terraform")
		w := acctest.NewWorkspace(t, acctest.Latest, e.Env()).Config(`provider "fleetpool" {}`)
		var query strings.Builder
		for _, name := range resourceTypes() {
			fmt.Fprintf(&query, "list %q \"all\" {\n  provider = fleetpool\n}\n", name)
		}
		w.WriteFile("all.tfquery.hcl", query.String())
		w.Must("query", "-generate-config-out=generated.tf")
		assert.Equal(t, strings.Count(importBlocks, "import {"), strings.Count(read(t, w.Dir, "generated.tf"), "identity = {"))
		settles(t, w)
		assert.Equal(t, resourceTypes(), typesIn(w))
	})

	t.Run("list data sources", func(t *testing.T) {
		t.Parallel()
		var config strings.Builder
		for _, name := range resourceTypes() {
			fmt.Fprintf(&config, "data \"%ss\" \"all\" {}\n", name)
		}
		w := acctest.NewWorkspace(t, acctest.Latest, e.Env()).Config(config.String())
		w.Apply()
		listed := map[string]any{}
		for _, name := range resourceTypes() {
			ids, _ := w.State()["data."+name+"s.all"].Get("import_ids").(map[string]any)
			for label, id := range ids {
				listed[name+"."+label] = id
			}
		}
		exported := map[string]any{}
		for _, m := range regexp.MustCompile(`to = (\S+)\n  id = (".*")`).FindAllStringSubmatch(importBlocks, -1) {
			id, err := strconv.Unquote(strings.ReplaceAll(m[2], "$${", "${"))
			require.NoError(t, err)
			exported[m[1]] = id
		}
		assert.Equal(t, exported, listed)
	})
}
