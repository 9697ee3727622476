package pf9

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
)

func dataSourceCluster() *schema.Resource {
	attributes := attr.ReadOnly(clusterSchema())
	delete(attributes, lifecycle.WaitForReadyKey)
	for _, s := range attributes {
		s.Description = strings.TrimSuffix(s.Description, fixedNote)
	}
	for key, description := range map[string]string{
		mastersKey:         "UUIDs of the nodes that run the control plane.",
		workersKey:         "UUIDs of the worker nodes.",
		versionKey:         "Kubernetes release that the cluster has, or is being upgraded to.",
		percentKey:         "Always unset, since the server does not report it.",
		"node_pool_uuid":   "Node pool that the nodes come from.",
		tagsKey:            "Tags of the cluster, with Platform9's own.",
		backupKey:          "Backups of etcd. Empty if they are off.",
		k8sKey:             "Extra settings of the Kubernetes control plane. Empty if there are none.",
		lifecycle.ReadyKey: "Whether the cluster and each of its nodes is up.",
	} {
		attributes[key].Description = description
	}
	attributes[registryKey].Elem.(*schema.Resource).Schema[passwordKey].Description = "That account's password."
	// SDKv2 cannot mark one attribute of a computed block.
	attributes[registryKey].Sensitive = true
	attributes[addonsKey] = computedBlocks("The cluster's add-ons, sorted by name.", map[string]*schema.Schema{
		nameKey:   attr.Computed(schema.TypeString, "Type of the add-on."),
		"enabled": attr.Computed(schema.TypeBool, "Always true, since one that is being removed is left out."),
		"version": attr.Computed(schema.TypeString, "Its version."),
		"phase":   attr.Computed(schema.TypeString, "Its phase, `Installed` once it is in place."),
		"params":  {Type: schema.TypeMap, Description: "Its parameters.", Computed: true, Elem: attr.StringElem()},
	})
	attributes[idKey] = &schema.Schema{
		Type:             schema.TypeString,
		Description:      "UUID of the cluster. Set this or `name`.",
		Optional:         true,
		Computed:         true,
		ExactlyOneOf:     []string{idKey, nameKey},
		ValidateDiagFunc: attr.Valid(parseUUID),
	}
	attributes[nameKey] = &schema.Schema{
		Type:             schema.TypeString,
		Description:      "Name of the cluster. Set this or `id`.",
		Optional:         true,
		Computed:         true,
		ValidateDiagFunc: attr.Valid(parseClusterName),
	}
	return &schema.Resource{
		Description:        "Reads all of one Platform9 cluster, by UUID or by name.",
		Schema:             attributes,
		ReadWithoutTimeout: reading("cluster", readCluster),
	}
}

func readCluster(ctx context.Context, c *api.Client, d *schema.ResourceData) (attr.Block, error) {
	id := configuredID(d)
	if id == "" {
		name := attr.Values(d, nameKey).String(nameKey)
		namesakes, err := c.Named(ctx, name)
		if err != nil {
			return nil, err
		}
		var ids []string
		for _, cluster := range namesakes {
			ids = append(ids, cluster.UUID.String())
		}
		if len(ids) == 0 {
			return nil, fmt.Errorf("the tenant has no cluster named %q", name)
		}
		if len(ids) > 1 {
			return nil, fmt.Errorf("%d clusters are named %q; set id to one of %s", len(ids), name, strings.Join(ids, ", "))
		}
		id = ids[0]
	}
	seen, err := readSnapshot(ctx, c, id, client.Recent())
	if err != nil {
		return nil, err
	}
	var addons []attr.Block
	for _, a := range liveAddons(seen.addons) {
		addons = append(addons, attr.Block{nameKey: a.Name, "enabled": true, "version": a.Version, "phase": a.Phase, "params": attr.Map(a.Params)})
	}
	values := flattenCluster(seen, nil)
	values[idKey], values[addonsKey], values[tagsKey] = id, attr.List(addons...), attr.Map(allTags(seen.cluster))
	values[lifecycle.ReadyKey] = clusterHealth(seen, nil).State == health.Ready
	return values, nil
}
