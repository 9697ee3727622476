package ec2

import "github.com/fleetpool/terraform-provider-fleetpool/internal/sim"

// Machines implements [sim.MachineSource]. Only its provider ID ties a Node to a fleet.
func (a *API) Machines() (all []sim.Machine) {
	for _, f := range a.Fleets() {
		zone := f.Region + "a"
		for _, i := range f.Instances {
			if i.State != "running" {
				continue
			}
			all = append(all, sim.Machine{
				ID: i.ID, System: System, Cluster: f.ID, Aliases: []string{f.name(), i.ID},
				NodeName: sim.PrivateDNSName(i.ID, f.Region), ProviderID: "aws:///" + zone + "/" + i.ID,
				Labels: map[string]string{"node.kubernetes.io/instance-type": i.Type, "topology.kubernetes.io/zone": zone},
			})
		}
	}
	return all
}
