package tmc

import (
	"net/http"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// Kind is what a cluster runs on.
type Kind string

// The kinds of cluster.
const (
	KindServiceVsphere Kind = "tkgServiceVsphere"
	KindVsphere        Kind = "tkgVsphere"
	KindAWS            Kind = "tkgAws"
	KindAttached       Kind = "attached"
)

// Demo is the cluster that the command starts with.
var Demo = ClusterName{ManagementCluster: "supervisor-1", Provisioner: "team-a", Name: "demo"}

type cluster struct {
	uid   string
	kind  Kind // empty while only accepted pools refer to it
	pools map[string]*pool
}

// Seed adds what the command starts with.
func (a *API) Seed() { a.AddCluster(Demo, KindServiceVsphere) }

// AddCluster adds a ready cluster with no pools.
func (a *API) AddCluster(name ClusterName, kind Kind) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.addCluster(name, kind)
}

func (a *API) addCluster(name ClusterName, kind Kind) *cluster {
	a.clusters[name] = &cluster{uid: a.newUID("c"), kind: kind, pools: map[string]*pool{}}
	return a.clusters[name]
}

func (a *API) getCluster(r *http.Request) (any, *failure) {
	name := clusterIn(r, "fullName")
	c := a.clusters[name]
	if c == nil || c.kind == "" {
		return nil, fail(notFound, "cluster %q not found", name.Name)
	}
	status := map[string]string{"phase": "READY", "health": "HEALTHY", "type": "PROVISIONED"}
	if c.kind == KindAttached {
		status["type"] = "ATTACHED"
	}
	if a.refuseIfBusy(name) != nil {
		status["phase"] = "UPGRADING"
	}
	return map[string]any{"cluster": map[string]any{"fullName": name, "meta": Meta{UID: c.uid}, "status": status}}, nil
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
