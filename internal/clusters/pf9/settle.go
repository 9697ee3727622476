package pf9

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
)

// settle is the rule for when a cluster has got over a write. The zero rule asks only that it is up.
type settle struct {
	// The result of the write: nodes that are in, nodes that are out, a version, and settings.
	joined  roles
	gone    []string
	version string
	unshown func(*api.Cluster) []string

	// leaving are nodes that a later step detaches, so that their health does not matter.
	leaving []string
	// needsWork is for a write that shows before it is carried out. A good status
	// then counts once work has been seen, or after lag.
	needsWork bool
	// failedBefore gives an error from before the write the same time to clear.
	failedBefore bool
	// shownIsEnough skips the wait for health.
	shownIsEnough bool
	lag           time.Duration
	known         attr.Block

	worked bool
}

func (s *settle) observe(c *api.Cluster, nodes api.Nodes, elapsed time.Duration) (client.Progress, error) {
	s.worked = s.worked || working(c, nodes, s.leaving)
	leftOver := !s.worked && elapsed < s.lag
	if c.Failed() && (!s.failedBefore || !leftOver) && (!s.shownIsEnough || len(s.missing(c, nodes)) > 0) {
		return client.Progress{}, fmt.Errorf("its task failed: %s", strings.Join(
			append([]string{cmp.Or(taskError(c, s.known), "no reason given")}, unhealthy(nodes, s.leaving)...), "; "))
	}

	waitingFor := s.missing(c, nodes)
	if s.unshown != nil {
		if keys := s.unshown(c); len(keys) > 0 && elapsed >= s.lag && !c.Busy() {
			return client.Progress{}, fmt.Errorf("the server accepted the change to %s and did not apply it", strings.Join(keys, ", "))
		} else if len(keys) > 0 {
			waitingFor = append(waitingFor, strings.Join(keys, ", ")+" not shown yet")
		}
	}
	if s.shownIsEnough {
		return progress(c, len(waitingFor) == 0, waitingFor), nil
	}

	waitingFor = append(waitingFor, unhealthy(nodes, s.leaving)...)
	if have := c.KubeRoleVersion.String(); c.Version() != have {
		waitingFor = append(waitingFor, "upgrading from "+have+" to "+c.Version())
	}
	if len(waitingFor) == 0 && s.needsWork && leftOver {
		waitingFor = append(waitingFor, "the work has not started")
	}
	// A broken node that is yet to be detached may keep the cluster from ever being ok.
	statusOK := c.Status.String() == api.StatusOK || len(unhealthy(nodes, nil)) > len(unhealthy(nodes, s.leaving))
	return progress(c, len(waitingFor) == 0 && statusOK && !c.Busy() && !c.Failed(), waitingFor), nil
}

// missing lists what the server does not show of the write's nodes and version.
func (s *settle) missing(c *api.Cluster, nodes api.Nodes) (all []string) {
	have := rolesOf(nodes)
	for _, id := range slices.Concat(without(s.joined.masters, have.masters), without(s.joined.workers, have.workers)) {
		all = append(all, "node "+id+" has not joined")
	}
	for _, id := range s.gone {
		if n, in := nodes.Find(id); in {
			all = append(all, n.String()+" has not left")
		}
	}
	if s.version != "" && c.Version() != s.version {
		all = append(all, "the upgrade to "+s.version+" has not started")
	}
	return all
}

func working(c *api.Cluster, nodes api.Nodes, except []string) bool {
	return c.Busy() || slices.ContainsFunc(nodes, func(n api.Node) bool {
		return n.Status.String() == api.StatusConverging && !slices.Contains(except, n.UUID.String())
	})
}

// unhealthy describes the nodes that are not up. A failed one may recover, so it is waited for.
func unhealthy(nodes api.Nodes, except []string) (all []string) {
	for _, n := range nodes {
		switch {
		case slices.Contains(except, n.UUID.String()):
		case n.Status.String() != api.StatusOK:
			all = append(all, fmt.Sprintf("%s is %s", n, cmp.Or(n.Status.String(), "without a status")))
		case n.IsMaster.Bool() && !n.APIResponding.Bool():
			all = append(all, fmt.Sprintf("the API on %s is not responding", n))
		}
	}
	slices.Sort(all)
	return all
}

func progress(c *api.Cluster, done bool, details []string) client.Progress {
	const most = 10
	if len(details) > most {
		details = append(details[:most:most], fmt.Sprintf("and %d more", len(details)-most))
	}
	head := fmt.Sprintf("task %s, status %s", cmp.Or(c.TaskStatus.String(), "none"), cmp.Or(c.Status.String(), "none"))
	return client.Progress{Done: done, Status: strings.Join(append([]string{head}, details...), "; ")}
}

// addonSettle is the rule for when the named add-ons are as wanted.
type addonSettle struct {
	want []api.AddonSpec
	// before holds the phase that each edited add-on had. It counts once another has been seen, or after lag.
	before        map[string]string
	shownIsEnough bool
	lag           time.Duration
}

func (s *addonSettle) observe(all api.Addons, elapsed time.Duration) (client.Progress, error) {
	var waitingFor []string
	for _, want := range s.want {
		a, exists := all[want.Name]
		phase, leftOver := s.before[want.Name]
		if leftOver = leftOver && phase == a.Phase && elapsed < s.lag; !leftOver {
			delete(s.before, want.Name)
		}
		state := ""
		switch {
		case !want.MetBy(all):
			state = "does not show the change"
		case s.shownIsEnough || !exists:
		case leftOver:
			state = "has not started on the change"
		case a.Failed() && (want.Enabled || a.Phase != "InstallAddonError"):
			return client.Progress{}, fmt.Errorf("add-on %s failed with phase %s: %s", a.Name, a.Phase, cmp.Or(a.Message, "no reason given"))
		case !want.Enabled:
			state = "is being removed"
		case !a.Up():
			state = fmt.Sprintf("has phase %q and is not healthy", a.Phase)
		}
		if state != "" {
			waitingFor = append(waitingFor, "add-on "+want.Name+" "+state)
		}
	}
	return client.Progress{Done: len(waitingFor) == 0, Status: cmp.Or(strings.Join(waitingFor, "; "), "add-ons are up")}, nil
}

// health is what a refresh makes of a cluster and its named add-ons.
func health(s snapshot, addons []api.AddonSpec) lifecycle.Health {
	cluster, clusterErr := new(settle).observe(s.cluster, s.nodes, 0)
	named, addonErr := (&addonSettle{want: addons}).observe(s.addons, 0)
	switch {
	case clusterErr != nil, addonErr != nil, slices.ContainsFunc(s.nodes, func(n api.Node) bool { return n.Status.String() == api.StatusFailed }):
		return lifecycle.Failed
	case cluster.Done && named.Done && len(s.nodes.IDs(true)) > 0:
		return lifecycle.Settled
	}
	return lifecycle.Pending
}

func without(ids, others []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return slices.Contains(others, id) })
}

func among(ids, others []string) []string { return without(ids, without(ids, others)) }
