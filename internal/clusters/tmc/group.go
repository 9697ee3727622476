package tmc

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/advice"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/importid"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/listing"
	pools "github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools/tmc"
)

// GroupResourceName is the type name of the cluster group.
const GroupResourceName = "fleetpool_tmc_cluster_group"

var (
	groupIDForm = importid.Form{Parts: []string{"NAME"}}
	groupLimit  = deadline.Limit{Duration: 10 * time.Minute}
)

// GroupType registers the cluster group.
func GroupType() lifecycle.Type {
	return lifecycle.Type{
		Name:       GroupResourceName,
		Resource:   resourceGroup,
		DataSource: dataSourceGroup,
		ID:         groupIDForm,
		IDFrom:     []string{nameKey},
		Marks:      pools.MetaMarks(),
		List:       listGroups,
		Vendor: lifecycle.Vendor{
			Type:  "tanzu-mission-control_cluster_group",
			Adapt: func(state attr.Block) { pools.AdaptVendorState(state, state.String(nameKey)) }, // The vendor's is the uid.
		},
		Volatile:   volatileVersion,
		Resettable: []string{metaKey},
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
		metaKey: pools.MetaSchema(),
	}
}

func resourceGroup() *schema.Resource {
	attributes := groupSchema()
	return &schema.Resource{
		Description:          "A cluster group of Tanzu Mission Control. Every cluster is in one, and policies are set on it.",
		Schema:               attributes,
		CreateWithoutTimeout: resourceGroupCreate,
		ReadWithoutTimeout:   resourceGroupRead,
		UpdateWithoutTimeout: resourceGroupUpdate,
		DeleteWithoutTimeout: resourceGroupDelete,
		Importer:             importid.Importer(groupIDForm, attributes),
		Timeouts:             deadline.Timeouts(),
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

// groupSubject lets a write wait until reads show it. A group has no phase.
func groupSubject(c *api.Client, name string) pools.Subject[api.Group] {
	return pools.Subject[api.Group]{
		Name: groupObject(name).String(),
		Get: func(ctx context.Context, fresh client.Freshness) (*api.Group, error) {
			return c.GetGroup(ctx, name, fresh)
		},
		Look: func(group *api.Group) (api.Meta, pools.Observation) { return group.Meta, pools.Observation{} },
		Unshown: func(from, to, got *api.Group) []string {
			settable := func(group *api.Group) attr.Block { return attr.Block{metaKey: pools.SettableMeta(group.Meta, to.Meta)} }
			return pools.Unshown(settable(from), settable(to), settable(got))
		},
		SetsToWork: func(pools.Write[api.Group]) bool { return false },
	}
}

func resourceGroupCreate(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	want := expandGroup(attr.Values(d, nameKey, metaKey))
	object := groupObject(want.FullName.Name)
	c, err := lifecycle.Connect[*api.Client](meta, api.System)
	if err != nil {
		return object.NotCreated(err)
	}
	ctx, cancel := lifecycle.Bound(ctx, d, schema.TimeoutCreate, groupLimit)
	defer cancel()

	created, err := c.CreateGroup(ctx, want)
	if err != nil {
		return object.NotCreated(err)
	}
	d.SetId(object.ID)

	group, err := groupSubject(c, d.Id()).Wait(ctx, pools.Write[api.Group]{To: want, Reply: created, ShownIsEnough: true})
	diags := storeGroup(d, group)
	if err != nil {
		return append(diags, object.CreateUnsettled(err)...)
	}
	return diags
}

func resourceGroupRead(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	group, err := readGroup(ctx, meta, d.Id())
	if errors.Is(err, client.ErrNotFound) {
		d.SetId("")
		return nil
	}
	if err != nil {
		return groupObject(d.Id()).Failed("reading", err)
	}
	return storeGroup(d, group)
}

func resourceGroupUpdate(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	object := groupObject(d.Id())
	c, err := lifecycle.Connect[*api.Client](meta, api.System)
	if err != nil {
		return object.NotUpdated(d, err)
	}
	ctx, cancel := lifecycle.Bound(ctx, d, schema.TimeoutUpdate, groupLimit)
	defer cancel()

	from, to := expandGroup(attr.Prior(d, nameKey, metaKey)), expandGroup(attr.Values(d, nameKey, metaKey))
	update, err := c.UpdateGroup(ctx, from, to)
	if err != nil {
		return object.NotUpdated(d, err)
	}
	group, err := groupSubject(c, d.Id()).Wait(ctx, pools.Write[api.Group]{From: from, To: to, Before: update.Before, Reply: update.After, ShownIsEnough: true})
	if err != nil {
		return object.NotUpdated(d, err)
	}
	return storeGroup(d, group)
}

func resourceGroupDelete(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	ctx, cancel := lifecycle.Bound(ctx, d, schema.TimeoutDelete, groupLimit)
	defer cancel()
	c, err := lifecycle.Connect[*api.Client](meta, api.System)
	if err == nil {
		err = c.DeleteGroup(ctx, d.Id())
	}
	if err == nil {
		err = groupSubject(c, d.Id()).WaitGone(ctx, pools.UID(d))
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
	return diag.FromErr(attr.Block{metaKey: attr.List(pools.FlattenMeta(group.Meta))}.Store(d))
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
		listed = append(listed, listing.Object{ID: group.FullName.Name, Name: group.FullName.Name})
	}
	return listed, err
}

func expandGroup(b attr.Block) *api.Group {
	return &api.Group{FullName: api.GroupName{Name: b.String(nameKey)}, Meta: pools.ExpandMeta(b.Block(metaKey))}
}

func storeGroup(d *schema.ResourceData, group *api.Group) diag.Diagnostics {
	return diag.FromErr(attr.Block{nameKey: d.Id(), metaKey: ownMeta(group.Meta, attr.Values(d, metaKey))}.Store(d))
}

func groupObject(name string) advice.Object {
	return advice.Object{Noun: "cluster group", ID: name}
}
