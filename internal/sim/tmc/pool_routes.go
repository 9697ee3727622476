package tmc

import (
	"cmp"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

func poolIn(r *http.Request) PoolName { return clusterIn(r, "fullName").Pool(r.PathValue("pool")) }

func poolNotFound(name PoolName) *failure {
	return fail(notFound, "Node Pool Not Found: %s", name.Name)
}

func (a *API) createPool(r *http.Request) (any, *failure) {
	var in poolEnvelope
	if f := decode(r, &in); f != nil {
		return nil, f
	}
	doc, name := in.Pool, in.Pool.FullName
	if name.Cluster != r.PathValue("cluster") {
		return nil, fail(invalidArgument, "fullName.clusterName does not match the path")
	}
	if f := cmp.Or(a.checkPool(doc), a.refuseIfBusy(name.parent())); f != nil {
		return nil, f
	}
	c := a.findCluster(name.parent())
	misfit := checkCluster(c, doc)
	if misfit != nil && !a.switches.AcceptBadCluster {
		return nil, misfit
	}
	if p := a.find(name); p != nil && (p.work != deleting || !a.switches.ReuseDeletingName) {
		return nil, fail(alreadyExists, "node pool %q already exists", name.Name)
	}

	work := "CREATING"
	if c == nil {
		c, work = a.addCluster(name.parent(), ""), "WAITING"
	}
	if kind := doc.Spec.ServiceVsphere; kind != nil && a.switches.NoFailureDomains {
		kind.FailureDomain = ""
	}
	p := a.store(c, doc)
	p.staleUntil = fromNow(a.switches.StaleReads)
	a.begin(&p.progress, work)
	if misfit != nil {
		p.failure = misfit.message
	}
	return poolEnvelope{a.reply(p)}, nil
}

func (a *API) getPool(r *http.Request) (any, *failure) {
	doc, ok := a.read(a.find(poolIn(r)))
	if !ok {
		return nil, poolNotFound(poolIn(r))
	}
	return poolEnvelope{doc}, nil
}

func (a *API) listPools(r *http.Request) (any, *failure) {
	if a.switches.NoList {
		return nil, fail(unimplemented, "Method Not Allowed")
	}
	scope := clusterIn(r, "searchScope")
	var pools []*pool
	for name, c := range a.clusters {
		if !scope.covers(name) {
			continue
		}
		for poolName := range c.pools {
			if p := a.find(name.Pool(poolName)); p != nil && (p.before != nil || time.Now().After(p.staleUntil)) {
				pools = append(pools, p)
			}
		}
	}
	slices.SortFunc(pools, func(a, b *pool) int { return cmp.Compare(a.doc.Meta.UID, b.doc.Meta.UID) })

	from, to, total, f := a.page(r, len(pools))
	var reply struct {
		Pools []Pool `json:"nodepools,omitempty"`
		Total string `json:"totalCount,omitempty"`
	}
	reply.Total = total
	for _, p := range pools[from:to] {
		doc, _ := a.read(p)
		reply.Pools = append(reply.Pools, doc)
	}
	return reply, f
}

// page works out the slice of a list of n items that a request asks for.
func (a *API) page(r *http.Request, n int) (from, to int, total string, f *failure) {
	q := r.URL.Query()
	offset, offsetErr := strconv.Atoi(cmp.Or(q.Get("pagination.offset"), "0"))
	size, sizeErr := strconv.Atoi(cmp.Or(q.Get("pagination.size"), "20"))
	if offsetErr != nil || sizeErr != nil || offset < 0 || size < 1 {
		return 0, 0, "", fail(invalidArgument, "pagination.offset and pagination.size must be whole numbers")
	}
	if q.Get("includeTotalCount") == "true" && !a.switches.NoTotalCount && n > 0 {
		total = strconv.Itoa(n)
	}
	from = min(offset, n)
	return from, min(from+min(size, max(a.switches.PageSize, 1)), n), total, nil
}

func (a *API) updatePool(r *http.Request) (any, *failure) {
	var in poolEnvelope
	if f := decode(r, &in); f != nil {
		return nil, f
	}
	name := in.Pool.FullName
	if name.Cluster != r.PathValue("cluster") || name.Name != r.PathValue("pool") {
		return nil, fail(invalidArgument, "fullName does not match the path")
	}
	p := a.find(name)
	if p == nil {
		return nil, poolNotFound(name)
	}
	if f := cmp.Or(a.checkPool(in.Pool), checkCluster(a.clusters[name.parent()], in.Pool), a.refuseIfBusy(name.parent())); f != nil {
		return nil, f
	}
	if p.work == deleting {
		return nil, fail(failedPrecondition, "node pool %q is being deleted", name.Name)
	}
	if version := in.Pool.Meta.ResourceVersion; version != "" && version != p.doc.Meta.ResourceVersion {
		return nil, fail(aborted, "the object has been modified; read it again")
	}

	// A PUT replaces: whatever it leaves out is lost.
	next := p.doc
	next.Spec = in.Pool.Spec
	next.Meta.Description, next.Meta.Labels, next.Meta.Annotations = in.Pool.Meta.Description, in.Pool.Meta.Labels, in.Pool.Meta.Annotations
	fillDefaults(&next.Spec)
	if next = sim.Clone(next); reflect.DeepEqual(next, sim.Clone(p.doc)) {
		return nil, fail(invalidArgument, "nothing to update")
	}
	if f := a.limitUpdate(p.doc, &next); f != nil {
		return nil, f
	}

	before := a.truth(p)
	p.doc, p.before = next, &before
	p.staleUntil, p.staleStatusUntil = fromNow(a.switches.StaleReads), fromNow(a.switches.StaleReady)
	stamp(&p.doc.Meta)
	resized := sim.Clone(before.Spec)
	resized.Count = next.Spec.Count
	if !reflect.DeepEqual(resized, next.Spec) {
		a.begin(&p.progress, "UPGRADING")
	} else if next.Spec.Count != before.Spec.Count {
		a.begin(&p.progress, "RESIZING")
	}
	return poolEnvelope{a.reply(p)}, nil
}

func (a *API) deletePool(r *http.Request) (any, *failure) {
	name := poolIn(r)
	p := a.find(name)
	if p == nil {
		return nil, poolNotFound(name)
	}
	if f := a.refuseIfBusy(name.parent()); f != nil {
		return nil, f
	}
	if a.switches.KeepLastPool && len(a.clusters[name.parent()].pools) == 1 {
		return nil, fail(failedPrecondition, "a cluster needs at least one node pool")
	}
	if p.work != deleting || !a.working(&p.progress) {
		p.before, p.staleUntil, p.staleStatusUntil = new(a.truth(p)), fromNow(a.switches.StaleReads), time.Time{}
		a.begin(&p.progress, deleting)
	}
	return map[string]string{"message": "node pool is being deleted"}, nil
}
