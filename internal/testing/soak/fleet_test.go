package soak

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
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
	list: func(s *stage) []object { return fleets(s, false) },
	deeds: map[deed]func(*stage, object){
		scales:    func(s *stage, o object) { s.EC2.GrowFleet(o.key, theirSize) },
		deletes:   func(s *stage, o object) { s.EC2.EndFleet(o.key) },
		recreates: func(s *stage, o object) { s.EC2.RecreateFleet(o.key) },
		breaks:    func(s *stage, o object) { s.EC2.BreakFleet(o.key, theirReason) },
		mends:     func(s *stage, o object) { s.EC2.MendFleet(o.key) },
		reclaims:  func(s *stage, o object) { s.EC2.ReclaimOldest(o.key) },
	},
}

// rollingFleet has rolling_update. Its version is its launch template's.
var rollingFleet = func() *kind {
	k := *fleet
	k.versions, k.paths = []string{"1", "2", "3"}, maps.Clone(k.paths)
	k.paths[version] = "launch_template_config[0].launch_template_specification[0].version"
	k.body = strings.Replace(k.body, `"1"`, "$version", 1)
	k.lines = func(r resource) string {
		return fmt.Sprintf("rolling_update {\nbatch_size = %d\npause = \"50ms\"\n}", r.batch)
	}
	k.list = func(s *stage) []object { return fleets(s, true) }
	return &k
}()

// rollWrites are the calls that every roll makes.
var rollWrites = []string{"CreateTags", "ModifyFleet", "TerminateInstances", "DeleteTags"}

func fleets(s *stage, versioned bool) (all []object) {
	for _, f := range s.EC2.Fleets() {
		if f.State == "deleted" || f.State == "deleted_running" {
			continue
		}
		o := object{
			key: f.ID, uid: f.ID, name: f.Tags[fleetNameTag], shape: cmp.Or(f.Params["ReplaceUnhealthyInstances"], "false"), note: f.Tags["note"],
			size:    int(f.Params.Number("TargetCapacitySpecification.TotalTargetCapacity")),
			leaving: strings.HasPrefix(f.State, "deleted"), whole: whole(f), instances: map[string]string{}, leftovers: passingMarks(f.Tags),
		}
		for _, i := range f.Running() {
			o.instances[i.ID] = strconv.Itoa(i.Version)
		}
		o.ready = f.State == "active" && f.Activity != "error" && f.Activity != "pending_termination" && len(o.instances) >= o.size
		if !o.leaving {
			o.capacity = len(o.instances)
		}
		if versioned {
			o.version = f.Params["LaunchTemplateConfigs.1.LaunchTemplateSpecification.Version"]
		}
		if policy := f.Params["ExcessCapacityTerminationPolicy"]; policy == "no-termination" {
			o.leftovers = append(o.leftovers, policy)
		}
		all = append(all, o)
	}
	return all
}
