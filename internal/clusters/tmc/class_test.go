package tmc_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const ubuntu = "os_image {\nname = \"ubuntu\"\nversion = \"22.04\"\narch = \"amd64\"\n}\n"

func TestClassPoolsKeepTheirOwnSettings(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.tmc.Switch(func(s *simtmc.Switches) { s.ReversePools, s.BlankVariables = true, []string{"defaultStorageClass"} })
		z := classPool("z", 2, ubuntu+"meta {\nlabels = { of = \"z\" }\nannotations = { of = \"z\" }\n}\noverrides = jsonencode({ vmClass = \"large\" })")
		a := classPool("a", 0, `meta { labels = { of = "a" } }`)
		m := classPool("m", 3, `overrides = "{ \"vmClass\": \"tiny\", \"controlPlaneCertificateRotation\": {\"daysBefore\": 10.0} }\r\n"`)
		c := classCluster{variables: `defaultStorageClass = "gold", storageClasses = ["gold"], defaultVolumeSnapshotClass = "daily", nodePoolLabels = []`, pools: z + a + m}
		f.Config(c.String()).Apply()
		assert.Contains(t, string(f.Requests().Calls(http.MethodPost)[2].Body), `"replicas":0`)
		kubeconfig, _ := f.State()[classAddress].Get("spec.0.kubeconfig").(string)
		assert.NotEmpty(t, kubeconfig)
		f.PlansNothing()

		f.tmc.EditTopology(demo, func(t *simtmc.Topology) {
			t.Variables = append(t.Variables, simtmc.Variable{Name: "nodePoolVolumes", Value: []any{map[string]any{"name": "theirs"}}})
		})
		c.pools = a + classPool("m", 0, `overrides = jsonencode({ controlPlaneCertificateRotation = { daysBefore = 10 } })`) + classPool("n", 1, "")
		c.variables, c.plane, c.spec = `defaultStorageClass = "gold", nodePoolLabels = []`, "replicas = 3", `proxy_name = "corp"`
		assert.Equal(t, []string{"PUT demo", "PUT m", "POST nodepools", "DELETE z"}, f.writes(c.String()))
		assert.NotContains(t, string(f.Requests().Writes()[0].Body), kubeconfig)
		assert.Contains(t, string(f.Requests().Writes()[1].Body), `"replicas":0`)
		got := f.tmc.ClassCluster(demo)
		assert.Equal(t, []any{"READY", "corp", 3, nil, "gold"}, []any{
			got.Status.Phase, got.Spec.Proxy, got.Spec.Topology.ControlPlane.Replicas,
			variable(got.Spec.Topology.Variables, "storageClasses"), variable(got.Spec.Topology.Variables, "defaultStorageClass"),
		})
		assert.NotEmpty(t, variable(got.Spec.Topology.Variables, "nodePoolVolumes"), "a variable that someone else set")
		assert.Nil(t, variable(f.tmc.ClassPool(demo.ClassPool("m")).Spec.Overrides, "vmClass"))
		assert.Equal(t, simtmc.Metadata{Labels: map[string]string{"of": "a"}}, f.tmc.ClassPool(demo.ClassPool("a")).Spec.Metadata)
		f.PlansNothing()

		f.tmc.EditClassPool(demo.ClassPool("n"), func(p *simtmc.ClassPool) { p.Spec.Replicas = 9 })
		f.tmc.EditTopology(demo, func(t *simtmc.Topology) { t.Variables[len(t.Variables)-1].Value = "drifted" })
		c.pools = strings.Replace(c.pools, `meta { labels = { of = "a" } }`, "", 1)
		assert.Equal(t, []string{"PUT demo", "PUT a", "PUT n"}, f.writes(c.String()))
		assert.Equal(t, "best-effort-small", variable(f.tmc.ClassCluster(demo).Spec.Topology.Variables, "vmClass"))
		assert.Empty(t, f.tmc.ClassPool(demo.ClassPool("a")).Spec.Metadata.Labels)
		f.PlansNothing()
	})
}

func separateClassPools(count, replicas int, cluster, more string) string {
	return fmt.Sprintf("resource \"fleetpool_tmc_tanzu_kubernetes_node_pool\" \"p\" {\ncount = %d\n%s\ncluster_name = %s\nname = \"p${count.index}\"\ndescription = \"apart\"\n%s\n}\n",
		count, demoNames, cluster, classPoolSpec(replicas, more))
}

func TestSeparateClassPoolsLiveBesideTheCluster(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.tmc.Switch(func(s *simtmc.Switches) { s.NewClusterRace = sim.Duration(time.Second) })
		f.Env = f.Sim.Env()
		const rotation = `overrides = jsonencode({ controlPlaneCertificateRotation = { daysBefore = 30 } })`
		config := func(replicas int) string {
			return classCluster{variables: "nodePoolLabels = []"}.String() + separateClassPools(2, replicas, classAddress+".name", rotation)
		}
		f.Config(config(2)).Apply()
		labels := slices.DeleteFunc(f.tmc.ClassCluster(demo).Spec.Topology.Variables, func(v simtmc.Variable) bool { return v.Name != "nodePoolLabels" })
		assert.Len(t, labels, 1, "no pool came while the cluster was new")
		f.PlansNothing()

		f.inject(sim.Fault{Kind: sim.Error, Method: http.MethodPut, Status: http.StatusConflict})
		assert.ElementsMatch(t, []string{"PUT p0", "PUT p1"}, f.writes(config(0)))
		got := f.tmc.ClassPool(demo.ClassPool("p1"))
		assert.Equal(t, []any{0, "READY", "apart"}, []any{got.Spec.Replicas, got.Status.Phase, got.Meta.Description})

		const p1 = "fleetpool_tmc_tanzu_kubernetes_node_pool.p[1]"
		f.Must("state", "rm", p1)
		f.Must("import", p1, demoID+"/p1")
		f.PlansNothing()
		f.Destroy()
		assert.Nil(t, f.tmc.Cluster(demo))
		assert.Len(t, f.Requests().Calls(http.MethodDelete), 3)
	})
}

func TestSeparateClassPoolOnAnOldCluster(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.tmc.AddCluster(demo, simtmc.KindClass)
		f.Config(separateClassPools(1, 1, `"demo"`, `overrides = jsonencode({ vmClas = "x" })`)).PlanFails("spec[0].overrides does not fit", "vmClas is not defined")

		// The cluster is an hour old, so this guard has passed; waited out in full, it would time the create out.
		f.Env["FLEETPOOL_TMC_POOL_GUARD"] = "59m"
		read := "data \"fleetpool_tmc_tanzu_kubernetes_%s\" \"read\" {\n" + demoNames + "%s\n}\n"
		config := strings.Replace(separateClassPools(1, 2, `"demo"`, ubuntu), "spec {", "timeouts { create = \"1m\" }\nspec {", 1)
		f.inject(sim.Fault{Kind: sim.FailurePhase, Name: "p0", Message: "quota exceeded"})
		f.Config(config).ApplyFails("quota exceeded", "terraform untaint")
		assert.Equal(t, []string{"DELETE p0", "POST nodepools"},
			f.writes(config+fmt.Sprintf(read, "cluster", `name = "demo"`)+fmt.Sprintf(read, "node_pool", "cluster_name = \"demo\"\nname = \"first\"")))
		assert.Equal(t, "ubuntu", f.tmc.ClassPool(demo.ClassPool("p0")).Spec.Image.Name)

		whole := f.State()["data.fleetpool_tmc_tanzu_kubernetes_cluster.read"]
		assert.Contains(t, whole.Get("spec.0.topology.0.cluster_variables"), "TKR_DATA")
		assert.Equal(t, "first", whole.Get("spec.0.topology.0.nodepool.0.name"))
		assert.NotEmpty(t, whole.Get("spec.0.kubeconfig"))
		assert.Equal(t, "photon", f.State()["data.fleetpool_tmc_tanzu_kubernetes_node_pool.read"].Get("spec.0.os_image.0.name"))
	})
}

func TestClassImportLetsGoOfPoolsAndVariables(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.tmc.AddCluster(demo, simtmc.KindClass)
		f.tmc.AddClassPool(simtmc.ClassPool{FullName: demo.ClassPool("extra"), Spec: simtmc.ClassPoolSpec{Class: "node-pool", Replicas: 2}})
		config := classCluster{}.String()
		f.Config(cluster{}.String()).Start("import", address, demoID).Fails("import it as fleetpool_tmc_tanzu_kubernetes_cluster")
		f.Config(config).Must("import", classAddress, demoID)
		imported := f.State()[classAddress]
		assert.Equal(t, []any{"extra", "first"}, imported.Get("imported_pools"))
		assert.Equal(t, `{"ntp":"time.supervisor.invalid","storageClass":"standard","vmClass":"best-effort-small"}`, imported.Get("spec.0.topology.0.cluster_variables"))

		assert.Empty(t, f.writes(config))
		assert.Equal(t, []string{"extra", "first"}, f.tmc.Pools(demo))
		f.PlansNothing()

		// Unknown at plan, the variables are checked during the apply, before any write.
		const group = "resource \"fleetpool_tmc_cluster_group\" \"g\" { name = \"%s\" }\n"
		late := func(name string) string {
			return classCluster{pools: classPool("first", 1, "overrides = jsonencode({ "+name+" = fleetpool_tmc_cluster_group.g.id })")}.String() + fmt.Sprintf(group, strings.ToLower(name))
		}
		f.Config(late("typo")).ApplyFails("typo is not defined by the class")
		assert.Empty(t, f.Requests().Calls(http.MethodPut))
		f.Config(late("vmClass")).Apply()
		assert.Equal(t, "vmclass", variable(f.tmc.ClassPool(demo.ClassPool("first")).Spec.Overrides, "vmClass"))
	})
}

func TestTimeoutPolicy(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		config := func(policy string, replicas int) string {
			top := "timeouts {\ncreate = \"3s\"\nupdate = \"3s\"\ndelete = \"2s\"\n}\ntimeout_policy {\n" + policy + "\n}"
			return classCluster{top: top, pools: classPool("first", replicas, "")}.String()
		}
		f.tmc.Switch(func(s *simtmc.Switches) { s.KubeconfigStatus = "UNAVAILABLE" })
		f.inject(sim.Fault{Kind: sim.NeverReady, Name: "first"})
		assert.Contains(t, f.Config(config("fail_on_timeout = false", 1)).Apply().Text, "Warning: cluster "+demoID+" is not ready")
		assert.False(t, f.State()[classAddress].Tainted())
		assert.Contains(t, f.Apply().Text, "node pool first: timed out after 3s (set by timeouts.update); last status: CREATING")
		f.ClearFaults()

		patient := func(policy string) string { return strings.ReplaceAll(config(policy, 2), `"3s"`, `"2m"`) }
		f.Config(patient("fail_on_timeout = false")).ApplyFails("kubeconfig UNAVAILABLE: the cluster's login service is not up")
		assert.Empty(t, f.writes(patient("fail_on_timeout = false\nwait_for_kubeconfig = false\ntimeout = 0")))
		f.PlansNothing()

		f.inject(sim.Fault{Kind: sim.NeverReady, Name: "demo"})
		f.StartDestroy().Fails("last status: DELETING")
		assert.Contains(t, f.State(), classAddress)
	})
}

func TestWhatAKilledJobLeftCanBeAdopted(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		other := asPlain(cluster{spec: `cluster_group = "g"`, pools: pool("a", 1, "", "")})
		config := func(replicas int) string {
			return other + classCluster{}.String() + separateClassPools(1, replicas, classAddress+".name", "") + `resource "fleetpool_tmc_cluster_group" "g" { name = "g" }`
		}
		f.Config(config(1)).Apply()
		f.Forget()
		f.Env["FLEETPOOL_ADOPT_EXISTING"] = "true"
		assert.ElementsMatch(t, []string{"PUT demo", "PUT g", "PUT p0", "PUT plain"}, f.writes(config(2)))
		assert.Equal(t, 2, f.tmc.ClassPool(demo.ClassPool("p0")).Spec.Replicas)
		assert.Equal(t, []string{"first", "p0"}, f.tmc.Pools(demo))
		f.PlansNothing()
	})
}
