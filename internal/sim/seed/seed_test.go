package seed

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/world"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const estateFile = "testdata/estate.yaml"

func seeded(tb testing.TB, text string) (world.World, error) {
	tb.Helper()
	s, err := Parse("seed", []byte(text))
	if err != nil {
		return world.World{}, err
	}
	_, w := acctest.StartWorld(tb, sim.Options{})
	return w, s.Apply(w)
}

func TestAnEstateJoinsTheBuiltInOne(t *testing.T) {
	text, err := os.ReadFile(estateFile)
	require.NoError(t, err)
	w, err := seeded(t, string(text))
	require.NoError(t, err)

	in := func(name string) tmc.ClusterName {
		return tmc.ClusterName{ManagementCluster: "m", Provisioner: "p", Name: name}
	}
	assert.NotNil(t, w.TMC.Cluster(tmc.Demo))
	assert.NotNil(t, w.TMC.Group("retail"))
	assert.NotNil(t, w.TMC.Group("labs"))
	assert.NotNil(t, w.TMC.Cluster(in("shop")).Spec.ServiceVsphere)
	assert.Equal(t, "4", w.TMC.Pool(in("shop").Pool("web")).Spec.Count)
	assert.NotNil(t, w.TMC.Pool(in("cloud").Pool("web")).Spec.AWS)
	assert.Equal(t, "shop-worker", w.TMC.ClassPool(in("modern").ClassPool("web")).Spec.Class)
	modern, err := json.Marshal(w.TMC.ClassCluster(in("modern")))
	require.NoError(t, err)
	assert.Contains(t, string(modern), `{"gib":40}`, "the class's default")
	assert.Contains(t, string(modern), "v1.31.4+vmware.1")
	assert.Equal(t, "ATTACHED", w.TMC.Cluster(tmc.ClusterName{ManagementCluster: "attached", Provisioner: "attached", Name: "outside"}).Status.Type)

	assert.Equal(t, []string{"workers"}, w.ROSA.Pools("hcp"))
	assert.Equal(t, []string{"api", "workers"}, w.ROSA.Pools("2f9k"))
	assert.Equal(t, []string{"4.18.9", "4.18.20"}, w.ROSA.NodePool("2f9k", "api").Version.AvailableUpgrades)
	assert.Equal(t, "us-east-2b", w.ROSA.NodePool("2f9k", "api").Zone)
	assert.Equal(t, []string{"subnet-79"}, w.ROSA.MachinePool("0123", "worker").Subnets)

	assert.Equal(t, 2, w.EC2.AddVersion("eks-nodes"))
	assert.Equal(t, 3, w.EC2.AddVersion("workers"), "it took the built-in one's place")
	edge := w.PF9.Clusters("edge")
	require.Len(t, edge, 1)
	assert.Equal(t, []string{"0b1e0000-0000-4000-8000-000000000002"}, edge[0].Workers)
	assert.Equal(t, "1.30.4-pmk.12", edge[0].Fields["patchUpgradeRoleVersion"])
	acctest.Await(t, "the app's pods", func() bool { return w.Workload.Reports()["cart"].Ready == 2 })
	assert.Equal(t, []string{""}, w.Workload.Reports()["huge"].Nodes)
	node := w.Workload.Nodes("api")[0]
	assert.Subset(t, node.Metadata.Labels, map[string]string{
		"kubernetes.io/arch": "arm64", "node.kubernetes.io/instance-type": "m7g.xlarge", "topology.kubernetes.io/zone": "us-east-2b", "topology.kubernetes.io/region": "us-east-2",
	})
	assert.Equal(t, map[string]string{"cpu": "4", "memory": "16777216Ki", "pods": "110"}, node.Status.Capacity)
	assert.Equal(t, "shop", w.Workload.Nodes("shop")[0].Metadata.Annotations["cluster.x-k8s.io/cluster-name"])
}

func TestAFileIsReadAsPeopleSaveIt(t *testing.T) {
	const plain = "rosa:\n  clusters:\n    - id: 2f9k\n      hosted: true\n      pools: [{name: api, nodes: 2}]\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	require.NoError(t, err)
	const asJSON = "{\n\t\"rosa\": {\n\t\t\"clusters\": [{\"id\":\"2f9k\",\"hosted\":true,\"pools\":[{\"name\":\"api\",\"nodes\":2.0}]}]\n\t}\n}"
	for name, text := range map[string]string{
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"), "UTF-16": wide, "markers": "# Ours.\n---\n" + plain + "aws:\n---\n",
		"loose values": strings.NewReplacer("true", "Yes", "2}", `"2"}`, "2f9k", `"2f9k "`).Replace(plain),
		"JSON":         asJSON, "JSON from Windows": "\ufeff" + strings.ReplaceAll(asJSON, "\n", "\r\n"),
	} {
		w, err := seeded(t, text)
		require.NoError(t, err, name)
		assert.Equal(t, 2, *w.ROSA.NodePool("2f9k", "api").Replicas, name)
	}
}

func TestAMistakeIsNamedWithItsPlace(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := range 10 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 8))
	}
	const class = "tmc: {cluster_classes: [{name: c, variables: [{name: v, schema: "
	for _, c := range []struct{ text, want string }{
		{"Rosa: {}", `seed:1:1: unknown key "Rosa"; the keys here are tmc, rosa,`},
		{"[]", "seed:1:1: must be keys with values, not a list"},
		{"rosa:\n  clusters:\n  - id: a\n    subnet: [x]", `seed:4:5: rosa.clusters[0]: unknown key "subnet"`},
		{"rosa:\n  clusters:\n  - {id: a, version: 4.18}\n  - {hosted: maybe}", `seed:3:22: rosa.clusters[0].version: must be a version such as 4.18.20, not "4.18"` +
			"\nseed:4:5: rosa.clusters[1].id: is required\n" + `seed:4:14: rosa.clusters[1].hosted: must be true or false, not "maybe"`},
		{"rosa: {clusters: [{id: a},\n {id: a}]}", `seed:2:7: rosa.clusters[1].id: "a" is already given on line 1`},
		{"rosa: {instance_types: m7g.xlarge}", `seed:1:24: rosa.instance_types: must be a list, not "m7g.xlarge"`},
		{"rosa: {clusters: [{id: a, pools: [{name: b, instance_type: z9.large}]}]}", "seed:1:35: rosa.clusters[0].pools[0]: Machine type 'z9.large' is not supported"},
		{"rosa: {clusters: [{id: a, zones: [eu-1a, eu-1b]}]}", "seed:1:34: rosa.clusters[0].zones: a classic cluster is in one zone or in three"},
		{"aws: {launch_templates: [{name: web, default_version: 2}]}", "seed:1:55: aws.launch_templates[0].default_version: must be a number from 1 to 1"},
		{"tmc: {clusters: [{name: a, kind: eks}]}", "seed:1:34: tmc.clusters[0].kind: must be one of attached, cluster_class,"},
		{"tmc: {clusters: [{name: a, management_cluster: m, provisioner: p, cluster_class: nope}]}", `seed:1:18: tmc.clusters[0]: ClusterClass "nope" not found`},
		{class + "{type: text}}]}]}", "seed:1:72: tmc.cluster_classes[0].variables[0].schema.type: must be one of object,"},
		{class + "{items: {patern: a}}}]}]}", `seed:1:74: tmc.cluster_classes[0].variables[0].schema.items: unknown key "patern"`},
		{class + "{pattern: '['}}]}]}", "schema.pattern: error parsing regexp"},
		{"pf9: {nodes: [{name: a, ip: 10.0.0}]}", "seed:1:29: pf9.nodes[0].ip: must be an IP address"},
		{"workload: {apps: [{name: a, replicas: 1.5, stop: 5}]}", "seed:1:39: workload.apps[0].replicas: must be a whole number, not 1.5\nseed:1:50: workload.apps[0].stop: must be a duration"},
		{"workload: {apps: [{name: a, requests: {cpu: lots}}]}", "seed:1:45: workload.apps[0].requests.cpu: must be a quantity"},
		{"workload: {apps: [{name: a, min_available: 1, max_unavailable: 1}]}", "seed:1:19: workload.apps[0]: a budget has min_available or max_unavailable, not both"},
		{"aws: {subnets: [{id: subnet-1}]}", "aws.subnets[0].zone: is required"},
		{"aws: {}\naws: {}", `line 2: mapping key "aws" already defined at line 1`},
		{"aws: {}\n---\nrosa: {}", "seed:3:1: a second document starts here"},
		{"aws:\n\tlaunch_templates: []", "seed: not valid YAML or JSON: line 2: found character that cannot start any token, such as a tab"},
		{"# Nothing yet.\n", "seed: it is empty"},
		{"a: &a [*a]", "nested deeper than the limit"},
		{bomb, "more than the limit of 500000 values"},
		{strings.Repeat(" ", maxBytes+1), "larger than the limit of 4 MiB"},
	} {
		_, err := seeded(t, c.text)
		assert.ErrorContains(t, err, c.want)
	}
}

func FuzzSeed(f *testing.F) {
	text, err := os.ReadFile(estateFile)
	require.NoError(f, err)
	f.Add(string(text))
	f.Add(`{"aws": {"launch_templates": [{"name": "web"}]}}`)
	f.Add("a: &a [*a]")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := seeded(t, text); err != nil {
			for line := range strings.Lines(err.Error()) {
				require.Regexp(t, `^seed:(\d+:\d+:)? \S`, line)
			}
		}
	})
}
