package tmc

import (
	"cmp"
	"net/http"
	"reflect"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// classPool is a stored pool of a ClusterClass cluster.
type classPool struct {
	doc ClassPool
	// before is what a stale read shows; nil for a new pool.
	before *ClassPool
	// hiddenCount is how many machines the scaler runs under [Switches.HideScaledReplicas].
	hiddenCount int
	progress
}

// machineCount is how many machines the pool runs with that spec.
func (a *API) machineCount(p *classPool, spec ClassPoolSpec) int {
	if bounds := spec.AutoScaling; bounds.Enabled && a.switches.HideScaledReplicas {
		return min(max(cmp.Or(p.hiddenCount, spec.Replicas), bounds.Min), bounds.Max)
	}
	return spec.Replicas
}

// classPools returns those that exist, oldest first, and drops those whose delete has finished.
func (a *API) classPools(c *cluster) []*classPool {
	var all []*classPool
	for name, p := range c.classPools {
		if a.gone(&p.progress) {
			delete(c.classPools, name)
		} else {
			all = append(all, p)
		}
	}
	slices.SortFunc(all, func(a, b *classPool) int { return cmp.Compare(a.doc.Meta.UID, b.doc.Meta.UID) })
	return all
}

func (a *API) findClassPool(name ClassPoolName) (*cluster, *classPool, *failure) {
	c, f := a.findClassCluster(name.parent())
	if f != nil {
		return nil, nil, f
	}
	if p := c.classPools[name.Name]; p != nil && !a.gone(&p.progress) {
		return c, p, nil
	}
	return c, nil, poolNotFound(PoolName(name))
}

func (a *API) classPoolNow(p *classPool) *ClassPool {
	doc := sim.Clone(p.doc)
	doc.Status = a.status(&p.progress)
	return &doc
}

func (a *API) classPoolAfterWrite(p *classPool) *ClassPool {
	doc := a.classPoolNow(p)
	if time.Now().Before(p.staleStatusUntil) {
		doc.Status = p.before.Status
	}
	return doc
}

// readClassPool is the pool as a read shows it, which may be not at all.
func (a *API) readClassPool(p *classPool) *ClassPool {
	if p.stale() {
		return p.before
	}
	return a.classPoolAfterWrite(p)
}

func (a *API) storeClassPool(c *cluster, doc ClassPool) *classPool {
	doc.FullName.OrgID, doc.Meta, doc.Status = orgID, a.newMeta("np", doc.Meta), PoolStatus{}
	a.fillClassPool(c, &doc.Spec)
	c.classPools[doc.FullName.Name] = &classPool{doc: doc, progress: progress{name: doc.FullName.Name}}
	return c.classPools[doc.FullName.Name]
}

func (a *API) fillClassPool(c *cluster, spec *ClassPoolSpec) {
	spec.Image = cmp.Or(spec.Image, defaultImage)
	a.class(c.topology.Class).fill(spec.Overrides)
	a.scale(spec, spec.Replicas)
}

// scale stands in for the autoscaler, which keeps a count inside the bounds.
func (a *API) scale(spec *ClassPoolSpec, count int) {
	if bounds := spec.AutoScaling; bounds.Enabled && !a.switches.HideScaledReplicas {
		spec.Replicas = min(max(count, bounds.Min), bounds.Max)
	}
}

// decodeClassPool reads a POST or PUT, and checks it against its cluster.
func (a *API) decodeClassPool(r *http.Request) (ClassPool, *failure) {
	var in classPoolEnvelope
	f := decode(r, &in)
	doc, name := in.Pool, in.Pool.FullName
	c, missing := a.findClassCluster(classClusterIn(r))
	if f = cmp.Or(f, missing); f != nil {
		return doc, f
	}
	class := a.class(c.topology.Class)
	switch {
	case name.parent() != classClusterIn(r) || name.Name != cmp.Or(r.PathValue("pool"), name.Name):
		return doc, fail(invalidArgument, "fullName does not match the path")
	case !slices.Contains(class.Workers, doc.Spec.Class):
		return doc, fail(invalidArgument, "ClusterClass %q has no worker class %q", class.Name, doc.Spec.Class)
	case doc.Spec.Replicas < 0 || int64(doc.Spec.Replicas) > a.switches.MaxNodes:
		return doc, fail(invalidArgument, "replicas must be from 0 to %d", a.switches.MaxNodes)
	case doc.Spec.AutoScaling.Min < 0 || doc.Spec.AutoScaling.Min > doc.Spec.AutoScaling.Max:
		return doc, fail(invalidArgument, "autoScaling.minCount must be from 0 to maxCount")
	}
	return doc, cmp.Or(a.checkName(name.Name), class.checkNames(doc.Spec.Overrides), a.refuseIfBusy(name.parent()))
}

func (a *API) createClassPool(r *http.Request) (any, *failure) {
	doc, f := a.decodeClassPool(r)
	if f != nil {
		return nil, f
	}
	c, existing, _ := a.findClassPool(doc.FullName)
	if existing != nil {
		return nil, fail(alreadyExists, "node pool %q already exists", doc.FullName.Name)
	}
	if i := named(c.topology.Variables, "nodePoolLabels"); i >= 0 && time.Since(c.created) < time.Duration(a.switches.NewClusterRace) {
		c.topology.Variables = append(c.topology.Variables, c.topology.Variables[i])
	}
	p := a.storeClassPool(c, doc)
	p.staleUntil = fromNow(a.switches.StaleReads)
	a.begin(&p.progress, "CREATING")
	return classPoolEnvelope{*a.classPoolNow(p)}, nil
}

func (a *API) getClassPool(r *http.Request) (any, *failure) {
	name := classClusterIn(r).ClassPool(r.PathValue("pool"))
	_, p, f := a.findClassPool(name)
	if f != nil {
		return nil, f
	}
	if doc := a.readClassPool(p); doc != nil {
		return classPoolEnvelope{*doc}, nil
	}
	return nil, poolNotFound(PoolName(name))
}

func (a *API) listClassPools(r *http.Request) (any, *failure) {
	c, f := a.findClassCluster(classClusterIn(r))
	if f != nil {
		return nil, f
	}
	var docs []*ClassPool
	for _, p := range a.classPools(c) {
		if doc := a.readClassPool(p); doc != nil {
			docs = append(docs, doc)
		}
	}
	if a.switches.ReversePools {
		slices.Reverse(docs)
	}
	return listReply(a, r, "nodepools", docs)
}

func (a *API) updateClassPool(r *http.Request) (any, *failure) {
	sent, f := a.decodeClassPool(r)
	c, p, missing := a.findClassPool(sent.FullName)
	if f = cmp.Or(f, missing); f != nil {
		return nil, f
	}
	if p.work == deleting {
		return nil, fail(failedPrecondition, "node pool %q is being deleted", p.name)
	}
	meta, f := replaceMeta(p.doc.Meta, sent.Meta)
	if f != nil {
		return nil, f
	}
	a.fillClassPool(c, &sent.Spec)
	next := sim.Clone(ClassPool{FullName: p.doc.FullName, Meta: meta, Spec: sent.Spec})
	if reflect.DeepEqual(next, sim.Clone(p.doc)) {
		return nil, fail(invalidArgument, "nothing to update")
	}
	if f := a.limitUpdate(p.doc, &next); f != nil {
		return nil, f
	}

	p.hiddenCount = a.machineCount(p, p.doc.Spec)
	p.before, p.doc = a.classPoolNow(p), next
	p.staleUntil, p.staleStatusUntil = fromNow(a.switches.StaleReads), fromNow(a.switches.StaleReady)
	stamp(&p.doc.Meta)
	resized := p.before.Spec
	resized.Replicas, resized.AutoScaling = next.Spec.Replicas, next.Spec.AutoScaling
	if !reflect.DeepEqual(resized, next.Spec) {
		a.begin(&p.progress, "UPDATING")
	} else if next.Spec.Replicas != p.before.Spec.Replicas {
		a.begin(&p.progress, "RESIZING")
	}
	return classPoolEnvelope{*a.classPoolAfterWrite(p)}, nil
}

func (a *API) deleteClassPool(r *http.Request) (any, *failure) {
	c, p, f := a.findClassPool(classClusterIn(r).ClassPool(r.PathValue("pool")))
	if f = cmp.Or(f, a.refuseIfBusy(classClusterIn(r))); f != nil {
		return nil, f
	}
	stays := func(other *classPool) bool { return other != p && other.work != deleting }
	if !slices.ContainsFunc(a.classPools(c), stays) && !a.switches.DeleteLastClassPool {
		return nil, fail(failedPrecondition, "a cluster needs at least one node pool")
	}
	if p.work != deleting || !a.working(&p.progress) {
		p.before, p.staleUntil, p.staleStatusUntil = a.classPoolNow(p), fromNow(a.switches.StaleReads), time.Time{}
		a.begin(&p.progress, deleting)
	}
	return map[string]string{"message": "node pool is being deleted"}, nil
}

// AddClassPool adds a ready pool to a ClusterClass cluster that exists.
func (a *API) AddClassPool(doc ClassPool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.storeClassPool(a.clusters[doc.FullName.parent()], sim.Clone(doc))
}

// ClassPool returns the server's copy of a pool of a ClusterClass cluster, never stale, or nil.
func (a *API) ClassPool(name ClassPoolName) *ClassPool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, p, f := a.findClassPool(name); f == nil {
		return a.classPoolNow(p)
	}
	return nil
}

// Autoscale has the scaler of a pool, if it is on, ask for that many nodes.
func (a *API) Autoscale(name ClassPoolName, count int) {
	a.EditClassPool(name, func(doc *ClassPool) {
		_, p, _ := a.findClassPool(name)
		p.hiddenCount = count
		a.scale(&doc.Spec, count)
	})
}

// EditClassPool is [API.EditPool] for a pool of a ClusterClass cluster.
func (a *API) EditClassPool(name ClassPoolName, edit func(*ClassPool)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	_, p, _ := a.findClassPool(name)
	was := sim.Clone(p.doc)
	edit(&p.doc)
	was.Status = p.doc.Status
	if !reflect.DeepEqual(sim.Clone(was), sim.Clone(p.doc)) { // A new status is no write.
		stamp(&p.doc.Meta)
	}
	p.force(p.doc.Status.Phase)
	p.doc.Status = PoolStatus{}
}
