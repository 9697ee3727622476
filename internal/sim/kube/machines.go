package kube

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// Machines implements [sim.MachineSource] for the last spec that was built.
func (a *API) Machines() (all []sim.Machine) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.operate()
	for _, m := range a.sorted() {
		for _, c := range m.builtSpec.Kubernetes.Clusters {
			for _, pool := range c.Pools.Control {
				all = append(all, m.poolMachines(c.Name, pool, "control")...)
			}
			for _, pool := range c.Pools.Compute {
				all = append(all, m.poolMachines(c.Name, pool, "compute")...)
			}
		}
	}
	return all
}

func (m *record) clusterID(cluster string) string { return cluster + "-" + m.Metadata.UID }

func (m *record) poolMachines(cluster, pool, role string) (all []sim.Machine) {
	id := m.clusterID(cluster) + "/" + role + "/" + pool
	label, count, marks, made := pool, 0, marks{}, machine{}
	for _, p := range m.builtSpec.NodePools.Static {
		if p.Name == pool {
			count, marks = len(p.Nodes), p.marks
		}
	}
	for _, p := range m.builtSpec.NodePools.Dynamic {
		if p.Name == pool {
			label, count, marks, made = pool+"-"+sim.Suffix(7, id), m.size(p), p.marks, p.machine
		}
	}
	var size sim.Size
	if spec := made.MachineSpec; spec != nil {
		size = sim.Size{CPUs: spec.CPUCount, MemoryMiB: spec.Memory << 10, GPUs: max(spec.NvidiaGPU, spec.NvidiaGPUCount)}
	}
	var taints []sim.Taint
	for _, t := range marks.Taints {
		taints = append(taints, sim.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect})
	}
	for i := range count {
		name := fmt.Sprintf("%s-%02x", label, i+1)
		all = append(all, sim.Machine{
			ID: id + "/" + name, System: System, Cluster: m.clusterID(cluster), Aliases: []string{pool, cluster, m.Metadata.Name},
			NodeName: name, ProviderID: "claudie://" + name, Annotations: sim.Merged(marks.Annotations), ControlPlane: role == "control",
			Labels: sim.Merged(marks.Labels, map[string]string{"claudie.io/nodepool": label, "claudie.io/node-type": role}),
			Taints: taints, Size: size, Zone: made.ProviderSpec.Zone, Image: made.Image,
		})
	}
	return all
}

// size takes an autoscaler's minimum from the present spec, since new bounds need no build.
func (m *record) size(built DynamicPool) int {
	for _, p := range append(slices.Clone(m.Spec.NodePools.Dynamic), built) {
		if p.Name == built.Name && built.Count == 0 && p.Autoscaler != nil {
			return int(p.Autoscaler.Min)
		}
	}
	return int(built.Count)
}

// clusterKubeconfig reaches the workload cluster, or where none is mounted a server that does not exist.
func (a *API) clusterKubeconfig(m *record, cluster string) []byte {
	server := a.server.ClusterURL(System, m.clusterID(cluster))
	if server == "" {
		return fmt.Appendf(nil, kubeconfigForm, cluster, "https://"+cluster+".fleetpool.test:6443", "", "token", "simulated")
	}
	return a.server.Kubeconfig(cluster, server, "token", a.clusterToken(m.clusterID(cluster)))
}

func (a *API) clusterToken(id string) string { return sim.Suffix(32, a.server.Identity.KeyPEM, id) }

// AcceptsLogin implements [sim.KubeconfigSource].
func (a *API) AcceptsLogin(id string, r *http.Request) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.operate()
	exists := slices.ContainsFunc(a.sorted(), func(m *record) bool {
		return slices.ContainsFunc(m.built, func(cluster string) bool { return m.clusterID(cluster) == id })
	})
	return exists && r.Header.Get("Authorization") == "Bearer "+a.clusterToken(id)
}
