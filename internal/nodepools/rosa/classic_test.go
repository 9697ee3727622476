package rosa_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simocm "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestClassicCreateSendsWhatIsConfiguredAndNoMore(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		var (
			batch    = classic("batch", `labels = { tier = "gold" }`, gpuTaint)
			zoned    = classic("zoned", `availability_zone = "eu-west-1c"`, "replicas = 5")
			first    = classic("first", "multi_availability_zone = false", "replicas = 5")
			spanning = classic("spanning", "multi_availability_zone = true").in("byo")
			placed   = classic("placed", `subnet_id = "subnet-0b1"`, "replicas = 5").in("byo")
			lone     = classic("batch", "replicas = 5").in("single")
			ownZone  = classic("own-zone", `availability_zone = "eu-west-1a"`).in("single")
			blank    = classic("blank", `aws_additional_security_group_ids = [""]`, `taints = [{ key = "gpu", value = null, schedule_type = "NoSchedule" }]`)
			notMulti = classic("not-multi", "multi_availability_zone = false").in("single")
			grouped  = classic("grouped", `subnet_id = "subnet-0a1"`, `aws_additional_security_group_ids = ["sg-07"]`).in("single")
			spot     = classic("spot", "use_spot_instances = true", "max_spot_price = 0.25")
			anyPrice = classic("any-price", "use_spot_instances = true")
			noSpot   = classic("no-spot", "use_spot_instances = false")
			disk     = classic("disk", "disk_size = 512")
			untagged = classic("untagged", "aws_tags = {}", "labels = {}", "taints = []")
			tagged   = classic("tagged", `aws_tags = { org = "own", team = "" }`)
			empty    = classic("empty", "replicas = 0")
		)
		f.ocm.Switch(func(s *simocm.Switches) { s.OmitZero, s.ListsShowSystemTags = true, true })
		f.use(batch, zoned, first, spanning, placed, lone, ownZone, blank, notMulti, grouped, spot, anyPrice, noSpot, disk, untagged, tagged, empty).Apply()

		post := func(p pool, rest string) { f.wrote(p, http.MethodPost, `{"instance_type":"m6i.xlarge",`+rest+`}`) }
		post(batch, `"replicas":9,"labels":{"tier":"gold"},"taints":[{"key":"gpu","value":"yes","effect":"NoSchedule"}]`)
		post(zoned, `"replicas":5,"availability_zones":["eu-west-1c"]`)
		post(first, `"replicas":5,"availability_zones":["eu-west-1a"]`)
		post(spanning, `"replicas":9`)
		post(placed, `"replicas":5,"subnets":["subnet-0b1"]`)
		post(lone, `"replicas":5`)
		post(ownZone, `"replicas":9`)
		post(blank, `"replicas":9,"taints":[{"key":"gpu","value":"","effect":"NoSchedule"}]`)
		post(notMulti, `"replicas":9`)
		post(grouped, `"replicas":9,"subnets":["subnet-0a1"],"aws":{"additional_security_group_ids":["sg-07"]}`)
		post(spot, `"replicas":9,"aws":{"spot_market_options":{"max_price":0.25}}`)
		post(anyPrice, `"replicas":9,"aws":{"spot_market_options":{}}`)
		post(noSpot, `"replicas":9`)
		post(disk, `"replicas":9,"root_volume":{"aws":{"size":512}}`)
		post(untagged, `"replicas":9`)
		post(tagged, `"replicas":9,"aws":{"tags":{"org":"own","team":""}}`)
		post(empty, `"replicas":0`)

		f.holds(batch.address(), map[string]any{"id": "batch", "availability_zone": "", "subnet_id": "", "availability_zones.2": zones[2], "multi_availability_zone": true, "disk_size": 300})
		f.holds(zoned.address(), map[string]any{"multi_availability_zone": false})
		f.holds(spanning.address(), map[string]any{"subnet_id": "", "subnet_ids.2": "subnet-0c1"})
		f.holds(placed.address(), map[string]any{"availability_zone": zones[1], "multi_availability_zone": false})
		f.holds(lone.address(), map[string]any{"availability_zone": zones[0]})
		f.holds(untagged.address(), map[string]any{"aws_tags.org": nil, "inherited_tags": map[string]any{"org": "acme"}})
		f.PlansNothing()
	})
}

func TestClassicLifeCycle(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		var (
			labelled = classic("batch", `labels = { a = "1", b = "2" }`)
			scaled   = classic("scaled")
			deleted  = classic("deleted", `labels = { blank = "" }`, `taints = [{ key = "gpu", value = "", schedule_type = "NoExecute" }]`)
			emptied  = classic("emptied", `labels = { a = "1" }`, gpuTaint)
			tagged   = classic("tagged", `aws_tags = { team = "x" }`)
		)
		f.use(labelled, scaled.scaling(0, 6), deleted, emptied, tagged).Apply()
		f.wrote(scaled, http.MethodPost, `{"instance_type":"m6i.xlarge","autoscaling":{"min_replicas":0,"max_replicas":6}}`)
		assert.Equal(t, map[string]string{"blank": ""}, f.ocm.MachinePool("multi", "deleted").Labels)
		f.PlansNothing()

		labelled, deleted = labelled.with(`labels = { c = "3" }`), deleted.with("labels", "taints")
		emptied, tagged = emptied.with("labels = {}", "taints = []", "replicas = 0"), tagged.with(`aws_tags = { team = "y" }`)
		result := f.use(labelled, scaled, deleted, emptied, tagged).Must("plan")
		assert.Contains(t, result.Text, "Plan: 1 to add, 4 to change, 1 to destroy")
		assert.Regexp(t, `aws_tags += \{ # forces replacement`, result.Text)
		f.Apply()
		f.wrote(labelled, http.MethodPatch, `{"labels":{"c":"3"}}`)
		f.wrote(scaled, http.MethodPatch, `{"replicas":9}`)
		f.wrote(deleted, http.MethodPatch, `{"labels":{},"taints":[]}`)
		f.wrote(emptied, http.MethodPatch, `{"replicas":0,"labels":{},"taints":[]}`)
		assert.Empty(t, f.writesTo(tagged).Calls(http.MethodPatch))
		assert.Equal(t, map[string]string{"team": "y"}, f.ocm.MachinePool("multi", "tagged").AWS.Tags)
		assert.Nil(t, f.ocm.MachinePool("multi", "scaled").Autoscaling)
		assert.Empty(t, f.ocm.MachinePool("multi", "deleted").Taints)
		f.PlansNothing()

		// One pool is deleted elsewhere and another has autoscaling turned on there.
		f.ocm.Switch(func(s *simocm.Switches) { s.BareNotFound = true })
		f.inject(sim.Fault{Kind: sim.DeletedElsewhere, Name: "deleted"})
		drifted := machinePool("emptied", 0)
		drifted.Replicas, drifted.Autoscaling = nil, &simocm.MachineAutoscaler{Min: 0, Max: 3}
		f.ocm.AddMachinePool("multi", drifted)
		labelled, scaled = labelled.with("labels"), scaled.scaling(3, 12)
		f.use(labelled, scaled, deleted, emptied.with("labels", "taints"), tagged).Apply()
		f.wrote(labelled, http.MethodPatch, `{"labels":{}}`)
		f.wrote(scaled, http.MethodPatch, `{"autoscaling":{"min_replicas":3,"max_replicas":12}}`)
		f.wrote(deleted, http.MethodPost, `{"instance_type":"m6i.xlarge","replicas":9}`)
		f.wrote(emptied, http.MethodPatch, `{"replicas":0}`)

		f.Must("state", "rm", labelled.address())
		f.Must("import", labelled.address(), "multi,batch")
		f.holds(labelled.address(), map[string]any{"cluster": "multi", "name": "batch", "id": "batch"})
		f.PlansNothing()

		f.Destroy()
		assert.Equal(t, []string{"base"}, f.ocm.Pools("multi"))
	})
}

func TestRulesThatNeedTheClusterRefuseThePlan(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.addCluster(simocm.Cluster{ID: "old", Zones: zones, Version: "4.13.9"})
		resized := classic("resized")
		f.use(resized).Apply()
		f.refused(f.planning,
			refusal{resized.with("replicas = 10"), "replicas must be a multiple of 3"},
			refusal{classic("batch", "replicas = 5"), "replicas must be a multiple of 3"},
			refusal{classic("low").scaling(1, 6), "min_replicas must be a multiple of 3"},
			refusal{classic("high").scaling(0, 7), "max_replicas must be a multiple of 3"},
			refusal{classic("far", `availability_zone = "us-east-1a"`), "availability_zone must be one of the cluster's zones"},
			refusal{classic("batch", `availability_zone = "eu-west-1b"`, "replicas = 5").in("single"), "has a single zone"},
			refusal{classic("multi", "multi_availability_zone = true").in("single"), "multi_availability_zone cannot be true"},
			refusal{classic("disk", "disk_size = 1025").in("old"), "disk_size must be at most 1024"},
			refusal{classic("large", "replicas = 183").in("old"), "replicas must be at most 180"},
			refusal{classic("kind").in("hosted"), "its pools are fleetpool_rosa_hcp_machine_pool"},
			refusal{hosted("kind").in("multi"), "its pools are fleetpool_rosa_machine_pool"},
		)
		// The count is checked for the successor's placement, not the old pool's.
		f.use(resized.with("replicas = 10", `availability_zone = "eu-west-1b"`)).Plans(resized.address(), acctest.Replace)
	})
}

func TestRulesOverUnknownValuesAreCheckedBeforeTheFirstWrite(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.addCluster(simocm.Cluster{ID: "broken", Zones: zones, State: "error", Reason: "no quota"})
		f.WriteFile("later.tf", later("cluster", `"multi"`)+later("zone", `"eu-west-1b"`)+later("count", "5"))
		f.refused(f.applying,
			refusal{classic("cluster", "cluster = terraform_data.cluster.output", "replicas = 5"), "multiple of 3"},
			refusal{classic("count", "replicas = terraform_data.count.output"), "multiple of 3"},
			refusal{classic("batch").in("missing"), `there is no cluster with the ID "missing"`},
			refusal{classic("batch").in("broken"), "cannot take a pool in state error (no quota)"},
		)

		zoned := classic("zoned", "availability_zone = terraform_data.other.output", "replicas = 5")
		f.use(later("other", `"eu-west-1b"`), zoned).Apply()
		assert.Equal(t, zones[1:2], f.ocm.MachinePool("multi", "zoned").Zones)
	})
}

func TestEveryFixedAttributePlansAReplacement(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		var before, after []any
		want := acctest.Actions{}
		change := func(p pool, line string) {
			before, after, want[p.address()] = append(before, p), append(after, p.with(line)), acctest.Replace
		}
		change(classic("name"), `name = "renamed"`)
		change(classic("cluster"), `cluster = "byo"`)
		change(classic("type"), `machine_type = "m6i.2xlarge"`)
		change(classic("spot"), "use_spot_instances = true")
		change(classic("price", "use_spot_instances = true", "max_spot_price = 1"), "max_spot_price")
		change(classic("multi"), "multi_availability_zone = false")
		change(classic("zone", `availability_zone = "eu-west-1a"`), `availability_zone = "eu-west-1b"`)
		change(classic("subnet").in("byo"), `subnet_id = "subnet-0a1"`)
		change(classic("disk"), "disk_size = 400")
		change(classic("groups", `aws_additional_security_group_ids = ["sg-07"]`).in("byo"), "aws_additional_security_group_ids")
		change(classic("tags"), `aws_tags = { org = "own" }`)
		change(hosted("subnet"), `subnet_id = "subnet-0b1"`)
		change(hosted("type"), `aws_node_pool.instance_type = "m6i.2xlarge"`)
		change(hosted("tags", `aws_node_pool.tags = { team = "x" }`), "aws_node_pool.tags")
		change(hosted("groups"), `aws_node_pool.additional_security_group_ids = ["sg-07"]`)
		change(hosted("tokens"), `aws_node_pool.ec2_metadata_http_tokens = "required"`)
		change(hosted("disk"), "aws_node_pool.disk_size = 100")
		change(hosted("reserved"), `aws_node_pool.capacity_reservation_id = "cr-1"`)
		change(hosted("preference"), `aws_node_pool.capacity_reservation_preference = "open"`)
		change(hosted("spot"), "aws_node_pool.use_spot_instances = true")
		change(hosted("price", "aws_node_pool.use_spot_instances = true"), "aws_node_pool.max_spot_price = 1")
		change(hosted("image"), `aws_node_pool.image_type = "Windows"`)
		f.use(before...).Apply("-parallelism=30")
		assert.Equal(t, want, f.use(after...).Plan())
	})
}
