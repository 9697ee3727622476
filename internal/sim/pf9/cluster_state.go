package pf9

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

type cluster struct {
	id, project string
	row         Fields
	listedAt    time.Time
	addons      map[string]*addon
	// defaultsAt is when the default add-ons are due; zero if they are not.
	defaultsAt time.Time

	taskStatus, taskError, upgradingTo string
	lastOp                             time.Time
	task                               task
}

// task is the work that a write started.
type task struct {
	progress
	phase   string
	failure string
	// begin runs when the status turns busy, and finish when the work has succeeded.
	begin, finish func()
}

func (c *cluster) name() string    { return asText(c.row["name"]) }
func (c *cluster) version() string { return asText(c.row["kubeRoleVersion"]) }

func (a *API) newCluster(project string, row Fields) *cluster {
	a.serial++
	c := &cluster{id: fmt.Sprintf("c1a57e40-0000-4000-8000-%012d", a.serial), project: project, row: row, addons: map[string]*addon{}, taskStatus: "success"}
	row["created_at"] = time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
	a.clusters = append(a.clusters, c)
	return c
}

func (a *API) start(c *cluster, phase string, begin, finish func()) {
	c.task = task{progress: enter(stale), phase: phase, begin: begin, finish: finish}
	if reason, fails := a.server.TakeFailure(System, c.name()); fails {
		c.task.failure = reason
	}
}

// advance moves on whatever is due with nobody looking.
func (a *API) advance() {
	for _, c := range slices.Clone(a.clusters) {
		for a.stepTask(c, false) {
		}
		a.stepAddons(c, false)
	}
}

func (a *API) stepTask(c *cluster, reading bool) bool {
	t := &c.task
	if t.stage == idle || !t.step(a, reading, a.holds(sim.NeverReady, c.name())) {
		return false
	}
	switch {
	case t.stage == working:
		c.taskStatus, c.taskError, c.lastOp = t.phase, "", time.Now()
		t.begin()
	case t.failure != "":
		c.taskStatus, c.taskError = "error", t.failure
		for _, n := range a.members(c) {
			if n.Status == "converging" {
				n.Status = "failed"
			}
		}
	default:
		c.taskStatus, c.lastOp = "success", time.Now()
		t.finish()
	}
	return true
}

func (a *API) busy(c *cluster) bool { return c.task.stage != idle || a.holds(sim.Busy, c.name()) }

func (a *API) refuseBusy(c *cluster) reply {
	return fail(a.switches.BusyStatus, "cluster %s cannot be changed now", c.name())
}

func (a *API) visible(project, id string) *cluster {
	for _, c := range a.clusters {
		if c.id == id && c.project == project && !time.Now().Before(c.listedAt) {
			return c
		}
	}
	return nil
}

func (a *API) drop(c *cluster) {
	for _, n := range a.members(c) {
		a.release(n)
	}
	a.clusters = slices.DeleteFunc(a.clusters, func(other *cluster) bool { return other == c })
}

func (a *API) masterIP(c *cluster) string {
	for _, n := range a.members(c) {
		if n.Master {
			return cmp.Or(asText(c.row["masterVipIpv4"]), n.IP)
		}
	}
	return asText(c.row["masterVipIpv4"])
}

// read is a cluster as a client that looks at it now sees it.
func (a *API) read(c *cluster) Fields {
	// A cluster that has just gone is shown for the last time as it was.
	if before := a.view(c); a.stepTask(c, true) && !slices.Contains(a.clusters, c) {
		return before
	}
	view := a.view(c)
	for _, key := range a.switches.AbsentFields {
		delete(view, key)
	}
	if a.switches.HideRegistryPassword {
		delete(view, "customRegistryPassword")
	}
	return view
}

func (a *API) view(c *cluster) Fields {
	task := c.taskStatus
	if a.holds(sim.Busy, c.name()) {
		task = "updating"
	}
	empty := len(a.members(c)) == 0
	if empty && task == "success" && a.switches.CreatingUntilAttached {
		task = "creating"
	}
	ended := task == "success" || task == "error"
	if !ended && task != "deleting" {
		task = cmp.Or(a.switches.BusyTask, task)
	}
	status, health := "ok", map[bool]string{true: "healthy", false: "healthy"}
	for _, n := range a.members(c) {
		if a.status(n) != "ok" {
			status, health[n.Master] = "pending", "partially healthy"
		}
	}
	if task != "success" || (empty && a.switches.PendingUntilAttached) {
		status = "pending"
	}
	minor, patch := "", ""
	if ended && time.Since(c.lastOp) >= time.Duration(a.switches.OfferLag) {
		minor, patch = a.offers(c.version())
	}
	var lastOp any
	if !c.lastOp.IsZero() {
		lastOp = c.lastOp.UTC().Format("2006-01-02 15:04:05.000")
	}

	view := Fields{
		"uuid": c.id, "projectId": c.project, "nodePoolName": "defaultPool",
		"cloudProviderUuid": localProvider, "cloudProviderName": "platform9", "cloudProviderType": "local",
		"masterIp": a.masterIP(c), "masterVipVrouterId": "57", "masterless": 0, "calicoRouterID": "hash",
		"enableEtcdEncryption": "true", "etcdVersion": "", "debug": "false",
		"status": status, "taskStatus": task, "taskError": orNull(c.taskError), "masterStatus": health[true], "workerStatus": health[false],
		"lastOp": lastOp, "lastOk": lastOp, "upgradingTo": orNull(c.upgradingTo), "canUpgrade": minor != "" || patch != "",
		"canMinorUpgrade": bit(minor != ""), "minorUpgradeRoleVersion": minor, "canPatchUpgrade": bit(patch != ""), "patchUpgradeRoleVersion": patch,
	}
	maps.Copy(view, c.row)
	return view
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// Cluster is the server's copy of a cluster, for tests.
type Cluster struct {
	ID               string
	Fields           Fields
	Masters, Workers []string
	Addons           map[string]Addon
}

// Clusters returns the clusters of that name, or all if name is empty.
func (a *API) Clusters(name string) []Cluster {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.advance()
	var all []Cluster
	for _, c := range a.clusters {
		if name != "" && c.name() != name {
			continue
		}
		out := Cluster{ID: c.id, Fields: a.view(c), Addons: map[string]Addon{}}
		for _, n := range a.members(c) {
			if n.Master {
				out.Masters = append(out.Masters, n.ID)
			} else {
				out.Workers = append(out.Workers, n.ID)
			}
		}
		for name, installed := range c.addons {
			out.Addons[name] = installed.Addon
		}
		all = append(all, sim.Clone(out))
	}
	return all
}

// AddCluster puts a running cluster with the default add-ons in a project, and returns its ID.
// Its Fields, in the encoding of replies, go over those of a Calico cluster of the oldest version.
func (a *API) AddCluster(project Project, want Cluster) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	row := columns()
	maps.Copy(row, Fields{
		"kubeRoleVersion": Versions[0], "nodePoolUuid": DefaultPool, "containersCidr": "10.20.0.0/16", "servicesCidr": "10.21.0.0/16",
		"networkPlugin": "calico", "privileged": 1.0, "calicoIpIpMode": "Always", "calicoNatOutgoing": 1.0,
		"calicoV4BlockSize": "26", "calicoIPv4DetectionMethod": "first-found",
	})
	maps.Copy(row, want.Fields)
	c := a.newCluster(project.ID, row)
	for i, id := range slices.Concat(want.Masters, want.Workers) {
		n := a.node(id)
		n.cluster, n.Master, n.Version = c, i < len(want.Masters), c.version()
	}
	a.addDefaults(c)
	for _, installed := range c.addons {
		installed.progress, installed.Phase = progress{}, "Installed"
	}
	return c.id
}

// Edit changes a cluster's fields behind the provider's back, in the encoding of replies.
func (a *API) Edit(id string, fields Fields) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, c := range a.clusters {
		if c.id == id {
			maps.Copy(c.row, fields)
		}
	}
}
