package tmc_test

import (
	"encoding/json"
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

func attached(body string) string {
	return "resource \"fleetpool_tmc_cluster\" \"this\" {\nname = \"edge\"\n" + body + "\n}\n"
}

func TestAttachWithKubeconfig(t *testing.T) {
	t.Parallel()
	k8s := acctest.StartKubernetes(t)
	agent := func(t *testing.T) map[string]string {
		var config struct{ Data map[string]string }
		status, body, err := k8s.Do(t.Context(), http.MethodGet, "/api/v1/namespaces/"+simtmc.AgentNamespace+"/configmaps/agent", "", "")
		if err == nil && status == http.StatusOK {
			assert.NoError(t, json.Unmarshal(body, &config))
		}
		return config.Data
	}

	t.Run("file, by the installer link", func(t *testing.T) {
		f := newFixture(t, acctest.Terraform012)
		f.tmc.Switch(func(s *simtmc.Switches) { s.ManualConnect = true })
		f.Config(attached(`attach_k8s_cluster { kubeconfig_file = "missing" }`)).ApplyFails("attach_k8s_cluster[0].kubeconfig_file", "cannot be read")
		assert.Empty(t, f.Requests().Writes())

		apply := f.Config(attached(fmt.Sprintf("attach_k8s_cluster { kubeconfig_file = %q }", k8s.KubeconfigPath))).StartApply()
		acctest.Await(t, "the manifest's last object", func() bool { return agent(t) != nil })
		assert.Equal(t, f.tmc.Cluster(edge).Meta.UID, agent(t)["uid"])
		k8s.Must(t, http.MethodGet, "/apis/sim.fleetpool.example/v1/agents/tmc", "", "")
		f.tmc.Connect(edge)
		apply.Succeeds()
		assert.Equal(t, "HEALTHY", f.State()[address].Get("status.health"))
		links := f.Requests().Where(func(r sim.Request) bool { return r.Path == "/installer" })
		require.Len(t, links, 1)
		assert.Empty(t, links[0].Header.Get("Authorization"))
		f.PlansNothing()

		f.Forget()
		f.Must("import", address, "attached/attached/edge")
		assert.Contains(t, f.Apply().Text, "0 added, 1 changed, 0 destroyed")
		f.Config(attached(`attach_k8s_cluster { kubeconfig_file = "other" }`)).Plans(address, acctest.Replace)
	})

	t.Run("text, by the manifest route, over an earlier agent", func(t *testing.T) {
		f := newFixture(t, acctest.Latest)
		config := attached("attach_k8s_cluster { kubeconfig_raw = file(\"kubeconfig\") }\nspec { proxy = \"corp\" }")
		f.WriteFile("kubeconfig", strings.ReplaceAll(string(k8s.Kubeconfig), "\n", "\r\n"))
		f.inject(sim.Fault{Kind: sim.Error, Path: "clusters:manifest", Status: http.StatusForbidden, Message: "no permission"})
		failed := f.Config(config).ApplyFails("installing TMC's manifest", "terraform untaint")
		assert.NotContains(t, failed.Text, k8s.Token)
		f.Must("untaint", address)
		assert.Empty(t, f.writes(config))
		assert.Equal(t, "corp", agent(t)["proxy"])
		assert.Equal(t, "READY", f.tmc.Cluster(edge).Status.Phase)

		// A kubeconfig that is unknown at plan may be another cluster's. Only a plan that knows so replaces the cluster.
		f.WriteFile("kubeconfig", strings.Replace(string(k8s.Kubeconfig), k8s.Token, k8s.GuestToken, 1))
		f.Config(strings.Replace(config, `file("kubeconfig")`, `"${file("kubeconfig")}# ${fleetpool_tmc_cluster_group.g.id}"`, 1) +
			`resource "fleetpool_tmc_cluster_group" "g" { name = "g" }`)
		uid := f.tmc.Cluster(edge).Meta.UID
		f.ApplyFails("kubeconfig_raw of cluster attached/attached/edge is not known until apply", "inconsistent final plan")
		assert.Equal(t, uid, f.tmc.Cluster(edge).Meta.UID)
		f.ApplyFails("must be replaced", "applying Namespace "+simtmc.AgentNamespace, "forbidden")
	})
}

func TestAttachWithoutKubeconfigGivesTheCommand(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.Config(attached(`ready_wait_timeout = "0s"`)).Apply()
		assert.NotEmpty(t, f.State()[address].Get("status.k8s_provider_type"))
		assert.Empty(t, f.writes(attached("")))
		state, link := f.State()[address], f.tmc.Cluster(edge).Status.InstallerLink
		require.Contains(t, link, "&")
		assert.Equal(t, []any{"PENDING", false, link, "kubectl create -f '" + link + "'"},
			[]any{state.Get("status.phase"), state.Get("ready"), state.Get("installer_link"), state.Get("execution_cmd")})
		f.PlansNothing()
		f.Config(attached(`spec { cluster_group = "default" }`)).PlansNothing()

		f.tmc.Connect(edge)
		f.tmc.EditCluster(edge, func(c *simtmc.Cluster) { c.Spec.Group = "moved" })
		assert.Equal(t, []string{"PUT edge"}, f.writes(attached(`spec { cluster_group = "default" }`)))
		assert.Equal(t, "default", f.tmc.Cluster(edge).Spec.Group)
		f.Config(attached("")).PlansNothing()
	})
}

func TestNoPlanPrintsTheInstallerLink(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		const lookup = `data "fleetpool_tmc_cluster" "read" { name = fleetpool_tmc_cluster.this.name }`
		printed := f.Config(attached("") + lookup).Apply().Text
		link := f.tmc.Cluster(edge).Status.InstallerLink
		assert.Equal(t, link, f.State()["data.fleetpool_tmc_cluster.read"].Get("installer_link"))
		f.Config(attached(`meta { description = "changed" }`) + lookup)
		printed += f.Must("plan").Text + f.Must("plan", "-destroy").Text + f.Must("show").Text
		assert.Contains(t, printed, "installer_link")
		assert.NotContains(t, printed, "/installer?")
	})
}
