package claudie

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/claudie"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
)

const (
	stateDone     = "DONE"
	stateError    = "ERROR"
	stateWatching = "WATCHING_FOR_CHANGES"
)

// healthOf judges one read of a manifest, with its Warning Events if they were read.
func healthOf(m *api.InputManifest, events warnings, now time.Time) health.Health {
	n := noteOn(m)
	h := statusHealth(m, n.unstarted(m))
	if h.State != health.Ready {
		return h
	}
	if standing := events.since(events.before(n.Time)).unanswered(m); len(standing) > 0 && !n.revertsToBuilt(m) {
		return health.Health{State: health.Down, Reason: errStandingWarning.Error() + ": " + standing[len(standing)-1].Message}
	}
	h.MayBeStale = !n.provesBuilt(m, now)
	return h
}

// statusHealth judges the status, given the clusters that must cause work and have shown none.
func statusHealth(m *api.InputManifest, unstarted []string) health.Health {
	switch {
	case m.Metadata.DeletionTimestamp != "":
		return health.Health{State: health.Deleting, Reason: describe(m)}
	case showsFailure(m.Status):
		return health.Failure(describe(m))
	case !isIdle(m):
		return health.Health{State: health.Working, Reason: describe(m)}
	case len(unstarted) > 0:
		return health.Health{State: health.Working, Reason: describe(m) + "; no work has shown since the change to " + strings.Join(unstarted, ", ")}
	}
	return health.Health{State: health.Ready}
}

// isBusy counts a state that it does not know as work.
func isBusy(status api.ManifestStatus) bool {
	for _, cluster := range status.Clusters {
		if !atRest(cluster.State) {
			return true
		}
	}
	return !atRest(status.State)
}

func atRest(state string) bool {
	return state == "" || state == stateDone || state == stateError || strings.HasPrefix(state, stateWatching)
}

// isIdle reports whether the spec's clusters, and no others, are done.
func isIdle(m *api.InputManifest) bool {
	if state := m.Status.State; (state != stateDone && state != stateWatching) || len(m.Status.Clusters) != len(m.Clusters()) {
		return false
	}
	return !slices.ContainsFunc(m.Clusters(), func(c api.Cluster) bool { return m.Status.Clusters[c.Name].State != stateDone })
}

// showsFailure includes the text that stands in for the state while a Secret is missing.
func showsFailure(status api.ManifestStatus) bool {
	for _, cluster := range status.Clusters {
		if cluster.State == stateError {
			return true
		}
	}
	return status.State == stateError || strings.HasPrefix(status.State, stateWatching+" (")
}

// describe puts the state and each cluster's phase and message on one line.
func describe(m *api.InputManifest) string {
	if m.Status.State == "" && len(m.Status.Clusters) == 0 {
		return "no status yet; check that Claudie's operator runs and watches this namespace"
	}
	parts := []string{"state " + cmp.Or(m.Status.State, "unset")}
	for _, name := range slices.Sorted(maps.Keys(m.Status.Clusters)) {
		cluster := m.Status.Clusters[name]
		part := fmt.Sprintf("cluster %s is %s in phase %s", name, cluster.State, cmp.Or(cluster.Phase, "unset"))
		if cluster.Message != "" {
			part += ": " + cluster.Message
		}
		parts = append(parts, part)
	}
	for _, cluster := range m.Clusters() {
		if _, reported := m.Status.Clusters[cluster.Name]; !reported {
			parts = append(parts, fmt.Sprintf("cluster %s has not started", cluster.Name))
		}
	}
	return strings.Join(strings.Fields(strings.Join(parts, "; ")), " ")
}
