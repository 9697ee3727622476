package ec2fleet

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
)

const (
	idKey        = "id"
	instancesKey = "instances"
	healthKey    = "health"
)

func dataSourceFleet() *schema.Resource {
	attributes := attr.ReadOnly(fleetSchema())
	for _, key := range []string{terminateKey, minPercentKey, lifecycle.WaitForReadyKey, rollingKey, outdatedKey, pendingKey, surveyKey} {
		delete(attributes, key)
	}
	dropAdviceOnChanges(attributes)
	maps.Copy(attributes, map[string]*schema.Schema{
		idKey: {
			Type:             schema.TypeString,
			Description:      "ID of the fleet.",
			Required:         true,
			ValidateDiagFunc: attr.Valid(func(text string) (string, error) { return parseFleetID(lower(text)) }),
		},
		regionKey:          lookupRegionSchema(),
		tagsKey:            computedList(schema.TypeMap, "The fleet's tags, without those in the provider's `ignore_tags`."),
		lifecycle.ReadyKey: attr.Computed(schema.TypeBool, "Whether the fleet is at rest with all of its target capacity."),
		instanceIDsKey:     computedList(schema.TypeList, "IDs of the running instances, sorted."),
		instancesKey: {
			Type:        schema.TypeList,
			Description: "The running instances, in the same order.",
			Computed:    true,
			Elem: &schema.Resource{Schema: map[string]*schema.Schema{
				idKey:           attr.Computed(schema.TypeString, "ID of the instance."),
				instanceTypeKey: attr.Computed(schema.TypeString, "Its instance type."),
				healthKey:       attr.Computed(schema.TypeString, "`healthy` or `unhealthy`. It is empty where the fleet reports none, as an `instant` fleet never does."),
			}},
		},
	})
	return &schema.Resource{Description: "Reads an EC2 Fleet and its running instances.", Schema: attributes, ReadWithoutTimeout: dataSourceFleetRead}
}

// dropAdviceOnChanges cuts from the resource's descriptions what means nothing for a read.
func dropAdviceOnChanges(attributes map[string]*schema.Schema) {
	for _, s := range attributes {
		s.Description, _, _ = strings.Cut(strings.TrimSuffix(s.Description, omitForDefaults), inPlaceOnMaintain)
		if nested, ok := s.Elem.(*schema.Resource); ok {
			dropAdviceOnChanges(nested.Schema)
		}
	}
}

func lookupRegionSchema() *schema.Schema {
	return &schema.Schema{
		Type:             schema.TypeString,
		Description:      "Region to look in. Unset means the provider's.",
		Optional:         true,
		Computed:         true,
		ValidateDiagFunc: attr.ValidOrEmpty(aws.ParseRegion),
	}
}

func dataSourceFleetRead(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	object := fleetObject(lower(attr.Values(d, idKey).String(idKey)))
	c, ref, err := locate(d, meta)
	if err != nil {
		return object.Failed("reading", err)
	}
	ref.ID = object.ID
	fleet, err := c.GetFleet(ctx, ref, client.Recent())
	if err != nil {
		return object.Failed("reading", err)
	}
	if fleet.State.Deleted() && fleet.State != aws.StateDeletedRunning {
		return object.Failed("reading", fmt.Errorf("it has been deleted (state %s)", fleet.State))
	}
	instances, err := runningInstances(ctx, c, ref, fleet)
	if err != nil {
		return object.Failed("listing the instances of", err)
	}

	blocks := make([]attr.Block, len(instances))
	for i, instance := range instances {
		blocks[i] = attr.Block{idKey: instance.ID, instanceTypeKey: instance.Type, healthKey: instance.Health}
	}
	own := withoutRoll(fleet)
	values, tags, parts := flattenFleet(own, nil), attr.Map(c.Tags.Managed(fleet.Tags)), splitOf(own.Target)
	maps.Copy(values.Block(targetKey), attr.Block{onDemandTargetKey: parts.onDemand, spotTargetKey: parts.spot})
	maps.Copy(values, attr.Block{
		regionKey: ref.Region, arnKey: c.ARN(ref), tagsKey: tags, tagsAllKey: tags, instanceIDsKey: instanceIDs(instances), instancesKey: attr.List(blocks...),
		lifecycle.ReadyKey: fleetHealth(fleet, 100, false, time.Now()).State == health.Ready && enough(fleet.FulfilledCapacity, fleet.Target.Total, 100),
	})
	d.SetId(ref.ID)
	return diag.FromErr(values.Store(d))
}

func runningInstances(ctx context.Context, c *aws.Client, ref aws.Ref, fleet *aws.Fleet) (instances []aws.Instance, err error) {
	if fleet.Type == aws.Instant {
		// It lists what it launched, whether or not that still runs.
		instances, err = c.Unended(ctx, ref.Region, fleet.InstanceIDs())
	} else {
		instances, err = c.FleetInstances(ctx, ref)
	}
	instances = slices.DeleteFunc(instances, func(i aws.Instance) bool { return i.Stopped || i.Ending })
	slices.SortFunc(instances, func(a, b aws.Instance) int { return strings.Compare(a.ID, b.ID) })
	return instances, err
}
