package ocm

// alter changes a pool, if it is still there, behind the provider's back.
func (a *API) alter(cluster, name string, change func(*pool)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if p := a.clusters[cluster].pools[name]; p != nil {
		change(p)
	}
}

// ScalePool gives a pool that count, or that minimum if it autoscales. The nodes are there at once.
func (a *API) ScalePool(cluster, name string, count int) {
	a.alter(cluster, name, func(p *pool) {
		p.fromNodes = count
		switch {
		case p.common().Replicas != nil:
			p.common().Replicas = &count
		case p.Hosted != nil:
			p.Hosted.Autoscaling.Min = count
		default:
			p.Classic.Autoscaling.Min = count
		}
	})
}

// UpgradePool puts a hosted pool of the stable channel on a version at once.
func (a *API) UpgradePool(cluster, name, version string) {
	a.alter(cluster, name, func(p *pool) { p.Hosted.Version = a.versionLink(version, "stable") })
}

// MendPool lets a stuck pool get its nodes, and an upgrade that was going to fail succeed.
func (a *API) MendPool(cluster, name string) {
	a.alter(cluster, name, func(p *pool) {
		p.stuck = ""
		for _, u := range p.policies {
			u.failure = ""
		}
	})
}

// PoolCourse returns what a pool's JSON does not show: the version that it is
// being upgraded to, if any, and whether its delete has been accepted.
func (a *API) PoolCourse(cluster, name string) (upgradingTo string, leaving bool) {
	a.alter(cluster, name, func(p *pool) {
		leaving = !p.deletedAt.IsZero()
		for _, u := range p.policies {
			if u.open() {
				upgradingTo = u.Version
			}
		}
	})
	return upgradingTo, leaving
}
