package clitest_test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestABadConnectionFailsBeforeAnyWrite(t *testing.T) {
	s := once(t)
	s.clusters += clusterBlock("stale", s.host(), `token = "old"`)
	existing := s.addEach(everyKind, "old", "")
	s.apply()

	causes := map[*resource][]string{}
	for _, k := range everyKind {
		causes[s.add(k, "typo", `cluster = "prd"`)] = []string{`"prd"`, `"prod"`}
		causes[s.add(k, "stale", `cluster = "stale"`)] = []string{`"stale"`, "Unauthorized"}
		causes[s.add(k, "rbac", inProd)] = []string{`cannot list resource "nodes"`}
	}
	for _, r := range existing {
		r.size, r.nodes, causes[r] = 3, inProd, []string{`cannot list resource "nodes"`}
	}
	s.forbid("nodes")
	result := s.start().Fails()
	for r, cause := range causes {
		s.says(result, r, cause...)
	}
	assert.Empty(t, s.vendorWrites())
	assert.Len(t, s.workspace.State(), len(existing))

	// Only a classic pool needs the Machines.
	s.resources = existing
	s.forbid("machines")
	result = s.start().Fails()
	for _, r := range existing {
		if r.kind == classicPool {
			s.says(result, r, `cannot list resource "machines"`)
			assert.Len(t, s.machines(r.name), 2)
		} else {
			s.hasReadyNodes(r)
		}
	}
}

func TestAClusterThatCannotBeReached(t *testing.T) {
	s := once(t)
	s.addEach([]*kind{tmcPool, classPool, classicPool, hostedPool, pf9Cluster, manifest}, "web", inProd)
	s.add(fleet, "web", withDrain("enabled = false"))
	drained := []*resource{s.add(hostedPool, "drain", withDrain()), s.add(fleet, "drain", inProd)}
	finished, unfinished := slices.Clone(s.resources), s.add(tmcPool, "half", inProd)
	s.cutOff()
	running := s.start()
	acctest.Await(t, "the create, in spite of the cluster", func() bool { return len(s.machines(unfinished.name)) > 0 })
	asked := len(s.clusterRequests())
	acctest.Await(t, "a wait to try again", func() bool { return len(s.clusterRequests()) > asked+2 })
	s.ClearFaults()
	running.Succeeds()
	s.hasReadyNodes(s.resources...)

	s.inject(sim.NodeNeverJoins, unfinished.name, 1)
	unfinished.size = 3
	running = s.start()
	s.awaitStatus("1 never joined", unfinished)
	running.Signal(syscall.SIGINT)
	running.Fails()

	s.ClearFaults()
	s.cutOff()
	result := s.tf().Must("refresh", "-parallelism=2")
	assert.Contains(t, result.Text, "could not be read")
	s.hasReadyNodes(finished...)
	s.lacksNodes(1, false, unfinished)
	s.tf().Plans(unfinished.address(), acctest.Update, "-refresh=false")

	result = s.destroy().Fails()
	for _, r := range drained {
		s.says(result, r, "was not deleted", skipVariable)
		assert.Len(t, s.machines(r.name), 2)
	}
	assert.Len(t, s.workspace.State(), len(drained))

	s.workspace.Env[skipVariable] = "true"
	assert.Contains(t, s.tf().Must("destroy", "-auto-approve", "-refresh=false").Text, "was not drained")
	for _, r := range s.resources {
		assert.Empty(t, s.machines(r.name), r.name)
	}
}

func TestALoginThatIsUnknownAtPlanAndRunsAPlugin(t *testing.T) {
	each(t, func(s *stage) {
		const plugin = `printf '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"%s"}}' "$(cat "$1")"`
		s.workspace.WriteFile("login.sh", plugin)
		// The group stands for a cluster that the same apply makes, under a provider configuration of its own.
		s.other = block(`provider "fleetpool"`, `alias = "clusters"`) +
			block(`resource "fleetpool_tmc_cluster_group" "first"`, "provider = fleetpool.clusters", `name = "first"`)
		s.clusters = clusterBlock("prod", s.host(), block("exec",
			`api_version = "client.authentication.k8s.io/v1"`, `command = "sh"`,
			fmt.Sprintf(`args = ["login.sh", %q, fleetpool_tmc_cluster_group.first.id]`, s.Workload.TokenFile)))
		all := s.addEach(everyKind, "web", inProd)
		all = append(all, s.add(hostedPool, "later", `cluster = fleetpool_tmc_cluster_group.first.id == "" ? "" : "prod"`))

		assert.Len(s.t, s.tf().Plan(), len(all)+1)
		assert.Empty(s.t, s.clusterRequests())

		s.inject(sim.NodeNeverJoins, all[0].name, 1)
		running, first := s.start(), s.Workload.Token()
		s.awaitStatus("1 of 2 Nodes Ready", all[0])
		s.inject(sim.TokenExpiry, "", 1)
		s.ClearFaults()
		running.Succeeds()
		s.hasReadyNodes(all...)
		assert.NotContains(s.t, s.stateText(), first)
		assert.NotContains(s.t, s.stateText(), s.Workload.Token())

		// The block is unknown again, now over objects that exist.
		s.other = strings.Replace(s.other, `name = "first"`, `name = "second"`, 1)
		assert.NotContains(s.t, s.apply().Text, "could not be read")
		s.hasReadyNodes(all...)
	})
}

func TestKubeconfigAsText(t *testing.T) {
	s := once(t)
	s.clusters = clusterBlock("prod", fmt.Sprintf("config_content = file(%q)", s.Workload.KubeconfigFile))
	pool := s.add(hostedPool, "text", inProd)
	s.apply()
	s.hasReadyNodes(pool)
}
