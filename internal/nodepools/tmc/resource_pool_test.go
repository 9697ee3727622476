package tmc_test

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const inPlace = "0 added, 1 changed, 0 destroyed"

func TestEveryChangeInPlaceReachesTheServerAndCanBeCleared(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.use(pool{kind: serviceKind(volume("data", 10))}).Apply()

		full := pool{
			count: "0",
			top:   "meta {\ndescription = \"a \\\"b\\\" ü\"\nlabels = { team = \"x\", empty = \"\" }\nannotations = { note = \"n\" }\n}",
			spec:  "node_labels = { \"example.com/tier\" = \"web\", blank = \"\" }\ncloud_labels = { cost = \"c\" }",
			kind:  serviceKind(volume("data", 20.123456789)),
		}
		assert.Contains(t, f.use(full).Apply().Text, inPlace)
		got := f.served(workers)
		assert.Equal(t, "0", got.Spec.Count)
		assert.Equal(t, `a "b" ü`, got.Meta.Description)
		assert.Equal(t, map[string]string{"team": "x", "empty": "", "tmc.cloud.vmware.com/creator": simtmc.Username}, got.Meta.Labels)
		assert.Equal(t, "n", got.Meta.Annotations["note"])
		assert.Equal(t, map[string]string{"example.com/tier": "web", "blank": ""}, got.Spec.NodeLabels)
		assert.Equal(t, map[string]string{"cost": "c"}, got.Spec.CloudLabels)
		assert.InDelta(t, 20.123456, got.Spec.ServiceVsphere.Volumes[0].Capacity, 1e-5)
		assert.Contains(t, string(f.Requests().Calls(http.MethodPut)[0].Body), "parentReferences", "a field that we do not model")
		f.PlansNothing()

		// The server now leaves the count out of its replies, and must still be sent it.
		cleared := pool{count: "0", top: "meta {\nannotations = {}\n}", spec: "node_labels = {}", kind: full.kind}
		assert.Contains(t, f.use(cleared).Apply().Text, inPlace)
		got = f.served(workers)
		assert.Empty(t, got.Meta.Description)
		assert.Equal(t, map[string]string{"tmc.cloud.vmware.com/creator": simtmc.Username}, got.Meta.Labels)
		assert.Equal(t, map[string]string{"x-customer-domain": sim.ProxiedHost}, got.Meta.Annotations)
		assert.Empty(t, got.Spec.NodeLabels)
		assert.Empty(t, got.Spec.CloudLabels)
		f.use(pool{count: `" 00\n"`, kind: full.kind}).PlansNothing()
	})
}

func TestDeletingTheMetaBlockClearsItButNeverHavingOneDoesNot(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.use(pool{top: "meta {\ndescription = \"d\"\nlabels = { a = \"b\" }\n}"}).Apply()
		f.use(pool{}).inject(sim.Fault{Kind: sim.Error, Method: http.MethodPut, Status: http.StatusForbidden})
		f.ApplyFails("HTTP 403")
		assert.Contains(t, f.Apply().Text, inPlace)
		assert.Empty(t, f.served(workers).Meta.Description)
		assert.NotContains(t, f.served(workers).Meta.Labels, "a")

		f.tmc.EditPool(workers, func(p *simtmc.Pool) { p.Meta.Description = "from the console" })
		f.PlansNothing()
		f.use(pool{count: "4"}).Apply()
		assert.Equal(t, "from the console", f.served(workers).Meta.Description)
	})
}

func TestVsphereSizeChangesInPlace(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		sized := func(body string) pool {
			return pool{cluster: vsphereCluster, count: "0", kind: "tkg_vsphere {\nvm_config {\n" + body + "\n}\n}"}
		}
		f.use(sized("")).Apply()
		f.PlansNothing()
		assert.Contains(t, f.use(sized("cpu = 8\nmemory = 16384")).Apply().Text, inPlace)
		assert.Equal(t, simtmc.VM{CPU: 8, Memory: 16384, Disk: 20}, f.served(vsphereCluster.Pool("workers")).Spec.Vsphere.VM)
		f.PlansNothing()
	})
}

func TestAWSPoolSendsEveryFieldAndImports(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.tmc.Switch(func(s *simtmc.Switches) { s.SortLists = true })
		aws := func(class, version, subnet string) pool {
			return pool{cluster: awsCluster, kind: `tkg_aws {
				class = "` + class + `"
				version = "` + version + `"
				subnet_id = "` + subnet + `"
				availability_zone = "us-west-2a"
				storage_class = "gp3"
				node_placement { aws_availability_zone = "us-west-2c" }
				node_placement { aws_availability_zone = "us-west-2a" }
			}`}
		}
		f.use(aws("m5.large", "v1", "subnet-1")).Apply()
		assert.Contains(t, f.use(aws("m5.xlarge", "v2", "subnet-1")).Apply().Text, inPlace)
		assert.Equal(t, &simtmc.AWS{
			InstanceType: "m5.xlarge", Version: "v2", Zone: "us-west-2a", SubnetID: "subnet-1",
			Placement: []simtmc.Placement{{Zone: "us-west-2a"}, {Zone: "us-west-2c"}},
		}, f.served(awsCluster.Pool("workers")).Spec.AWS)
		f.PlansNothing()

		// The server reports neither storage_class nor the order of the zones.
		f.Forget()
		f.ForgetRequests()
		f.Must("import", address, "tkgm-aws/default/demo/workers")
		assert.Contains(t, f.Apply().Text, inPlace)
		assert.Empty(t, f.Requests().Writes())
		f.PlansNothing()
		f.use(aws("m5.xlarge", "v2", "subnet-2")).Plans(address, acctest.Replace)
		f.Config(strings.Replace(aws("m5.xlarge", "v2", "subnet-1").String(), "2c", "2b", 1)).Apply()
		assert.ElementsMatch(t, []simtmc.Placement{{Zone: "us-west-2a"}, {Zone: "us-west-2b"}}, f.served(awsCluster.Pool("workers")).Spec.AWS.Placement)
	})
}

func TestFixedAttributesPlanAReplacement(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		sibling := simtmc.Demo
		sibling.Name = "sibling"
		f.tmc.AddCluster(sibling, simtmc.KindServiceVsphere)
		var before, after strings.Builder
		want := acctest.Actions{}
		for label, changed := range map[string]pool{
			"name":           {name: `"other"`},
			"cluster":        {cluster: sibling},
			"class":          {kind: largeKind},
			"storage-class":  {kind: strings.Replace(smallKind, "gold", "silver", 1)},
			"failure-domain": {kind: serviceKind(`failure_domain = "zone-b"`)},
			"volumes":        {kind: serviceKind(volume("data", 1))},
		} {
			old := pool{name: strconv.Quote(label)}
			changed.name = cmp.Or(changed.name, old.name)
			before.WriteString(old.as(label))
			after.WriteString(changed.as(label))
			want["fleetpool_tmc_cluster_node_pool."+label] = acctest.Replace
		}
		f.Config(before.String()).Apply()
		assert.Equal(t, want, f.Config(after.String()).Plan())

		f.Config(pool{name: `"class"`, kind: "tkg_aws {}"}.as("class")).PlanFails("would be replaced", "takes only pools with a tkg_service_vsphere block")
		f.Config(pool{name: `"class"`, cluster: vsphereCluster}.as("class")).PlanFails("would be replaced", "takes only pools with a tkg_vsphere block")
	})
}

func TestVolumesAreMatchedByName(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.tmc.Switch(func(s *simtmc.Switches) { s.SortLists = true })
		f.use(pool{kind: serviceKind(volume("z", 1) + volume("a", 2) + volume("m", 3))}).Apply()
		f.PlansNothing()
		f.use(pool{kind: serviceKind(volume("z", 1) + volume("a", 9) + volume("m", 3))}).Apply()
		assert.Equal(t, []simtmc.Volume{
			{Name: "a", MountPath: "/mnt/a", Capacity: 9}, {Name: "m", MountPath: "/mnt/m", Capacity: 3}, {Name: "z", MountPath: "/mnt/z", Capacity: 1},
		}, f.served(workers).Spec.ServiceVsphere.Volumes)
		f.PlansNothing()
	})
}

func TestImport(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.tmc.AddPool(foreignPool())
		f.use(pool{})
		f.Start("import", address, "demo/workers").Fails("MANAGEMENT_CLUSTER/PROVISIONER/CLUSTER/POOL")
		f.Start("import", address, "supervisor-1/team-a/demo/nope").Fails("non-existent")
		assert.Empty(t, f.State())

		f.Must("import", address, " "+workersID+"/\r\n")
		assert.Equal(t, workersID, f.State()[address].Get("id"))
		f.PlansNothing()
		assert.Empty(t, f.Requests().Writes())
		assert.Contains(t, f.use(pool{count: "6"}).Apply().Text, inPlace)
		assert.Equal(t, "6", f.served(workers).Spec.Count)
	})
}

func TestDriftIsPlannedButPassingActivityIsNot(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.use(pool{}).Apply()
		f.tmc.EditPool(workers, func(p *simtmc.Pool) { p.Status.Phase = "RESIZING" })
		f.PlansNothing()
		f.tmc.EditPool(workers, func(p *simtmc.Pool) { p.Status.Phase, p.Spec.Count = "READY", "9" })
		assert.Contains(t, f.Apply().Text, inPlace)
		assert.Equal(t, "3", f.served(workers).Spec.Count)
	})
}

func TestDependentsSeeTheStatusAndVersionAfterAnUpdate(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		dependent := strings.Replace(pool{
			name: `"follower"`,
			top:  "meta {\ndescription = \"${" + address + ".meta[0].resource_version} ${" + address + ".status.phase}\"\n}",
		}.String(), `"this"`, `"follower"`, 1)
		f.Config(pool{}.String() + dependent).Apply()
		f.Config(pool{count: "4"}.String() + dependent).Apply()
		assert.Equal(t, "2 READY", f.served(simtmc.Demo.Pool("follower")).Meta.Description)
		f.PlansNothing()
	})
}

func TestNamesStayTextInURLs(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.tmc.Switch(func(s *simtmc.Switches) { s.AnyName = true })
		cluster := simtmc.ClusterName{ManagementCluster: "a&b=c", Provisioner: "p q+r", Name: "c?d#e"}
		f.tmc.AddCluster(cluster, simtmc.KindServiceVsphere)
		f.use(pool{cluster: cluster, name: `"it's 100%2F"`}).Apply()
		assert.Equal(t, []string{"it's 100%2F"}, f.tmc.Pools(cluster))
		f.PlansNothing()
		f.Forget()
		f.ApplyFails(`'ADDRESS' 'a&b=c/p q+r/c?d#e/it'\''s 100%2F'`)
	})
}

func TestDataSource(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		source := func(name, extra string) string {
			return `data "fleetpool_tmc_cluster_node_pool" "this" {
				management_cluster_name = "supervisor-1"
				provisioner_name = "team-a"
				cluster_name = "demo"
				name = "` + name + "\"\n" + extra + "\n}"
		}
		f.tmc.AddPool(foreignPool())
		f.tmc.EditPool(workers, func(p *simtmc.Pool) { p.Status.Phase = "RESIZING" })
		f.Config(source("workers", "")).Apply()
		read := f.State()["data."+address]
		require.Equal(t, workersID, read.Get("id"))
		assert.Equal(t, "3", read.Get("spec.0.worker_node_count"))
		assert.Equal(t, "small", read.Get("spec.0.tkg_service_vsphere.0.class"))
		assert.Equal(t, "RESIZING", read.Get("status.phase"))
		assert.Equal(t, false, read.Get("ready"))
		assert.Contains(t, read.Get("meta.0.labels"), "tmc.cloud.vmware.com/creator")

		f.Config(source("workers", `ready_wait_timeout = "1s"`)).PlanFails("timed out after 1s", "RESIZING")
		f.Config(source("nope", "")).PlanFails("reading node pool supervisor-1/team-a/demo/nope", "Not Found")
	})
}

func TestBadInputIsRefusedAtPlan(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		var config strings.Builder
		var messages []string
		for i, c := range []struct {
			pool    pool
			message string
		}{
			{pool{count: "2.5"}, `worker_node_count must be a whole number from 0 to 2147483647, such as "3", not "2.5"`},
			{pool{count: `"-1"`}, `not "-1"`},
			{pool{top: `ready_wait_timeout = "10"`}, `ready_wait_timeout must be a duration above zero with a unit, such as "90s"`},
			{pool{top: `ready_wait_timeout = "0s"`}, `not "0s"`},
			{pool{top: `timeouts { delete = "5" }`}, `timeouts.delete must be a duration above zero`},
			{pool{name: `"a/b"`}, `name must be a name with no "/"`},
			{pool{kind: "# none"}, "spec[0] must hold exactly one of tkg_service_vsphere, tkg_vsphere and tkg_aws, but has 0"},
			{pool{spec: "tkg_aws {}"}, "but has 2"},
			{pool{kind: "tkg_vsphere {\nvm_config { memory = \"8Gi\" }\n}"}, `memory must be a whole number above zero with no unit`},
			{pool{kind: serviceKind(volume("a", 1) + volume("a", 2))}, `volumes[1].name repeats "a"`},
		} {
			config.WriteString(c.pool.as(fmt.Sprint("case_", i)))
			messages = append(messages, c.message)
		}
		f.Config(config.String()).PlanFails(messages...)
		assert.Empty(t, f.Requests())
	})
}
