package tmc

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

func classClusterIn(r *http.Request) ClusterName {
	return ClusterName{ManagementCluster: r.PathValue("management"), Provisioner: r.PathValue("provisioner"), Name: r.PathValue("cluster")}
}

func (a *API) findClassCluster(name ClusterName) (*cluster, *failure) {
	if c := a.findCluster(name); c != nil && c.kind == KindClass {
		return c, nil
	}
	return nil, clusterNotFound(name)
}

func (v *view) classDoc() ClassCluster {
	doc := ClassCluster{FullName: v.doc.FullName, Meta: v.doc.Meta, Status: v.status}
	doc.Spec.Group, doc.Spec.Proxy, doc.Spec.Registry = v.doc.Spec.Group, v.doc.Spec.Proxy, v.doc.Spec.Registry
	doc.Spec.Managed, doc.Spec.Topology = true, sim.Clone(v.topology)
	return doc
}

func (a *API) classReply(v *view) classClusterEnvelope {
	doc := v.classDoc()
	for i, variable := range doc.Spec.Topology.Variables {
		if slices.Contains(a.switches.BlankVariables, variable.Name) {
			doc.Spec.Topology.Variables[i].Value = ""
		}
	}
	return classClusterEnvelope{doc}
}

// decodeClassCluster reads a POST or PUT, and fills in the topology.
func (a *API) decodeClassCluster(r *http.Request) (ClassCluster, ClusterSpec, *failure) {
	var in classClusterEnvelope
	f := decode(r, &in)
	doc, path := in.Cluster, classClusterIn(r)
	path.Name = cmp.Or(path.Name, doc.FullName.Name)
	if f == nil && doc.FullName.ClusterName != path {
		f = fail(invalidArgument, "fullName does not match the path")
	}
	f = cmp.Or(f, a.checkTopology(doc.Spec.Topology))
	a.fillTopology(&doc.Spec.Topology)
	return doc, ClusterSpec{Group: doc.Spec.Group, Proxy: doc.Spec.Proxy, Registry: doc.Spec.Registry}, f
}

func (a *API) createClassCluster(r *http.Request) (any, *failure) {
	doc, spec, f := a.decodeClassCluster(r)
	if f = cmp.Or(f, a.checkNewCluster(doc.FullName.ClusterName, spec.Group)); f != nil {
		return nil, f
	}
	c := a.startCluster(doc.FullName.ClusterName, KindClass, doc.Meta, spec)
	c.topology = doc.Spec.Topology
	return a.classReply(a.now(c)), nil
}

func (a *API) getClassCluster(r *http.Request) (any, *failure) {
	c, _ := a.findClassCluster(classClusterIn(r))
	v := a.readCluster(c)
	if v == nil {
		return nil, clusterNotFound(classClusterIn(r))
	}
	return a.classReply(v), nil
}

func (a *API) updateClassCluster(r *http.Request) (any, *failure) {
	doc, spec, f := a.decodeClassCluster(r)
	c, missing := a.findClassCluster(classClusterIn(r))
	if f = cmp.Or(missing, f); f != nil {
		return nil, f
	}
	if f := a.replaceCluster(c, doc.Meta, spec, doc.Spec.Topology); f != nil {
		return nil, f
	}
	return a.classReply(a.afterWrite(c)), nil
}

func (a *API) deleteClassCluster(r *http.Request) (any, *failure) {
	c, f := a.findClassCluster(classClusterIn(r))
	if f != nil {
		return nil, f
	}
	return a.startDelete(r, c)
}

// ClassCluster returns the server's copy of a ClusterClass cluster, never stale, or nil.
func (a *API) ClassCluster(name ClusterName) *ClassCluster {
	a.mu.Lock()
	defer a.mu.Unlock()
	if c, f := a.findClassCluster(name); f == nil {
		return new(a.now(c).classDoc())
	}
	return nil
}

// EditTopology changes a ClusterClass cluster as someone else would.
func (a *API) EditTopology(name ClusterName, edit func(*Topology)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	c := a.findCluster(name)
	edit(&c.topology)
	stamp(&c.doc.Meta)
	c.force("")
}
