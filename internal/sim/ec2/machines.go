package ec2

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// Machines implements [sim.MachineSource]. Only its provider ID ties a Node to a fleet.
func (a *API) Machines() (all []sim.Machine) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.advanceAll(time.Now())
	for _, f := range a.fleets {
		for _, i := range f.Instances {
			if i.State != "running" {
				continue
			}
			zone := cmp.Or(i.Zone, f.Region+"a")
			all = append(all, sim.Machine{
				ID: i.ID, System: System, Cluster: f.ID, Aliases: []string{f.name(), i.ID},
				NodeName: sim.PrivateDNSName(i.ID, f.Region), ProviderID: "aws:///" + zone + "/" + i.ID,
				Type: i.Type, Zone: zone, Size: a.sizeOf(i.Type), Image: a.imageOf(i),
			})
		}
	}
	return all
}

// imageOf is the launch template's name and version, as in "workers:2".
func (a *API) imageOf(i Instance) string {
	if t := a.template(i.TemplateID, ""); t != nil {
		return fmt.Sprint(t.name, ":", i.Version)
	}
	return ""
}

func (a *API) sizeOf(name string) sim.Size {
	i := slices.IndexFunc(a.catalogue, func(t instanceType) bool { return t.name == name })
	if i < 0 {
		return sim.SizeOf(name)
	}
	t := a.catalogue[i]
	size := sim.Size{CPUs: int(t.vcpus), MemoryMiB: int(t.gib * 1024), Arm: t.cpu == "amazon-web-services"}
	if t.gpu != "" {
		size.GPUs = 1
	}
	return size
}

// AddSubnet puts a subnet in a zone.
func (a *API) AddSubnet(id, zone string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.subnets = sim.Merged(a.subnets, map[string]string{id: zone})
}

func (a *API) describeSubnets(r request) (string, *failure) {
	return paged(r, a.switches.PageSize, "subnetSet", r.Values("SubnetId"), func(id string) string {
		return text("subnetId", id) + text("availabilityZone", a.zoneOf(id, r.region))
	})
}

// zoneOf takes a subnet that was never added to be in the zone of the last a, b or c in its ID, as subnet-0b1 is in zone b.
func (a *API) zoneOf(subnet, region string) string {
	letter, digits := "a", strings.TrimPrefix(subnet, "subnet-")
	if i := strings.LastIndexAny(digits, "abc"); i >= 0 {
		letter = digits[i : i+1]
	}
	return cmp.Or(a.subnets[subnet], region+letter)
}
