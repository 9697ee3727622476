package tmc

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

const (
	creatorLabel = "tmc.cloud.vmware.com/creator"
	deleting     = "DELETING"
)

// pool is a stored pool. Its status is worked out from the clock when it is read.
type pool struct {
	doc Pool
	// before is what a stale read shows; nil for a new pool.
	before *Pool
	// Reads are stale until staleUntil, and the status until staleStatusUntil.
	staleUntil, staleStatusUntil time.Time
	// work is the phase until due, and failure is the reason if it then fails.
	work    string
	due     time.Time
	failure string
}

// begin records a write that sets the pool working.
func (a *API) begin(p *pool, work string) {
	p.work, p.due, p.failure = work, time.Now().Add(a.server.Settle), ""
	if reason, fails := a.server.TakeFailure(System, p.doc.FullName.Name); fails {
		p.failure = reason
	}
}

func fromNow(d sim.Duration) time.Time { return time.Now().Add(time.Duration(d)) }

// stamp gives a written document its next version.
func stamp(meta *Meta) {
	version, _ := strconv.Atoi(meta.ResourceVersion) // A new object has none.
	meta.ResourceVersion = strconv.Itoa(version + 1)
	meta.Generation++
	meta.UpdateTime = time.Now().UTC().Format(time.RFC3339)
	meta.CreationTime = cmp.Or(meta.CreationTime, meta.UpdateTime)
}

func (a *API) working(p *pool) bool {
	return p.work != "" && (time.Now().Before(p.due) || a.server.Holds(sim.NeverReady, System, p.doc.FullName.Name, p.due))
}

// find returns a pool that exists, and drops one whose delete has finished.
func (a *API) find(name PoolName) *pool {
	c := a.clusters[name.parent()]
	if c == nil {
		return nil
	}
	p := c.pools[name.Name]
	if p != nil && p.work == deleting && p.failure == "" && !a.working(p) {
		delete(c.pools, name.Name)
		return nil
	}
	return p
}

func (a *API) status(p *pool) PoolStatus {
	ready := Condition{Type: "Ready", Status: "TRUE", Severity: "INFO"}
	phase := "READY"
	switch {
	case a.working(p) && p.work == deleting:
		return PoolStatus{Phase: deleting}
	case a.working(p):
		phase = cmp.Or(a.switches.BusyPhase, p.work)
		if !a.switches.ConditionsBeforeReady {
			return PoolStatus{Phase: phase}
		}
		ready.Status, ready.Reason = "FALSE", "WaitingForNodes"
	case p.failure != "":
		phase = "ERROR"
		if p.work == "UPGRADING" {
			phase = "UPGRADE_FAILED"
		}
		ready.Status, ready.Severity, ready.Message = "FALSE", "ERROR", p.failure
	}
	return PoolStatus{Phase: phase, Conditions: map[string]Condition{"Ready": ready}}
}

// truth is the pool with its real status.
func (a *API) truth(p *pool) Pool {
	doc := p.doc
	doc.Status = a.status(p)
	return doc
}

// reply is the pool as a write's reply or an up-to-date read shows it.
func (a *API) reply(p *pool) Pool {
	doc := a.truth(p)
	if time.Now().Before(p.staleStatusUntil) {
		doc.Status = p.before.Status
	}
	return a.present(doc)
}

// read is the pool as a read shows it, which may be not at all.
func (a *API) read(p *pool) (Pool, bool) {
	switch {
	case p == nil:
		return Pool{}, false
	case time.Now().After(p.staleUntil):
		return a.reply(p), true
	case p.before == nil:
		return Pool{}, false
	}
	return a.present(*p.before), true
}

func (a *API) present(doc Pool) Pool {
	if doc.Spec.Count == "0" && !a.switches.EchoEmpty {
		doc.Spec.Count = ""
	}
	if !a.switches.SortLists {
		return doc
	}
	doc = sim.Clone(doc)
	if kind := doc.Spec.ServiceVsphere; kind != nil {
		slices.SortFunc(kind.Volumes, func(a, b Volume) int { return cmp.Compare(a.Name, b.Name) })
	}
	if kind := doc.Spec.AWS; kind != nil {
		slices.SortFunc(kind.Placement, func(a, b Placement) int { return cmp.Compare(a.Zone, b.Zone) })
	}
	return doc
}

// store adds a new pool, with what the server adds to it.
func (a *API) store(c *cluster, doc Pool) *pool {
	doc.FullName.OrgID, doc.Status = "sim-org", PoolStatus{}
	doc.Meta = Meta{
		UID:              a.newUID("np"),
		Description:      doc.Meta.Description,
		Labels:           with(doc.Meta.Labels, creatorLabel, Username),
		Annotations:      with(doc.Meta.Annotations, "x-customer-domain", sim.ProxiedHost),
		ParentReferences: []Reference{{RID: "rid:c:" + doc.FullName.Cluster, UID: c.uid}},
	}
	stamp(&doc.Meta)
	fillDefaults(&doc.Spec)
	c.pools[doc.FullName.Name] = &pool{doc: doc}
	return c.pools[doc.FullName.Name]
}

func fillDefaults(spec *PoolSpec) {
	if kind := spec.Vsphere; kind != nil {
		kind.VM = VM{CPU: cmp.Or(kind.VM.CPU, 2), Memory: cmp.Or(kind.VM.Memory, 4096), Disk: cmp.Or(kind.VM.Disk, 20)}
	}
	if kind := spec.AWS; kind != nil {
		kind.Version = cmp.Or(kind.Version, "v1.23.8+vmware.2")
	}
}

func with(m map[string]string, key, value string) map[string]string {
	if m == nil {
		m = map[string]string{}
	}
	m[key] = value
	return m
}

// AddPool adds a ready pool to a cluster that exists.
func (a *API) AddPool(doc Pool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.store(a.clusters[doc.FullName.parent()], sim.Clone(doc))
}

// Pool returns the server's copy of a pool, never stale, or nil.
func (a *API) Pool(name PoolName) *Pool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if p := a.find(name); p != nil {
		return new(sim.Clone(a.truth(p)))
	}
	return nil
}

// Pools returns the names of a cluster's pools, sorted.
func (a *API) Pools(name ClusterName) []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	var names []string
	if c := a.clusters[name]; c != nil {
		for poolName := range c.pools {
			if a.find(name.Pool(poolName)) != nil {
				names = append(names, poolName)
			}
		}
	}
	slices.Sort(names)
	return names
}

// EditPool changes a pool as someone else would. A phase set in its status
// stands: ERROR until the next write, a busy one for an hour.
func (a *API) EditPool(name PoolName, edit func(*Pool)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	p := a.find(name)
	p.doc = sim.Clone(p.doc)
	edit(&p.doc)
	switch phase := p.doc.Status.Phase; phase {
	case "":
	case "READY":
		p.work, p.failure = "", ""
	case "ERROR":
		p.work, p.failure = "", "nodes stopped answering"
	default:
		p.work, p.due = phase, time.Now().Add(time.Hour)
	}
	p.doc.Status, p.staleUntil, p.staleStatusUntil = PoolStatus{}, time.Time{}, time.Time{}
	stamp(&p.doc.Meta)
}
