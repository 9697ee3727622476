package tmc

import (
	"maps"
	"net/http"
	"slices"
)

type namedDoc struct {
	FullName struct {
		Name string `json:"name"`
	} `json:"fullName"`
}

func namedDocs(names []string) (docs []*namedDoc) {
	for _, name := range names {
		doc := &namedDoc{}
		doc.FullName.Name = name
		docs = append(docs, doc)
	}
	return docs
}

func (a *API) listManagementClusters(r *http.Request) (any, *failure) {
	return listReply(a, r, "managementClusters", namedDocs(slices.Sorted(maps.Keys(a.switches.Provisioners))))
}

func (a *API) listProvisioners(r *http.Request) (any, *failure) {
	return listReply(a, r, "provisioners", namedDocs(a.switches.Provisioners[r.PathValue("management")]))
}

func (a *API) checkProvisioner(name ClusterName) *failure {
	known := a.switches.Provisioners
	if len(known) == 0 || name.ManagementCluster == string(KindAttached) || slices.Contains(known[name.ManagementCluster], name.Provisioner) {
		return nil
	}
	return fail(notFound, "provisioner %q of management cluster %q not found", name.Provisioner, name.ManagementCluster)
}
