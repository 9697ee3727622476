package daytwo_test

import (
	"cmp"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simec2 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
	simworld "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/world"
)

var fleet = &kind{
	typeName: "fleetpool_ec2_fleet", system: simec2.System, stem: "ec2",
	update: sim.Fault{Body: "Action=ModifyFleet"}, remove: sim.Fault{Body: "Action=DeleteFleets"},
	shapes: []string{"false", "true"}, sizePath: "target_capacity_specification[0].total_target_capacity",
	body: `
name                        = $name
replace_unhealthy_instances = $shape
tags                        = { team = $team }
launch_template_config {
  launch_template_specification {
    launch_template_name = "workers"
    version              = "1"
  }
}
target_capacity_specification {
  default_target_capacity_type = "spot"
  total_target_capacity        = $size
}`,
	find: func(w simworld.World, name string) (all []served) {
		for _, f := range w.EC2.Fleets() {
			if f.Tags["fleetpool-name"] != name || f.State == "deleted" {
				continue
			}
			total := f.Params.Number("TargetCapacitySpecification.TotalTargetCapacity")
			all = append(all, served{
				name: name, importID: f.ID, uid: f.ID, team: f.Tags["team"], shape: cmp.Or(f.Params["ReplaceUnhealthyInstances"], "false"),
				size: int(total), ready: f.State == "active" && f.Activity != "error" && f.Capacity() >= total,
			})
		}
		return all
	},
	scale:    func(w simworld.World, o served, size int) { w.EC2.GrowFleet(o.uid, size) },
	recreate: func(w simworld.World, o served) { w.EC2.RecreateFleet(o.uid) },
	fail:     func(w simworld.World, o served) { w.EC2.BreakFleet(o.uid, noCapacity) },
	mend:     func(w simworld.World, o served) { w.EC2.MendFleet(o.uid) },
}
