package kube

import "github.com/fleetpool/terraform-provider-fleetpool/internal/sim"

// alter changes a manifest of the seeded namespace, if it is still there, behind the provider's back.
func (a *API) alter(name string, change func(*record)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if m := a.manifests[Namespace+"/"+name]; m != nil {
		change(m)
	}
}

// RewriteSpec changes a manifest's spec, as someone else would have a while ago: it starts no build.
func (a *API) RewriteSpec(name string, change func(*Spec)) {
	a.alter(name, func(m *record) {
		m.Spec, m.Metadata.ResourceVersion = sim.Clone(m.Spec), a.next()
		change(&m.Spec)
		if m.work == nil {
			m.builtSpec = sim.Clone(m.Spec)
		}
	})
}

// BreakManifest fails every cluster of a manifest.
func (a *API) BreakManifest(name, reason string) {
	a.alter(name, func(m *record) { a.report(m, "ERROR", reason) })
}

// MendManifest takes away a manifest's failure, also one that is yet to show.
func (a *API) MendManifest(name string) {
	a.alter(name, func(m *record) {
		if m.work != nil {
			m.work.fails, m.work.rollsBack = false, false
			return
		}
		for _, c := range m.Status.Clusters {
			if c.State == "ERROR" {
				a.markBuilt(m)
			}
		}
	})
}

// RecreateManifest puts a built manifest with the same spec, and these labels, in a manifest's place.
func (a *API) RecreateManifest(name string, labels map[string]string) {
	a.alter(name, func(m *record) {
		m.Metadata.UID, m.Metadata.ResourceVersion = "uid-"+a.next(), a.next()
		m.Metadata.Labels, m.Metadata.Annotations = labels, nil
		a.markBuilt(m)
	})
}

func (a *API) markBuilt(m *record) {
	m.work, m.retry, m.builtSpec = nil, nil, sim.Clone(m.Spec)
	a.report(m, "DONE", "")
}

// Building reports whether the operator has yet to build a manifest's spec, even if its status is still the old one.
func (a *API) Building(name string) (building bool) {
	a.alter(name, func(m *record) { building = m.work != nil })
	return building
}
