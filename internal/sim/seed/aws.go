package seed

import (
	"cmp"
	"regexp"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/world"
)

const maxVersions = 10_000

var (
	instanceTypeName = newForm(`[a-z][-a-z0-9]*\.[-a-z0-9]+`, "an instance type such as m7g.xlarge")
	templateName     = newForm(`[-a-zA-Z0-9()./_]{3,128}`, "a name of 3 to 128 letters, digits and ( ) . - / _")
	templateID       = newForm(`lt-[0-9a-f]{8,17}`, "lt- and 8 to 17 hexadecimal digits")

	// afterGeneration is the letter that names the processor, as in m7g and m6a.
	afterGeneration = regexp.MustCompile(`^[a-z]+\d+([ag])`)
)

func readAWS(v value) {
	o := v.object("instance_types", "launch_templates", "subnets")
	for _, t := range readInstanceTypes(o.get("instance_types")) {
		o.add(func(w world.World) error { w.EC2.AddInstanceType(t.InstanceType); return nil })
	}
	taken := names{}
	for _, item := range o.get("launch_templates").list() {
		readTemplate(item, taken)
	}
	subnets := names{}
	for _, item := range o.get("subnets").list() {
		entry := item.object("id", "zone")
		id, zone := subnets.of(entry.get("id"), subnetID), entry.get("zone").required().text(zoneName)
		item.add(func(w world.World) error { w.EC2.AddSubnet(id, zone); return nil })
	}
}

func readTemplate(v value, taken names) {
	name, o := v.shorthand("name", "id", "instance_type", "versions", "default_version")
	t := ec2.TemplateSeed{
		Name: taken.once(name.text(templateName), name), ID: taken.once(o.get("id").text(templateID), o.get("id")),
		InstanceType: o.get("instance_type").text(instanceTypeName), Versions: o.get("versions").count(1, 1, maxVersions),
	}
	t.DefaultVersion = o.get("default_version").count(1, 1, t.Versions)
	v.add(func(w world.World) error {
		w.EC2.DropBuiltinTemplate(t.Name)
		return w.EC2.SeedTemplate(t)
	})
}

type instanceType struct{ ec2.InstanceType }

// category is OCM's name for the family.
func (t instanceType) category() string {
	return cmp.Or(map[byte]string{
		'c': "compute_optimized", 'r': "memory_optimized", 'x': "memory_optimized", 'i': "storage_optimized", 'g': "accelerated_computing", 'p': "accelerated_computing",
	}[t.Name[0]], "general_purpose")
}

func readInstanceTypes(v value) (all []instanceType) {
	taken := names{}
	for _, item := range v.list() {
		first, o := item.shorthand("name", "vcpus", "memory_gib", "gpu")
		name := taken.once(first.text(instanceTypeName), first)
		if name == "" {
			continue
		}
		usual := sim.SizeOf(name)
		t := ec2.InstanceType{Name: name, CPU: manufacturer(name), GPU: o.get("gpu").text(word), VCPUs: float64(o.get("vcpus").count(usual.CPUs, 1, 4096))}
		perVCPU := float64(usual.MemoryMiB>>10) / float64(usual.CPUs)
		t.MemoryGiB = o.get("memory_gib").number(t.VCPUs*perVCPU, 0.5, 65536)
		all = append(all, instanceType{t})
	}
	return all
}

func manufacturer(name string) string {
	switch letter := afterGeneration.FindStringSubmatch(name); {
	case letter == nil:
		return "intel"
	case letter[1] == "a":
		return "amd"
	}
	return "amazon-web-services"
}
