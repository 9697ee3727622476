package kube

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

const finalizer = "v1beta1.claudie.io/finalizer"

// record is a manifest and what the operator knows about it.
type record struct {
	Manifest
	// retry is what follows a failed build, from its time on.
	work, retry       *work
	builtSpec         Spec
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
	// rollsBack is set while the machines of a failed try have yet to be removed.
	rollsBack bool
	// heldUntil is when a fault was last seen to keep the build from ending.
	heldUntil time.Time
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
	if m.retry != nil && time.Now().After(m.retry.since) {
		m.work, m.retry = m.retry, nil
		m.work.since = time.Now()
	}
	w, stale := m.work, time.Duration(a.switches.StaleStatus)
	if w == nil || a.rollingBack(m) || time.Since(w.since) < stale {
		return
	}
	if a.refuses(m) {
		w.since = time.Now().Add(-stale) // The build starts once the cause is gone.
		return
	}
	if len(m.Metadata.Finalizers) == 0 {
		a.addFinalizer(m)
	}
	if !w.fails && m.isBuilt() {
		m.work = nil
		return
	}

	due := w.since.Add(stale + a.server.Settle*3/4)
	if time.Now().Before(due) || a.held(m, due) {
		w.heldUntil = time.Now()
		a.report(m, cmp.Or(a.switches.BusyState, "IN_PROGRESS"), "building the infrastructure")
		return
	}
	a.finish(m, slices.MaxFunc([]time.Time{due, w.heldUntil}, time.Time.Compare))
}

func (a *API) addFinalizer(m *record) {
	m.Metadata.Finalizers, m.Spec, m.operatorOwnsPools = []string{finalizer}, rewritten(m.Spec), true
	m.Metadata.ResourceVersion = a.next()
	for i, p := range m.Spec.Providers {
		if a.switches.TemplatesRef && p.TemplatesRef == nil {
			m.Spec.Providers[i].TemplatesRef = &templatesRef{}
		}
	}
}

// refuses plays the checks that come after the webhook. They leave the clusters' status as it was.
func (a *API) refuses(m *record) bool {
	const secretIsMissing = watching + " (\nSecret not found\n)"
	switch missing := a.switches.MissingSecret && a.switches.Release == New; {
	case missing && m.Status.State != secretIsMissing:
		a.setStatus(m, Status{State: secretIsMissing, Clusters: m.Status.Clusters}, time.Now())
	case !missing && m.Status.State == secretIsMissing:
		a.setStatus(m, Status{State: watching, Clusters: m.Status.Clusters}, time.Now())
	}
	switch {
	case a.switches.MissingSecret:
		a.warn(m, "SecretNotFound", "a provider's Secret does not exist", time.Now())
	case a.switches.BadSecret:
		a.warn(m, "SecretNotFound", "a provider's Secret lacks its credentials", time.Now())
	}
	return a.switches.MissingSecret || a.switches.BadSecret || a.switches.MissingTemplates
}

// isBuilt reports whether the spec needs no task. An autoscaler's bounds need none.
func (m *record) isBuilt() bool {
	unbounded := func(spec Spec) Spec {
		spec = rewritten(spec)
		for i := range spec.NodePools.Dynamic {
			spec.NodePools.Dynamic[i].Autoscaler = nil
		}
		return spec
	}
	for _, c := range m.Status.Clusters {
		if c.State != "DONE" {
			return false
		}
	}
	return len(m.Status.Clusters) > 0 && reflect.DeepEqual(unbounded(m.Spec), unbounded(m.builtSpec))
}

func (a *API) finish(m *record, at time.Time) {
	w := m.work
	if w.fails {
		a.reportAt(m, "ERROR", w.failure, at)
		a.warn(m, "ProvisioningFailed", w.failure, at)
		if pause := time.Duration(a.switches.RetryAfter); a.switches.Release == New && pause > 0 {
			m.retry = &work{since: at.Add(pause), warned: true, fails: true, failure: w.failure, rollsBack: machines(m.Spec) > machines(m.builtSpec)}
		}
	} else {
		a.reportAt(m, "DONE", "", at)
		m.built, m.builtSpec = nil, sim.Clone(m.Spec)
		for _, c := range m.Spec.Kubernetes.Clusters {
			m.built = append(m.built, c.Name)
		}
	}
	m.work = nil
}

// rollingBack undoes a failed addition. Until the next try, that ends in a status just like success.
func (a *API) rollingBack(m *record) bool {
	w := m.work
	switch {
	case !w.rollsBack:
		return false
	case time.Since(w.since) < a.server.Settle/2:
		a.report(m, "IN_PROGRESS", "Deleting nodepool")
	default:
		a.report(m, "DONE", "")
		w.since, w.rollsBack = time.Now(), false
	}
	return true
}

func machines(spec Spec) (n int) {
	sizes := map[string]int{}
	for _, pool := range spec.NodePools.Dynamic {
		sizes[pool.Name] = max(int(pool.Count), 1)
	}
	for _, pool := range spec.NodePools.Static {
		sizes[pool.Name] = len(pool.Nodes)
	}
	for _, name := range poolsInUse(spec) {
		n += sizes[name]
	}
	return n
}

// rewritten is a spec after a trip through the operator's own types. The wire types have already dropped its zeros.
func rewritten(spec Spec) Spec {
	spec = sim.Clone(spec)
	for i, p := range spec.Providers {
		if p.TemplatesRef != nil && p.TemplatesRef.Name == "" {
			spec.Providers[i].TemplatesRef = nil
		}
	}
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

// checkUpgrades plays KubeOne, which Claudie runs only after it has accepted the spec.
func checkUpgrades(built, wanted Spec) error {
	running := map[string]string{}
	for _, c := range built.Kubernetes.Clusters {
		running[c.Name] = c.Version
	}
	for _, c := range wanted.Kubernetes.Clusters {
		if err := sim.CheckUpgrade(running[c.Name], c.Version, 3); err != nil {
			return err
		}
	}
	return nil
}
