package tmc

// MendPool takes away the failure of a pool of either family, also one that is yet to show. Its work goes on.
func (a *API) MendPool(parent ClusterName, name string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	c := a.clusters[parent]
	if p := c.pools[name]; p != nil {
		p.failure = ""
	}
	if p := c.classPools[name]; p != nil {
		p.failure = ""
	}
}

// MendCluster is [API.MendPool] for a cluster and all its pools.
func (a *API) MendCluster(name ClusterName) {
	a.mu.Lock()
	defer a.mu.Unlock()
	c := a.clusters[name]
	c.failure = ""
	for _, p := range c.pools {
		p.failure = ""
	}
	for _, p := range c.classPools {
		p.failure = ""
	}
}

// RecreateCluster puts a ready cluster with the same spec and pools, and these labels, in a cluster's place.
func (a *API) RecreateCluster(name ClusterName, labels map[string]string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	old := a.clusters[name]
	c := a.addCluster(name, old.kind)
	c.doc.Meta, c.doc.Spec, c.topology = a.newMeta("c", Meta{Labels: labels}), old.doc.Spec, old.topology
	for _, p := range old.pools {
		a.store(c, Pool{FullName: p.doc.FullName, Spec: p.doc.Spec})
	}
	for _, p := range old.classPools {
		a.storeClassPool(c, ClassPool{FullName: p.doc.FullName, Spec: p.doc.Spec})
	}
}
