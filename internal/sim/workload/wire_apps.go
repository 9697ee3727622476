package workload

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

const (
	appLabel  = "app"
	hashLabel = "pod-template-hash"
	roleLabel = "role"
	csiDriver = "disk.csi.fleetpool.test"

	clusterCriticalPriority = 2_000_000_000
	firstNodePort           = 30000
)

type podSpec struct {
	NodeName      string            `json:"nodeName,omitzero"`
	Containers    []tree            `json:"containers"`
	RestartPolicy string            `json:"restartPolicy"`
	SchedulerName string            `json:"schedulerName"`
	Priority      int               `json:"priority"`
	NodeSelector  map[string]string `json:"nodeSelector,omitempty"`
	Affinity      tree              `json:"affinity,omitempty"`
	Tolerations   []tree            `json:"tolerations,omitempty"`
	Volumes       []tree            `json:"volumes,omitempty"`
}

type podStatus struct {
	Phase      string      `json:"phase"`
	Conditions []Condition `json:"conditions"`
	Started    time.Time   `json:"startTime,omitzero"`
}

type budgetStatus struct {
	Generation int `json:"observedGeneration"`
	Allowed    int `json:"disruptionsAllowed"`
	Healthy    int `json:"currentHealthy"`
	Desired    int `json:"desiredHealthy"`
	Expected   int `json:"expectedPods"`
}

func (p *app) hash() string { return sim.Suffix(10, p.uid) }

// ownerName is that of its pods' controller.
func (p *app) ownerName() string {
	if p.Kind == Deployment {
		return p.Name + "-" + p.hash()
	}
	return p.Name
}

func (p *app) ownerSelector() map[string]string {
	if p.Kind == Deployment {
		return map[string]string{appLabel: p.Name, hashLabel: p.hash()}
	}
	return map[string]string{appLabel: p.Name}
}

// owners gives its pods' controller.
func (p *app) owners() []Owner {
	owner := Owner{APIVersion: "apps/v1", Kind: p.Kind, Name: p.ownerName(), UID: p.uid, Controller: true}
	switch p.Kind {
	case Deployment:
		owner.Kind, owner.UID = "ReplicaSet", uid(p.uid)
	case Job:
		owner.APIVersion = "batch/v1"
	case Operator:
		owner.APIVersion, owner.Kind = "databases.fleetpool.test/v1", "Cluster"
	case Unmanaged, Mirror:
		return nil
	}
	return []Owner{owner}
}

func (p *app) labelsOf(pod *pod) map[string]string {
	labels := sim.Merged(p.Labels, p.ownerSelector())
	switch {
	case pod.primary:
		labels[roleLabel] = "primary"
	case p.Kind == Operator:
		labels[roleLabel] = "replica"
	}
	return pod.labelEdits.applyTo(labels)
}

func (p *app) keyOf(pod *pod) string {
	return Metadata{Namespace: p.Namespace, Name: pod.name, UID: pod.uid}.key()
}

func (p *app) showPod(pod *pod) document {
	meta := Metadata{
		Name: pod.name, Namespace: p.Namespace, UID: pod.uid, Created: stamp(pod.createdAt), Deleted: stamp(pod.endsAt),
		Labels: p.labelsOf(pod), Annotations: pod.annotationEdits.applyTo(sim.Merged(p.Annotations)),
	}
	switch {
	case p.Kind == Mirror:
		meta.Owners = []Owner{{APIVersion: "v1", Kind: "Node", Name: pod.host.NodeName, UID: pod.host.nodeUID, Controller: true}}
		meta.Annotations["kubernetes.io/config.mirror"] = pod.uid
	case !pod.released:
		meta.Owners = p.owners()
	}
	spec := p.podSpec()
	spec.NodeName = pod.nodeName()
	if p.VolumeZone != "" {
		spec.Volumes = append(spec.Volumes, tree{"name": "data", "persistentVolumeClaim": tree{"claimName": p.claimOf(pod.name)}})
	}
	return document{Metadata: meta, Spec: spec, Status: p.statusOf(pod)}
}

func (p *app) statusOf(pod *pod) podStatus {
	if pod.host == nil {
		return podStatus{Phase: "Pending", Conditions: []Condition{
			{Type: "PodScheduled", Status: "False", Reason: "Unschedulable", Message: pod.unschedulable, Since: stamp(pod.createdAt)},
		}}
	}
	phase, ready := "Running", Condition{Type: "Ready", Status: "False", Since: stamp(pod.changedAt)}
	switch {
	case pod.finished:
		phase, ready.Reason = "Succeeded", "PodCompleted"
	case pod.ready:
		ready.Status = "True"
	default:
		ready.Reason, ready.Message = "ContainersNotReady", "containers with unready status: ["+p.Name+"]"
	}
	return podStatus{Phase: phase, Started: stamp(pod.boundAt), Conditions: []Condition{{Type: "PodScheduled", Status: "True", Since: stamp(pod.boundAt)}, ready}}
}

func (p *app) podSpec() podSpec {
	container := tree{"name": p.Name, "image": p.Name, "resources": tree{}}
	if len(p.Requests) > 0 {
		container["resources"] = tree{"requests": p.Requests}
	}
	spec := podSpec{Containers: []tree{container}, RestartPolicy: "Always", SchedulerName: "default-scheduler", NodeSelector: p.Selector, Affinity: p.affinity()}
	if p.Kind == Job {
		spec.RestartPolicy = "Never"
	}
	if p.Critical {
		spec.Priority = clusterCriticalPriority
	}
	if p.EmptyDir {
		spec.Volumes = []tree{{"name": "scratch", "emptyDir": tree{}}}
	}
	for _, key := range p.Tolerates {
		toleration := tree{"operator": "Exists"}
		if key != EveryTaint {
			toleration["key"] = key
		}
		spec.Tolerations = append(spec.Tolerations, toleration)
	}
	return spec
}

func (p *app) affinity() tree {
	const required = "requiredDuringSchedulingIgnoredDuringExecution"
	affinity := tree{}
	var terms []tree
	for _, name := range p.On {
		terms = append(terms, tree{"matchExpressions": []tree{{"key": runsOnLabel(name), "operator": "Exists"}}})
	}
	if len(terms) > 0 {
		affinity["nodeAffinity"] = tree{required: tree{"nodeSelectorTerms": terms}}
	}
	if p.OnePerNode {
		affinity["podAntiAffinity"] = tree{required: []tree{{"topologyKey": hostnameLabel, "labelSelector": tree{"matchLabels": tree{appLabel: p.Name}}}}}
	}
	return affinity
}

// metadata is for an object that comes and goes with the app.
func (p *app) metadata(k *kind, name string) Metadata {
	return Metadata{Name: name, Namespace: p.Namespace, UID: uid(p.uid + k.name + name), Created: stamp(p.createdAt), Labels: map[string]string{appLabel: p.Name}}
}

func (p *app) showController(k *kind) document {
	meta, selector := p.metadata(k, p.Name), map[string]string{appLabel: p.Name}
	meta.UID, meta.Generation = p.uid, p.generation
	if k == replicaSets {
		selector = p.ownerSelector()
		meta.Name, meta.UID, meta.Labels = p.ownerName(), uid(p.uid), selector
		meta.Owners = []Owner{{APIVersion: "apps/v1", Kind: Deployment, Name: p.Name, UID: p.uid, Controller: true}}
	}
	spec := tree{
		"replicas": p.Replicas, "minReadySeconds": p.MinReadySeconds, "selector": tree{"matchLabels": selector},
		"template": tree{"metadata": tree{"labels": sim.Merged(p.Labels, selector)}, "spec": p.podSpec()},
	}
	owned := where(p.pods, func(pod *pod) bool { return pod.active() && !pod.released })
	ready := count(owned, (*pod).serving)
	state := tree{"observedGeneration": p.generation, "replicas": len(owned), "readyReplicas": ready}
	switch {
	case k == daemonSets:
		delete(spec, "replicas")
		state = tree{"observedGeneration": p.generation, "desiredNumberScheduled": len(owned), "currentNumberScheduled": len(owned), "numberReady": ready}
	case k == deployments && p.Recreate:
		spec["strategy"] = tree{"type": "Recreate"}
	case k == deployments:
		spec["strategy"] = tree{"type": "RollingUpdate", "rollingUpdate": tree{"maxSurge": "25%", "maxUnavailable": "25%"}}
	}
	return document{Metadata: meta, Spec: spec, Status: state}
}

func (p *app) showBudget(b budget) document {
	meta, spec := p.metadata(budgets, b.name), tree{"selector": tree{"matchLabels": b.selector}}
	meta.Generation = p.generation
	if p.Kind == Operator {
		meta.Owners = p.owners()
	}
	if b.maxUnavailable != "" {
		spec["maxUnavailable"] = intstr.Parse(b.maxUnavailable)
	} else {
		spec["minAvailable"] = b.minAvailable
	}
	return document{Metadata: meta, Spec: spec, Status: p.judge(b)}
}

func (p *app) showService(index int) document {
	return document{Metadata: p.metadata(services, p.Name), Spec: tree{
		"type": "LoadBalancer", "selector": tree{appLabel: p.Name}, "ports": []tree{{"port": 80, "protocol": "TCP", "nodePort": firstNodePort + index}},
	}}
}

func apiService() document {
	return document{
		Metadata: Metadata{Name: "kubernetes", Namespace: "default", UID: uid("kubernetes")},
		Spec:     tree{"type": "ClusterIP", "ports": []tree{{"name": "https", "port": 443, "protocol": "TCP"}}},
	}
}

// claimOf names a pod's claim. Pods without a lasting name share one.
func (p *app) claimOf(pod string) string {
	if p.Kind == StatefulSet || p.Kind == Operator {
		return "data-" + pod
	}
	return "data-" + p.Name
}

func (p *app) claims() (all []string) {
	for i := range p.Replicas {
		all = append(all, p.claimOf(p.ordinal(i)))
	}
	return slices.Compact(all)
}

func (p *app) volumeName(claim string) string { return "pvc-" + uid(p.uid+claim) }

func (p *app) showClaim(claim string) document {
	return document{Metadata: p.metadata(claims, claim), Status: tree{"phase": "Bound"}, Spec: tree{
		"accessModes": []string{"ReadWriteOnce"}, "resources": tree{"requests": tree{"storage": "1Gi"}}, "volumeName": p.volumeName(claim),
	}}
}

func (p *app) showVolume(claim string) document {
	name := p.volumeName(claim)
	inZone := tree{"matchExpressions": []tree{{"key": zoneLabel, "operator": "In", "values": []string{p.VolumeZone}}}}
	return document{Metadata: Metadata{Name: name, UID: uid(name), Created: stamp(p.createdAt)}, Status: tree{"phase": "Bound"}, Spec: tree{
		"accessModes": []string{"ReadWriteOnce"}, "capacity": tree{"storage": "1Gi"}, "claimRef": tree{"namespace": p.Namespace, "name": claim},
		"csi": tree{"driver": csiDriver, "volumeHandle": name}, "nodeAffinity": tree{"required": tree{"nodeSelectorTerms": []tree{inZone}}},
	}}
}
