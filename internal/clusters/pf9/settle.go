package pf9

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/oneline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/swap"
)

var errDeleting = errors.New("someone is deleting it")

// settle is the rule for when a cluster has got over a write. The zero rule asks only that it is ready.
type settle struct {
	goal health.Goal
	// The result of the write: nodes that are in, nodes that are out, a version, and settings.
	joined  swap.Roles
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
	lag          time.Duration
	known        attr.Block

	worked bool
}

func (s *settle) observe(c *api.Cluster, nodes api.Nodes, elapsed time.Duration) (client.Progress, error) {
	s.worked = s.worked || working(c, except(nodes, s.leaving))
	leftOver := !s.worked && elapsed < s.lag
	h, waitingFor := s.health(c, nodes), s.missing(c, nodes)
	switch {
	case h.State == health.Deleting:
		return client.Progress{}, errDeleting
	case h.Failed && (!s.failedBefore || !leftOver) && (!s.goal.NoWait || len(waitingFor) > 0):
		return client.Progress{}, errors.New(h.Reason)
	}

	if s.unshown != nil {
		if keys := s.unshown(c); len(keys) > 0 && elapsed >= s.lag && !c.Busy() {
			return client.Progress{}, fmt.Errorf("the server accepted the change to %s and did not apply it, or someone else has changed it since", strings.Join(keys, ", "))
		} else if len(keys) > 0 {
			waitingFor = append(waitingFor, strings.Join(keys, ", ")+" not shown yet")
		}
	}
	if len(waitingFor) == 0 && !s.goal.NoWait && s.needsWork && leftOver {
		waitingFor = append(waitingFor, "the work has not started")
	}
	return client.Progress{Done: len(waitingFor) == 0 && s.goal.Met(h), Status: oneline.WithDetails(h.String(), waitingFor)}, nil
}

// health leaves out the broken nodes that are yet to be detached, which may keep the cluster from ever being ok.
func (s *settle) health(c *api.Cluster, nodes api.Nodes) health.Health {
	staying := slices.DeleteFunc(slices.Clone(nodes), func(n api.Node) bool { return ailment(n) != "" && slices.Contains(s.leaving, n.UUID.String()) })
	if len(staying) < len(nodes) {
		excused := *c
		excused.Status = api.Text(api.StatusOK)
		c = &excused
	}
	return nodesHealth(c, staying, s.known)
}

// missing lists what the server does not show of the write's nodes and version.
func (s *settle) missing(c *api.Cluster, nodes api.Nodes) (all []string) {
	for _, id := range s.joined.Since(rolesOf(nodes)).All() {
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

// addonSettle is the rule for when the add-ons that were changed are as wanted.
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
		switch h := addonHealth(a); {
		case !want.MetBy(all):
			waitingFor = append(waitingFor, "add-on "+want.Name+" does not show the change")
		case s.shownIsEnough || !exists:
		case leftOver:
			waitingFor = append(waitingFor, "add-on "+want.Name+" has not started on the change")
		case h.Failed:
			return client.Progress{}, errors.New(h.Reason)
		case h.State != health.Ready:
			waitingFor = append(waitingFor, h.Reason)
		}
	}
	return client.Progress{Done: len(waitingFor) == 0, Status: cmp.Or(strings.Join(waitingFor, "; "), "add-ons are up")}, nil
}

func except(nodes api.Nodes, ids []string) api.Nodes {
	return slices.DeleteFunc(slices.Clone(nodes), func(n api.Node) bool { return slices.Contains(ids, n.UUID.String()) })
}
