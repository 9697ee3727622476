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

const separatePool = `resource "fleetpool_tmc_cluster_node_pool" "gpu" {
  ` + demoNames + `
  cluster_name = fleetpool_tmc_cluster.this.name
  name = "gpu"
  spec {
    worker_node_count = 1
    tkg_service_vsphere {
      class = "gpu"
      storage_class = "gold"
    }
  }
}
`

func TestInlinePoolsAreMatchedByNameBesideASeparatePool(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.tmc.Switch(func(s *simtmc.Switches) { s.LatePools, s.EchoEmptyStorage = true, true })
		z, a := pool("z", 4, `node_label = { tier = "z" }`, ""), pool("a", -1, `cloud_label = { cost = "" }`, "")
		assert.Equal(t, []string{"POST clusters", "POST nodepools"}, f.writes(cluster{pools: z + a + pool("m", 2, "", "")}.String()+separatePool))
		assert.Equal(t, "1", f.tmc.Pool(demo.Pool("a")).Spec.Count)
		f.PlansNothing()

		// With the first pool gone, a stands where z's count and labels were.
		assert.Equal(t, []string{"PUT m", "POST nodepools", "DELETE z"},
			f.writes(cluster{pools: a + pool("m", 0, "", `class = "large"`) + pool("n", -1, "", "")}.String()+separatePool))
		assert.Equal(t, []string{"a", "gpu", "m", "n"}, f.tmc.Pools(demo))
		m, n := f.tmc.Pool(demo.Pool("m")), f.tmc.Pool(demo.Pool("n"))
		assert.Equal(t, []string{"0", "large", "READY", "1"}, []string{m.Spec.Count, m.Spec.ServiceVsphere.Class, m.Status.Phase, n.Spec.Count})
		assert.Equal(t, "4", f.State()[address].Get("status.node_count"))
		f.PlansNothing()

		f.tmc.EditPool(demo.Pool("m"), func(p *simtmc.Pool) { p.Spec.Count = "7" })
		f.inject(sim.Fault{Kind: sim.DeletedElsewhere, Name: "a"})
		assert.Equal(t, []string{"PUT m", "POST nodepools"},
			f.writes(cluster{pools: pool("n", -1, "", "") + pool("m", 0, "", `class = "large"`) + a}.String()+separatePool))
		assert.Equal(t, "0", f.tmc.Pool(demo.Pool("m")).Spec.Count)
		assert.Equal(t, map[string]string{"cost": ""}, f.tmc.Pool(demo.Pool("a")).Spec.CloudLabels)
		f.PlansNothing()
	})
}

func TestImportLetsGoOfPoolsThatAreNotConfigured(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.tmc.Seed()
		config := cluster{pools: pool("c", 1, "", "") + pool("a", 1, "", "")}.String()
		for _, name := range []string{"a", "b", "c"} {
			f.tmc.AddPool(servedPool(name))
		}
		f.Config(config).Start("import", address, "demo").Fails("MANAGEMENT_CLUSTER/PROVISIONER/NAME")
		f.Must("import", address, demoID+"/")
		assert.Equal(t, []any{"a", "b", "c"}, f.State()[address].Get("imported_pools"))

		assert.Empty(t, f.writes(config))
		assert.Empty(t, f.Requests().Where(func(r sim.Request) bool { return r.Method != http.MethodGet && !r.Login }))
		assert.Empty(t, f.State()[address].Get("imported_pools"))
		f.PlansNothing()

		assert.Equal(t, []string{"DELETE c"}, f.writes(cluster{pools: pool("a", 1, "", "")}.String()))
		assert.Equal(t, []string{"a", "b"}, f.tmc.Pools(demo))

		f.Config(cluster{pools: pool("a", 1, "", "") + pool("b", 5, "", "")}.String()).ApplyFails("node pool b already exists")
		assert.Empty(t, f.writes(cluster{pools: pool("a", 1, "", "")}.String()), "a namesake is not taken over")
	})
}

func TestOnlyKnownChangesAreMadeInPlace(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.tmc.Switch(func(s *simtmc.Switches) { s.SortLists, s.RequireGroup = true, true })
		f.tmc.AddGroup("default")
		const group = "resource \"fleetpool_tmc_cluster_group\" \"g\" { name = \"platform\" }\n"
		volume := func(name string) string { return fmt.Sprintf("volumes {\nname = %q\ncapacity = 0.1\n}\n", name) }
		c := cluster{
			top: "meta {\ndescription = \"one\"\nlabels = { a = \"1\" }\n}", pools: pool("a", 1, "", ""),
			settings: `storage { classes = ["z", "a"] }`, plane: volume("z") + volume("a"),
		}
		f.Config(c.String() + group).Apply()
		f.tmc.EditCluster(demo, func(c *simtmc.Cluster) { c.Meta.Labels["tmc.cloud.vmware.com/later"] = "x" })
		f.PlansNothing()

		refused := c
		refused.spec, refused.plane = `proxy = "p"`, c.plane+"high_availability = true"
		refused.pools = pool("a", 1, "", "class = \"small\"\nfailure_domain = \"b\"")
		f.Config(refused.String()+group).PlanFails("spec[0].proxy,", "control_plane[0].high_availability cannot be changed on cluster "+demoID, "terraform taint",
			`node_pools[0].spec[0].tkg_service_vsphere[0].failure_domain cannot be changed this way on pool "a" of cluster `+demoID)
		f.Config(strings.Replace(refused.String(), `name = "demo"`, `name = "other"`, 1)+group).Plans(address, acctest.Replace)

		// The proxy is unknown at plan, and turns out to be unchanged.
		c.top, c.version = `meta { description = "two" }`, "v1.24.0"
		c.spec = "cluster_group = fleetpool_tmc_cluster_group.g.name\nproxy = substr(fleetpool_tmc_cluster_group.h.id, 0, 0)"
		c.plane += `high_availability = fleetpool_tmc_cluster_group.h.id == ""`
		later := "resource \"fleetpool_tmc_cluster_group\" \"h\" { name = \"later\" }\n"
		assert.Equal(t, []string{"POST clustergroups", "PUT demo"}, f.writes(c.String()+group+later))
		got := f.tmc.Cluster(demo)
		assert.Equal(t, []string{"two", "platform", "v1.24.0", "READY"}, []string{got.Meta.Description, got.Spec.Group, got.Status.Version, got.Status.Phase})
		assert.Equal(t, map[string]string{"tmc.cloud.vmware.com/later": "x", "tmc.cloud.vmware.com/creator": simtmc.Username}, got.Meta.Labels)
		assert.Contains(t, got.Meta.Annotations, "x-customer-domain")
		f.PlansNothing()

		c.spec = "cluster_group = \"platform\""
		f.Config(c.String() + later).ApplyFails(`still holds cluster "demo"`)
		assert.Contains(t, f.State(), "fleetpool_tmc_cluster_group.g")
		f.tmc.Switch(func(s *simtmc.Switches) { s.DeleteFullGroup = true })
		f.Apply()
		assert.Nil(t, f.tmc.Group("platform"))
	})
}

const vsphereCluster = `resource "fleetpool_tmc_cluster" "this" {
  management_cluster_name = "tkgm"
  provisioner_name = "default"
  name = "demo"
  spec {
    proxy = "corp"
    image_registry = "mirror"
    tkg_vsphere {
      advanced_configs {
        key = "Z"
        value = "1"
      }
      advanced_configs {
        key = "A"
        value = ""
      }
      settings {
        network {
          pods { cidr_blocks = ["172.20.0.0/16", "FD00::/48 "] }
          services { cidr_blocks = ["10.96.0.0/16"] }
          api_server_port = 8443
        }
        security { ssh_key = "ssh-ed25519 AAAA" }
      }
      distribution {
        version = "v1.23.8"
        os_name = "photon"
        workspace {
          datacenter = "dc"
          datastore = "ds"
          folder = "f"
          workspace_network = "n"
          resource_pool = "rp"
        }
      }
      topology {
        control_plane {
          high_availability = true
          vm_config { cpu = 4 }
        }
        POOLS
      }
    }
  }
}
data "fleetpool_tmc_cluster" "read" {
  management_cluster_name = "tkgm"
  provisioner_name = "default"
  name = split("/", fleetpool_tmc_cluster.this.id)[2]
  ready_wait_timeout = "default"
}
data "fleetpool_tmc_cluster_group" "read" { name = "default" }
`

func TestVsphereClusterReachesTheServerWhole(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.tmc.Switch(func(s *simtmc.Switches) { s.SortLists = true })
		f.tmc.AddGroup("default")
		name := simtmc.ClusterName{ManagementCluster: "tkgm", Provisioner: "default", Name: "demo"}
		sized := func(name, size string) string {
			return fmt.Sprintf("node_pools {\ninfo {\nname = %q\ndescription = \"about\"\n}\nspec {\ntkg_vsphere {\nvm_config {%s}\n}\n}\n}\n", name, size)
		}
		f.Config(strings.Replace(vsphereCluster, "POOLS", sized("big", "cpu = 16")+sized("plain", ""), 1)).Apply()
		served, err := json.Marshal(f.tmc.Cluster(name).Spec)
		require.NoError(t, err)
		assert.JSONEq(t, `{"clusterGroupName":"default","proxyName":"corp","imageRegistry":"mirror","tkgVsphere":{
			"advancedConfigs":[{"key":"A"},{"key":"Z","value":"1"}],
			"settings":{"security":{"sshKey":"ssh-ed25519 AAAA"},"network":{"apiServerPort":8443,"controlPlaneEndpoint":"192.0.2.10",
				"pods":{"cidrBlocks":["172.20.0.0/16","fd00::/48"]},"services":{"cidrBlocks":["10.96.0.0/16"]}}},
			"distribution":{"version":"v1.23.8","osName":"photon","osVersion":"20.04","osArch":"amd64",
				"workspace":{"datacenter":"dc","datastore":"ds","folder":"f","network":"n","resourcePool":"rp"}},
			"topology":{"controlPlane":{"highAvailability":true,"vmConfig":{"cpu":"4","memoryMib":"4096","diskGib":"20"}}}}}`, string(served))
		read := f.State()["data.fleetpool_tmc_cluster.read"]
		assert.Equal(t, []any{"HEALTHY", true, "about"}, []any{read.Get("status.health"), read.Get("ready"), read.Get("spec.0.tkg_vsphere.0.topology.0.node_pools.1.info.0.description")})
		assert.Equal(t, f.tmc.Group("default").Meta.UID, f.State()["data.fleetpool_tmc_cluster_group.read"].Get("meta.0.uid"))
		f.PlansNothing()

		config := strings.Replace(vsphereCluster, "POOLS", sized("plain", "memory = 8192"), 1)
		assert.Equal(t, []string{"PUT plain", "DELETE big"}, f.writes(config))
		assert.Equal(t, simtmc.VM{CPU: 2, Memory: 8192, Disk: 20}, f.tmc.Pool(name.Pool("plain")).Spec.Vsphere.VM)

		f.Forget()
		f.Config(classCluster{}.String()).Start("import", classAddress, "tkgm/default/demo").Fails("not built from a ClusterClass; import it as fleetpool_tmc_cluster")
		f.Config(config).Must("import", address, "tkgm/default/demo")
		assert.Empty(t, f.writes(config), "the server's order of lists is no change")
		f.PlansNothing()
	})
}

func TestBadInputIsRefusedAtPlanWithItsPath(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		var all strings.Builder
		for i, config := range []string{
			strings.Replace(cluster{}.String(), "172.20.0.0/16", "172.20.0.0", 1),
			strings.Replace(strings.Split(vsphereCluster, "\ndata ")[0], `proxy = "corp"`,
				"tkg_service_vsphere {"+strings.TrimSuffix(strings.SplitN(cluster{}.String(), "tkg_service_vsphere {", 2)[1], "  }\n}\n"), 1),
			cluster{pools: pool("a", 1, "", "") + pool("a", 2, "", "") + "node_pools {\ninfo {}\n}"}.String(),
			cluster{top: `ready_wait_timeout = "soon"`}.String(),
			cluster{top: `attach_k8s_cluster { kubeconfig_file = "f" }`}.String(),
			"resource \"fleetpool_tmc_cluster\" \"this\" {\nname = \"e\"\nattach_k8s_cluster {\nkubeconfig_file = \"f\"\nkubeconfig_raw = \"r\"\n}\n}",
			classCluster{pools: classPool("a", 1, "") + classPool("a", 1, "")}.String(),
			classCluster{pools: classPool("a", 1, `overrides = "[1]"`), plane: "replicas = 1\noverrides = \"{} x\""}.String(),
			classCluster{pools: classPool("a", 1, scaling(true, 3, 2)) + classPool("b", 1, "auto_scaling { enabled = true }")}.String(),
			strings.Replace(standaloneOfClass("this", `"demo"`, "", classPoolSpec(1, scaling(true, 0, 0))), `name = "this"`, `name = "p"`, 1),
			classCluster{topology: `network { pod_cidr_blocks = ["10.0.0.0/33"] }`}.String(),
			"resource \"fleetpool_tmc_tanzu_kubernetes_cluster\" \"this\" {\n" + demoNames + "name = \"e\"\n}",
		} {
			all.WriteString(strings.NewReplacer(`"this"`, fmt.Sprintf(`"bad%d"`, i), "POOLS", "").Replace(config) + "\n")
		}
		f.Config(all.String()).PlanFails(
			`settings[0].network[0].pods[0].cidr_blocks[0] must be an address range`,
			"spec[0] must hold at most one kind of cluster, but has tkg_service_vsphere and tkg_vsphere",
			`node_pools[1].info[0].name repeats "a"`, "node_pools[2] must have a spec block",
			"ready_wait_timeout must be a duration", "attach_k8s_cluster[0] is for a cluster that already runs", "kubeconfig_raw, not both",
			`spec[0].topology[0].nodepool[1].name repeats "a"`, "nodepool[0].spec[0].overrides must be a JSON object",
			"control_plane[0].overrides must be a JSON object", "network[0].pod_cidr_blocks[0] must be an address range", "spec must be given",
			"nodepool[0].spec[0].auto_scaling[0].max_count must be at least 1, and not below min_count",
			"nodepool[1].spec[0].auto_scaling[0] needs min_count and max_count", " spec[0].auto_scaling[0].max_count must be at least 1",
		)

		f.Config(classCluster{
			variables: `typo = 1, controlPlaneCertificateRotation = { daysBefore = 1 }`,
			plane:     "replicas = 1\noverrides = jsonencode({ vmClass = 4 })",
			pools:     strings.Replace(classPool("a", 1, `overrides = jsonencode({ nodePoolTaints = [{ key = "k", effect = "Never" }] })`), "node-pool", "other", 1),
		}.String()+strings.NewReplacer(`"this"`, `"gone"`, `"tanzukubernetescluster"`, `"gone"`).Replace(classCluster{}.String())+
			"resource \"fleetpool_tmc_cluster\" \"kindless\" {\n"+demoNames+"name = \"e\"\n}").PlanFails(
			`spec[0].topology[0].cluster_variables does not fit ClusterClass "tanzukubernetescluster"`, "typo is not defined by the class",
			"controlPlaneCertificateRotation.daysBefore should be greater than or equal to 7",
			`control_plane[0].overrides does not fit ClusterClass "tanzukubernetescluster": vmClass must be of type string`,
			"nodepool[0].spec[0].overrides does not fit", "nodePoolTaints[0].effect should be one of", `nodepool[0].spec[0].worker_class is "other"`,
			"spec[0].topology[0].cluster_class: no such ClusterClass", `management_cluster_name is "supervisor-1", so spec needs one of`,
		)
		assert.Empty(t, f.Requests().Writes())
	})
}
