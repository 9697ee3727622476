package tmc

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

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
	name, uid string
	count     int
	// model has what all of its machines share.
	model              sim.Machine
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
			all = append(all, p.machines(c.name, a.switches.HashedSetNames)...)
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
			model: legacyModel(p.doc.Spec), hasLabel: tie == TieLabel, hasOwner: tie == TieOwnerName,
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
			name: p.name, uid: p.doc.Meta.UID, count: a.running(&p.progress, a.machineCount(p, p.doc.Spec), a.machineCount(p, before.Spec), before.Status.Phase),
			model: classModel(p.doc.Spec, c.topology.Variables), hasLabel: a.switches.ClassNodeLabel, hasOwner: true,
		})
	}
	return all
}

func (p machinePool) machines(cluster string, hashed bool) (all []sim.Machine) {
	stem, end := cluster+"-"+p.name, sim.Suffix(5, p.uid, "set")
	if hashed {
		end = sim.Suffix(10, p.uid, "hash") + "x" + end
	}
	set := stem[:min(len(stem), ownerStemLength)] + "-" + sim.Suffix(5, p.uid) + "-" + end
	for i := range p.count {
		m := p.model
		m.ID, m.System, m.Cluster, m.Aliases = p.uid+"/"+strconv.Itoa(i), System, cluster, append([]string{p.name}, m.Aliases...)
		m.NodeName, m.ProviderID = set+"-"+sim.Suffix(5, p.uid, i), "vsphere://"+sim.Suffix(32, p.uid, i)
		m.Labels, m.Annotations = sim.Merged(m.Labels), map[string]string{"cluster.x-k8s.io/cluster-name": cluster}
		if p.hasLabel {
			m.Labels[vksLabel] = p.name
		}
		if p.hasOwner {
			m.Annotations[ownerAnnotation], m.Annotations["cluster.x-k8s.io/owner-kind"] = set, "MachineSet"
		}
		all = append(all, m)
	}
	return all
}

// stockClasses are the CPUs and GiB of vSphere's own VM classes, by the end of their names.
var stockClasses = map[string][2]int{
	"xsmall": {2, 2}, "small": {2, 4}, "medium": {2, 8}, "large": {4, 16}, "xlarge": {4, 32}, "2xlarge": {8, 64}, "4xlarge": {16, 128}, "8xlarge": {32, 128},
}

// ofVMClass has the class as an alias only, since a Supervisor's Nodes have no label for it.
func ofVMClass(class string) sim.Machine {
	size := stockClasses[class[strings.LastIndex(class, "-")+1:]]
	return sim.Machine{Aliases: []string{class}, Size: sim.Size{CPUs: size[0], MemoryMiB: size[1] << 10}}
}

func legacyModel(spec PoolSpec) (m sim.Machine) {
	switch {
	case spec.ServiceVsphere != nil:
		m = ofVMClass(spec.ServiceVsphere.Class)
		m.Zone = spec.ServiceVsphere.FailureDomain
	case spec.Vsphere != nil:
		m.Size = sim.Size{CPUs: int(spec.Vsphere.VM.CPU), MemoryMiB: int(spec.Vsphere.VM.Memory)}
	case spec.AWS != nil:
		m.Type, m.Size, m.Zone = spec.AWS.InstanceType, sim.SizeOf(spec.AWS.InstanceType), spec.AWS.Zone
	}
	m.Labels = spec.NodeLabels
	return m
}

// nodeVariables are those of the built-in classes that shape a Node.
type nodeVariables struct {
	VMClass string `json:"vmClass"`
	Worker  struct {
		Machine struct {
			CPUs      int `json:"numCPUs"`
			MemoryMiB int `json:"memoryMiB"`
		} `json:"machine"`
	} `json:"worker"`
	Labels []struct{ Key, Value string } `json:"nodePoolLabels"`
	Taints []sim.Taint                   `json:"nodePoolTaints"`
	Node   struct {
		Labels map[string]string `json:"labels"`
		Taints []sim.Taint       `json:"taints"`
	} `json:"node"`
}

func classModel(spec ClassPoolSpec, ofCluster []Variable) sim.Machine {
	values := map[string]any{}
	for _, v := range slices.Concat(ofCluster, spec.Overrides) {
		values[v.Name] = v.Value
	}
	var known nodeVariables
	text, _ := json.Marshal(values)  // They came from JSON.
	_ = json.Unmarshal(text, &known) // A user's class may give these names other shapes, which are then left out.

	m := ofVMClass(known.VMClass)
	machine := known.Worker.Machine
	m.Size = sim.Size{CPUs: cmp.Or(machine.CPUs, m.Size.CPUs), MemoryMiB: cmp.Or(machine.MemoryMiB, m.Size.MemoryMiB), Arm: spec.Image.Arch == "arm64"}
	m.Zone, m.Image = spec.FailureDomain, spec.Image.Name
	m.Labels, m.Taints = sim.Merged(spec.Metadata.Labels, known.Node.Labels), slices.Concat(known.Taints, known.Node.Taints)
	for _, label := range known.Labels {
		m.Labels[label.Key] = label.Value
	}
	return m
}
