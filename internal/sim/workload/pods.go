package workload

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

const clusterCriticalPriority = 2_000_000_000

type wirePod struct {
	Metadata Metadata `json:"metadata"`
	Spec     struct {
		NodeName string `json:"nodeName,omitzero"`
		Priority int    `json:"priority"`
	} `json:"spec"`
	Status struct {
		Phase      string      `json:"phase"`
		Conditions []Condition `json:"conditions"`
	} `json:"status"`
}

func (p wirePod) meta() Metadata { return p.Metadata }

func (p wirePod) fields() map[string]string {
	return map[string]string{"metadata.name": p.Metadata.Name, "metadata.namespace": p.Metadata.Namespace, "spec.nodeName": p.Spec.NodeName, "status.phase": p.Status.Phase}
}

func (p *app) show(pod *pod) wirePod {
	out := wirePod{Metadata: Metadata{
		Name: pod.name, Namespace: p.Namespace, UID: pod.uid, Created: stamp(pod.createdAt), Deleted: stamp(pod.endsAt), Labels: map[string]string{"app": p.Name},
	}}
	switch p.Kind {
	case Deployment:
		out.Metadata.Owners = []Owner{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: p.Name, UID: p.ownerUID, Controller: true}}
	case StatefulSet, DaemonSet:
		out.Metadata.Owners = []Owner{{APIVersion: "apps/v1", Kind: p.Kind, Name: p.Name, UID: p.ownerUID, Controller: true}}
	case Job:
		out.Metadata.Owners = []Owner{{APIVersion: "batch/v1", Kind: Job, Name: p.Name, UID: p.ownerUID, Controller: true}}
	case Mirror:
		out.Metadata.Owners = []Owner{{APIVersion: "v1", Kind: "Node", Name: pod.host.NodeName, UID: pod.host.nodeUID, Controller: true}}
		out.Metadata.Annotations = map[string]string{"kubernetes.io/config.mirror": pod.uid}
	}
	if p.Critical {
		out.Spec.Priority = clusterCriticalPriority
	}

	out.Spec.NodeName, out.Status.Phase = pod.nodeName(), "Pending"
	since := stamp(pod.createdAt)
	if pod.host == nil {
		out.Status.Conditions = []Condition{{Type: "PodScheduled", Status: "False", Reason: "Unschedulable", Message: pod.unschedulable, Since: since}}
		return out
	}
	ready := Condition{Type: "Ready", Status: "False", Reason: "ContainersNotReady", Message: "containers with unready status: [" + p.Name + "]", Since: since}
	if pod.ready {
		ready = Condition{Type: "Ready", Status: "True", Since: stamp(pod.readyAt)}
	}
	out.Status.Phase, out.Status.Conditions = "Running", []Condition{{Type: "PodScheduled", Status: "True", Since: since}, ready}
	return out
}

// listPods shows every pod under any cluster's path, since an app may move between clusters here.
func (a *API) listPods(r *http.Request) reply {
	namespace := r.PathValue("namespace")
	if slices.Contains(a.switches.Forbidden, "pods") {
		return refuse(http.StatusForbidden, `pods is forbidden: User "admin" cannot list resource "pods" in API group "" %s`, scope(namespace))
	}
	a.observe()
	var items []wirePod
	for _, p := range a.apps {
		for _, pod := range p.pods {
			if namespace == "" || namespace == p.Namespace {
				items = append(items, p.show(pod))
			}
		}
	}
	sortByKey(items)
	return paged(r, list[wirePod]{Kind: "PodList", APIVersion: "v1"}, items, a.switches.PageSize)
}

type eviction struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"metadata"`
	Options struct {
		GraceSeconds  *int `json:"gracePeriodSeconds"`
		Preconditions struct {
			UID string `json:"uid"`
		} `json:"preconditions"`
	} `json:"deleteOptions"`
}

func (a *API) evict(r *http.Request) reply {
	namespace, name := r.PathValue("namespace"), r.PathValue("pod")
	if slices.Contains(a.switches.Forbidden, "pods/eviction") {
		return refuse(http.StatusForbidden, `pods %q is forbidden: User "admin" cannot create resource "pods/eviction" in API group "" %s`, name, scope(namespace))
	}
	var asked eviction
	dryRun, err := decodeWrite(r, &asked)
	switch {
	case err != nil:
		return refuse(http.StatusBadRequest, "%s", err)
	case asked.APIVersion != "policy/v1" || asked.Kind != "Eviction":
		return refuse(http.StatusBadRequest, "%s in version %q cannot be handled as a Eviction", asked.Kind, asked.APIVersion)
	case asked.Metadata.Name != name:
		return refuse(http.StatusBadRequest, "name in URL does not match name in Eviction object")
	}
	a.observe()
	i := slices.IndexFunc(a.apps, func(p *app) bool { return p.Namespace == namespace && p.pod(name) != nil })
	if i < 0 {
		return refuse(http.StatusNotFound, "pods %q not found", name)
	}
	p, pod := a.apps[i], a.apps[i].pod(name)
	if refusal, refused := a.askBudget(p, pod); refused {
		return refusal
	}
	if uid := asked.Options.Preconditions.UID; uid != "" && uid != pod.uid {
		return refuse(http.StatusConflict, "Operation cannot be fulfilled on Pod %q: the UID in the precondition (%s) does not match the UID in record (%s). "+
			"The object might have been deleted and then recreated", name, uid, pod.uid)
	}
	if !dryRun && !pod.terminating() {
		grace := time.Duration(p.Stop)
		if seconds := asked.Options.GraceSeconds; seconds != nil {
			grace = min(grace, time.Duration(*seconds)*time.Second)
		}
		pod.endsAt = time.Now().Add(grace)
		p.report.Evicted++
		a.reconcile(time.Now())
	}
	return reply{http.StatusCreated, status{Kind: "Status", APIVersion: "v1", Status: "Success", Code: http.StatusCreated}}
}

// askBudget lets a pod that is not Ready go only while its budget is met, and a Ready one only if it stays met.
func (a *API) askBudget(p *app, pod *pod) (refusal reply, refused bool) {
	if pod.terminating() || pod.host == nil {
		return reply{}, false
	}
	if p.SecondBudget {
		return reply{http.StatusInternalServerError, status{
			Kind: "Status", APIVersion: "v1", Status: "Failure", Code: http.StatusInternalServerError,
			Message: "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.",
		}}, true
	}
	has, needs := p.readyPods(), p.MinAvailable
	switch blocked := func(name string) bool { return a.server.Holds(sim.EvictionBlocked, System, name, time.Now()) }; {
	case blocked(p.Name) || blocked(pod.name) || slices.ContainsFunc(pod.host.Names(), blocked):
		needs = max(has, needs, 1)
	case has > needs, has == needs && !pod.ready:
		return reply{}, false
	}
	out := failure(http.StatusTooManyRequests, "Cannot evict pod as it would violate the pod's disruption budget.")
	out.Details.Causes = []cause{{Reason: "DisruptionBudget", Message: fmt.Sprintf("The disruption budget %s needs %d healthy pods and has %d currently", p.Name, needs, has)}}
	return reply{out.Code, out}, true
}
