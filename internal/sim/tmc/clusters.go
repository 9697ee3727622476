package tmc

import (
	"cmp"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

const orgID = "sim-org"

// Kind is what a cluster runs on.
type Kind string

// The kinds of cluster.
const (
	KindServiceVsphere Kind = "tkgServiceVsphere"
	KindVsphere        Kind = "tkgVsphere"
	KindAWS            Kind = "tkgAws"
	KindAttached       Kind = "attached"
	KindClass          Kind = "clusterClass"
)

// Demo is the cluster that the command starts with.
var Demo = ClusterName{ManagementCluster: "supervisor-1", Provisioner: "team-a", Name: "demo"}

// cluster is a stored cluster of either family.
type cluster struct {
	kind Kind // empty while only accepted pools refer to it
	doc  Cluster
	// topology is set for [KindClass].
	topology Topology
	// before is what a stale read shows; nil for a new cluster.
	before *view
	progress
	created time.Time
	// unconnected is an attached cluster whose agent has not called yet.
	unconnected bool
	pools       map[string]*pool
	classPools  map[string]*classPool
}

// view is a cluster at one moment, from which either route's document is made.
type view struct {
	doc      Cluster
	topology Topology
	status   PoolStatus
	// running is the Kubernetes version in the status.
	running string
}

// Seed adds what the command starts with.
func (a *API) Seed() {
	a.AddGroup(defaultGroup)
	a.AddCluster(Demo, KindServiceVsphere)
}

// AddCluster adds a ready cluster, an hour old, with a whole spec. Only one of
// [KindClass] has a pool, called "first", since it cannot be without.
func (a *API) AddCluster(name ClusterName, kind Kind) {
	a.mu.Lock()
	defer a.mu.Unlock()
	c := a.addCluster(name, kind)
	c.doc.Spec = sampleSpec(kind)
	c.created = c.created.Add(-time.Hour)
	c.doc.Meta.CreationTime = c.created.UTC().Format(time.RFC3339)
	c.doc.Meta.UpdateTime = c.doc.Meta.CreationTime
	if kind == KindClass {
		c.topology = sampleTopology()
		a.fillTopology(&c.topology)
		a.storeClassPool(c, ClassPool{FullName: name.ClassPool("first"), Spec: ClassPoolSpec{Class: "node-pool", Replicas: 1}})
	}
}

func (a *API) addCluster(name ClusterName, kind Kind) *cluster {
	a.clusters[name] = &cluster{
		kind:       kind,
		doc:        Cluster{FullName: FullClusterName{ClusterName: name, OrgID: orgID}, Meta: a.newMeta("c", Meta{})},
		progress:   progress{name: name.Name},
		created:    time.Now(),
		pools:      map[string]*pool{},
		classPools: map[string]*classPool{},
	}
	return a.clusters[name]
}

// findCluster returns a cluster that exists, and drops one whose delete has finished.
func (a *API) findCluster(name ClusterName) *cluster {
	if c := a.clusters[name]; c != nil && a.gone(&c.progress) {
		delete(a.clusters, name)
	}
	return a.clusters[name]
}

// allClusters returns them in the order of their creation.
func (a *API) allClusters() []*cluster {
	var all []*cluster
	for name := range a.clusters {
		if c := a.findCluster(name); c != nil && c.kind != "" {
			all = append(all, c)
		}
	}
	slices.SortFunc(all, func(a, b *cluster) int { return cmp.Compare(a.doc.Meta.UID, b.doc.Meta.UID) })
	return all
}

// now is the cluster as it really is.
func (a *API) now(c *cluster) *view {
	v := &view{doc: sim.Clone(c.doc), topology: sim.Clone(c.topology), status: a.status(&c.progress)}
	v.running = cmp.Or(v.topology.Version, v.doc.Spec.release().Version, "v1.30.0")
	switch {
	case c.work == deleting:
	case c.unconnected:
		v.status = PoolStatus{Phase: "PENDING"}
	case a.refuseIfBusy(c.doc.FullName.ClusterName) != nil:
		v.status = PoolStatus{Phase: "UPGRADING"}
	}
	return v
}

// afterWrite is the cluster as a write's reply or an up-to-date read shows it.
func (a *API) afterWrite(c *cluster) *view {
	v := a.now(c)
	if time.Now().Before(c.staleStatusUntil) {
		v.status, v.running = c.before.status, c.before.running
	}
	return v
}

// readCluster is the cluster as a read shows it, which may be not at all.
func (a *API) readCluster(c *cluster) *view {
	switch {
	case c == nil || c.kind == "":
		return nil
	case c.stale():
		return c.before
	}
	return a.afterWrite(c)
}

// common is the document on the route that clusters of both families answer on.
func (a *API) common(c *cluster, v *view) Cluster {
	doc := sim.Clone(v.doc)
	if c.kind == KindClass && a.switches.ClassShowsKind {
		doc.Spec.ServiceVsphere = sampleSpec(KindServiceVsphere).ServiceVsphere
	}
	if kind := doc.Spec.ServiceVsphere; kind != nil && kind.Settings.Storage == nil && a.switches.EchoEmptyStorage {
		kind.Settings.Storage = &Storage{}
	}
	if a.switches.SortLists {
		sortSpec(doc.Spec)
	}

	s := &doc.Status
	s.Phase, s.Details.Message = v.status.Phase, v.status.Conditions["Ready"].Message
	switch c.kind {
	case KindAttached:
		s.Type, s.InstallerLink = "ATTACHED", a.installerLink(c)
		s.Phase = strings.Replace(s.Phase, deleting, "DETACHING", 1)
	case KindAWS:
		s.Type, s.Infrastructure, s.Region = "TANZU_KUBERNETES_GRID", "AWS_EC2", doc.Spec.AWS.Distribution.Region
	case KindVsphere:
		s.Type, s.Infrastructure = "TANZU_KUBERNETES_GRID", "VMWARE_VSPHERE"
	default:
		s.Type, s.Infrastructure = "TANZU_KUBERNETES_GRID_SERVICE", "VMWARE_VSPHERE"
	}
	s.Provider.Type = "VMWARE_" + s.Type
	if c.kind == KindAttached {
		s.Provider.Type = "KUBERNETES_PROVIDER_UNSPECIFIED"
	}
	switch s.Phase {
	case "UPDATING": // This route has no such phase.
		s.Phase = phaseReady
	case phaseReady, "UPGRADING":
	default:
		return doc
	}
	s.Health, s.NodeCount = cmp.Or(a.switches.Health, "HEALTHY"), strconv.Itoa(c.nodeCount())
	s.Version = v.running
	if c.kind != KindAttached {
		s.Provider.Version = s.Version
	}
	return doc
}

func (c *cluster) nodeCount() int {
	total := max(c.topology.ControlPlane.Replicas, 1)
	for _, p := range c.pools {
		count, _ := strconv.Atoi(p.doc.Spec.Count) // It was checked when it was written.
		total += count
	}
	for _, p := range c.classPools {
		total += p.doc.Spec.Replicas
	}
	return total
}

// Cluster returns the server's copy of a cluster of either family, never stale, or nil.
func (a *API) Cluster(name ClusterName) *Cluster {
	a.mu.Lock()
	defer a.mu.Unlock()
	if c := a.findCluster(name); c != nil && c.kind != "" {
		return new(a.common(c, a.now(c)))
	}
	return nil
}

// EditCluster changes a cluster as someone else would. A phase set in its status stands, as for [API.EditPool].
func (a *API) EditCluster(name ClusterName, edit func(*Cluster)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	c := a.findCluster(name)
	was := sim.Clone(c.doc)
	edit(&c.doc)
	was.Status = c.doc.Status
	if !reflect.DeepEqual(sim.Clone(was), sim.Clone(c.doc)) { // A new status is no write.
		stamp(&c.doc.Meta)
	}
	c.force(c.doc.Status.Phase)
	c.doc.Status = ClusterStatus{}
}

func (a *API) refuseIfBusy(name ClusterName) *failure {
	if !a.server.Holds(sim.Busy, System, name.Name, time.Now()) {
		return nil
	}
	if a.switches.BusyAsConflict {
		return fail(aborted, "cluster %q is upgrading", name.Name)
	}
	return fail(failedPrecondition, "cluster %q is upgrading", name.Name)
}

// clusterIn reads a cluster's name from the path and a query prefix.
func clusterIn(r *http.Request, prefix string) ClusterName {
	q := r.URL.Query()
	return ClusterName{ManagementCluster: q.Get(prefix + ".managementClusterName"), Provisioner: q.Get(prefix + ".provisionerName"), Name: r.PathValue("cluster")}
}
