package pf9

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/oneline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/swap"
)

// clusterHealth judges a cluster with its nodes and the add-ons that known names.
// known also has the registry password, which a task's error may quote.
func clusterHealth(s snapshot, known attr.Block) health.Health {
	whole := nodesHealth(s.cluster, s.nodes, known)
	parts := []health.Health{whole}
	for _, spec := range expandAddons(known) {
		if a, exists := s.addons[spec.Name]; exists {
			parts = append(parts, addonHealth(a))
		}
	}
	worst := health.Worst(parts...)
	worst.Size = whole.Size
	return worst
}

// nodesHealth is the part of [clusterHealth] that leaves the add-ons out.
func nodesHealth(c *api.Cluster, nodes api.Nodes, known attr.Block) health.Health {
	sick := unhealthy(nodes)
	h := health.Of(health.Size{Wanted: float64(len(nodes)), Running: float64(len(nodes) - len(sick)), Unit: "nodes"}, describe(c, sick))
	switch have := c.KubeRoleVersion.String(); {
	case c.TaskStatus.String() == api.TaskDeleting:
		h.State = health.Deleting
	case c.Failed():
		h.State, h.Failed = health.Down, true
		h.Reason = oneline.WithDetails("its task failed: "+cmp.Or(taskError(c, known), "no reason given"), sick)
	case c.Version() != have:
		h.State, h.Reason = health.Working, h.Reason+"; upgrading from "+have+" to "+c.Version()
	case working(c, nodes):
		h.State = health.Working
	case !slices.ContainsFunc(nodes, func(n api.Node) bool { return n.IsMaster.Bool() && ailment(n) == "" }):
		h.State, h.Reason = health.Down, h.Reason+"; no master is up"
	case h.State == health.Ready && c.Status.String() != api.StatusOK:
		h.State = health.Degraded
	case h.State == health.Ready:
		// A node that was just attached is still ok from when it was free, but does not run the cluster's version.
		h.MayBeStale = slices.ContainsFunc(nodes, func(n api.Node) bool { return n.Version.String() != have })
	}
	return h
}

func addonHealth(a api.Addon) health.Health {
	switch {
	case a.Failed() && (!a.Deleting || a.Phase != "InstallAddonError"):
		return health.Failure(fmt.Sprintf("add-on %s failed with phase %s: %s", a.Name, a.Phase, cmp.Or(a.Message, "no reason given")))
	case a.Deleting:
		return health.Health{State: health.Working, Reason: "add-on " + a.Name + " is being removed"}
	case a.Up():
		return health.Health{State: health.Ready}
	case a.Phase == "Installed":
		return health.Health{State: health.Degraded, Reason: "add-on " + a.Name + " is installed and not healthy"}
	}
	return health.Health{State: health.Working, Reason: fmt.Sprintf("add-on %s has phase %q and is not healthy", a.Name, a.Phase)}
}

// workIsDue reports whether the server has taken a change since state was stored, and records no
// operation since. Its status is then left from before that change, which a killed job may have sent.
func workIsDue(state, now attr.Block) bool {
	if !state.Has(statusKey) || state.Block(statusKey).String(lastOpKey) != now.Block(statusKey).String(lastOpKey) {
		return false
	}
	return len(swap.Without(expandRoles(now).All(), recordedRoles(state).All())) > 0 || !reflect.DeepEqual(expandAddons(state), expandAddons(now)) ||
		slices.ContainsFunc(nodeKeys, func(key string) bool { return !reflect.DeepEqual(putBody(key, state), putBody(key, now)) })
}

func working(c *api.Cluster, nodes api.Nodes) bool {
	return c.Busy() || slices.ContainsFunc(nodes, func(n api.Node) bool { return n.Status.String() == api.StatusConverging })
}

// unhealthy describes the nodes that are not up. A failed one may recover, so it is no failure of the cluster.
func unhealthy(nodes api.Nodes) (all []string) {
	for _, n := range nodes {
		if text := ailment(n); text != "" {
			all = append(all, text)
		}
	}
	slices.Sort(all)
	return all
}

func ailment(n api.Node) string {
	switch {
	case n.Status.String() != api.StatusOK:
		return fmt.Sprintf("%s is %s", n, cmp.Or(n.Status.String(), "without a status"))
	case n.IsMaster.Bool() && !n.APIResponding.Bool():
		return fmt.Sprintf("the API on %s is not responding", n)
	}
	return ""
}

func describe(c *api.Cluster, details []string) string {
	head := fmt.Sprintf("task %s, status %s", cmp.Or(c.TaskStatus.String(), "none"), cmp.Or(c.Status.String(), "none"))
	return oneline.WithDetails(head, details)
}
