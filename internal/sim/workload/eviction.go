package workload

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// budget is a PodDisruptionBudget of an app.
type budget struct {
	name     string
	selector map[string]string
	// minAvailable counts where maxUnavailable is empty.
	minAvailable   int
	maxUnavailable string
}

func (p *app) budgets() (all []budget) {
	own := map[string]string{appLabel: p.Name}
	switch {
	case p.Kind == Operator:
		all = append(all, budget{name: p.Name + "-primary", selector: map[string]string{appLabel: p.Name, roleLabel: "primary"}, minAvailable: 1})
		if p.Replicas > 2 {
			all = append(all, budget{name: p.Name, selector: map[string]string{appLabel: p.Name, roleLabel: "replica"}, minAvailable: p.Replicas - 2})
		}
	case p.MinAvailable > 0 || p.MaxUnavailable != "" || p.SecondBudget:
		all = append(all, budget{name: p.Name, selector: own, minAvailable: p.MinAvailable, maxUnavailable: p.MaxUnavailable})
	}
	if p.SecondBudget {
		all = append(all, budget{name: p.Name + "-second", selector: own})
	}
	return all
}

func (p *app) judge(b budget) budgetStatus {
	covered := where(p.pods, func(pod *pod) bool { return holdsAll(p.labelsOf(pod), b.selector) })
	s := budgetStatus{Generation: p.generation, Expected: len(covered), Healthy: count(covered, (*pod).serving), Desired: b.minAvailable}
	if b.maxUnavailable != "" {
		share := intstr.Parse(b.maxUnavailable)
		spare, _ := intstr.GetScaledValueFromIntOrPercent(&share, p.Replicas, true) // It was checked.
		s.Expected, s.Desired = p.Replicas, max(p.Replicas-spare, 0)
	}
	s.Allowed = max(s.Healthy-s.Desired, 0)
	return s
}

type eviction struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"metadata"`
	Options deleteOptions `json:"deleteOptions"`
}

type deleteOptions struct {
	APIVersion    string        `json:"apiVersion"`
	Kind          string        `json:"kind"`
	GraceSeconds  *int          `json:"gracePeriodSeconds"`
	DryRun        []string      `json:"dryRun"`
	Preconditions preconditions `json:"preconditions"`
}

func (a *API) findPod(r *http.Request) (*app, *pod) {
	for _, p := range a.apps {
		if found := p.pod(r.PathValue("name")); found != nil && p.Namespace == r.PathValue("namespace") {
			return p, found
		}
	}
	return nil, nil
}

func (a *API) evict(r *http.Request) reply {
	name := r.PathValue("name")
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
	p, pod := a.findPod(r)
	if pod == nil {
		return pods.notFound(name)
	}
	if refusal, refused := a.askBudget(p, pod); refused {
		return refusal
	}
	if uid := asked.Options.Preconditions.UID; uid != "" && uid != pod.uid {
		return pods.otherUID(name, uid, pod.uid)
	}
	if !dryRun && len(asked.Options.DryRun) == 0 && !pod.terminating() {
		grace := time.Duration(p.Stop)
		if seconds := asked.Options.GraceSeconds; seconds != nil {
			grace = min(grace, time.Duration(*seconds)*time.Second)
		}
		pod.endsAt = time.Now().Add(grace)
		p.report.Evicted++
		if pod.ready {
			a.departed(Departure{App: p.Name, Pod: pod.name, Left: p.readyPods()})
		}
		a.reconcile(time.Now())
		a.publish()
	}
	return success(http.StatusCreated)
}

// askBudget lets a pod that is not Ready go only while its budget is met, and a Ready one only if it stays met.
func (a *API) askBudget(p *app, pod *pod) (refusal reply, refused bool) {
	if !pod.active() || pod.host == nil {
		return reply{}, false
	}
	covering := where(p.budgets(), func(b budget) bool { return holdsAll(p.labelsOf(pod), b.selector) })
	if len(covering) > 1 {
		return reply{http.StatusInternalServerError, status{
			Kind: "Status", APIVersion: "v1", Status: "Failure", Code: http.StatusInternalServerError,
			Message: "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.",
		}}, true
	}
	blocked := func(name string) bool { return a.server.Holds(sim.EvictionBlocked, a.name, name, time.Now()) }
	if blocked(p.Name) || blocked(pod.name) || slices.ContainsFunc(pod.host.Names(), blocked) {
		return overBudget(p.Name, max(p.readyPods(), p.MinAvailable, 1), p.readyPods()), true
	}
	if len(covering) == 0 {
		return reply{}, false
	}
	s := p.judge(covering[0])
	if s.Allowed > 0 || (!pod.ready && s.Healthy >= s.Desired && s.Desired > 0) {
		return reply{}, false
	}
	return overBudget(covering[0].name, s.Desired, s.Healthy), true
}

func overBudget(name string, needs, has int) reply {
	out := failure(http.StatusTooManyRequests, "Cannot evict pod as it would violate the pod's disruption budget.")
	out.Details.Causes = []cause{{Reason: "DisruptionBudget", Message: fmt.Sprintf("The disruption budget %s needs %d healthy pods and has %d currently", name, needs, has)}}
	return reply{out.Code, out}
}
