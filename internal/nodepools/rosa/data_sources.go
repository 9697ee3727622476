package rosa

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
)

const idKey = "id"

func dataSourceClassic() *schema.Resource {
	r := classic().dataSource("Reads a machine pool of a ROSA classic cluster.")
	r.Schema[lifecycle.ReadyKey].Description = "Always `true`: OCM shows nothing of a classic pool's nodes."
	for key, description := range map[string]string{
		nameKey: "Name of the pool. Give this or `id`.",
		idKey:   "Name of the pool, as Red Hat's data source takes it. Give this or `name`.",
	} {
		r.Schema[key] = &schema.Schema{
			Type:             schema.TypeString,
			Description:      description,
			Optional:         true,
			Computed:         true,
			ExactlyOneOf:     []string{idKey, nameKey},
			ValidateDiagFunc: attr.Valid(parseID),
		}
	}
	return r
}

func dataSourceHosted() *schema.Resource {
	r := hosted().dataSource("Reads a machine pool of a ROSA cluster with a hosted control plane.")
	r.Schema[nameKey].Description, r.Schema[nameKey].ValidateDiagFunc = "Name of the pool.", attr.Valid(parseID)
	r.Schema[lifecycle.ReadyKey].Description = "Whether the pool has its nodes."
	r.Schema[versionKey].Description = "The same as `current_version`."
	r.Schema[managementKey].Description = "How many nodes are replaced at a time in an upgrade."
	r.Schema[rolloutKey].Description = "The same as `management`, without `type`."
	r.Schema[acknowledgementsKey].Description = "Never set: OCM does not keep it."
	return r
}

func (t poolType) dataSource(description string) *schema.Resource {
	attributes := attr.ReadOnly(t.attributes, clusterKey, nameKey)
	delete(attributes, lifecycle.WaitForReadyKey)
	delete(attributes, waitForUpgradeKey)
	delete(attributes, upgradeAtKey)
	attributes[ignoreDeleteKey].Description = "Never set: OCM does not keep it."
	attributes[labelsKey].Description, attributes[taintsKey].Description = "Kubernetes labels of the nodes.", "Kubernetes taints of the nodes."
	return &schema.Resource{Description: description, Schema: attributes, ReadWithoutTimeout: connected(t.readData)}
}

func (t poolType) readData(ctx context.Context, d *schema.ResourceData, c *ocm.Client) diag.Diagnostics {
	config := attr.Values(d, clusterKey, nameKey, idKey)
	ref := ocm.PoolRef{Kind: t.kind, Cluster: config.String(clusterKey), Name: cmp.Or(config.String(nameKey), config.String(idKey))}
	seen, err := readPool(ctx, c, ref, client.Recent())
	if err != nil {
		return t.object(ref).Failed("reading", err)
	}
	values := t.flatten(seen, nil)
	values[lifecycle.ReadyKey] = healthOf(seen).State == health.Ready
	if t.kind == ocm.Hosted {
		values[managementKey] = flattenManagement(seen.Pool)
	}
	d.SetId(ref.Name)
	return diag.FromErr(values.Store(d))
}

func dataSourceMachineTypes() *schema.Resource {
	computed := func(t schema.ValueType, description string) *schema.Schema {
		return &schema.Schema{Type: t, Description: description, Computed: true}
	}
	return &schema.Resource{
		Description: "Lists the AWS instance types that OCM offers for machine pools. A region or zone may lack some of them.",
		Schema: map[string]*schema.Schema{
			"items": {
				Type:        schema.TypeList,
				Description: "The types, sorted by `id`. `cpu` is in vCPUs, `memory` in bytes and `memory_gib` in GiB; `category` is such as `general_purpose` or `memory_optimized`.",
				Computed:    true,
				Elem: &schema.Resource{Schema: map[string]*schema.Schema{
					"id":           computed(schema.TypeString, "The instance type, as a pool takes it."),
					"name":         computed(schema.TypeString, "Its display name."),
					"generic_name": computed(schema.TypeString, "Its name across clouds."),
					"category":     computed(schema.TypeString, "What it is suited to."),
					"size":         computed(schema.TypeString, "Its size class."),
					"cpu":          computed(schema.TypeInt, "Number of vCPUs."),
					"memory":       computed(schema.TypeFloat, "Memory in bytes."),
					"memory_gib":   computed(schema.TypeFloat, "Memory in GiB."),
					"ccs_only":     computed(schema.TypeBool, "Whether only clusters in a customer's own account may use it."),
				}},
			},
		},
		ReadWithoutTimeout: connected(readMachineTypes),
	}
}

func readMachineTypes(ctx context.Context, d *schema.ResourceData, c *ocm.Client) diag.Diagnostics {
	types, err := c.ListMachineTypes(ctx)
	if err != nil {
		return diag.Errorf("listing machine types: %s", err)
	}
	items := make([]attr.Block, len(types))
	for i, t := range types {
		items[i] = attr.Block{
			"id": t.ID, "name": t.Name, "generic_name": t.GenericName, "category": t.Category, "size": t.Size,
			"cpu": int(t.CPU.Value), "memory": t.Memory.Value, "memory_gib": t.Memory.Value / (1 << 30), "ccs_only": t.CCSOnly,
		}
	}
	d.SetId("aws")
	return diag.FromErr(attr.Block{"items": attr.List(items...)}.Store(d))
}
