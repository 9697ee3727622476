package pf9

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// Versions are the role versions that every account starts with, from old to new.
var Versions = []string{"1.27.10-pmk.96", "1.27.10-pmk.104", "1.28.6-pmk.26", "1.28.6-pmk.40", "1.29.2-pmk.7"}

func versionParts(version string) (p [4]int) {
	_, _ = fmt.Sscanf(version, "%d.%d.%d-pmk.%d", &p[0], &p[1], &p[2], &p[3]) // An odd version is all zeros.
	return p
}

// offers returns the newest version of the next minor release, and of this one.
func (a *API) offers(have string) (minor, patch string) {
	for _, version := range a.versions[slices.Index(a.versions, have)+1:] {
		switch versionParts(version)[1] - versionParts(have)[1] {
		case 0:
			patch = version
		case 1:
			minor = version
		}
	}
	return minor, patch
}

// listVersions puts the newest in the middle, since the real order means nothing.
func (a *API) listVersions(*call) reply {
	var roles []Fields
	for i, version := range slices.Concat(a.versions[2:], a.versions[:2]) {
		p := versionParts(version)
		roles = append(roles, Fields{
			"uuid": fmt.Sprintf("401e0000-0000-4000-8000-%012d", i), "roleVersion": version, "addonsDetails": "", "metadata": "",
			"k8sMajorVersion": p[0], "k8sMinorVersion": p[1], "k8sPatchVersion": p[2], "pf9PatchVersion": p[3],
		})
	}
	return ok(Fields{"count": len(roles), "roles": roles})
}

func (a *API) listClusters(r *call) reply {
	all := []Fields{}
	for _, c := range slices.Clone(a.clusters) {
		if c.project == r.project && !time.Now().Before(c.listedAt) {
			all = append(all, a.read(c))
		}
	}
	return ok(all)
}

func (a *API) createCluster(r *call) reply {
	var body Fields
	if err := decode(r.Request, &body); err != nil {
		return refuse("%s", err)
	}
	row, err := newRow(body, a.versions)
	if err != nil {
		return refuse("%s", err)
	}
	if a.switches.UniqueNames && slices.ContainsFunc(a.clusters, func(c *cluster) bool { return c.project == r.project && c.name() == row["name"] }) {
		return fail(http.StatusConflict, "a cluster named %s exists", row["name"])
	}
	c := a.newCluster(r.project, row)
	c.listedAt = time.Now().Add(time.Duration(a.switches.ListLag))
	a.start(c, "creating", func() {}, func() {})
	c.task.progress, c.taskStatus = enter(working), "creating" // There is no old status to keep.
	if a.switches.LateAddons == 0 {
		a.addDefaults(c)
	}
	return ok(Fields{"uuid": c.id})
}

func (a *API) updateCluster(r *call) reply {
	c := r.cluster
	var body Fields
	if err := decode(r.Request, &body); err != nil {
		return refuse("%s", err)
	}
	if a.busy(c) {
		return a.refuseBusy(c)
	}
	changes, reachesNodes := Fields{}, false
	for key, value := range body {
		if !slices.Contains(putColumns, key) || slices.Contains(a.switches.IgnoredFields, key) {
			continue
		}
		var err error
		if changes[key], err = stored(key, value, columns()[key]); err != nil {
			return refuse("%s", err)
		}
		reachesNodes = reachesNodes || !slices.Contains([]string{"name", "tags", "certExpiryHrs"}, key)
	}
	maps.Copy(c.row, changes)
	if reachesNodes {
		a.start(c, "updating", func() {}, func() {})
	}
	return ok(Fields{})
}

func (a *API) deleteCluster(r *call) reply {
	c := r.cluster
	if (c.task.stage != idle && (c.task.phase == "creating" || c.task.phase == "deleting")) || a.holds(sim.Busy, c.name()) {
		return a.refuseBusy(c)
	}
	a.start(c, "deleting", func() {}, func() { a.drop(c) })
	return ok(Fields{})
}

func (a *API) upgrade(r *call) reply {
	c := r.cluster
	var body struct {
		Percent *float64 `json:"batchUpgradePercent"`
	}
	if err := decode(r.Request, &body); err != nil {
		return refuse("%s", err)
	}
	view, kind := a.view(c), r.URL.Query().Get("type")
	target, known := view[kind+"UpgradeRoleVersion"].(string)
	switch {
	case !known:
		return refuse("type must be minor or patch")
	case body.Percent != nil && (*body.Percent < 1 || *body.Percent > 100):
		return refuse("batchUpgradePercent must be from 1 to 100")
	case a.busy(c):
		return a.refuseBusy(c)
	case target == "":
		return refuse("no %s upgrade is available", kind)
	}
	a.start(c, "upgrading", func() {
		c.upgradingTo = target
		for _, n := range a.members(c) {
			n.Status = "converging"
		}
	}, func() {
		c.row["kubeRoleVersion"], c.upgradingTo = target, ""
		for _, n := range a.members(c) {
			a.converge(n)
		}
	})
	return ok(Fields{})
}
