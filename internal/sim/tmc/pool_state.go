package tmc

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// pool is a stored pool.
type pool struct {
	doc Pool
	// before is what a stale read shows; nil for a new pool.
	before *Pool
	progress
}

// find returns a pool that exists, and drops one whose delete has finished.
func (a *API) find(name PoolName) *pool {
	c := a.findCluster(name.parent())
	if c == nil {
		return nil
	}
	p := c.pools[name.Name]
	if p != nil && a.gone(&p.progress) {
		delete(c.pools, name.Name)
		return nil
	}
	return p
}

// truth is the pool with its real status.
func (a *API) truth(p *pool) Pool {
	doc := p.doc
	doc.Status = a.status(&p.progress)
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
	doc.FullName.OrgID, doc.Status = orgID, PoolStatus{}
	doc.Meta = a.newMeta("np", doc.Meta)
	doc.Meta.ParentReferences = []Reference{{RID: "rid:c:" + doc.FullName.Cluster, UID: c.doc.Meta.UID}}
	fillDefaults(&doc.Spec)
	c.pools[doc.FullName.Name] = &pool{doc: doc, progress: progress{name: doc.FullName.Name}}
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

// Pools returns the names of the pools of a cluster of either family, sorted.
func (a *API) Pools(name ClusterName) []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	var names []string
	if c := a.findCluster(name); c != nil {
		for poolName := range c.pools {
			if a.find(name.Pool(poolName)) != nil {
				names = append(names, poolName)
			}
		}
		for _, p := range a.classPools(c) {
			names = append(names, p.name)
		}
	}
	slices.Sort(names)
	return names
}

// EditPool changes a pool as someone else would. A phase set in its status
// stands: ERROR until the next write, WARNING until READY is set, a busy one for an hour.
func (a *API) EditPool(name PoolName, edit func(*Pool)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	p := a.find(name)
	p.doc = sim.Clone(p.doc)
	was := sim.Clone(p.doc)
	edit(&p.doc)
	was.Status = p.doc.Status
	if !reflect.DeepEqual(sim.Clone(was), sim.Clone(p.doc)) { // A new status is no write.
		stamp(&p.doc.Meta)
	}
	p.force(p.doc.Status.Phase)
	p.doc.Status = PoolStatus{}
}
