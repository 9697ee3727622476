package tmc

import (
	"cmp"
	"maps"
	"net/http"
	"reflect"
	"slices"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

const defaultGroup = "default"

// Group is a cluster group.
type Group struct {
	FullName struct {
		Name  string `json:"name"`
		OrgID string `json:"orgId,omitempty"`
	} `json:"fullName"`
	Meta Meta `json:"meta"`
}

type groupEnvelope struct {
	Group Group `json:"clusterGroup"`
}

type group struct {
	doc Group
	// before is what a stale read shows; nil for a new group.
	before *Group
	progress
}

func (g *group) read() *Group {
	switch {
	case g == nil:
		return nil
	case g.stale():
		return g.before
	}
	return &g.doc
}

func groupNotFound(name string) *failure { return fail(notFound, "cluster group %q not found", name) }

// AddGroup adds a cluster group.
func (a *API) AddGroup(name string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.addGroup(name, Meta{})
}

func (a *API) addGroup(name string, meta Meta) *group {
	g := &group{doc: Group{Meta: a.newMeta("cg", meta)}}
	g.doc.FullName.Name, g.doc.FullName.OrgID = name, orgID
	a.groups[name] = g
	return g
}

// Group returns the server's copy of a cluster group, never stale, or nil.
func (a *API) Group(name string) *Group {
	a.mu.Lock()
	defer a.mu.Unlock()
	if g := a.groups[name]; g != nil {
		return new(sim.Clone(g.doc))
	}
	return nil
}

func (a *API) createGroup(r *http.Request) (any, *failure) {
	var in groupEnvelope
	f := decode(r, &in)
	name := in.Group.FullName.Name
	if f = cmp.Or(f, a.checkName(name)); f != nil {
		return nil, f
	}
	if a.groups[name] != nil {
		return nil, fail(alreadyExists, "cluster group %q already exists", name)
	}
	g := a.addGroup(name, in.Group.Meta)
	g.staleUntil = fromNow(a.switches.StaleReads)
	return groupEnvelope{g.doc}, nil
}

func (a *API) getGroup(r *http.Request) (any, *failure) {
	doc := a.groups[r.PathValue("group")].read()
	if doc == nil {
		return nil, groupNotFound(r.PathValue("group"))
	}
	return groupEnvelope{*doc}, nil
}

func (a *API) listGroups(r *http.Request) (any, *failure) {
	var docs []*Group
	for _, name := range slices.Sorted(maps.Keys(a.groups)) {
		if doc := a.groups[name].read(); doc != nil {
			docs = append(docs, doc)
		}
	}
	return listReply(a, r, "clusterGroups", docs)
}

func (a *API) updateGroup(r *http.Request) (any, *failure) {
	var in groupEnvelope
	if f := decode(r, &in); f != nil {
		return nil, f
	}
	name := r.PathValue("group")
	g := a.groups[name]
	if in.Group.FullName.Name != name {
		return nil, fail(invalidArgument, "fullName does not match the path")
	}
	if g == nil {
		return nil, groupNotFound(name)
	}
	meta, f := replaceMeta(g.doc.Meta, in.Group.Meta)
	if f != nil {
		return nil, f
	}
	if reflect.DeepEqual(sim.Clone(meta), sim.Clone(g.doc.Meta)) {
		return nil, fail(invalidArgument, "nothing to update")
	}
	g.before, g.staleUntil = new(g.doc), fromNow(a.switches.StaleReads)
	g.doc.Meta = meta
	stamp(&g.doc.Meta)
	return groupEnvelope{g.doc}, nil
}

func (a *API) deleteGroup(r *http.Request) (any, *failure) {
	name := r.PathValue("group")
	if a.groups[name] == nil {
		return nil, groupNotFound(name)
	}
	for _, c := range a.allClusters() {
		if c.doc.Spec.Group != name {
			continue
		}
		if !a.switches.DeleteFullGroup {
			return nil, fail(failedPrecondition, "cluster group %q still holds cluster %q", name, c.name)
		}
		c.doc.Spec.Group = defaultGroup
	}
	delete(a.groups, name)
	return map[string]string{"message": "cluster group deleted"}, nil
}

func (a *API) checkGroup(name string) *failure {
	if name == "" {
		return fail(invalidArgument, "clusterGroupName is required")
	}
	if a.switches.RequireGroup && a.groups[name] == nil {
		return groupNotFound(name)
	}
	return nil
}
