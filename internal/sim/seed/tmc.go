package seed

import (
	"cmp"
	"maps"
	"slices"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/world"
)

const maxNodes = 500

var clusterKinds = map[string]tmc.Kind{
	"tkg_service_vsphere": tmc.KindServiceVsphere, "tkg_vsphere": tmc.KindVsphere, "tkg_aws": tmc.KindAWS,
	"attached": tmc.KindAttached, "cluster_class": tmc.KindClass,
}

func readTMC(v value) {
	o := v.object("cluster_groups", "cluster_classes", "clusters")
	for _, name := range o.get("cluster_groups").texts(dnsLabel) {
		o.add(func(w world.World) error { w.TMC.AddGroup(name); return nil })
	}
	classes, clusters := names{}, names{}
	for _, class := range o.get("cluster_classes").list() {
		readClass(class, classes)
	}
	for _, cluster := range o.get("clusters").list() {
		readTMCCluster(cluster, clusters)
	}
}

func readClass(v value, taken names) {
	o := v.object("name", "worker_classes", "variables")
	class := tmc.Class{Name: taken.of(o.get("name"), word), Workers: o.get("worker_classes").texts(word)}
	if len(class.Workers) == 0 {
		class.Workers = []string{"node-pool"}
	}
	variables := names{}
	for _, item := range o.get("variables").list() {
		// A ClusterClass has metadata on a variable too, so that its list can be pasted.
		variable := item.object("name", "required", "schema", "metadata")
		class.Variables = append(class.Variables, tmc.ClassVariable{
			Name: variables.of(variable.get("name"), word), Required: variable.get("required").flag(), Schema: readSchema(variable.get("schema").required()),
		})
	}
	v.add(func(w world.World) error { w.TMC.SetClass(class); return nil })
}

func readTMCCluster(v value, taken names) {
	o := v.object("name", "management_cluster", "provisioner", "kind", "version", "cluster_group", "cluster_class", "variables", "pools")
	c := tmc.Existing{
		Kind:    clusterKinds[o.get("kind").choice(slices.Sorted(maps.Keys(clusterKinds))...)],
		Version: o.get("version").text(word), Group: o.get("cluster_group").text(dnsLabel), Class: o.get("cluster_class").text(word),
	}
	if c.Class != "" {
		c.Kind = cmp.Or(c.Kind, tmc.KindClass)
	}
	c.Kind = cmp.Or(c.Kind, tmc.KindServiceVsphere)
	parent := func(key string) string {
		if c.Kind == tmc.KindAttached {
			return cmp.Or(o.get(key).choice("attached"), "attached")
		}
		return o.get(key).required().text(word)
	}
	c.Name = tmc.ClusterName{ManagementCluster: parent("management_cluster"), Provisioner: parent("provisioner"), Name: o.get("name").required().text(dnsLabel)}
	taken.once(c.Name.ManagementCluster+"/"+c.Name.Provisioner+"/"+c.Name.Name, v)

	for key, applies := range map[string]bool{
		"cluster_class": c.Kind == tmc.KindClass, "variables": c.Kind == tmc.KindClass, "pools": c.Kind != tmc.KindAttached, "version": c.Kind != tmc.KindAttached,
	} {
		if o.get(key).isSet() && !applies {
			o.get(key).failf("does not apply to a cluster of this kind")
		}
	}
	variables := o.get("variables").mapping()
	for _, name := range variables.keys() {
		c.Variables = append(c.Variables, tmc.Variable{Name: name, Value: variables.get(name).data()})
	}
	pools := names{}
	for _, item := range o.get("pools").list() {
		pool := item.object("name", "nodes")
		c.Pools = append(c.Pools, tmc.ExistingPool{Name: pools.of(pool.get("name"), dnsLabel), Nodes: pool.get("nodes").count(1, 0, maxNodes)})
	}
	v.add(func(w world.World) error { return w.TMC.AddExisting(c) })
}
