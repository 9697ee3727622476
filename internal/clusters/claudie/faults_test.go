package claudie

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/claudie"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/listing"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simkube "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/kube"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const resize = "spec.nodePools.dynamic.0.count=3"

// simulated is a workspace on the simulator.
type simulated struct {
	*acctest.Workspace
	server acctest.Sim
	api    *simkube.API
	small  document
}

func simulate(t *testing.T, cli acctest.CLI, release string) simulated {
	t.Helper()
	server := acctest.StartSim(t, sim.Options{Settle: acctest.Settle})
	cluster, err := simkube.Mount(server.Server)
	require.NoError(t, err)
	cluster.Seed()
	cluster.Switch(func(s *simkube.Switches) { s.Release, s.StaleStatus = release, 0 })
	s := simulated{Workspace: acctest.NewWorkspace(t, cli, server.Env()), server: server, api: cluster, small: parse(t, small)}
	if release == simkube.Old {
		s.small = s.small.with("spec.kubernetes.clusters.0.version=1.30.4")
	}
	s.Config(s.small.resource())
	return s
}

func (s simulated) fault(f sim.Fault) {
	f.System = simkube.System
	s.server.Fault(f)
}

func (s simulated) stored() *simkube.Manifest { return s.api.Manifest("claudie", "this") }

func (s simulated) count() int { return int(s.stored().Spec.NodePools.Dynamic[0].Count) }

func (s simulated) client(t *testing.T) *api.Client {
	t.Helper()
	cluster, err := kube.New(kube.Config{Paths: []string{s.api.KubeconfigFile}}, client.Options{})
	require.NoError(t, err)
	return api.New(cluster)
}

// awaitPolls returns once the provider has polled that often after a write.
func (s simulated) awaitPolls(t *testing.T, n int) {
	t.Helper()
	acctest.Await(t, "polls", func() bool {
		all, writes := s.server.Requests(), s.server.Requests().Writes()
		return len(writes) > 0 && len(all.Where(func(r sim.Request) bool { return r.At.After(writes[0].At) && strings.HasSuffix(r.Path, "/this") })) >= n
	})
}

func TestAFailedBuildIsReportedAndCanBeRunAgain(t *testing.T) {
	t.Parallel()
	for release, phase := range map[string]string{simkube.Old: "TERRAFORMER", simkube.New: "Terraformer"} {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			s := simulate(t, acctest.Latest, release)
			s.api.Switch(func(s *simkube.Switches) { s.RecordsEvents = true })
			s.fault(sim.Fault{Kind: sim.FailurePhase, Message: "quota exceeded"})
			s.ApplyFails("cluster dev is ERROR in phase "+phase+": quota exceeded", "Warning Event ProvisioningFailed: quota exceeded", "destroys it with every cluster in it", "terraform untaint")
			assert.True(t, s.State()[address].Tainted())

			s.Must("untaint", address)
			s.server.ForgetRequests()
			assert.NotContains(t, s.ApplyFails("quota exceeded", "Fix the cause").Text, "taint")
			assert.Empty(t, s.server.Requests().Writes())

			s.Config(s.small.with(resize).resource()).Apply()
			assert.Equal(t, []any{3, true}, []any{s.count(), s.State()[address].Get("ready")})
		})
	}
}

func TestATimeoutOrInterruptKeepsTheManifest(t *testing.T) {
	acctest.Each(t, acctest.Ends, func(t *testing.T, cli acctest.CLI) {
		s := simulate(t, cli, simkube.New)
		s.fault(sim.Fault{Kind: sim.NeverReady})
		s.Config(s.small.resource(`timeouts {`, `create = "3s"`, `delete = "3s"`, `}`))
		s.ApplyFails("timed out after 3s", "cluster dev is IN_PROGRESS in phase Terraformer", "tainted", "terraform untaint")
		assert.True(t, s.State()[address].Tainted())

		s.StartDestroy().Fails("timed out after 3s", finalizer, "destroying the infrastructure", "stays in state")
		assert.Contains(t, s.State(), address)
		assert.Equal(t, []string{finalizer}, s.stored().Metadata.Finalizers)
		s.server.ClearFaults()
		s.Destroy()
		assert.Nil(t, s.stored())

		s.server.ForgetRequests()
		s.fault(sim.Fault{Kind: sim.NeverReady})
		running := s.Config(s.small.resource()).StartApply()
		s.awaitPolls(t, 2)
		running.Signal(syscall.SIGINT)
		if result := running.Wait(); cli == acctest.Latest { // 0.12 hides the error.
			assert.Contains(t, result.Text, "interrupted; last status: state IN_PROGRESS")
			assert.Contains(t, result.Text, "terraform untaint")
		}
		assert.True(t, s.State()[address].Tainted())
	})
}

func TestAnUnknownStateIsPendingAndIsNamedAtTheTimeout(t *testing.T) {
	acctest.Each(t, acctest.Ends, func(t *testing.T, cli acctest.CLI) {
		s := simulate(t, cli, simkube.New)
		s.api.Switch(func(s *simkube.Switches) { s.BusyState = "PONDERING" })
		s.fault(sim.Fault{Kind: sim.NeverReady})
		s.Config(s.small.resource(`timeouts { create = "3s" }`)).ApplyFails("timed out after 3s", "state PONDERING")
		assert.True(t, s.State()[address].Tainted())
		assert.Equal(t, "PONDERING", s.stored().Status.State)
	})
}

func TestALeftoverDoneEndsNoWaitAndNoRerun(t *testing.T) {
	t.Parallel()
	s := simulate(t, acctest.Latest, simkube.New)
	s.Apply()
	s.api.Switch(func(s *simkube.Switches) { s.StaleStatus = sim.Duration(time.Hour) })
	s.server.ForgetRequests()
	running := s.Config(s.small.with(resize, "settleTime=1h").resource()).StartApply()
	s.awaitPolls(t, 3)
	running.Signal(syscall.SIGINT)
	running.Fails("cluster dev is DONE", "no work has shown since the change to dev")
	s.Plans(address, acctest.Update)

	s.api.Switch(func(s *simkube.Switches) { s.StaleStatus = 0 })
	s.Config(s.small.with(resize).resource()).Apply()
	assert.Len(t, s.server.Requests().Writes(), 1)

	// With an hour to settle, any wait would outlast the test.
	s.Config(s.small.with(resize, "settleTime=1h", "metadata.labels.a=b").resource()).Apply()
	assert.Equal(t, map[string]string{"a": "b"}, s.stored().Metadata.Labels)
	assert.Equal(t, true, s.State()[address].Get("ready"))
	s.fault(sim.Fault{Kind: sim.NeverReady})
	s.Config(s.small.with("settleTime=1h", "waitForReady=false").resource()).Apply()
	assert.Equal(t, []any{1, false}, []any{s.count(), s.State()[address].Get("ready")})
	s.PlansNothing()
}

func TestARefusedUpdateKeepsTheOldState(t *testing.T) {
	acctest.Each(t, acctest.Ends, func(t *testing.T, cli acctest.CLI) {
		s := simulate(t, cli, simkube.New)
		s.Apply()
		s.Config(s.small.with(resize, "spec.kubernetes.clusters.0.version=1.99.0").resource("validate = false"))
		s.ApplyFails(`admission webhook "validate-manifest.claudie.io" denied the request: version "1.99.0" of cluster "dev" is not supported`)
		assert.EqualValues(t, 1, s.State()[address].Get("spec.0.node_pools.0.dynamic_pool.0.count"))
		s.Plans(address, acctest.Update, "-refresh=false")

		s.server.ForgetRequests()
		s.Config(s.small.with("spec.providers.0.templatesRef={name: a}").resource())
		s.ApplyFails("the installed Claudie lacks the field spec.providers[0].templatesRef", "State keeps the old values")
		assert.Len(t, s.server.Requests().Writes(), 1, "that 500 is not retried")

		s.Config(s.small.with("spec.nodePools.dynamic.0.image=" + untilApply(`"debian"`)).resource())
		s.ApplyFails(`image changes from "ubuntu" to "debian"`, "Rename the pool")
		assert.Len(t, s.server.Requests().Writes(), 1)
	})
}

func TestOnlyARealNotFoundLeavesState(t *testing.T) {
	t.Parallel()
	s := simulate(t, acctest.Latest, simkube.New)
	s.Start("import", address, "this").Fails("does not have the form NAMESPACE/NAME")
	s.Start("import", address, "claudie/this").Fails("non-existent")
	assert.Empty(t, s.State())
	s.Apply()

	s.fault(sim.Fault{Kind: sim.Error, Status: http.StatusForbidden, Message: "no grant"})
	s.ApplyFails("no grant")
	s.fault(sim.Fault{Kind: sim.HTMLError, Status: http.StatusNotFound})
	s.ApplyFails("HTTP 404")
	s.api.Switch(func(s *simkube.Switches) { s.NotInstalled = true })
	s.ApplyFails("Claudie is not installed")
	assert.Contains(t, s.State(), address)

	s.api.Switch(func(s *simkube.Switches) { s.NotInstalled = false })
	s.api.AddNamespace("xclaudie")
	for _, moved := range []string{`name = "this"`, `namespace = "claudie"`} {
		s.Config(strings.Replace(s.small.with("spec.nodePools.dynamic.0.image=debian").resource(), moved, strings.Replace(moved, `= "`, `= "x`, 1), 1))
		s.Plans(address, acctest.Replace)
	}
	s.fault(sim.Fault{Kind: sim.DeletedElsewhere, Name: "this"})
	s.Config(s.small.resource()).Plans(address, acctest.Create)
}

func TestPassingFaultsEndWithOneManifestEach(t *testing.T) {
	t.Parallel()
	s := simulate(t, acctest.Latest, simkube.New)
	config := ""
	for i := range 40 {
		config += s.small.with(fmt.Sprintf("metadata.name=m%d", i)).resource()
	}
	s.fault(sim.Fault{Kind: sim.LostReply, Method: http.MethodPatch, Path: "/m3"})
	s.fault(sim.Fault{Kind: sim.LostReply, Method: http.MethodPatch, Path: "/m4", Status: http.StatusBadGateway})
	s.fault(sim.Fault{Kind: sim.Error, Method: http.MethodPatch, Path: "/m5", Message: "failed calling webhook"})
	s.fault(sim.Fault{Kind: sim.Throttle, Method: http.MethodPatch, Path: "/m6", RetryAfter: "1"})
	s.fault(sim.Fault{Kind: sim.Throttle, Method: http.MethodGet, Count: 3})
	s.fault(sim.Fault{Kind: sim.NeverReady, Name: "m0"})
	s.Env["TF_LOG_PROVIDER"] = "INFO"
	running := s.Config(config).StartApply()
	acctest.Await(t, "all creates", func() bool { return len(s.server.Requests().Writes()) >= 42 })
	s.fault(sim.Fault{Kind: sim.TokenExpiry})
	s.server.ClearFaults()
	assert.Contains(t, running.Succeeds().Text, "retrying")
	delete(s.Env, "TF_LOG_PROVIDER")
	assert.Len(t, s.State(), 40)
	writes := func(name string) sim.Requests {
		return s.server.Requests().Writes().Where(func(r sim.Request) bool { return strings.HasSuffix(r.Path, name) })
	}
	assert.Equal(t, []int{1, 1, 2, 2}, []int{len(writes("/m3")), len(writes("/m4")), len(writes("/m5")), len(writes("/m6"))})
	assert.GreaterOrEqual(t, writes("/m6")[1].At.Sub(writes("/m6")[0].At), time.Second)

	s.server.ForgetRequests()
	s.PlansNothing()
	assert.LessOrEqual(t, len(s.server.Requests()), 4, "siblings share a list")
}

func TestIgnoredChangesAreNotWrittenBack(t *testing.T) {
	t.Parallel()
	s := simulate(t, acctest.Latest, simkube.New)
	s.Config(s.small.with(resize).resource()).Apply()
	s.Config(s.small.with("spec.kubernetes.clusters.0.version=1.35.0").resource("lifecycle {", "ignore_changes = [spec[0].node_pools[0].dynamic_pool[0].count]", "}")).Apply()
	assert.Equal(t, []any{3, "1.35.0"}, []any{s.count(), s.stored().Spec.Kubernetes.Clusters[0].Version})
}

func TestAConnectionUnknownAtPlanIsNotNeededUntilApply(t *testing.T) {
	t.Parallel()
	s := simulate(t, acctest.Latest, simkube.New)
	token, err := os.ReadFile(s.api.TokenFile)
	require.NoError(t, err)
	s.Env["KUBE_CONFIG_PATH"] = ""
	config := func(revision int) string {
		return s.small.resource() + fmt.Sprintf(`
resource "terraform_data" "cluster" {
  input = { host = %q, token = %q, revision = %d }
}
provider "fleetpool" {
  kubernetes {
    host                   = terraform_data.cluster.output.host
    token                  = terraform_data.cluster.output.token
    cluster_ca_certificate = file(%q)
  }
}
data "fleetpool_claudie_kubeconfig" "dev" {
  manifest_id = %s.id
  cluster     = "dev"
  depends_on  = [terraform_data.cluster]
}
`, s.server.URL, token, revision, s.server.CAFile, address)
	}
	s.Config(config(1)).Must("plan", "-out=plan")
	assert.Empty(t, s.server.Requests())
	s.Env["TF_LOG"] = "DEBUG"
	assert.NotContains(t, s.Must("apply", "plan").Text, "dev.fleetpool.test")
	delete(s.Env, "TF_LOG")
	assert.Contains(t, s.State()["data."+kubeconfigName+".dev"].Get(kubeconfigKey), "https://dev.fleetpool.test:6443")

	s.server.ForgetRequests()
	s.Config(config(2)).Plans("terraform_data.cluster", acctest.Update)
	assert.Empty(t, s.server.Requests())

	s.Config(config(1) + `output "bare" { value = data.fleetpool_claudie_kubeconfig.dev.kubeconfig }`).PlanFails("sensitive")
	s.Config(strings.Replace(config(1), `cluster     = "dev"`, `cluster = "nope"`, 1)).PlanFails("namespace claudie has no Secret for it")
}

func TestListFindsEveryManifestInScope(t *testing.T) {
	t.Parallel()
	s := simulate(t, acctest.Latest, simkube.New)
	s.api.AddNamespace("other")
	s.api.Switch(func(s *simkube.Switches) { s.PageSize = 2 })
	c := s.client(t)
	all := []string{"claudie/a", "claudie/b", "claudie/c", "other/a", "other/d"}
	for _, id := range all {
		namespace, name, _ := strings.Cut(id, "/")
		d := s.small.with("metadata.namespace="+namespace, "metadata.name="+name, "spec.kubernetes.clusters.0.name=k8s-"+name)
		_, err := c.CreateInputManifest(t.Context(), expandManifest(d.config()), nil)
		require.NoError(t, err)
	}
	list := func(cluster string) (ids []string) {
		meta := &lifecycle.Meta{Clients: map[string]func() (any, error){kube.System: func() (any, error) { return c, nil }}} //nolint:unparam // Meta sets the signature.
		found, err := ManifestType().List(t.Context(), meta, listing.Scope{Cluster: cluster})
		require.NoError(t, err)
		for _, listed := range found {
			ids = append(ids, listed.ID)
		}
		return ids
	}
	assert.Equal(t, all, list(""))
	assert.Equal(t, []string{"other/d"}, list("k8s-d"))
	assert.Equal(t, []string{"claudie/a", "other/a"}, list("a"))
	s.api.Switch(func(s *simkube.Switches) { s.NotInstalled = true })
	assert.Empty(t, list(""))
}
