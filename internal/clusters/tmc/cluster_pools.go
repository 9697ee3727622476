package tmc

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/poolspec"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/settle"
)

const (
	nodePoolsKey     = "node_pools"
	infoKey          = "info"
	nodeCountKey     = "worker_node_count"
	nodeLabelKey     = "node_label"
	cloudLabelKey    = "cloud_label"
	failureDomainKey = "failure_domain"
	poolSubnetKey    = "nodepool_subnet_id"
	placementKey     = "node_placement"
	placementZoneKey = "aws_availability_zone"

	defaultPoolName = "default-nodepool"
	// fixedInPool ends the description of what only a new pool can have otherwise.
	fixedInPool = " To change it, give the pool another name."
)

func nodePoolsSchema(kind string) *schema.Schema {
	name := &schema.Schema{
		Type:             schema.TypeString,
		Description:      "Name of the pool, unique in the cluster. With another name, a new pool is made and then the old one is deleted.",
		Required:         true,
		ValidateDiagFunc: attr.Valid(attr.ParseName),
	}
	spec := attributes{
		nodeCountKey: {
			Type:             schema.TypeString,
			Description:      "Number of nodes, a whole number. `0` keeps the pool with no nodes. Unset starts with one, or for a renamed pool with the number that it had, and leaves the number alone afterwards.",
			Optional:         true,
			Computed:         true,
			ValidateDiagFunc: attr.Valid(attr.ParseCount),
			DiffSuppressFunc: attr.SameParsed(attr.ParseCount),
		},
	}
	switch kind {
	case serviceVsphereKey:
		name.Required, name.Optional, name.Default = false, true, defaultPoolName
		spec[nodeLabelKey] = &schema.Schema{Type: schema.TypeMap, Description: "Kubernetes labels put on each node.", Optional: true, Elem: attr.StringElem()}
		spec[cloudLabelKey] = &schema.Schema{Type: schema.TypeMap, Description: "Labels put on the machines in vSphere.", Optional: true, Elem: attr.StringElem()}
		spec[kind] = inPlace(poolspec.NodePoolTkgServiceVsphere())
		nested(spec[kind])[failureDomainKey].Description += fixedInPool
		nested(spec[kind])[volumesKey].Description += " To add or remove one, give the pool another name."
	case vsphereKey:
		spec[kind] = inPlace(poolspec.NodePoolTkgVsphere())
	case awsKey:
		spec[kind] = awsPoolSchema()
	}
	return &schema.Schema{
		Type:        schema.TypeList,
		Description: "A node pool, matched by name. Pools of the cluster that are not listed here are left alone. No change to a pool replaces the cluster.",
		Optional:    true,
		Elem: &schema.Resource{Schema: attributes{
			infoKey: requiredBlock("What the pool is called.", attributes{
				nameKey:        name,
				descriptionKey: {Type: schema.TypeString, Description: "Free text shown in the TMC console.", Optional: true},
			}),
			specKey: attr.OptionalBlock("The pool's nodes. It must be given, with a `"+kind+"` block.", spec),
		}},
	}
}

func awsPoolSchema() *schema.Schema {
	return attr.OptionalBlock("Nodes of a cluster of TKG on AWS.", attributes{
		instanceTypeKey: requiredText("EC2 instance type of each node, such as `m5.large`."),
		versionKey:      requiredText("Kubernetes version of the nodes."),
		zoneKey:         serversChoice("Zone of the nodes, for a cluster that TMC itself hosted." + fixedInPool),
		poolSubnetKey:   {Type: schema.TypeString, Description: "Private subnet that the nodes are in.", Computed: true},
		placementKey: {
			Type:        schema.TypeList,
			Description: "A zone to spread the nodes over." + fixedInPool,
			Required:    true,
			MaxItems:    3,
			Elem:        &schema.Resource{Schema: attributes{placementZoneKey: requiredText("Name of the zone, such as `us-west-2a`.")}},
		},
	})

}

// inPlace clears ForceNew throughout a standalone pool's block: here it would replace the cluster.
func inPlace(s *schema.Schema) *schema.Schema {
	s.ForceNew = false
	for _, child := range nested(s) {
		inPlace(child)
	}
	return s
}

func nested(s *schema.Schema) attributes {
	if block, ok := s.Elem.(*schema.Resource); ok {
		return block.Schema
	}
	return nil
}

func newInlinePools(call *lifecycle.Call, c *api.Client, cluster api.ClusterName, members []*inlinePool[api.Pool]) *inlinePools[api.Pool] {
	return &inlinePools[api.Pool]{
		call:   call,
		object: func(name string) settle.Object[api.Pool] { return settle.Pool(c, cluster.Pool(name)) },
		create: c.CreatePool,
		update: c.UpdatePool,
		delete: func(ctx context.Context, name, uid string) error { return c.DeletePool(ctx, cluster.Pool(name), uid) },
		asPrior: func(live, want *api.Pool) *api.Pool {
			spec := poolspec.AsWritten(live.Spec, want.Spec)
			spec.Vsphere, spec.AWS = nil, nil // What want leaves unset in these stays as the server chose it.
			return &api.Pool{FullName: want.FullName, Meta: api.Meta{Description: live.Meta.Description}, Spec: spec}
		},
		members: members,
	}
}

// listPools returns all of a cluster's pools, as if the user had listed them.
func listPools(ctx context.Context, c *api.Client, cluster *api.Cluster) (members []*inlinePool[api.Pool], err error) {
	if cluster.Spec.TKG() == nil {
		return nil, nil
	}
	all, err := c.ListPools(ctx, cluster.FullName)
	if err != nil {
		return nil, fmt.Errorf("listing its node pools: %w", err)
	}
	for _, pool := range all {
		if !pool.Status.Phase.Leaving() {
			members = append(members, &inlinePool[api.Pool]{name: pool.FullName.Name, pool: pool})
		}
	}
	return members, nil
}

// expandPools reads the pools in a cluster's top-level values.
func expandPools(values attr.Block) []*inlinePool[api.Pool] {
	var members []*inlinePool[api.Pool]
	spec := values.Block(specKey)
	for _, b := range spec.Block(kindIn(spec)).Block(topologyKey).Blocks(nodePoolsKey) {
		pool := expandPool(expandName(values), b)
		members = append(members, &inlinePool[api.Pool]{name: pool.FullName.Name, pool: pool, block: b})
	}
	return members
}

func expandPool(cluster api.ClusterName, b attr.Block) *api.Pool {
	info, spec := b.Block(infoKey), b.Block(specKey)
	count, _ := attr.ParseCount(spec.String(nodeCountKey)) // The schema has validated it.
	pool := &api.Pool{
		FullName: cluster.Pool(info.String(nameKey)),
		Meta:     api.Meta{Description: info.String(descriptionKey)},
		Spec:     api.PoolSpec{WorkerNodeCount: count, NodeLabels: spec.StringMap(nodeLabelKey), CloudLabels: spec.StringMap(cloudLabelKey)},
	}
	switch kind := spec.Block(kindIn(spec)); kindIn(spec) {
	case serviceVsphereKey:
		pool.Spec.ServiceVsphere = poolspec.ExpandServiceVsphere(kind)
	case vsphereKey:
		pool.Spec.Vsphere = &api.VspherePool{VM: poolspec.ExpandVM(kind.Block(vmConfigKey))}
	case awsKey:
		aws := &api.AWSPool{InstanceType: kind.String(instanceTypeKey), Version: kind.String(versionKey), AvailabilityZone: kind.String(zoneKey), SubnetID: kind.String(poolSubnetKey)}
		for _, placement := range kind.Blocks(placementKey) {
			aws.NodePlacement = append(aws.NodePlacement, api.Placement{AvailabilityZone: placement.String(placementZoneKey)})
		}
		pool.Spec.AWS = aws
	}
	return pool
}

// flattenPool shows a pool of a cluster of the kind as the user who wrote its block sees it.
func flattenPool(kind string, member *inlinePool[api.Pool]) attr.Block {
	own := poolspec.AsWritten(member.pool.Spec, expandPool(api.ClusterName{}, member.block).Spec)
	spec := attr.Block{nodeCountKey: strconv.FormatInt(own.WorkerNodeCount, 10)}
	switch {
	case kind == serviceVsphereKey && own.ServiceVsphere != nil:
		spec[nodeLabelKey], spec[cloudLabelKey] = attr.Map(own.NodeLabels), attr.Map(own.CloudLabels)
		spec[kind] = attr.List(poolspec.FlattenServiceVsphere(own.ServiceVsphere))
	case kind == vsphereKey && own.Vsphere != nil:
		spec[kind] = attr.List(attr.Block{vmConfigKey: attr.List(poolspec.FlattenVM(own.Vsphere.VM))})
	case kind == awsKey && own.AWS != nil:
		spec[kind] = attr.List(attr.Block{
			instanceTypeKey: own.AWS.InstanceType,
			versionKey:      own.AWS.Version,
			zoneKey:         own.AWS.AvailabilityZone,
			poolSubnetKey:   own.AWS.SubnetID,
			placementKey:    blocks(own.AWS.NodePlacement, func(p api.Placement) attr.Block { return attr.Block{placementZoneKey: p.AvailabilityZone} }),
		})
	}
	return attr.Block{infoKey: attr.List(attr.Block{nameKey: member.name, descriptionKey: member.pool.Meta.Description}), specKey: attr.List(spec)}
}

// poolConfigs returns the pool blocks of a configuration, and the kind that they are under.
func poolConfigs(config attr.Config) (kind string, all []attr.Config) {
	for _, kind := range kindKeys {
		if block := config.Block(specKey).Block(kind); block.IsSet() {
			return kind, block.Block(topologyKey).Attr(nodePoolsKey).Items()
		}
	}
	return "", nil
}

func poolNameIn(config attr.Config) string {
	if name := config.Block(infoKey).Attr(nameKey); name.Known() {
		return cmp.Or(name.String(), defaultPoolName)
	}
	return ""
}

// wantedPools are the planned pools, each with its own prior value for whatever
// the configuration leaves to the server. The plan has that of whichever block
// stood at the same place in the list.
func wantedPools(d attr.Getter, config attr.Config) []*inlinePool[api.Pool] {
	wanted, prior := expandPools(attr.Values(d, clusterKeys...)), expandPools(attr.Prior(d, clusterKeys...))
	_, configs := poolConfigs(config)
	for i, config := range configs {
		was := api.PoolSpec{WorkerNodeCount: 1}
		if member := findPool(prior, poolNameIn(config)); member != nil {
			was = member.pool.Spec
		} else if i < len(prior) && findPool(wanted, prior[i].name) == nil { // The plan shows only a new name, so no capacity may go.
			was.WorkerNodeCount = prior[i].pool.Spec.WorkerNodeCount
		}
		if member := findPool(wanted, poolNameIn(config)); member != nil {
			inheritSpec(&member.pool.Spec, was, config.Block(specKey))
		}
	}
	return wanted
}

func inheritSpec(planned *api.PoolSpec, was api.PoolSpec, config attr.Config) {
	if config.Attr(nodeCountKey).String() == "" {
		planned.WorkerNodeCount = was.WorkerNodeCount
	}
	if planned.Vsphere != nil {
		size, before := config.Block(vsphereKey).Block(vmConfigKey), poolspec.FlattenVM(cmp.Or(was.Vsphere, &api.VspherePool{}).VM)
		after := poolspec.FlattenVM(planned.Vsphere.VM)
		for key := range after {
			if size.Attr(key).String() == "" {
				after[key] = before[key]
			}
		}
		planned.Vsphere.VM = poolspec.ExpandVM(after)
	}
	if planned.AWS != nil {
		before := cmp.Or(was.AWS, &api.AWSPool{})
		planned.AWS.SubnetID = before.SubnetID
		if config.Block(awsKey).Attr(zoneKey).String() == "" {
			planned.AWS.AvailabilityZone = before.AvailabilityZone
		}
		planned.AWS.NodePlacement = attr.InOrderOf(planned.AWS.NodePlacement, before.NodePlacement, func(p api.Placement) string { return p.AvailabilityZone })
	}
}
