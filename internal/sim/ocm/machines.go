package ocm

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// Machines implements [sim.MachineSource].
func (a *API) Machines() (all []sim.Machine) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(a.clusters)) {
		c := a.clusters[id]
		a.advance(c)
		for _, name := range slices.Sorted(maps.Keys(c.pools)) {
			p := c.pools[name]
			if p.machineSeed == "" {
				p.machineSeed = rand.Text()
			}
			for i := range a.status(p).Nodes {
				all = append(all, c.machine(p, i))
			}
		}
	}
	return all
}

func (c *cluster) machine(p *pool, i int) sim.Machine {
	name, id, zone := p.common().ID, fmt.Sprint(p.machineSeed, "/", i), p.zone(i)
	instance := fmt.Sprintf("i-0%.8x", sha256.Sum256([]byte(id)))
	m := sim.Machine{
		ID: id, System: System, Cluster: c.ID, Aliases: []string{name, c.Name, instance},
		NodeName: sim.PrivateDNSName(id, strings.TrimRight(zone, "abcdef")), ProviderID: "aws:///" + zone + "/" + instance,
		Labels: sim.Merged(p.common().Labels, map[string]string{"node-role.kubernetes.io/worker": ""}), Zone: zone, Type: p.instanceType(),
	}
	m.Size = sim.SizeOf(m.Type)
	if t, known := c.awsMachineType(m.Type); known {
		m.Size.CPUs, m.Size.MemoryMiB = int(t.CPU.Value), int(t.Memory.Value)>>20
	}
	for _, taint := range p.common().Taints {
		m.Taints = append(m.Taints, sim.Taint(taint))
	}
	if p.Hosted != nil {
		m.Image = strings.TrimPrefix(p.Hosted.Version.ID, "openshift-v")
		m.Labels["hypershift.openshift.io/nodePool"], m.KeepsLabels = cmp.Or(c.DomainPrefix, c.Name)+"-"+name, true
		return m
	}
	// A pool that is created again has MachineSets of the same names.
	set := strings.Join([]string{c.infraID(), name, zone}, "-")
	m.Set = sim.MachineSet{ID: p.machineSeed + "/" + zone, Name: set, Pool: name, Machine: set + "-" + sim.Suffix(5, id)}
	m.Annotations = map[string]string{"machine.openshift.io/machine": "openshift-machine-api/" + m.Set.Machine}
	return m
}

func (c *cluster) infraID() string { return c.Name + "-" + sim.Suffix(5, c.ID) }

func (p *pool) instanceType() string {
	if p.Hosted != nil {
		return p.Hosted.AWS.InstanceType
	}
	return p.Classic.InstanceType
}

// zone spreads a classic pool's machines over its zones.
func (p *pool) zone(machine int) string {
	const usual = "eu-west-1a"
	switch {
	case p.Hosted != nil:
		return cmp.Or(p.Hosted.Zone, usual)
	case len(p.Classic.Zones) == 0:
		return usual
	}
	return p.Classic.Zones[machine%len(p.Classic.Zones)]
}
