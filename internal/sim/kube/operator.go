package kube

import (
	"cmp"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

const finalizer = "v1beta1.claudie.io/finalizer"

// record is a manifest and what the operator knows about it.
type record struct {
	Manifest
	work              *work
	operatorOwnsPools bool
	built             []string
	deletedAt         time.Time
}

// work is a spec that has yet to be built.
type work struct {
	since   time.Time
	warned  bool
	fails   bool
	failure string
}

// operate brings every manifest up to the present.
func (a *API) operate() {
	for key, m := range a.manifests {
		switch {
		case m.deletedAt.IsZero():
			a.build(m)
		case time.Since(m.deletedAt) >= a.server.Settle && !a.held(m, m.deletedAt.Add(a.server.Settle)):
			delete(a.manifests, key)
		default:
			a.report(m, "IN_PROGRESS", "destroying the infrastructure")
		}
	}
}

func (a *API) held(m *record, due time.Time) bool {
	return a.server.Holds(sim.NeverReady, System, m.Metadata.Name, due)
}

func (a *API) build(m *record) {
	w := m.work
	if w == nil || time.Since(w.since) < time.Duration(a.switches.StaleStatus) {
		return
	}
	if a.switches.BadSecret {
		if !w.warned {
			w.warned = true
			a.warn(m, "SecretNotFound", "a provider's Secret lacks its credentials")
		}
		return
	}
	if len(m.Metadata.Finalizers) == 0 {
		m.Metadata.Finalizers, m.Spec, m.operatorOwnsPools = []string{finalizer}, rewritten(m.Spec), true
	}

	due := w.since.Add(time.Duration(a.switches.StaleStatus) + a.server.Settle*3/4)
	switch {
	case time.Now().Before(due) || a.held(m, due):
		a.report(m, cmp.Or(a.switches.BusyState, "IN_PROGRESS"), "building the infrastructure")
		return
	case w.fails:
		a.report(m, "ERROR", w.failure)
		a.warn(m, "ProvisioningFailed", w.failure)
	default:
		a.report(m, "DONE", "")
		m.built = nil
		for _, c := range m.Spec.Kubernetes.Clusters {
			m.built = append(m.built, c.Name)
		}
	}
	m.work = nil
}

// report puts every cluster in one state, in the words of the release.
func (a *API) report(m *record, state, message string) {
	m.Status = Status{State: state, Clusters: map[string]clusterStatus{}}
	each := clusterStatus{State: state, Phase: "TERRAFORMER", Message: message}
	if state == "DONE" {
		each.Phase = "NONE"
	}
	if a.switches.Release == New {
		each.Phase, each.Previous = map[string]string{"TERRAFORMER": "Terraformer", "NONE": "None"}[each.Phase], []stage{}
		if state == "DONE" || state == "ERROR" {
			m.Status.State = "WATCHING_FOR_CHANGES"
			each.Previous = []stage{{Stage: "TERRAFORMER", Status: state, Timestamp: time.Now().UTC().Format(time.RFC3339Nano)}}
		}
	}
	for _, c := range m.Spec.Kubernetes.Clusters {
		m.Status.Clusters[c.Name] = each
	}
}

func (a *API) warn(m *record, reason, message string) {
	serial := a.next()
	e := &event{Type: "Warning", Reason: reason, Message: message}
	e.Metadata = Metadata{Name: m.Metadata.Name + "." + serial, Namespace: m.Metadata.Namespace, ResourceVersion: serial}
	e.InvolvedObject.Kind, e.InvolvedObject.Name, e.InvolvedObject.UID = m.Kind, m.Metadata.Name, m.Metadata.UID
	a.events = append(a.events, e)
}

// rewritten is a spec after a trip through the operator's own types. The wire types have already dropped its zeros.
func rewritten(spec Spec) Spec {
	spec = sim.Clone(spec)
	for i := range spec.NodePools.Dynamic {
		pool := &spec.NodePools.Dynamic[i]
		if pool.Autoscaler == nil {
			pool.Autoscaler = &autoscaler{}
		}
		for j, taint := range pool.Taints {
			if t, err := time.Parse(time.RFC3339, taint.TimeAdded); err == nil {
				pool.Taints[j].TimeAdded = t.UTC().Format(time.RFC3339)
			}
		}
	}
	return spec
}
