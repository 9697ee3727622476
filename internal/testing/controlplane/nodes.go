package controlplane

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simpf9 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/pf9"
)

const (
	machineAnnotation = "machine.openshift.io/machine"
	machinePoolLabel  = "hive.openshift.io/machine-pool"
)

// nodeName gives the Nodes of different tests different names. A Platform9 Node must keep its
// machine's name, by which the provider finds it, so [Cluster.AddHosts] makes those unique.
func nodeName(cluster string, m sim.Machine) string {
	if m.System == simpf9.System {
		return m.NodeName
	}
	return m.NodeName + "." + cluster
}

func nodePath(name string) string { return collection("v1", "", "Node") + "/" + name }

func machinePath(kind string) string { return collection(machineAPI, machineNamespace, kind) }

func (k *kubelet) machineName(m *member) string { return m.Set.Machine + "." + k.cluster }

// report registers a machine's Node, or brings it up to date. A Node that someone has deleted stays so, as with a real kubelet.
func (k *kubelet) report(ctx context.Context, m *member) error {
	trouble, labels, taints := m.trouble, m.labels, m.taints
	m.trouble, m.labels, m.taints = m.Trouble, m.Labels, m.Taints
	if !m.joined {
		m.joined = true
		return k.register(ctx, m)
	}
	path := nodePath(nodeName(k.cluster, m.Machine))
	if !maps.Equal(labels, m.Labels) {
		changes := map[string]*string{}
		for key := range labels {
			changes[key] = nil
		}
		for key, value := range m.Labels {
			changes[key] = &value
		}
		patch := map[string]map[string]map[string]*string{"metadata": {"labels": changes}}
		if err := k.plane.send(ctx, http.MethodPatch, path, patch, nil, http.StatusNotFound); err != nil {
			return err
		}
	}
	if !slices.Equal(taints, m.Taints) {
		if err := k.replaceTaints(ctx, path, taints, m.Taints); err != nil {
			return err
		}
	}
	if trouble == m.Trouble {
		return nil
	}
	return k.plane.send(ctx, http.MethodPatch, path+"/status", wireNode{Status: nodeStatus{Conditions: conditions(m.Trouble)}}, nil, http.StatusNotFound)
}

// replaceTaints keeps the taints that others have set.
func (k *kubelet) replaceTaints(ctx context.Context, path string, old, next []sim.Taint) error {
	for {
		var node, written wireNode
		if err := k.plane.send(ctx, http.MethodGet, path, nil, &node, http.StatusNotFound); err != nil || node.Metadata.UID == "" {
			return err
		}
		others := slices.DeleteFunc(node.Spec.Taints, func(t sim.Taint) bool { return slices.Contains(old, t) || slices.Contains(next, t) })
		patch := tree{"metadata": metadata{Version: node.Metadata.Version}, "spec": tree{"taints": append(others, next...)}}
		if err := k.plane.send(ctx, http.MethodPatch, path, patch, &written, http.StatusNotFound, http.StatusConflict); err != nil || written.Metadata.UID != "" {
			return err
		}
	}
}

func conditions(trouble string) []condition {
	now := timestamp()
	ready := condition{Type: "Ready", Status: "True", Reason: "KubeletReady", Message: "kubelet is posting ready status", HeartbeatAt: now, TransitionAt: now}
	if trouble == sim.KubeletSilent {
		ready.Status, ready.Reason, ready.Message = "Unknown", "NodeStatusUnknown", trouble
	} else if trouble != "" {
		ready.Status, ready.Reason, ready.Message = "False", "KubeletNotReady", trouble
	}
	all := []condition{ready}
	for _, resource := range []string{"Memory", "Disk", "PID"} {
		all = append(all, condition{
			Type: resource + "Pressure", Status: "False", Reason: "KubeletHasSufficient" + resource,
			Message: "kubelet has sufficient " + resource + " available", HeartbeatAt: now, TransitionAt: now,
		})
	}
	return all
}

func (k *kubelet) register(ctx context.Context, m *member) error {
	name := nodeName(k.cluster, m.Machine)
	room := map[string]string{"cpu": "4", "memory": "16Gi", "pods": "110"}
	node := wireNode{
		object: object{APIVersion: "v1", Kind: "Node", Metadata: metadata{
			Name: name, Annotations: sim.Merged(m.Annotations),
			Labels: sim.Merged(m.NodeLabels(), map[string]string{ClusterLabel: k.cluster, "kubernetes.io/hostname": sim.Suffix(16, name)}),
		}},
		Status: nodeStatus{Capacity: room, Allocatable: room, Conditions: conditions(m.Trouble)},
	}
	node.Spec.ProviderID, node.Spec.Taints = m.ProviderID, slices.Clone(m.Taints)
	if m.ControlPlane {
		node.Spec.Taints = append(node.Spec.Taints, sim.Taint{Key: "node-role.kubernetes.io/control-plane", Effect: "NoSchedule"})
	}
	if k.Labels != nil {
		maps.Copy(node.Metadata.Labels, k.Labels(m.Machine))
	}
	if k.FullSize {
		fillOut(&node)
	}
	if m.Set.ID != "" {
		node.Metadata.Annotations[machineAnnotation] = machineNamespace + "/" + k.machineName(m)
		machine := object{APIVersion: machineAPI, Kind: "Machine", Metadata: metadata{
			Name: k.machineName(m), Labels: map[string]string{ClusterLabel: k.cluster}, Owners: []owner{k.sets[m.Set.ID]},
		}}
		if err := k.plane.send(ctx, http.MethodPost, machinePath("Machine"), machine, nil); err != nil {
			return err
		}
	}
	return k.plane.send(ctx, http.MethodPost, collection("v1", "", "Node"), node, nil)
}

func (k *kubelet) deleteNode(ctx context.Context, m *member) error {
	err := k.plane.send(ctx, http.MethodDelete, nodePath(nodeName(k.cluster, m.Machine)), nil, nil, http.StatusNotFound)
	if err != nil || m.Set.ID == "" {
		return err
	}
	return k.plane.send(ctx, http.MethodDelete, machinePath("Machine")+"/"+k.machineName(m), nil, nil)
}

// syncMachineSets deletes first, since a pool that is created again has MachineSets of the same names.
func (k *kubelet) syncMachineSets(ctx context.Context) error {
	wanted := map[string]sim.MachineSet{}
	for _, m := range k.members {
		if m.Set.ID != "" {
			wanted[m.Set.ID] = m.Set
		}
	}
	for id, set := range k.sets {
		if _, stays := wanted[id]; stays {
			continue
		}
		if err := k.plane.send(ctx, http.MethodDelete, machinePath("MachineSet")+"/"+set.Name, nil, nil); err != nil {
			return err
		}
		delete(k.sets, id)
	}
	for id, set := range wanted {
		if _, exists := k.sets[id]; exists {
			continue
		}
		created := object{APIVersion: machineAPI, Kind: "MachineSet", Metadata: metadata{
			Name: set.Name + "." + k.cluster, Labels: map[string]string{ClusterLabel: k.cluster, machinePoolLabel: set.Pool},
		}}
		if err := k.plane.send(ctx, http.MethodPost, machinePath("MachineSet"), created, &created); err != nil {
			return err
		}
		k.sets[id] = owner{APIVersion: machineAPI, Kind: "MachineSet", Name: created.Metadata.Name, UID: created.Metadata.UID, Controller: true}
	}
	return nil
}

// fillOut brings a Node to about 12 kB of JSON. A kubelet reports up to 50 images.
func fillOut(node *wireNode) {
	name := node.Metadata.Name
	for key, value := range map[string]string{
		"kubernetes.io/arch": "amd64", "kubernetes.io/os": "linux", "beta.kubernetes.io/arch": "amd64", "beta.kubernetes.io/os": "linux",
		"node.kubernetes.io/instance-type": "m6i.xlarge", "beta.kubernetes.io/instance-type": "m6i.xlarge",
		"topology.kubernetes.io/region": "eu-west-1", "failure-domain.beta.kubernetes.io/region": "eu-west-1",
		"topology.ebs.csi.aws.com/zone": "eu-west-1a", "failure-domain.beta.kubernetes.io/zone": "eu-west-1a",
	} {
		node.Metadata.Labels[key] = value
	}
	maps.Copy(node.Metadata.Annotations, map[string]string{
		"node.alpha.kubernetes.io/ttl": "0", "volumes.kubernetes.io/controller-managed-attach-detach": "true",
		"csi.volume.kubernetes.io/nodeid": fmt.Sprintf(`{"ebs.csi.aws.com":%q}`, node.Spec.ProviderID),
	})
	for _, kind := range []string{"Hostname", "InternalDNS"} {
		node.Status.Addresses = append(node.Status.Addresses, map[string]string{"type": kind, "address": name})
	}
	node.Status.Info = map[string]string{
		"architecture": "amd64", "operatingSystem": "linux", "kernelVersion": "6.1.0", "osImage": "Linux",
		"containerRuntimeVersion": "containerd://2.1.4", "kubeletVersion": "v1.34.3",
		"machineID": sim.Suffix(32, name), "systemUUID": sim.Suffix(32, name, "system"), "bootID": sim.Suffix(32, name, "boot"),
	}
	for i := range 40 {
		repository := fmt.Sprint("registry.fleetpool.test/platform/service-", i)
		digest := sha256.Sum256([]byte(repository))
		node.Status.Images = append(node.Status.Images, image{Names: []string{fmt.Sprintf("%s@sha256:%x", repository, digest), repository + ":v1.20.3"}, Bytes: 50_000_000 + i})
	}
}
