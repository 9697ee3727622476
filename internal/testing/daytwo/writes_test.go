package daytwo_test

import (
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simec2 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
	simpf9 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/pf9"
)

// write is what an accepted request did to a resource's object or its stand-in.
type write string

const (
	created write = "create"
	updated write = "update"
	deleted write = "delete"

	ofStandIn            = " stand-in"
	standInCreated write = created + ofStandIn
	standInDeleted write = deleted + ofStandIn
)

var rotation = []write{standInCreated, deleted, created, standInDeleted}

func (e *estate) learnNames() {
	for _, r := range e.resources {
		e.owners[r.name], e.owners[r.standIn()] = r, r
		if slices.Contains(numbered, r.kind) {
			for _, o := range r.find(e.World, r.name) {
				e.owners[o.uid] = r
			}
		}
	}
}

var word = regexp.MustCompile(`[\w-]+`)

// firstNamed finds the first name or ID of ours in a text, on one system or on any.
func (e *estate) firstNamed(text, system string) (owner *resource, name string) {
	for _, name := range word.FindAllString(text, -1) {
		if owner := e.owners[name]; owner != nil && (system == "" || system == owner.system) {
			return owner, name
		}
	}
	return nil, ""
}

func (e *estate) subjectOf(request sim.Request) (owner *resource, name string) {
	return e.firstNamed(request.Path+" "+string(request.Body), request.System)
}

// writes gives what the last command has done to each resource, in order. An update of several requests counts once.
func (e *estate) writes() map[*resource][]write {
	e.learnNames()
	all := map[*resource][]write{}
	for _, request := range e.Requests().Writes() {
		r, name := e.subjectOf(request)
		w := classify(request)
		if r == nil || w == "" {
			continue
		}
		if name == r.standIn() {
			w += ofStandIn
		}
		if w == created && r.kind == tmcClassCluster && path.Base(request.Path) == "nodepools" {
			w = updated
		}
		if n := len(all[r]); n > 0 && w == updated && (all[r][n-1] == updated || (all[r][n-1] == created && slices.Contains(madeInSteps, r.kind))) {
			continue
		}
		all[r] = append(all[r], w)
	}
	return all
}

// classify gives "" for a request that changed nothing, and for the labels with which a ROSA pool's delete or successor is announced.
func classify(r sim.Request) write {
	switch {
	case r.Status >= http.StatusMultipleChoices, r.Query["dryRun"] != "", r.Method == http.MethodPatch && strings.Contains(string(r.Body), "fleetpool-deleting"),
		r.Method == http.MethodPatch && strings.Contains(string(r.Body), marks.Trigger):
		return ""
	case r.System == simec2.System:
		return map[string]write{
			"CreateFleet": created, "ModifyFleet": updated, "CreateTags": updated, "DeleteTags": updated, "DeleteFleets": deleted,
		}[simec2.Calls(sim.Requests{r})[0]["Action"]]
	case r.Method == http.MethodDelete && (r.System != simpf9.System || path.Base(path.Dir(r.Path)) == "clusters"):
		return deleted
	case r.Method == http.MethodPatch && r.Status == http.StatusCreated,
		r.Method == http.MethodPost && slices.Contains([]string{"clustergroups", "clusters", "tanzukubernetesclusters", "nodepools", "node_pools", "machine_pools"}, path.Base(r.Path)):
		return created
	}
	return updated
}

// wrote checks all that the last command did to each resource.
func (e *estate) wrote(g group, want ...write) {
	e.t.Helper()
	all := e.writes()
	for _, r := range g {
		assert.Equal(e.t, want, all[r], "the writes to %s", r)
	}
}

// wroteNothing also allows no label ahead of a delete.
func (e *estate) wroteNothing(g group) {
	e.t.Helper()
	e.wrote(g)
	for _, request := range e.Requests().Calls(http.MethodPatch) {
		if r, _ := e.firstNamed(request.Path, request.System); slices.Contains(g, r) && request.Query["dryRun"] == "" {
			assert.GreaterOrEqual(e.t, request.Status, http.StatusMultipleChoices, "%s got %s", r, request.Body)
		}
	}
}

// wasForbidden reports whether the last command has had a 403 for a write to the resource.
func (e *estate) wasForbidden(r *resource) bool {
	return slices.ContainsFunc(e.Requests().Writes(), func(request sim.Request) bool {
		owner, _ := e.subjectOf(request)
		return owner == r && request.Status == http.StatusForbidden
	})
}

// await blocks until something holds of each resource, to act at a known point of a running command.
func (e *estate) await(g group, what string, holds func(*resource) bool) {
	e.t.Helper()
	limit := time.Now().Add(2 * time.Minute)
	for _, r := range g {
		for !holds(r) {
			require.True(e.t, time.Now().Before(limit), "waiting for %s of %s", what, r)
			time.Sleep(50 * time.Millisecond)
		}
	}
}

func (e *estate) awaitWrite(g group, w write) {
	e.t.Helper()
	e.await(g, "the "+string(w), func(r *resource) bool { return slices.Contains(e.writes()[r], w) })
}
