package pf9_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simpf9 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const pickedNodes = `
data "fleetpool_pf9_nodes" "usable" {
  filters {
    name   = "cluster_name"
    values = ["", "edge"]
  }
}
locals { ids = data.fleetpool_pf9_nodes.usable.node_ids }
data "fleetpool_pf9_kubeconfig" "this" {
  id                    = fleetpool_pf9_cluster.this.id
  authentication_method = "password"
}
output "kubeconfig" {
  value     = data.fleetpool_pf9_kubeconfig.this.raw
  sensitive = true
}
output "next" { value = fleetpool_pf9_cluster.this.upgrade_kube_role_version }
`

func TestLifeCycle(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.pf9.AddCluster(simpf9.Service, simpf9.Cluster{Fields: simpf9.Fields{"name": "other"}, Masters: nodes(1)})
		var requests sim.Requests
		step := func(workers, pool string, release int, summary string, writes ...string) simpf9.Cluster {
			t.Helper()
			f.Config(pickedNodes + cluster{
				masters: "[local.ids[0]]", workers: workers,
				body: version(release) + "batch_upgrade_percent = 50\n" + addon("metallb", fmt.Sprintf("params = { MetallbIpRange = %q }", pool)),
			}.String())
			assert.Contains(t, f.Apply().Text, summary)
			got := f.served()
			assert.Equal(t, []any{"success", "ok", "Installed"}, []any{got.Fields["taskStatus"], got.Fields["status"], got.Addons["metallb"].Phase})
			f.PlansNothing()
			requests = append(requests, f.Requests()...)
			assert.Equal(t, writes, f.writes())
			return got
		}
		const added, changed, first, second = "1 added, 0 changed, 0 destroyed", "0 added, 1 changed, 0 destroyed", "192.0.2.200-192.0.2.210", "192.0.2.220-192.0.2.230"

		got := step("[local.ids[1]]", first, 0, added, "create", "attach master 2 3", "POST add-on")
		assert.Equal(t, [][]string{nodes(2), nodes(3)}, [][]string{got.Masters, got.Workers})
		assert.Equal(t, simpf9.Versions[3], f.Output("next"))

		got = step("[local.ids[3], local.ids[1], local.ids[2]]", first, 0, changed, "attach 4 5")
		assert.Equal(t, nodes(3, 4, 5), got.Workers)
		got = step("[local.ids[3], local.ids[1]]", first, 0, changed, "detach 4")
		assert.Equal(t, nodes(3, 5), got.Workers)

		got = step("[local.ids[3], local.ids[1]]", second, 0, changed, "PATCH add-on")
		assert.Equal(t, map[string]string{"MetallbIpRange": second}, got.Addons["metallb"].Params)
		assert.Len(t, got.Addons, 5, "CoreDNS and the other defaults stay")

		got = step("[local.ids[3], local.ids[1]]", second, 3, changed, `upgrade minor {"batchUpgradePercent":50}`)
		assert.Equal(t, simpf9.Versions[3], got.Fields["kubeRoleVersion"])
		assert.Equal(t, simpf9.Versions[4], f.Output("next"))
		assert.Contains(t, f.Output("kubeconfig"), "server: https://192.0.2.12")
		assert.Contains(t, f.Output("kubeconfig"), "token: eyJ")

		f.Destroy()
		assert.Empty(t, f.pf9.Clusters("edge"))
		checkAgainstSpec(t, append(requests, f.Requests()...))
		assert.Equal(t, []string{"DELETE"}, f.writes(), "add-ons are not deleted first")
	})
}

func TestUpdateKeepsItsOrderAndResumesAfterAFailure(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		id := f.pf9.AddCluster(simpf9.Service, simpf9.Cluster{Fields: simpf9.Fields{"name": "edge"}, Masters: nodes(1), Workers: nodes(2, 3)})
		f.use(cluster{}).Must("import", address, id)
		f.pf9.Switch(func(s *simpf9.Switches) { s.HideRegistryPassword = true })
		f.use(cluster{masters: set(4, 5), workers: set(1, 3, 6), body: version(1) + `tags = { env = "prod" }` + "\n" +
			block("custom_registry", `url = "registry.example.com"`, `password = "hunter2"`) + addon("kubernetes-dashboard", "enabled = false")})

		f.inject(sim.Fault{Kind: sim.Error, Path: "/detach", Skip: 1, Status: 403, Message: "not now"})
		f.ApplyFails("detaching "+nodes(1)[0]+": not now", "Fix the cause and apply again")
		assert.Equal(t, []string{"attach master 4", "attach master 5", "attach 6", "detach 2"}, f.writes())
		state := f.State()[address]
		isMaster := map[any]any{}
		for _, n := range state.Get("node_status").([]any) {
			isMaster[n.(map[string]any)["name"]] = n.(map[string]any)["is_master"]
		}
		assert.Equal(t, map[any]any{"node-1": true, "node-3": false, "node-4": true, "node-5": true, "node-6": false}, isMaster)
		assert.Equal(t, []any{simpf9.Versions[0], nil, nil, "kubernetes-dashboard", false},
			[]any{state.Get("kube_role_version"), state.Get("tags.env"), state.Get("custom_registry.0.password"), state.Get("addon_status.1.name"), state.Get("ready")})

		f.Apply("-refresh=false")
		assert.Equal(t, []string{"detach 1", "attach 1", "PUT", "upgrade patch {}", "DELETE add-on"}, f.writes())
		got := f.served()
		assert.Equal(t, [][]string{nodes(4, 5), nodes(1, 3, 6)}, [][]string{got.Masters, got.Workers})
		assert.Equal(t, []any{simpf9.Versions[1], "hunter2"}, []any{got.Fields["kubeRoleVersion"], got.Fields["customRegistryPassword"]})
		assert.NotContains(t, got.Addons, "kubernetes-dashboard")
		f.PlansNothing()
	})
}

func TestUnsetWorkersStayAndAnEmptySetDetachesThem(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		id := f.pf9.AddCluster(simpf9.Service, simpf9.Cluster{Fields: simpf9.Fields{"name": "edge"}, Masters: nodes(1), Workers: nodes(2, 3)})
		f.use(cluster{workers: "null"}).Must("import", address, id)
		f.use(cluster{masters: strings.ToUpper(set(2)), workers: "null"}).Apply()
		assert.Equal(t, []string{"detach 2", "attach master 2", "detach 1"}, f.writes())
		assert.Equal(t, nodes(3), f.served().Workers)
		f.PlansNothing()

		f.use(cluster{masters: set(2), workers: "[]"}).Apply()
		assert.Equal(t, []string{"detach 3"}, f.writes())
		f.PlansNothing()
	})
}

func TestOnlyNamedAddonsAreManaged(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.pf9.Switch(func(s *simpf9.Switches) { s.LateAddons = sim.Duration(time.Second) })
		off, luigi := addon("kubernetes-dashboard", "enabled = false"), addon("Luigi")
		f.use(cluster{body: off + luigi + addon("kubevirt") + addon("monitoring", `params = { pvcSize = "5Gi", storageClassName = "" }`)}).Apply()
		got := f.served().Addons
		assert.NotContains(t, got, "kubernetes-dashboard", "it came late, and must still end up off")
		assert.Equal(t, map[string]string{"retentionTime": "7d", "pvcSize": "5Gi", "storageClassName": ""}, got["monitoring"].Params)
		assert.Equal(t, []string{"1.0.0", "Installed", "Installed"}, []string{got["kubevirt"].Version, got["luigi"].Phase, got["coredns"].Phase})
		assert.Equal(t, map[string]any{"name": "coredns", "version": "1.11.1", "phase": "Installed", "healthy": true}, f.State()[address].Get("addon_status.0"))
		f.PlansNothing()

		f.ForgetRequests()
		f.inject(sim.Fault{Kind: sim.DeletedElsewhere, Name: "luigi"})
		f.use(cluster{body: luigi + addon("kubernetes-dashboard") + addon("monitoring", `version = "0.70.0"`)}).Apply()
		assert.Equal(t, []string{"POST add-on", "POST add-on", "PATCH add-on"}, f.writes())
		got = f.served().Addons
		assert.Equal(t, []string{"0.70.0", "5Gi", "2.7.0"}, []string{got["monitoring"].Version, got["monitoring"].Params["pvcSize"], got["kubernetes-dashboard"].Version})
		assert.Contains(t, got, "kubevirt", "removing a block only stops managing it")
		f.PlansNothing()
	})
}

func TestImportPlansNothing(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		// An old Flannel cluster from the console, which lacks whole fields.
		id := f.pf9.AddCluster(simpf9.Service, simpf9.Cluster{Masters: nodes(1), Workers: nodes(2), Fields: simpf9.Fields{
			"name": "edge", "networkPlugin": "flannel", "calicoIpIpMode": "Never", "calicoNatOutgoing": 0, "calicoIPv6PoolCidr": "10.20.0.0/16",
			"tags": simpf9.Fields{"pf9-system:monitoring": "true"},
		}})
		f.pf9.Switch(func(s *simpf9.Switches) {
			s.AbsentFields = []string{"mtuSize", "etcdBackup", "enableCatapultMonitoring", "certExpiryHrs", "cpuManagerPolicy", "cloudProperties", "k8sApiPort"}
		})
		const flannel = "network_plugin = \" Flannel\"\nk8s_config {}\n"
		f.use(cluster{body: flannel})
		f.Start("import", address, "edge").Fails("does not have the form UUID")
		f.Start("import", address, nodes(1)[0]).Fails("non-existent")
		assert.Empty(t, f.State())
		f.Must("import", address, " "+strings.ToUpper(id)+"/\n")
		assert.Equal(t, id, f.State()[address].Get("id"))
		f.PlansNothing()

		f.use(cluster{body: flannel + `tags = { note = "" }`}).Apply()
		assert.Equal(t, simpf9.Fields{"pf9-system:monitoring": "true", "note": ""}, f.served().Fields["tags"])
		f.PlansNothing()
		assert.Equal(t, []string{"PUT"}, f.writes())
	})
}

func TestChangesMadeElsewhereShowAsDrift(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		id := f.adopt()
		f.pf9.Edit(id, simpf9.Fields{"somethingNew": simpf9.Fields{"a": []any{nil}}, "privileged": "true", "mtuSize": 1440})
		f.PlansNothing()

		f.pf9.Edit(id, simpf9.Fields{"tags": simpf9.Fields{"by": "hand"}, "etcdBackup": simpf9.Fields{"isEtcdBackupEnabled": true, "intervalInMins": "30"}})
		f.Apply()
		assert.Equal(t, simpf9.Fields{}, f.served().Fields["tags"])
		assert.Subset(t, f.served().Fields["etcdBackup"], simpf9.Fields{"isEtcdBackupEnabled": 0.0})

		f.pf9.Edit(id, simpf9.Fields{"cloudProperties": simpf9.Fields{"schedulerFlags": `["--v=4"]`}})
		f.Plans(address, acctest.Replace)
		f.use(cluster{body: "k8s_config {}"}).Plans(address, acctest.Replace)
	})
}

func TestReplacementReusesTheNameAndTheNodes(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		old := f.adopt()
		f.pf9.Switch(func(s *simpf9.Switches) { s.UniqueNames, s.BusyStatus = true, 409 })
		// With a replacement, what could not change in place may change too.
		f.use(cluster{body: "network_plugin = \"flannel\"\nenable_catapult_monitoring = false\nk8s_config {}"}).Apply()
		got := f.served()
		require.NotEqual(t, old, got.ID)
		assert.Equal(t, []any{"flannel", false, "", simpf9.Versions[4], simpf9.DefaultPool},
			[]any{got.Fields["networkPlugin"], got.Fields["enableCatapultMonitoring"], got.Fields["calicoIpIpMode"], got.Fields["kubeRoleVersion"], got.Fields["nodePoolUuid"]})
		assert.Equal(t, []string{"DELETE", "create", "attach master 1 2"}, f.writes())
		f.PlansNothing()
	})
}

func TestWithoutTheWaitApplyReturnsWhileNodesConverge(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.adopt()
		f.inject(sim.Fault{Kind: sim.NeverReady})
		f.use(cluster{workers: set(2, 3), body: "wait_for_ready = false\n" + addon("luigi")}).Apply()
		assert.Equal(t, []string{"attach 3", "POST add-on"}, f.writes())
		assert.Equal(t, false, f.State()[address].Get("ready"))
		f.PlansNothing()

		f.ClearFaults()
		f.use(cluster{workers: set(2, 3), body: addon("luigi")}).Apply()
		assert.Empty(t, f.writes())
		assert.Equal(t, []any{"ok", "Installed"}, []any{f.served().Fields["status"], f.served().Addons["luigi"].Phase})
	})
}

func TestCredentialsMayBeUnknownAtPlan(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.Env["DU_FQDN"], f.Env["SSL_CERT_FILE"] = "", f.CAFile
		f.Config(fmt.Sprintf("resource \"terraform_data\" \"account\" { input = %q }\n", f.Host+"/\n") +
			block(`provider "fleetpool"`, block("pf9", "account_url = terraform_data.account.output", fmt.Sprintf("tenant = %q", simpf9.Service.ID))) + cluster{}.String())
		assert.Equal(t, acctest.Create, f.Plan()[address])
		assert.Empty(t, f.Requests())
		f.Apply()
		assert.Equal(t, nodes(2), f.served().Workers, "a URL without a scheme reached the HTTPS listener")
	})
}

func TestGeneratedConfigurationKeepsTheRegistryPassword(t *testing.T) {
	onEach(t, []acctest.CLI{acctest.Latest, acctest.OpenTofu}, func(t *testing.T, f *fixture) {
		id := f.pf9.AddCluster(simpf9.Service, simpf9.Cluster{Masters: nodes(1), Workers: nodes(2), Fields: simpf9.Fields{
			"name": "edge", "customRegistryUrl": "registry.example.com", "customRegistryUsername": "ci", "customRegistryPassword": "hunter2",
		}})
		f.Config(`provider "fleetpool" {}`+"\n"+block("import", "to = "+address, fmt.Sprintf("id = %q", id))).Must("plan", "-generate-config-out=generated.tf")
		assert.Contains(t, f.Apply().Text, "1 imported, 0 added, 0 changed")
		assert.Empty(t, f.writes())
		assert.Equal(t, "hunter2", f.served().Fields["customRegistryPassword"])
	})
}

func TestRegistryPasswordIsSentOnlyWhenItChanges(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.pf9.Edit(f.adopt(), simpf9.Fields{"customRegistryUrl": "r.example.com", "customRegistryPassword": "hunter2"})
		apply := func(more string) []any {
			f.use(cluster{body: block("custom_registry", `url = "r.example.com"`, more)}).Apply()
			return []any{f.served().Fields["customRegistryRepoPath"], f.served().Fields["customRegistryPassword"]}
		}
		f.pf9.Switch(func(s *simpf9.Switches) { s.HideRegistryPassword = true })
		assert.Equal(t, []any{"a", "hunter2"}, apply(`repo_path = "a"`))
		f.pf9.Switch(func(s *simpf9.Switches) { s.HideRegistryPassword = false })
		assert.Equal(t, []any{"", ""}, apply(`password = ""`))
	})
}

func TestWorkersThatAreUnknownAtPlanAndOddKeys(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.adopt()
		f.use(cluster{workers: `[for n in range(length(uuid()) - 35) : "` + nodes(3)[0] + `"]`, body: `tags = { "%spot" = "50" }`}).Apply()
		assert.Equal(t, []string{"attach 3", "detach 2", "PUT"}, f.writes())
		assert.Equal(t, simpf9.Fields{"%spot": "50"}, f.served().Fields["tags"])
		f.use(cluster{workers: set(3), body: `tags = { "%spot" = "50" }`}).PlansNothing()
		f.use(cluster{body: addon("luigi", `params = { "%a" = "1" }`)}).PlanFails(`addons.params cannot have the key "%a"`)
	})
}
