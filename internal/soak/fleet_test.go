package soak

import (
	"cmp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
)

const fleetNameTag = "fleetpool-name"

var fleet = &kind{
	typeName: "fleetpool_ec2_fleet", system: ec2.System, weight: 4, key: "id",
	styles: []style{plain, plain, overlapping, overlapping, unnamed}, scalings: []scaling{fixed, fixed, external}, shapes: []string{"false", "true"},
	paths:  map[field]string{size: "target_capacity_specification[0].total_target_capacity", note: "tags", shape: "replace_unhealthy_instances"},
	writes: map[action]sim.Fault{create: {Body: "Action=CreateFleet"}, change: {Body: "Action=ModifyFleet"}, destroy: {Body: "Action=DeleteFleets"}},
	body: `
terminate_instances         = true
replace_unhealthy_instances = $shape
tags                        = { note = $note }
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
	furnish: func(s *stage, _ resource) {
		client := sdk.New(sdk.Options{
			Region:       ec2.Region,
			BaseEndpoint: new(s.EC2.Env()["AWS_ENDPOINT_URL_EC2"]),
			Credentials:  credentials.NewStaticCredentialsProvider(ec2.AccessKey, ec2.SecretKey, ""),
		})
		_, err := client.CreateFleet(s.t.Context(), &sdk.CreateFleetInput{
			LaunchTemplateConfigs: []types.FleetLaunchTemplateConfigRequest{{
				LaunchTemplateSpecification: &types.FleetLaunchTemplateSpecificationRequest{LaunchTemplateName: new("workers"), Version: new("1")},
			}},
			TargetCapacitySpecification: &types.TargetCapacitySpecificationRequest{DefaultTargetCapacityType: "spot", TotalTargetCapacity: new(int32(2))},
			TagSpecifications:           []types.TagSpecification{{ResourceType: "fleet", Tags: []types.Tag{{Key: new(fleetNameTag), Value: &theirNames[0]}}}},
		})
		require.NoError(s.t, err)
	},
	list: func(s *stage) (all []object) {
		for _, f := range s.EC2.Fleets() {
			if f.State == "deleted" {
				continue
			}
			total := f.Params.Number("TargetCapacitySpecification.TotalTargetCapacity")
			o := object{
				key: f.ID, uid: f.ID, name: f.Tags[fleetNameTag], shape: cmp.Or(f.Params["ReplaceUnhealthyInstances"], "false"), note: f.Tags["note"], size: int(total),
				ready:   f.State == "active" && f.Activity != "error" && f.Activity != "pending_termination" && f.Capacity() >= total,
				leaving: strings.HasPrefix(f.State, "deleted"), whole: whole(f),
			}
			if !o.leaving {
				o.capacity = int(f.Capacity())
			}
			all = append(all, o)
		}
		return all
	},
	deeds: map[deed]func(*stage, object){
		scales:    func(s *stage, o object) { s.EC2.GrowFleet(o.key, theirSize) },
		deletes:   func(s *stage, o object) { s.EC2.EndFleet(o.key) },
		recreates: func(s *stage, o object) { s.EC2.RecreateFleet(o.key) },
		breaks:    func(s *stage, o object) { s.EC2.BreakFleet(o.key, theirReason) },
		mends:     func(s *stage, o object) { s.EC2.MendFleet(o.key) },
	},
}
