package ec2fleet_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simec2 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const overrides = "LaunchTemplateConfigs.1.Overrides"

func typesOf(served *simec2.Fleet) (types []string) {
	for _, o := range served.Params.Items(overrides) {
		types = append(types, o["InstanceType"])
	}
	return types
}

func TestWhatModifyFleetTakesIsInPlaceOnlyOnMaintain(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		pools := override("r5.large", "priority = 0") + override("c6i.large", "weighted_capacity = 1") + override("m5.large")
		first := []fleet{
			{name: "pools", overrides: pools, top: `context = "a"`},
			{name: "middle", overrides: pools},
			{name: "parts", total: "6", parts: "on_demand_target_capacity = 2\nspot_target_capacity = 4"},
			{name: "to_zero", total: "3"},
			{name: "from_zero", total: "0", parts: "on_demand_target_capacity = 0"},
			{name: "request", kind: "request", overrides: pools, top: terminate},
			{name: "request_rank", kind: "request", overrides: override("m5.large"), top: terminate},
			{name: "instant", kind: "instant", top: terminate},
			{name: "untouched", kind: "request", overrides: pools},
		}
		f.use(first...).Apply()
		assert.Equal(t, []string{"r5.large", "c6i.large", "m5.large"}, typesOf(f.served("pools")))
		assert.Equal(t, "0", f.served("pools").Params[overrides+".1.Priority"])
		assert.NotContains(t, f.served("pools").Params, overrides+".2.Priority")
		assert.Equal(t, simec2.Params{"TotalTargetCapacity": "0", "OnDemandTargetCapacity": "0", "DefaultTargetCapacityType": "spot"}, f.served("from_zero").Params.Under("TargetCapacitySpecification"))
		ids := map[string]string{"pools": f.id("pools"), "request": f.id("request")}

		// From here on a modified fleet at first shows its old status and capacity.
		f.aws.Switch(func(s *simec2.Switches) { s.StaleStatus, s.ReverseLists = sim.Duration(time.Second), true })
		more := override("r5.large", "priority = 0") + override("c6i.large", "weighted_capacity = 2") + override("m5.large") + override("c7i.xlarge")
		f.use(
			fleet{name: "pools", overrides: more, top: `excess_capacity_termination_policy = "no-termination"`},
			fleet{name: "middle", overrides: override("r5.large", "priority = 0") + override("m5.large", "priority = 0")},
			fleet{name: "parts", total: "6", parts: "on_demand_target_capacity = 5"},
			fleet{name: "to_zero", total: "0"},
			fleet{name: "from_zero", total: "3", parts: "on_demand_target_capacity = 0"},
			fleet{name: "request", kind: "request", overrides: more, top: terminate},
			fleet{name: "request_rank", kind: "request", overrides: override("m5.large", "priority = 0"), top: terminate},
			fleet{name: "instant", kind: "instant", total: "3", top: terminate},
			first[8],
		)
		require.Equal(t, acctest.Actions{
			at("pools"): acctest.Update, at("middle"): acctest.Update, at("parts"): acctest.Update, at("to_zero"): acctest.Update, at("from_zero"): acctest.Update,
			at("request"): acctest.Replace, at("request_rank"): acctest.Replace, at("instant"): acctest.Replace,
		}, f.Plan())
		f.Apply()

		pooled := f.served("pools")
		assert.Equal(t, ids["pools"], pooled.ID)
		assert.Equal(t, []string{"r5.large", "c6i.large", "m5.large", "c7i.xlarge"}, typesOf(pooled))
		assert.Equal(t, []string{"2", "no-termination", ""}, []string{pooled.Params[overrides+".2.WeightedCapacity"], pooled.Params["ExcessCapacityTerminationPolicy"], pooled.Params["Context"]})
		assert.Equal(t, []simec2.Params{{"InstanceType": "r5.large", "Priority": "0"}, {"InstanceType": "m5.large", "Priority": "0"}}, f.served("middle").Params.Items(overrides))
		assert.Equal(t, []float64{5, 1}, []float64{f.served("parts").Capacity("on-demand"), f.served("parts").Capacity("spot")})
		assert.Equal(t, typesOf(pooled), typesOf(f.served("request")))
		assert.Equal(t, "deleted", f.byID(ids["request"]).State)
		state := f.State()
		for name, want := range map[string]float64{"to_zero": 0, "from_zero": 3, "instant": 3, "parts": 6} {
			assert.Equal(t, want, f.served(name).Capacity(), name)
			assert.Equal(t, want, state[at(name)].Get("fulfilled_capacity"), name)
			assert.Equal(t, "fulfilled", state[at(name)].Get("activity_status"), name)
		}
		assert.Equal(t, 5.0, state[at("parts")].Get("fulfilled_on_demand_capacity"))
		assert.Equal(t, "r5.large", state[at("pools")].Get("launch_template_config.0.override.0.instance_type"))
		f.PlansNothing()
	})
}

func TestEverythingElseReplaces(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		spot, onDemand := func(l ...string) string { return block("spot_options", l...) }, func(l ...string) string { return block("on_demand_options", l...) }
		rebalance := func(l ...string) string {
			return spot(block("maintenance_strategies", block("capacity_rebalance", l...)))
		}
		const delayed, zone, single = `replacement_strategy = "launch-before-terminate"`, "single_availability_zone = true", "single_instance_type = true"
		var before, after []fleet
		sent := map[string][2]string{}
		for i, c := range []struct{ kind, from, to, param, value string }{
			{"", "", "replace_unhealthy_instances = true", "ReplaceUnhealthyInstances", "true"},
			{"", "", "terminate_instances_with_expiration = true", "TerminateInstancesWithExpiration", "true"},
			{"", "", `valid_until = "2099-01-01T02:00:00+02:00"`, "ValidUntil", "2099-01-01T00:00:00Z"},
			{"", "", `valid_from = "2020-01-01T00:00:00Z"`, "ValidFrom", "2020-01-01T00:00:00Z"},
			{"", "", spot(`allocation_strategy = "diversified"`), "SpotOptions.AllocationStrategy", "diversified"},
			{"", spot(`allocation_strategy = "diversified"`), "", "SpotOptions.AllocationStrategy", ""},
			{"", "", spot(`instance_interruption_behavior = "hibernate"`), "SpotOptions.InstanceInterruptionBehavior", "hibernate"},
			{"", "", spot("instance_pools_to_use_count = 2"), "SpotOptions.InstancePoolsToUseCount", "2"},
			{"", "", spot(`max_total_price = "3.5"`), "SpotOptions.MaxTotalPrice", "3.5"},
			{"", rebalance(delayed, "termination_delay = 120"), rebalance(delayed, "termination_delay = 300"), "SpotOptions.MaintenanceStrategies.CapacityRebalance.TerminationDelay", "300"},
			{"", rebalance(`replacement_strategy = "launch"`), spot(), "SpotOptions.MaintenanceStrategies.CapacityRebalance.ReplacementStrategy", ""},
			{"", "", onDemand(`max_total_price = "2"`), "OnDemandOptions.MaxTotalPrice", "2"},
			{"", "", onDemand(`allocation_strategy = "prioritized"`), "OnDemandOptions.AllocationStrategy", "prioritized"},
			{"instant", spot(zone), spot(zone, "min_target_capacity = 1"), "SpotOptions.MinTargetCapacity", "1"},
			{"instant", "", spot(single), "SpotOptions.SingleInstanceType", "true"},
			{"instant", onDemand(zone), onDemand(), "OnDemandOptions.SingleAvailabilityZone", ""},
			{"instant", "", onDemand(block("capacity_reservation_options", `usage_strategy = "use-capacity-reservations-first"`)), "OnDemandOptions.CapacityReservationOptions.UsageStrategy", "use-capacity-reservations-first"},
			{"request", "", `context = "b"`, "Context", "b"},
		} {
			name := fmt.Sprint("f", i)
			before, after = append(before, fleet{name: name, kind: c.kind, top: terminate + c.from}), append(after, fleet{name: name, kind: c.kind, top: terminate + c.to})
			sent[name] = [2]string{c.param, c.value}
		}
		// A value that is unknown at plan must replace a request fleet too.
		before = append(before, fleet{name: "unknown", kind: "request", overrides: override("m5.large")})
		after = append(after, fleet{name: "unknown", kind: "request", overrides: override("m5.large", `subnet_id = "subnet-${substr(fleetpool_ec2_fleet.f0.id, 6, 8)}"`)})

		f.use(before...).Apply("-parallelism=20")
		assert.Contains(t, f.use(after...).Apply("-parallelism=20").Text, fmt.Sprintf("%d added, 0 changed, %[1]d destroyed", len(after)))
		for name, want := range sent {
			assert.Equal(t, want[1], f.served(name).Params[want[0]], want[0])
		}
		assert.Equal(t, "subnet-"+f.id("f0")[6:14], f.served("unknown").Params[overrides+".1.SubnetId"])
		f.PlansNothing()
	})
}

func TestNoFalseDiff(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		pools := override("r5.large", `max_price = "0.50"`, `subnet_id = "subnet-b, subnet-a"`) + override("C6i.large ") + override("m5.large", `availability_zone = "US-EAST-1A"`) +
			block("override", requirements(`bare_metal = "Excluded"`, `cpu_manufacturers = ["Intel", "amd"]`, block("accelerator_count"), block("network_interface_count", "min = 0")))
		fleets := []fleet{
			{name: "ordered", kind: "Request", overrides: pools, top: "valid_from = \"2020-01-01T01:00:00.5+01:00\"\nvalid_until = \"2099-06-30t20:00:00-07:00\\n\""},
			{name: "empty", top: block("spot_options", block("maintenance_strategies")) + block("on_demand_options") + "tags = {}", overrides: block("override")},
			{name: "parts", total: "9", parts: "spot_target_capacity = 4\non_demand_target_capacity = 1"},
		}
		for _, strategy := range []string{"lowestPrice", "lowest-price", "diversified", "capacity-optimized", "capacity-optimized-prioritized", "price-capacity-optimized"} {
			fleets = append(fleets, fleet{name: strategy, top: block("spot_options", fmt.Sprintf("allocation_strategy = %q", strategy)) + block("on_demand_options", `allocation_strategy = "lowest-price"`)})
		}
		f.use(fleets...).Apply()
		assert.NotContains(t, f.served("diversified").Params, "SpotOptions.InstancePoolsToUseCount")
		assert.Equal(t, "lowestPrice", f.served("lowest-price").Params["SpotOptions.AllocationStrategy"])
		f.PlansNothing()

		f.aws.Switch(func(s *simec2.Switches) {
			s.ReverseLists, s.FillDefaults, s.Hyphenate, s.KeepSplit, s.NoActivityStatus, s.PageSize = true, true, true, true, true, 4
		})
		f.PlansNothing()

		// An import has no order or spelling to go by.
		f.aws.Switch(func(s *simec2.Switches) { s.FillDefaults, s.KeepSplit = false, false })
		ids := map[string]string{"ordered": " " + strings.ToUpper(f.id("ordered")) + "\n", "empty": f.id("empty"), "parts": f.id("parts")}
		f.Forget()
		f.use(fleets[:3]...)
		for name, id := range ids {
			f.Must("import", at(name), id)
		}
		f.PlansNothing()
	})
}

func TestDriftIsPlannedUnlessIgnored(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		const ignore = "lifecycle {\nignore_changes = [target_capacity_specification[0].total_target_capacity]\n}"
		f.use(fleet{name: "scaled"}, fleet{name: "ignored", top: ignore}, fleet{name: "gone"},
			fleet{name: "deleted"}, fleet{name: "deleted_running"}).Apply()
		for _, name := range []string{"scaled", "ignored"} {
			f.aws.Edit(f.id(name), func(s *simec2.Fleet) { s.Params[target+"TotalTargetCapacity"] = "7" })
		}
		f.inject(sim.Fault{Kind: sim.DeletedElsewhere, Name: f.id("gone")})
		for _, state := range []string{"deleted", "deleted_running"} {
			f.inject(sim.Fault{Kind: sim.NeverReady, Name: f.id(state)})
			f.aws.Edit(f.id(state), func(s *simec2.Fleet) { s.State = state })
		}

		f.use(fleet{name: "scaled"}, fleet{name: "ignored", top: ignore, overrides: override("m5.large")}, fleet{name: "gone"},
			fleet{name: "deleted"}, fleet{name: "deleted_running"})
		assert.Contains(t, f.Apply().Text, "3 added, 2 changed, 0 destroyed")
		assert.Equal(t, []float64{2, 7}, []float64{f.served("scaled").Capacity(), f.served("ignored").Capacity()})
		assert.Equal(t, []string{"m5.large"}, typesOf(f.served("ignored")))
	})
}

func TestTags(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		ignore := block("ignore_tags", `keys = ["owner"]`, `key_prefixes = ["kubernetes.io/"]`)
		f.provider(block("default_tags", `tags = { env = "dev", team = "core", same = "x" }`) + ignore)
		f.use(fleet{top: `tags = { team = "r&d <a>=b+ü", same = "x", "k8s.io/old" = "1", empty = "" }`}).Apply()
		assert.Equal(t, map[string]string{"env": "dev", "team": "r&d <a>=b+ü", "same": "x", "k8s.io/old": "1", "empty": ""}, f.served("this").Tags)
		others := map[string]string{"owner": "ops", "kubernetes.io/cluster": "owned", "aws:made": "1"}
		f.aws.Edit(f.id("this"), func(s *simec2.Fleet) {
			for key, value := range others {
				s.Tags[key] = value
			}
		})
		f.PlansNothing()

		f.provider(block("default_tags", `tags = { env = "prod", team = "core" }`) + ignore)
		f.use(fleet{top: `tags = { blank = "" }`}).Apply()
		assert.Equal(t, map[string]any{"env": "prod", "team": "core", "blank": ""}, f.State()[address].Get("tags_all"))
		assert.Len(t, f.served("this").Tags, 6)
		assert.Subset(t, f.served("this").Tags, map[string]string{"env": "prod", "team": "core", "blank": ""})

		f.provider(ignore)
		f.use(fleet{}).Apply()
		assert.Equal(t, others, f.served("this").Tags)
		assert.Empty(t, f.calls("ModifyFleet"))
		f.PlansNothing()
		f.use(fleet{top: `tags = { owner = "me" }`}).PlanFails("covered by the provider's ignore_tags")
	})
}

func TestTagKeysThatLookLikeTheSizeOfAMap(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.provider(block("default_tags", `tags = { "%all" = "1" }`))
		f.use(fleet{top: `tags = { "%spot" = "50", "%old" = "x", "#1" = "a", "a.%" = "b", "a.#" = "c", "~" = "d" }`}).Apply()
		assert.Equal(t, map[string]string{"%all": "1", "%spot": "50", "%old": "x", "#1": "a", "a.%": "b", "a.#": "c", "~": "d"}, f.served("this").Tags)
		f.PlansNothing()
		f.use(fleet{top: `tags = { "%spot" = "60" }`}).Apply()
		assert.Equal(t, map[string]string{"%all": "1", "%spot": "60"}, f.served("this").Tags)
		f.PlansNothing()
		f.use(fleet{top: `tags = { "%" = "1", "#" = "2" }`}).PlanFails(`tags cannot have the key "%"`, `tags cannot have the key "#"`)
	})
}

func TestRegionOfAFleet(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.use(fleet{top: `region = "EU-West-1"`}).Apply()
		id := f.id("this")
		assert.Equal(t, "eu-west-1", f.served("this").Region)
		assert.Equal(t, "arn:aws:ec2:eu-west-1:123456789012:fleet/"+id, f.State()[address].Get("arn"))
		f.Forget()
		f.Start("import", address, "workers").Fails("does not have the form FLEET_ID or FLEET_ID@REGION")
		f.Start("import", address, id).Fails("non-existent remote object")
		f.Must("import", address, id+"@eu-west-1")
		f.PlansNothing()
		f.use(fleet{top: `region = "eu-west-2"`}).Plans(address, acctest.Replace)
	})
}

// L32: the simulator refuses the Spot threshold in a look-up of instance types, as AWS does.
func TestExamplesAndDataSources(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.aws.Switch(func(s *simec2.Switches) { s.PageSize = 2 })
		for i, path := range []string{"resources/fleetpool_ec2_fleet/resource.tf", "data-sources/fleetpool_ec2_fleet/data-source.tf", "data-sources/fleetpool_ec2_instance_types/data-source.tf"} {
			text, err := os.ReadFile(filepath.Join(acctest.Root(), "examples", path))
			require.NoError(t, err)
			f.WriteFile(fmt.Sprint(i, ".tf"), string(text))
		}
		lookup := func(more ...string) string {
			return block(`data "fleetpool_ec2_instance_types" "arm"`, requirements(append(more, `cpu_manufacturers = ["amazon-web-services"]`)...))
		}
		applied := f.Config(block(`data "fleetpool_ec2_fleet" "instant"`, "id = fleetpool_ec2_fleet.instant.id") + lookup("on_demand_max_price_percentage_over_lowest_price = 40", "spot_max_price_percentage_over_lowest_price = 40")).Apply()
		if strings.HasSuffix(t.Name(), string(acctest.Latest)) { // 0.12 drops warnings from a read.
			assert.Contains(t, applied.Text, "is left out of this look-up")
		}

		running := func(name string) (ids []any) {
			for _, instance := range f.served(name).Instances {
				ids = append(ids, instance.ID)
			}
			return ids
		}
		state := f.State()
		assert.Len(t, running("workers"), 3)
		assert.Equal(t, running("workers"), f.Output("healthy_instances"))
		assert.Equal(t, "m5.large", state["data."+at("workers")].Get("instances.2.instance_type"))
		assert.Equal(t, 3.0, state["data."+at("workers")].Get("target_capacity_specification.0.spot_target_capacity"))
		assert.Equal(t, running("instant"), f.Output("instant_instances"))
		assert.Equal(t, running("instant"), state["data."+at("instant")].Get("instance_ids"))
		assert.Equal(t, []any{"m6a.xlarge", "m6i.2xlarge", "m6i.xlarge"}, f.Output("candidates"))
		assert.Equal(t, []any{"m7g.large", "m7g.xlarge"}, state["data.fleetpool_ec2_instance_types.arm"].Get("instance_types"))
		assert.Equal(t, 32.0, f.served("spot").Capacity())

		f.Config(block(`data "fleetpool_ec2_fleet" "none"`, `id = "fleet-00000000-0000-0000-0000-000000000000"`)+lookup(block("memory_gib_per_vcpu", "min = 4", "max = 2"))).
			PlanFails("not found in us-east-1", "max must be at least min")
	})
}
