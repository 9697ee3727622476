package nodepools_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	simec2 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestExternallyScaledPoolKeepsItsCountThroughUpdateAndRotation(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		const external = etl + rotates + "externally_scaled = true\n"
		f.use(pool{top: external, machine: small, count: 3}, kinds...).Apply()
		for _, k := range kinds {
			assert.Equal(t, 3, f.pools(k)["etl"].count, k)
			f.scale(k, "etl", 30)
		}
		f.use(pool{top: external, machine: small, count: 6, team: "b"}, kinds...).Apply()
		for _, k := range kinds {
			assert.Equal(t, map[string]served{"etl": {machine: small, team: "b", count: 30, ready: true}}, f.pools(k), k)
			assert.EqualValues(t, 30, f.State()[k.address()].Get("live_count"), k)
			f.scale(k, "etl", 27)
		}

		f.use(pool{top: external, machine: large, count: 6, team: "b"}, kinds...).Apply()
		assert.Equal(t, []string{"PUT etl 27"}, f.writes(class), "every change of its spec is in place, with no stand-in")
		for _, k := range rosa {
			assert.Equal(t, []string{"POST spare 27", "DELETE etl", "POST etl 27", "DELETE spare"}, f.writes(k), k)
		}
		for _, k := range kinds {
			assert.Equal(t, map[string]served{"etl": {machine: large, team: "b", count: 27, ready: true}}, f.pools(k), k)
			f.scale(k, "etl", 24)
		}
		f.PlansNothing()
		assert.Equal(t, each(acctest.Update, kinds...), f.use(pool{top: etl + rotates, machine: large, count: 6, team: "b"}, kinds...).Plan())
	})
}

func TestExternallyScaledFleetIsOnlyRetagged(t *testing.T) {
	fleet := func(external bool, total int, team string) string {
		return fmt.Sprintf(`resource "fleetpool_ec2_fleet" "this" {
  externally_scaled = %t
  tags = { team = %q }
  launch_template_config {
    launch_template_specification {
      launch_template_name = "workers"
      version = "1"
    }
  }
  target_capacity_specification {
    default_target_capacity_type = "spot"
    total_target_capacity = %d
  }
}`, external, team, total)
	}
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.Config(fleet(true, 4, "a")).Apply()
		assert.InDelta(t, 4, f.EC2.Fleets()[0].Capacity(), 0)
		f.EC2.Edit(f.EC2.Fleets()[0].ID, func(fleet *simec2.Fleet) { fleet.Params["TargetCapacitySpecification.TotalTargetCapacity"] = "30" })
		acctest.Await(t, "the scaler's instances", func() bool { return f.EC2.Fleets()[0].Capacity() == 30 })

		assert.NotRegexp(t, `total_target_capacity = \d+ ->`, f.Config(fleet(true, 4, "b")).Must("plan").Text)
		f.Apply()
		assert.Empty(t, simec2.Calls(f.Requests(), "ModifyFleet"))
		assert.Equal(t, map[string]string{"team": "b"}, f.EC2.Fleets()[0].Tags)
		assert.InDelta(t, 30, f.EC2.Fleets()[0].Capacity(), 0)
		assert.EqualValues(t, 30, f.State()["fleetpool_ec2_fleet.this"].Get("live_count"))
		f.PlansNothing()
		assert.Contains(t, f.Config(fleet(false, 4, "b")).Must("plan").Text, "total_target_capacity = 30 -> 4")
	})
}
