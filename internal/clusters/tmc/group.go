package tmc

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/importid"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/listing"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/timeouts"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/advice"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/blockdiff"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/objectmeta"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/settle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/status"
)

// GroupResourceName is the type name of the cluster group.
const GroupResourceName = "fleetpool_tmc_cluster_group"

const groupNoun = "cluster group"

var groupIDForm = importid.Form{Parts: []string{"NAME"}}

// GroupType registers the cluster group.
func GroupType() lifecycle.Type {
	return lifecycle.Type{
		Name:       GroupResourceName,
		Resource:   resourceGroup,
		DataSource: dataSourceGroup,
		ID:         groupIDForm,
		IDFrom:     []string{nameKey},
		Marks:      objectmeta.Marks(),
		List:       listGroups,
		Vendor: lifecycle.Vendor{
			Type:  "tanzu-mission-control_cluster_group",
			Adapt: func(state attr.Block) { objectmeta.AdaptVendorState(state, state.String(nameKey)) }, // The vendor's provider stores the uid as the ID.
		},
		Noun:         groupNoun,
		DefaultLimit: timeouts.Fixed(10 * time.Minute),
		Status:       []string{objectmeta.ResourceVersionPath},
		Resettable:   []string{metaKey},
	}
}

func groupSchema() map[string]*schema.Schema {
	return map[string]*schema.Schema{
		nameKey: {
			Type:             schema.TypeString,
			Description:      "Name of the group, unique in the organisation.",
			Required:         true,
			ForceNew:         true,
			ValidateDiagFunc: attr.Valid(attr.ParseName),
		},
		metaKey: objectmeta.Schema(),
	}
}

func resourceGroup() *schema.Resource {
	attributes := groupSchema()
	return &schema.Resource{
		Description:          "A cluster group of Tanzu Mission Control. Every cluster is in one, and policies are set on it. Each operation may take 10 minutes unless `timeouts` says otherwise.",
		Schema:               attributes,
		CreateWithoutTimeout: lifecycle.WithCall(resourceGroupCreate),
		ReadWithoutTimeout:   lifecycle.WithCall(resourceGroupRead),
		UpdateWithoutTimeout: lifecycle.WithCall(resourceGroupUpdate),
		DeleteWithoutTimeout: lifecycle.WithCall(resourceGroupDelete),
		Importer:             importid.Importer(groupIDForm, attributes),
		Timeouts:             timeouts.Block(),
	}
}

func dataSourceGroup() *schema.Resource {
	attributes := attr.ReadOnly(groupSchema(), nameKey)
	attributes[metaKey].Description = "Metadata of the group, with the labels and annotations that TMC added."
	return &schema.Resource{
		Description:        "Reads a cluster group of Tanzu Mission Control.",
		Schema:             attributes,
		ReadWithoutTimeout: dataSourceGroupRead,
	}
}

// groupToSettle lets a write wait until reads show it. A group has no phase.
func groupToSettle(c *api.Client, name string) settle.Object[api.Group] {
	return settle.Object[api.Group]{
		Name: groupObject(name).String(),
		Get: func(ctx context.Context, fresh client.Freshness) (*api.Group, error) {
			return c.GetGroup(ctx, name, fresh)
		},
		Judge: func(group *api.Group) status.Reading {
			return status.Reading{Meta: group.Meta, Text: "present", Health: health.Health{State: health.Ready}}
		},
		Unshown: func(from, to, got *api.Group) []string {
			settable := func(group *api.Group) attr.Block {
				return attr.Block{metaKey: objectmeta.Settable(group.Meta, to.Meta)}
			}
			return blockdiff.Unshown(settable(from), settable(to), settable(got))
		},
		Effect: func(_, _ *api.Group) settle.Effect { return settle.NoWork },
	}
}

func resourceGroupCreate(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	want := expandGroup(attr.Values(d, nameKey, metaKey))
	object := groupObject(want.FullName.Name)
	c, err := lifecycle.Connect[*api.Client](call.Meta, api.System)
	if err != nil {
		return object.NotCreated(err)
	}

	created, err := c.CreateGroup(ctx, want)
	if err != nil {
		return object.NotCreated(err)
	}
	d.SetId(object.ID)

	group, err := groupToSettle(c, d.Id()).Wait(ctx, settle.Created(call, want, created))
	diags := storeGroup(call, d, group.Copy)
	if err != nil {
		return append(diags, object.CreateUnsettled(err)...)
	}
	return diags
}

func resourceGroupRead(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	group, err := readGroup(ctx, call.Meta, d.Id())
	if errors.Is(err, client.ErrNotFound) {
		d.SetId("")
		return nil
	}
	if err != nil {
		return groupObject(d.Id()).Failed("reading", err)
	}
	return storeGroup(call, d, group)
}

func resourceGroupUpdate(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	object := groupObject(d.Id())
	c, err := lifecycle.Connect[*api.Client](call.Meta, api.System)
	if err != nil {
		return object.NotUpdated(d, err)
	}

	from, to := expandGroup(attr.Prior(d, nameKey, metaKey)), expandGroup(attr.Values(d, nameKey, metaKey))
	objectmeta.PinUID(call, &from.Meta, &to.Meta)
	update, err := c.UpdateGroup(ctx, from, to)
	if err != nil {
		return object.NotUpdated(d, err)
	}
	group := groupToSettle(c, d.Id())
	seen, err := group.Wait(ctx, group.Updated(call, from, to, update))
	if err != nil {
		return object.NotUpdated(d, err)
	}
	return storeGroup(call, d, seen.Copy)
}

func resourceGroupDelete(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	c, err := lifecycle.Connect[*api.Client](call.Meta, api.System)
	if err == nil {
		err = groupToSettle(c, d.Id()).Delete(ctx, call.FoundIdentity, func(ctx context.Context, uid string) error { return c.DeleteGroup(ctx, d.Id(), uid) })
	}
	if err != nil {
		return groupObject(d.Id()).Failed("deleting", err)
	}
	return nil
}

func dataSourceGroupRead(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	name := attr.Values(d, nameKey).String(nameKey)
	group, err := readGroup(ctx, meta, name)
	if err != nil {
		return groupObject(name).Failed("reading", err)
	}
	d.SetId(name)
	return diag.FromErr(attr.Block{metaKey: attr.List(objectmeta.Flatten(group.Meta))}.Store(d))
}

func readGroup(ctx context.Context, meta any, name string) (*api.Group, error) {
	c, err := lifecycle.Connect[*api.Client](meta, api.System)
	if err != nil {
		return nil, err
	}
	return c.GetGroup(ctx, name, client.Recent())
}

// listGroups finds none in the scope of a cluster, since a group does not belong to one.
func listGroups(ctx context.Context, meta any, scope listing.Scope) (listed []listing.Object, err error) {
	c, err := lifecycle.Connect[*api.Client](meta, api.System)
	if err != nil || !scope.Covers() {
		return nil, err
	}
	groups, err := c.ListGroups(ctx)
	for _, group := range groups {
		object := listing.Object{ID: group.FullName.Name, Name: group.FullName.Name}
		if scope.Judge {
			object.Status.Health.State = health.Ready
		}
		listed = append(listed, object)
	}
	return listed, err
}

func expandGroup(b attr.Block) *api.Group {
	return &api.Group{FullName: api.GroupName{Name: b.String(nameKey)}, Meta: objectmeta.Expand(b.Block(metaKey))}
}

func storeGroup(call *lifecycle.Call, d *schema.ResourceData, group *api.Group) diag.Diagnostics {
	call.Report(health.Health{State: health.Ready}, group.Meta.UID)
	return diag.FromErr(attr.Block{nameKey: d.Id(), metaKey: objectmeta.FlattenAsWritten(group.Meta, attr.Values(d, metaKey))}.Store(d))
}

func groupObject(name string) advice.Object {
	return advice.Object{Noun: groupNoun, ID: name, Holds: "the policies that are set on it"}
}
