package pf9

import "slices"

// alter changes a cluster, if it is still there, behind the provider's back.
func (a *API) alter(id string, change func(*cluster)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if i := slices.IndexFunc(a.clusters, func(c *cluster) bool { return c.id == id }); i >= 0 {
		change(a.clusters[i])
	}
}

// JoinWorkers puts free nodes in a cluster at once.
func (a *API) JoinWorkers(id string, nodes []string) {
	a.alter(id, func(c *cluster) {
		for _, nodeID := range nodes {
			n := a.node(nodeID)
			n.cluster, n.Version = c, c.version()
		}
	})
}

// UpgradeCluster puts a cluster and its nodes on a version at once.
func (a *API) UpgradeCluster(id, version string) {
	a.alter(id, func(c *cluster) {
		c.row["kubeRoleVersion"] = version
		for _, n := range a.members(c) {
			n.Version = version
		}
	})
}

// BreakCluster fails a cluster and all its nodes.
func (a *API) BreakCluster(id, reason string) {
	a.alter(id, func(c *cluster) {
		c.taskStatus, c.taskError = "error", reason
		for _, n := range a.members(c) {
			n.Status = "failed"
		}
	})
}

// MendCluster takes away a cluster's failure, also one that is yet to show. A task that failed is not redone.
func (a *API) MendCluster(id string) {
	a.alter(id, func(c *cluster) {
		c.task.failure = ""
		if c.taskStatus == "error" {
			c.taskStatus, c.taskError, c.upgradingTo = "success", "", ""
		}
		for _, n := range a.members(c) {
			if n.Status == "failed" {
				n.Status, n.Version = "ok", c.version()
			}
		}
	})
}

// DropCluster deletes one cluster at once. Names need not be unique, so it takes an ID.
func (a *API) DropCluster(id string) { a.alter(id, a.drop) }

// TaskUnderWay returns the phase of the task that a cluster has accepted and not ended, even if its status is still the old one.
func (a *API) TaskUnderWay(id string) (phase string) {
	a.alter(id, func(c *cluster) {
		if c.task.stage != idle {
			phase = c.task.phase
		}
	})
	return phase
}

// ShowTasks ends every stale status, as the minutes between two jobs would.
func (a *API) ShowTasks() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, c := range a.clusters {
		if c.task.stage == stale {
			c.task.seen = true
			a.stepTask(c, true)
		}
	}
}
