package ec2fleet_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	simec2 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const templateVersion = "LaunchTemplateConfigs.1.LaunchTemplateSpecification.Version"

func TestWhatAWSResolvesFillsInOrLeavesOutIsNoChange(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.aws.Switch(func(s *simec2.Switches) { s.ResolveVersions, s.OmitMaxPrice, s.FillDefaults = true, true, true })
		pool := override("m5.large", `max_price = "0.5"`, `subnet_id = "subnet-a"`)
		single := func(more ...string) string {
			return terminate + block("spot_options", append(more, "single_instance_type = true")...) + block("on_demand_options", "single_availability_zone = true")
		}
		fleets := []fleet{
			{name: "resized", version: "$Latest", overrides: pool},
			{name: "more_pools", version: "$Default", overrides: pool},
			{name: "unpinned", version: "3"},
			{name: "pinned", version: "$Latest"},
			{name: "instant", kind: "instant", version: "$Latest", overrides: pool, top: single() + named("batch")},
			{name: "least", kind: "instant", top: single("min_target_capacity = 2")},
			{name: "implied", kind: "instant", top: single()},
		}
		f.use(fleets...).Apply()

		fleets[0].total, fleets[1].overrides, fleets[2].version, fleets[3].version = "4", pool+override("c6i.large", `max_price = "0.7"`), "$Latest", "3"
		assert.Contains(t, f.use(fleets...).Apply().Text, "0 added, 4 changed, 0 destroyed")
		assert.Equal(t, 4.0, f.served("resized").Capacity())
		assert.Equal(t, "0.7", f.served("more_pools").Params[overrides+".2.MaxPrice"])
		assert.Equal(t, []string{"$Latest", "3"}, []string{f.served("unpinned").Params[templateVersion], f.served("pinned").Params[templateVersion]})
		f.PlansNothing()

		// Without state, nothing tells what was sent.
		all, ids := len(f.aws.Fleets()), map[string]string{"least": f.id("least"), "implied": f.id("implied")}
		f.Forget()
		f.use(fleets[5:]...)
		for name, id := range ids {
			f.Must("import", at(name), id)
		}
		assert.Contains(t, f.Apply().Text, "0 added, 2 changed, 0 destroyed")

		f.aws.Switch(func(s *simec2.Switches) { s.FillDefaults = false })
		f.Env["FLEETPOOL_ADOPT_EXISTING"] = "true"
		assert.Contains(t, f.use(fleets[4:]...).Apply().Text, "1 added, 0 changed, 0 destroyed")
		assert.Len(t, f.aws.Fleets(), all, "the named one is adopted")
	})
}

func TestRequestFleetThatAWSDeletesOnceFulfilledStays(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.aws.Switch(func(s *simec2.Switches) { s.DeleteFulfilledRequests = true })
		f.use(fleet{kind: "request", top: terminate}, fleet{name: "kept", kind: "request", top: "terminate_instances = false"}, fleet{name: "empty", kind: "request", total: "0"}).Apply()
		require.Equal(t, []string{"deleted_running", "deleted"}, []string{f.served("this").State, f.served("empty").State})
		f.PlansNothing()
		ended, kept := f.served("this"), f.served("kept")
		assert.Contains(t, f.Destroy().Text, kept.Instances[0].ID)
		assert.Empty(t, f.State())
		assert.Zero(t, f.byID(ended.ID).Capacity())
		assert.Equal(t, kept.Capacity(), f.byID(kept.ID).Capacity())
	})
}

func TestExpiredFleetStaysInStateUntilItsInstancesEnd(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		expired := fleet{top: terminate + `valid_from = "2020-01-01T00:00:00Z"` + "\n" + `valid_until = "2020-06-01T00:00:00Z"`}
		f.use(expired).Apply()
		old := f.id("this")
		f.aws.Edit(old, func(s *simec2.Fleet) { s.State = "deleted_running" })
		f.ApplyFails("it has expired, and its instances still run")
		assert.Equal(t, old, f.id("this"))
		assert.Len(t, f.aws.Fleets(), 1)
		assert.NotZero(t, f.byID(old).Capacity())

		f.use(fleet{top: terminate + `valid_until = "2099-06-01T00:00:00Z"`}).Apply()
		assert.Zero(t, f.byID(old).Capacity())
		assert.NotZero(t, f.served("this").Capacity())
	})
}
