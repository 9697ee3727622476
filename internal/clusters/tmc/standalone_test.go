package tmc_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// plain is the name of a [cluster] that stands beside a [classCluster].
var plain = simtmc.ClusterName{ManagementCluster: demo.ManagementCluster, Provisioner: demo.Provisioner, Name: "plain"}

func asPlain(c cluster) string {
	return strings.Replace(c.String(), `name = "demo"`, `name = "plain"`, 1)
}

// standalone is a pool of the [cluster] resource. top is an HCL body.
func standalone(name, top string) string {
	return fmt.Sprintf("resource \"fleetpool_tmc_cluster_node_pool\" %[1]q {\n%scluster_name = %s.name\nname = %[1]q\n%[4]s\n"+
		"spec {\nworker_node_count = 1\ntkg_service_vsphere {\nclass = \"small\"\nstorage_class = \"gold\"\n}\n}\n}\n", name, demoNames, address, top)
}

// standaloneOfClass is a pool of the ClusterClass cluster whose name the expression gives.
func standaloneOfClass(name, cluster, top, spec string) string {
	return fmt.Sprintf("resource \"fleetpool_tmc_tanzu_kubernetes_node_pool\" %[1]q {\n%scluster_name = %s\nname = %[1]q\n%[4]s\n%s\n}\n", name, demoNames, cluster, top, spec)
}

func tiedTo(cluster string) string { return "cluster_uid = " + cluster + ".meta[0].uid\n" }

func TestReplacedClusterReplacesThePoolsThatHaveItsUIDAndLosesNoOther(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		tieLoose := false
		config := func(meta string, tieLate bool) string {
			all := asPlain(cluster{top: meta, pools: pool("first", 1, "", "")}) + classCluster{top: meta}.String()
			for name, tied := range map[string]bool{"rotating": true, "late": tieLate, "loose": tieLoose} {
				var ofPlain, ofClass, rotates string
				if tied {
					ofPlain, ofClass = tiedTo(address), tiedTo(classAddress)
				}
				if name == "rotating" {
					rotates = `temporary_name_for_rotation = "spare"`
				}
				all += standalone(name, ofPlain+rotates) + standaloneOfClass(name, classAddress+".name", ofClass+rotates, classPoolSpec(1, ""))
			}
			return all
		}
		serve := func(pools ...string) {
			t.Helper()
			assert.Equal(t, pools, f.tmc.Pools(plain))
			assert.Equal(t, pools, f.tmc.Pools(demo))
		}
		f.Config(config("", false)).Apply("-parallelism=20")

		// Neither a change in place to the cluster nor a first cluster_uid touches a pool.
		changed := config(`meta { labels = { env = "prod" } }`, true)
		assert.ElementsMatch(t, []string{"PUT plain", "PUT demo"}, f.writes(changed))

		taintBoth := func() {
			f.Must("taint", address)
			f.Must("taint", classAddress)
		}
		uids := func() []string { return []string{f.tmc.Cluster(plain).Meta.UID, f.tmc.Cluster(demo).Meta.UID} }
		before := uids()
		taintBoth()
		const refusal = " would delete node pools that this plan does not create again: loose "
		f.StartApply("-parallelism=20").Fails("team-a/plain"+refusal, "team-a/demo"+refusal)
		assert.Equal(t, before, uids())
		serve("first", "loose")

		// Both ways out, as the error advises.
		f.Must("destroy", "-auto-approve", "-target="+address, "-target="+classAddress)
		assert.Nil(t, f.tmc.Cluster(plain))
		f.Apply("-parallelism=20")
		serve("first", "late", "loose", "rotating")

		tieLoose = true
		f.Config(config("", true)).Apply("-parallelism=20")
		taintBoth()
		f.ForgetRequests()
		assert.Contains(t, f.Apply("-parallelism=20").Text, "8 added, 0 changed, 8 destroyed")
		serve("first", "late", "loose", "rotating")
		assert.Equal(t, f.tmc.Cluster(plain).Meta.UID, f.State()["fleetpool_tmc_cluster_node_pool.rotating"].Get("cluster_uid"))
		assert.Empty(t, f.Requests().Writes().Where(func(r sim.Request) bool { return strings.Contains(string(r.Body), "spare") }))
	})
}

func TestLastPoolBlocksNoDestroyAndStaysInStateInAReplacement(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		const only = "fleetpool_tmc_cluster_node_pool.only"
		f.tmc.Switch(func(s *simtmc.Switches) { s.KeepLastPool = true })
		f.tmc.AddCluster(demo, simtmc.KindClass)
		f.Config(asPlain(cluster{}) + standalone("only", tiedTo(address)) + standaloneOfClass("kept", `"demo"`, "", classPoolSpec(1, ""))).Apply()
		f.inject(sim.Fault{Kind: sim.DeletedElsewhere, Name: "first"})
		old := f.tmc.Cluster(plain).Meta.UID

		f.StartApply("-replace="+address).Fails("It is its cluster's last pool, so it still runs and stays in state", "terraform state rm 'ADDRESS'")
		require.Contains(t, f.State(), only)
		f.Must("state", "rm", only)
		assert.Contains(t, f.Must("destroy", "-auto-approve", "-target="+address).Text, "takes with it node pools that its resource does not list: only")
		f.Apply()
		assert.NotEqual(t, old, f.tmc.Cluster(plain).Meta.UID)
		assert.Equal(t, []string{"only"}, f.tmc.Pools(plain))

		f.ForgetRequests()
		destroyed := f.Destroy().Text
		for _, id := range []string{"plain/only", "demo/kept"} {
			assert.Contains(t, destroyed, id+" still runs, but is no longer in state")
		}
		assert.Empty(t, f.State())
		assert.Nil(t, f.tmc.Cluster(plain))
		assert.Equal(t, "READY", f.tmc.ClassPool(demo.ClassPool("kept")).Status.Phase)
		assert.Len(t, f.Requests().Calls(http.MethodDelete).Where(func(r sim.Request) bool { return r.Status == http.StatusOK }), 1)
	})
}

func TestNoPoolIsLostToARenameOrAReplacement(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		config := func(inline string) string {
			return cluster{pools: pool(inline, -1, "", "")}.String() + standalone("loose", "")
		}
		f.Config(config("old")).Apply()
		f.tmc.EditPool(demo.Pool("old"), func(p *simtmc.Pool) { p.Spec.Count = "12" })
		assert.Equal(t, []string{"POST nodepools", "DELETE old"}, f.writes(config("new")))
		assert.Equal(t, "12", f.tmc.Pool(demo.Pool("new")).Spec.Count)

		otherKind := strings.Replace(config("new"), "tkg_service_vsphere {\nclass = \"small\"\nstorage_class = \"gold\"\n}", "tkg_vsphere {\nvm_config { cpu = \"2\" }\n}", 1)
		f.Config(otherKind).PlanFails("takes only pools with a tkg_service_vsphere block")

		f.tmc.Switch(func(s *simtmc.Switches) { s.Health = "UNHEALTHY" })
		f.Config(config("new")).StartApply("-replace=" + address).Fails("would delete node pools that this plan does not create again: loose")
		assert.Equal(t, []string{"loose", "new"}, f.tmc.Pools(demo))
	})
}
