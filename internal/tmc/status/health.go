// Package status judges the health of TMC's pools and clusters.
package status

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
)

// StaleLimit is how long TMC may go on showing what was true before a write.
const StaleLimit = 15 * time.Second

// Reading is what one read says about a pool or a cluster.
type Reading struct {
	Meta  api.Meta
	Phase api.Phase
	// Text reads like "ERROR (quota exceeded)".
	Text string
	// Health has no size, because the API does not count a pool's running nodes.
	Health health.Health
}

// Of judges by the phase, which is all that a pool has, or a ClusterClass cluster on its own route.
func Of(meta api.Meta, s api.PoolStatus, now time.Time) Reading {
	r := judge(meta, s.Phase, explained(phaseName(s.Phase), reason(s.Conditions)))
	r.Health.MayBeStale = !s.Phase.Busy() && mayPredateUpdate(meta, s.Conditions, now)
	return r
}

// OfCluster judges a cluster by its phase and then by TMC's verdict on its nodes and components.
func OfCluster(cluster *api.Cluster, now time.Time) Reading {
	s := cluster.Status
	text, why := phaseName(s.Phase), reason(s.Conditions)
	sick := s.Phase == api.PhaseReady && s.Health != api.Healthy
	if sick {
		text += ", health " + cmp.Or(string(s.Health), "not reported")
	}
	if sick || s.Phase.Failed() {
		why = cmp.Or(why, s.HealthDetails.Message)
	}
	r := judge(cluster.Meta, s.Phase, explained(text, why))
	if sick {
		r.Health = health.Health{State: stateOfVerdict(s.Health), Reason: "phase " + r.Text}
	}
	// Only another version sets such a cluster to work.
	tkg := cluster.Spec.TKG()
	mayUpgrade := tkg != nil && tkg.Distribution.Version != s.ServerVersion
	r.Health.MayBeStale = mayUpgrade && !s.Phase.Busy() && mayPredateUpdate(cluster.Meta, s.Conditions, now)
	return r
}

func judge(meta api.Meta, phase api.Phase, text string) Reading {
	h := health.Health{State: health.Working, Reason: "phase " + text}
	switch {
	case phase.Leaving():
		h.State = health.Deleting
	case phase.Failed():
		h = health.Failure(h.Reason)
	case phase == api.PhaseWarning:
		h.State = health.Degraded
	case phase == api.PhaseReady:
		h = health.Health{State: health.Ready}
	}
	return Reading{Meta: meta, Phase: phase, Text: text, Health: h}
}

// stateOfVerdict gives no failure: a cluster that has just come up may be unhealthy for a while.
func stateOfVerdict(verdict api.Health) health.State {
	switch verdict {
	case api.Warning:
		return health.Degraded
	case api.Unhealthy, api.Disconnected:
		return health.Down
	default:
		return health.Working
	}
}

// mayPredateUpdate reports whether the object was updated a moment ago, and its Ready condition has not changed since.
func mayPredateUpdate(meta api.Meta, conditions map[string]api.Condition, now time.Time) bool {
	updated := timeOf(meta.UpdateTime)
	return updated.After(timeOf(meta.CreationTime)) && now.Sub(updated) < StaleLimit && !timeOf(conditions["Ready"].LastTransitionTime).After(updated)
}

// timeOf gives the zero time for one that the server left out.
func timeOf(text string) time.Time {
	at, _ := time.Parse(time.RFC3339, text)
	return at
}

// reason gathers what the conditions that do not hold have to say.
func reason(conditions map[string]api.Condition) string {
	var reasons []string
	for _, name := range slices.Sorted(maps.Keys(conditions)) {
		c := conditions[name]
		text := strings.Trim(c.Reason+": "+c.Message, ": ")
		if text != "" && (c.Status != "TRUE" || c.Severity == "ERROR") && !slices.Contains(reasons, text) {
			reasons = append(reasons, text)
		}
	}
	return strings.Join(reasons, "; ")
}

func phaseName(phase api.Phase) string { return cmp.Or(string(phase), "not reported") }

func explained(text, reason string) string {
	if reason == "" {
		return text
	}
	return text + " (" + reason + ")"
}
