package tmc

import (
	"maps"
	"slices"
	"strconv"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// What ties a Node of a cluster without a ClusterClass to its pool. The real tie is unknown.
const (
	TieLabel     = "label"
	TieOwnerName = "owner_name"
	TieNone      = "none"
)

const (
	vksLabel        = "vks.vmware.com/nodepool"
	ownerAnnotation = "cluster.x-k8s.io/owner-name"
	// ownerStemLength is what Cluster API keeps of CLUSTER-POOL.
	ownerStemLength = 51
)

// machinePool is a pool of either family, as far as its machines show it.
type machinePool struct {
	name, uid          string
	count              int
	labels             map[string]string
	hasLabel, hasOwner bool
}

// Machines implements [sim.MachineSource].
func (a *API) Machines() (all []sim.Machine) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, c := range a.allClusters() {
		if c.work == "CREATING" && !a.succeeded(&c.progress) {
			continue
		}
		for _, p := range slices.Concat(a.legacyMachinePools(c), a.classMachinePools(c)) {
			all = append(all, p.machines(c.name)...)
		}
	}
	return all
}

func (a *API) succeeded(p *progress) bool { return p.work == "" || (!a.working(p) && p.failure == "") }

// running is a pool's count once its work has succeeded, and until then the count before.
func (a *API) running(p *progress, count, countBefore int, phaseBefore string) int {
	switch {
	case a.succeeded(p):
		return count
	case p.work == "CREATING" || phaseBefore == "CREATING":
		return 0
	case phaseBefore == "": // Someone else set it working.
		return count
	}
	return countBefore
}

func (a *API) legacyMachinePools(c *cluster) (all []machinePool) {
	for _, name := range slices.Sorted(maps.Keys(c.pools)) {
		p := a.find(c.doc.FullName.Pool(name))
		if p == nil {
			continue
		}
		var before Pool
		if p.before != nil {
			before = *p.before
		}
		count, _ := strconv.Atoi(p.doc.Spec.Count) // Both were checked when they were written.
		countBefore, _ := strconv.Atoi(before.Spec.Count)
		tie := a.switches.LegacyNodeTie
		all = append(all, machinePool{
			name: name, uid: p.doc.Meta.UID, count: a.running(&p.progress, count, countBefore, before.Status.Phase),
			labels: p.doc.Spec.NodeLabels, hasLabel: tie == TieLabel, hasOwner: tie == TieOwnerName,
		})
	}
	return all
}

func (a *API) classMachinePools(c *cluster) (all []machinePool) {
	for _, p := range a.classPools(c) {
		var before ClassPool
		if p.before != nil {
			before = *p.before
		}
		all = append(all, machinePool{
			name: p.name, uid: p.doc.Meta.UID, count: a.running(&p.progress, p.doc.Spec.Replicas, before.Spec.Replicas, before.Status.Phase),
			labels: p.doc.Spec.Metadata.Labels, hasLabel: a.switches.ClassNodeLabel, hasOwner: true,
		})
	}
	return all
}

func (p machinePool) machines(cluster string) (all []sim.Machine) {
	stem := cluster + "-" + p.name
	set := stem[:min(len(stem), ownerStemLength)] + "-" + sim.Suffix(5, p.uid) + "-" + sim.Suffix(5, p.uid, "set")
	for i := range p.count {
		m := sim.Machine{
			ID: p.uid + "/" + strconv.Itoa(i), System: System, Cluster: cluster, Aliases: []string{p.name},
			NodeName: set + "-" + sim.Suffix(5, p.uid, i), ProviderID: "vsphere://" + sim.Suffix(32, p.uid, i),
			Labels: sim.Merged(p.labels), Annotations: map[string]string{},
		}
		if p.hasLabel {
			m.Labels[vksLabel] = p.name
		}
		if p.hasOwner {
			m.Annotations = map[string]string{ownerAnnotation: set, "cluster.x-k8s.io/owner-kind": "MachineSet", "cluster.x-k8s.io/cluster-name": cluster}
		}
		all = append(all, m)
	}
	return all
}
