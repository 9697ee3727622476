package tmc_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// family is what the fault tests need to run on either kind of cluster resource.
type family struct {
	name, address, createPath string
	// config has top at the top level, and a pool of each name with count nodes.
	config func(top string, count int, names ...string) string
}

var families = []family{
	{"plain", address, "/v1alpha1/clusters", func(top string, count int, names ...string) string {
		c := cluster{top: top}
		for _, name := range names {
			c.pools += pool(name, count, "", "")
		}
		return c.String()
	}},
	{"class", classAddress, "/tanzukubernetesclusters", func(top string, count int, names ...string) string {
		c := classCluster{top: top}
		for _, name := range names {
			c.pools += classPool(name, count, "")
		}
		return c.String()
	}},
}

func onEachFamily(t *testing.T, test func(t *testing.T, f *fixture, fam family)) {
	t.Parallel()
	for _, fam := range families {
		t.Run(fam.name, func(t *testing.T) {
			t.Parallel()
			test(t, newFixture(t, acctest.Latest), fam)
		})
	}
}

func TestPassingFaultsEndWithOneCluster(t *testing.T) {
	onEachFamily(t, func(t *testing.T, f *fixture, fam family) {
		f.inject(sim.Fault{Kind: sim.Throttle, Count: 2})
		f.inject(sim.Fault{Kind: sim.LostReply, Method: http.MethodPost, Path: fam.createPath, Status: http.StatusBadGateway})
		f.inject(sim.Fault{Kind: sim.NeverReady, Name: "demo"})
		apply := f.Config(fam.config("", 1, "a")).StartApply()
		acctest.Await(t, "the pool", func() bool { return len(f.tmc.Pools(demo)) == 1 })
		f.inject(sim.Fault{Kind: sim.TokenExpiry})
		f.ClearFaults()
		apply.Succeeds()
		assert.Equal(t, f.tmc.Cluster(demo).Meta.UID, f.State()[fam.address].Get("meta.0.uid"))

		f.ForgetRequests()
		f.inject(sim.Fault{Kind: sim.Busy, Name: "demo"})
		apply = f.Config(fam.config(`meta { description = "later" }`, 1, "a")).StartApply()
		acctest.Await(t, "more tries than a refusal gets", func() bool { return len(f.Requests().Calls(http.MethodPut)) > 2 })
		f.ClearFaults()
		apply.Succeeds()
		assert.Equal(t, "later", f.tmc.Cluster(demo).Meta.Description)

		f.inject(sim.Fault{Kind: sim.Error, Status: http.StatusForbidden, Message: "no permission", Count: sim.Always})
		f.PlanFails("no permission")
		f.ClearFaults()

		state, err := os.ReadFile(filepath.Join(f.Dir, "terraform.tfstate"))
		require.NoError(t, err)
		f.Forget()
		f.ApplyFails("already exists", "terraform import 'ADDRESS' "+demoID)
		assert.Empty(t, f.State())
		f.WriteFile("terraform.tfstate", string(state))
		f.inject(sim.Fault{Kind: sim.DeletedElsewhere, Name: "demo"})
		f.Plans(fam.address, acctest.Create)
	})
}

func TestFailuresKeepTheTruthInState(t *testing.T) {
	onEachFamily(t, func(t *testing.T, f *fixture, fam family) {
		// The cluster never settles, so only the pool's failure can end the wait.
		f.inject(sim.Fault{Kind: sim.NeverReady, Name: "demo"})
		f.inject(sim.Fault{Kind: sim.FailurePhase, Name: "b", Message: "quota exceeded"})
		f.Config(fam.config("", 1, "a", "b")).ApplyFails("node pool b: it failed with phase ERROR (quota exceeded)", "terraform untaint")
		assert.True(t, f.State()[fam.address].Tainted())
		f.ClearFaults()
		f.Must("untaint", fam.address)

		// A successor that fails leaves the old pool running.
		f.inject(sim.Fault{Kind: sim.FailurePhase, Name: "c", Message: "no hosts"})
		f.Config(fam.config("", 1, "a", "c")).ApplyFails("node pool c", "no hosts")
		assert.Equal(t, []string{"a", "b", "c"}, f.tmc.Pools(demo))
		assert.Equal(t, []string{"POST nodepools", "DELETE c", "DELETE b"}, f.writes(fam.config("", 1, "a", "d")))

		f.inject(sim.Fault{Kind: sim.Error, Method: http.MethodPut, Path: "/nodepools/d", Status: http.StatusBadRequest, Message: "too many nodes"})
		f.Config(fam.config("", 2, "a", "d")).ApplyFails("node pool d: too many nodes")
		assert.Equal(t, []string{"PUT d"}, f.writes(fam.config("", 2, "a", "d"), "-refresh=false"))

		f.inject(sim.Fault{Kind: sim.Error, Method: http.MethodPut, Status: http.StatusBadRequest, Message: "not allowed"})
		f.Config(fam.config(`meta { description = "later" }`, 2, "a", "d")).ApplyFails("not allowed", "State keeps the old values")
		assert.Equal(t, []string{"PUT demo"}, f.writes(fam.config(`meta { description = "later" }`, 2, "a", "d"), "-refresh=false"))

		f.tmc.EditCluster(demo, func(c *simtmc.Cluster) { c.Status.Phase = "ERROR" })
		f.ApplyFails("it failed with phase ERROR (nodes stopped answering)")
	})
}

func TestReadyIsNotEnoughWithoutHealth(t *testing.T) {
	onEachFamily(t, func(t *testing.T, f *fixture, fam family) {
		f.tmc.Switch(func(s *simtmc.Switches) { s.Health = "UNHEALTHY" })
		f.Config(fam.config(`timeouts { create = "4s" }`, 1, "a")).ApplyFails("timed out after 4s", "last status: READY, health UNHEALTHY", "terraform untaint")
		f.Must("untaint", fam.address)
		f.tmc.Switch(func(s *simtmc.Switches) { s.Health = "" })
		assert.Empty(t, f.writes(fam.config("", 1, "a")))
		assert.Equal(t, true, f.State()[fam.address].Get("ready"))

		// One sick worker holds up no change that needs no new nodes.
		f.tmc.Switch(func(s *simtmc.Switches) { s.Health = "WARNING" })
		assert.Contains(t, f.Config(fam.config(`meta { labels = { a = "b" } }`, 1, "a")).Apply().Text, "degraded")
		assert.Equal(t, "b", f.tmc.Cluster(demo).Meta.Labels["a"])

		f.tmc.Switch(func(s *simtmc.Switches) { s.Health = "DISCONNECTED" })
		f.Plans(fam.address, acctest.Update)
	})
}

func TestStaleReadyDoesNotEndAnUpgrade(t *testing.T) {
	onEachFamily(t, func(t *testing.T, f *fixture, fam family) {
		config := fam.config("", 1, "a")
		f.Config(config).Apply()
		f.tmc.Switch(func(s *simtmc.Switches) {
			s.StaleReady, s.StaleReads = sim.Duration(time.Second), sim.Duration(time.Second/2)
		})
		f.inject(sim.Fault{Kind: sim.FailurePhase, Name: "demo", Message: "no such release"})
		f.Config(strings.NewReplacer("v1.23.", "v1.24.", "v1.26.", "v1.27.").Replace(config)).ApplyFails("UPGRADE_FAILED (no such release)")
		assert.Equal(t, false, f.State()[fam.address].Get("ready"))
	})
}

func TestInterruptedCreateIsInState(t *testing.T) {
	onEachFamily(t, func(t *testing.T, f *fixture, fam family) {
		f.inject(sim.Fault{Kind: sim.NeverReady, Name: "demo"})
		apply := f.Config(fam.config("", 1, "a")).StartApply()
		acctest.Await(t, "the pool", func() bool { return len(f.tmc.Pools(demo)) == 1 })
		apply.Signal(syscall.SIGINT)
		apply.Fails("interrupted")
		assert.True(t, f.State()[fam.address].Tainted())
	})
}

func TestPoolsThatComeAfterTheirClusterStayInState(t *testing.T) {
	t.Parallel()
	server := acctest.StartSim(t, sim.Options{Settle: time.Hour})
	simtmc.New(server.Server).Switch(func(s *simtmc.Switches) { s.LatePools, s.StaleReads = true, 0 })
	w := acctest.NewWorkspace(t, acctest.Latest, server.Env())
	w.Config(cluster{top: `ready_wait_timeout = "2s"`, pools: pool("a", 1, "", "")}.String()).
		ApplyFails("timed out after 2s (set by ready_wait_timeout); last status: CREATING", "not yet visible")
	w.Must("refresh")
	assert.Equal(t, "a", w.State()[address].Get("spec.0.tkg_service_vsphere.0.topology.0.node_pools.0.info.0.name"))
}

func TestDeleteWaitsAndForcesOnlyWhenAsked(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.tmc.Switch(func(s *simtmc.Switches) { s.ClassOnly = true })
		f.Config(cluster{}.String()).ApplyFails("TKG 2.1.0+", "use fleetpool_tmc_tanzu_kubernetes_cluster")
		f.tmc.Switch(func(s *simtmc.Switches) { s.ClassOnly = false })

		f.inject(sim.Fault{Kind: sim.NeverReady, Name: "demo"})
		c := cluster{top: "ready_wait_timeout = \"0\"\ntimeouts { delete = \"2s\" }", settings: "storage {}"}
		f.Config(c.String()).Apply()
		assert.Equal(t, "CREATING", f.State()[address].Get("status.phase"))
		f.Env["FLEETPOOL_TMC_FORCE_DELETE"] = demoID + "-other"
		f.StartDestroy().Fails("last status: DELETING", "stays in state", "FLEETPOOL_TMC_FORCE_DELETE="+demoID)
		assert.Contains(t, f.State(), address)
		f.Env["FLEETPOOL_TMC_FORCE_DELETE"] = demoID
		f.Destroy()
		assert.Nil(t, f.tmc.Cluster(demo))
		delete(f.Env, "FLEETPOOL_TMC_FORCE_DELETE")

		c.top = "wait_for_ready = false\nforce_delete = true"
		f.Config(c.String()).Apply()
		f.Destroy()
		assert.Nil(t, f.tmc.Cluster(demo))
		var forced []string
		for _, r := range f.Requests().Calls(http.MethodDelete) {
			forced = append(forced, r.Query["force"])
		}
		assert.Equal(t, []string{"false", "true", "true"}, forced)
	})
}
