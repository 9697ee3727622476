package tmc

import (
	"cmp"
	"net/http"
	"reflect"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

func clusterNotFound(name ClusterName) *failure {
	return fail(notFound, "cluster %q not found", name.Name)
}

func (a *API) createCluster(r *http.Request) (any, *failure) {
	var in clusterEnvelope
	if f := decode(r, &in); f != nil {
		return nil, f
	}
	name, spec := in.Cluster.FullName.ClusterName, in.Cluster.Spec
	kind, f := spec.kind()
	if f = cmp.Or(f, checkSpec(spec), a.checkNewCluster(name, spec.Group)); f != nil {
		return nil, f
	}
	if (kind == KindAttached) != (name.ManagementCluster == string(KindAttached) && name.Provisioner == string(KindAttached)) {
		return nil, fail(invalidArgument, `a cluster has no kind if, and only if, its management cluster and provisioner are "attached"`)
	}
	if kind != KindAttached && a.switches.ClassOnly {
		return nil, fail(failedPrecondition, "Only support to provision clusters using ClusterClass on TKG 2.1.0+")
	}
	var pools []Pool
	for _, first := range spec.takePools() {
		doc := Pool{FullName: name.Pool(first.Info.Name), Meta: Meta{Description: first.Info.Description}, Spec: first.Spec}
		if f := cmp.Or(a.checkPool(doc), checkCluster(&cluster{kind: kind}, doc)); f != nil {
			return nil, f
		}
		if slices.ContainsFunc(pools, func(other Pool) bool { return other.FullName == doc.FullName }) {
			return nil, fail(invalidArgument, "node pool %q is listed twice", first.Info.Name)
		}
		pools = append(pools, doc)
	}

	fillSpec(spec)
	c := a.startCluster(name, kind, in.Cluster.Meta, spec)
	for _, doc := range pools {
		p := a.store(c, doc)
		a.begin(&p.progress, "CREATING")
		p.staleUntil = c.staleUntil
		if a.switches.LatePools {
			p.staleUntil = c.due
		}
	}
	return clusterEnvelope{a.common(c, a.now(c))}, nil
}

func (a *API) checkNewCluster(name ClusterName, group string) *failure {
	if name.ManagementCluster == "" || name.Provisioner == "" {
		return fail(invalidArgument, "fullName is incomplete")
	}
	if c := a.findCluster(name); c != nil && c.kind != "" {
		return fail(alreadyExists, "cluster %q already exists", name.Name)
	}
	return cmp.Or(a.checkName(name.Name), a.checkProvisioner(name), a.checkGroup(group))
}

func (a *API) startCluster(name ClusterName, kind Kind, meta Meta, spec ClusterSpec) *cluster {
	c := a.addCluster(name, kind)
	c.doc.Meta, c.doc.Spec = a.newMeta("c", meta), spec
	c.staleUntil = fromNow(a.switches.StaleReads)
	if c.unconnected = kind == KindAttached; !c.unconnected {
		a.begin(&c.progress, "CREATING")
	}
	return c
}

func (a *API) getCluster(r *http.Request) (any, *failure) {
	name := clusterIn(r, "fullName")
	c := a.findCluster(name)
	v := a.readCluster(c)
	if v == nil {
		return nil, clusterNotFound(name)
	}
	return clusterEnvelope{a.common(c, v)}, nil
}

func (a *API) listClusters(r *http.Request) (any, *failure) {
	if a.switches.NoList {
		return nil, fail(unimplemented, "Method Not Allowed")
	}
	scope := clusterIn(r, "searchScope")
	scope.Name = r.URL.Query().Get("searchScope.name")
	var docs []Cluster
	for _, c := range a.allClusters() {
		if !scope.covers(c.doc.FullName.ClusterName) {
			continue
		}
		if v := a.readCluster(c); v != nil {
			docs = append(docs, a.common(c, v))
		}
	}
	return listReply(a, r, "clusters", docs)
}

func (a *API) updateCluster(r *http.Request) (any, *failure) {
	var in clusterEnvelope
	if f := decode(r, &in); f != nil {
		return nil, f
	}
	name, spec := in.Cluster.FullName.ClusterName, in.Cluster.Spec
	if name.Name != r.PathValue("cluster") {
		return nil, fail(invalidArgument, "fullName does not match the path")
	}
	c := a.findCluster(name)
	switch {
	case c == nil || c.kind == "":
		return nil, clusterNotFound(name)
	case c.kind == KindClass:
		return nil, fail(failedPrecondition, "a ClusterClass cluster is changed under tanzukubernetesclusters")
	}
	spec.takePools()
	fillSpec(spec)
	if f := cmp.Or(checkSpec(spec), checkFixed(c.doc.Spec, spec)); f != nil {
		return nil, f
	}
	if f := a.replaceCluster(c, in.Cluster.Meta, spec, Topology{}); f != nil {
		return nil, f
	}
	return clusterEnvelope{a.common(c, a.afterWrite(c))}, nil
}

// replaceCluster is the part of a PUT that both families share.
func (a *API) replaceCluster(c *cluster, sent Meta, spec ClusterSpec, topology Topology) *failure {
	meta, f := replaceMeta(c.doc.Meta, sent)
	if f = cmp.Or(a.checkGroup(spec.Group), a.refuseIfBusy(c.doc.FullName.ClusterName), f); f != nil {
		return f
	}
	if c.work == deleting {
		return fail(failedPrecondition, "cluster %q is being deleted", c.name)
	}
	before := a.now(c)
	next, topology := sim.Clone(Cluster{FullName: c.doc.FullName, Meta: meta, Spec: spec}), sim.Clone(topology)
	if reflect.DeepEqual(next, before.doc) && reflect.DeepEqual(topology, before.topology) {
		return fail(invalidArgument, "nothing to update")
	}
	if f := cmp.Or(a.limitUpdate(before.doc, &next), a.limitUpdate(before.topology, &topology)); f != nil {
		return f
	}
	if err := cmp.Or(sim.CheckUpgrade(before.doc.Spec.release().Version, next.Spec.release().Version, 2), sim.CheckUpgrade(before.topology.Version, topology.Version, 3)); err != nil {
		return fail(invalidArgument, "%s", err)
	}

	c.doc, c.topology, c.before = next, topology, before
	c.staleUntil, c.staleStatusUntil = fromNow(a.switches.StaleReads), fromNow(a.switches.StaleReady)
	stamp(&c.doc.Meta)
	if next.Spec.release().Version != before.doc.Spec.release().Version || topology.Version != before.topology.Version {
		a.begin(&c.progress, "UPGRADING")
	} else if !reflect.DeepEqual(topology, before.topology) {
		a.begin(&c.progress, "UPDATING")
	}
	return nil
}

func (a *API) deleteCluster(r *http.Request) (any, *failure) {
	name := clusterIn(r, "fullName")
	c := a.findCluster(name)
	if c == nil || c.kind == "" {
		return nil, clusterNotFound(name)
	}
	return a.startDelete(r, c)
}

func (a *API) startDelete(r *http.Request, c *cluster) (any, *failure) {
	name := c.doc.FullName.ClusterName
	switch r.URL.Query().Get("force") {
	case "true":
		delete(a.clusters, name)
		return map[string]string{"message": "cluster deleted"}, nil
	case "", "false":
	default:
		return nil, fail(invalidArgument, "force must be true or false")
	}
	if f := a.refuseIfBusy(name); f != nil {
		return nil, f
	}
	if c.work != deleting || !a.working(&c.progress) {
		c.before, c.staleUntil, c.staleStatusUntil = a.now(c), fromNow(a.switches.StaleReads), time.Time{}
		a.begin(&c.progress, deleting)
	}
	return map[string]string{"message": "cluster is being deleted"}, nil
}
