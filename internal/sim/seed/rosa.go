package seed

import (
	"cmp"
	"slices"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/world"
)

var (
	openShiftVersion = newForm(`4\.\d{1,3}\.\d{1,4}(-(rc|ec)\.\d{1,3})?`, "a version such as 4.18.20")
	subnetID         = newForm(`subnet-[-0-9A-Za-z]+`, "an ID such as subnet-0a1")
	securityGroupID  = newForm(`sg-[-0-9A-Za-z]+`, "an ID such as sg-07")
	zoneName         = newForm(`[a-z]+(-[a-z0-9]+)+`, "a zone such as eu-west-1a")

	usualZones = []string{"eu-west-1a", "eu-west-1b", "eu-west-1c"}
)

func readROSA(v value) {
	o := v.object("instance_types", "versions", "clusters")
	for _, t := range readInstanceTypes(o.get("instance_types")) {
		o.add(func(w world.World) error {
			w.ROSA.AddMachineType(t.Name, t.category(), t.VCPUs, t.MemoryGiB)
			return nil
		})
	}
	versions := o.get("versions").texts(openShiftVersion)
	clusters, ids := o.get("clusters").list(), names{}
	// A pool is offered the upgrades that exist when it is made, so all versions go first.
	o.add(func(w world.World) error { w.ROSA.AddVersions(versions...); return nil })
	for _, cluster := range clusters {
		versions = append(versions, readROSACluster(cluster, ids)...)
	}
}

// readROSACluster returns the versions that the entry names.
func readROSACluster(v value, taken names) (versions []string) {
	o := v.object("id", "name", "hosted", "version", "channel_group", "domain_prefix", "zones", "subnets", "security_groups", "tuning_configs", "kubelet_configs", "tags", "pools")
	c := ocm.Cluster{
		ID: taken.of(o.get("id"), word), Name: o.get("name").text(word), Hosted: o.get("hosted").flag(), Version: o.get("version").text(openShiftVersion),
		ChannelGroup: o.get("channel_group").choice("stable", "fast", "candidate", "eus"), DomainPrefix: o.get("domain_prefix").text(dnsLabel),
		SecurityGroups: o.get("security_groups").texts(securityGroupID), Tags: o.get("tags").textsByKey(anyText),
		TuningConfigs: o.get("tuning_configs").texts(word), KubeletConfigs: o.get("kubelet_configs").texts(word),
	}
	firstSubnet := readNetwork(o, &c)
	v.add(func(w world.World) error { w.ROSA.AddInstalled(c, firstSubnet); return nil })

	versions = []string{c.Version}
	pools := names{}
	for _, item := range o.get("pools").list() {
		entry := item.object("name", "nodes", "instance_type", "subnet", "version")
		pool := ocm.ExistingPool{
			Name: pools.of(entry.get("name"), dnsLabel), Nodes: entry.get("nodes").count(3, 0, maxNodes),
			InstanceType: cmp.Or(entry.get("instance_type").text(instanceTypeName), "m5.xlarge"),
			Subnet:       entry.get("subnet").text(subnetID), Version: entry.get("version").text(openShiftVersion),
		}
		if c.Hosted {
			pool.Subnet = cmp.Or(pool.Subnet, firstSubnet)
		} else if pool.Version != "" {
			entry.get("version").failf("only a hosted pool has a version of its own")
		}
		versions = append(versions, pool.Version)
		item.add(func(w world.World) error { return w.ROSA.AddExistingPool(c.ID, pool) })
	}
	return slices.DeleteFunc(versions, func(version string) bool { return version == "" })
}

// readNetwork deals the subnets that name no zone out over the cluster's zones.
func readNetwork(o object, c *ocm.Cluster) (firstSubnet string) {
	var subnets, named []string
	taken := names{}
	c.Subnets = map[string]string{}
	for _, item := range o.get("subnets").list() {
		id, entry := item.shorthand("id", "zone")
		subnet, zone := taken.once(id.text(subnetID), id), entry.get("zone").text(zoneName)
		subnets, c.Subnets[subnet] = append(subnets, subnet), zone
		if zone != "" && !slices.Contains(named, zone) {
			named = append(named, zone)
		}
	}
	if c.Hosted && len(subnets) == 0 {
		subnets = []string{"subnet-0a1"}
	}

	c.Zones = o.get("zones").texts(zoneName)
	switch {
	case len(c.Zones) > 0:
	case len(named) > 0:
		c.Zones = named
	case !c.Hosted && (len(subnets) == 1 || len(subnets) == 2):
		c.Zones = usualZones[:1]
	default:
		c.Zones = usualZones
	}
	if !c.Hosted && len(c.Zones) != 1 && len(c.Zones) != 3 {
		o.get("zones").failf("a classic cluster is in one zone or in three, not in %d", len(c.Zones))
	}
	for i, subnet := range subnets {
		c.Subnets[subnet] = cmp.Or(c.Subnets[subnet], c.Zones[i%len(c.Zones)])
	}
	return cmp.Or(subnets...)
}
