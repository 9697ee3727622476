package claudie

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
)

const (
	stateNew        = "NEW"
	stateInProgress = "IN_PROGRESS"
	stateWaiting    = "WAIT_FOR_PICKUP"
	stateDone       = "DONE"
	stateError      = "ERROR"
	stateWatching   = "WATCHING_FOR_CHANGES"
)

// verdict is what the statuses seen so far add up to.
type verdict int

const (
	// working: Claudie is busy.
	working verdict = iota
	// resting: it is not, but has not been so for the settle time.
	resting
	// stalled: it has done nothing for the settle time, and has not finished.
	stalled
	// finished: every cluster has been done for the settle time.
	finished
	failed
)

// settling follows the statuses after a write. None says which spec it is
// about, so only time tells a finished build from one that has yet to start.
type settling struct {
	settleTime time.Duration
	last       kube.ManifestStatus
	// Times are counted from the write.
	lastActive, lastUnfinished time.Duration
	// staleState and staleClusters mark what has not changed since before the write.
	staleState    bool
	staleClusters map[string]bool
	failingSince  map[string]time.Duration
}

func newSettling(before kube.ManifestStatus, settleTime time.Duration) *settling {
	s := &settling{settleTime: settleTime, last: before, staleState: true, staleClusters: map[string]bool{}, failingSince: map[string]time.Duration{}}
	for name := range before.Clusters {
		s.staleClusters[name] = true
	}
	return s
}

// observe also reports whether this status shows activity.
func (s *settling) observe(m *kube.InputManifest, now time.Duration) (v verdict, active bool) {
	status := m.Status
	active = isBusy(status)
	s.staleState = s.staleState && status.State == s.last.State
	for name, cluster := range status.Clusters {
		was := s.last.Clusters[name]
		active = active || !slices.Equal(cluster.Previous, was.Previous)
		s.staleClusters[name] = s.staleClusters[name] && reflect.DeepEqual(cluster, was)
	}
	s.last = status
	if active {
		s.lastActive = now
	}
	if active || !isIdle(m) {
		s.lastUnfinished = now
	}

	quiet := now-s.lastActive >= s.settleTime
	switch {
	case s.newlyFailed(status, now), quiet && showsFailure(status):
		return failed, active
	case isBusy(status):
		return working, active
	case isIdle(m) && now-s.lastUnfinished >= s.settleTime:
		return finished, active
	case quiet && !isIdle(m):
		return stalled, active
	}
	return resting, active
}

// newlyFailed spots an error that arose after the write and that Claudie will not mend.
func (s *settling) newlyFailed(status kube.ManifestStatus, now time.Duration) bool {
	retrying := false
	for name, cluster := range status.Clusters {
		if cluster.State == stateDone {
			delete(s.failingSince, name)
		}
		if cluster.State != stateError {
			continue
		}
		// From v0.10.0 Claudie tries a failed cluster again by itself.
		retries := cluster.Previous != nil || status.State == stateWatching
		retrying = retrying || retries
		if s.staleClusters[name] {
			continue
		}
		if _, known := s.failingSince[name]; !known {
			s.failingSince[name] = now
		}
		if !retries || now-s.failingSince[name] >= s.settleTime {
			return true
		}
	}
	return status.State == stateError && !s.staleState && !retrying
}

func isBusy(status kube.ManifestStatus) bool {
	return status.State == stateNew || status.State == stateInProgress || anyClusterIs(status, stateInProgress) || anyClusterIs(status, stateWaiting)
}

// isIdle reports whether the spec's clusters, and no others, are done.
func isIdle(m *kube.InputManifest) bool {
	if state := m.Status.State; (state != stateDone && state != stateWatching) || len(m.Status.Clusters) != len(m.Clusters()) {
		return false
	}
	return !slices.ContainsFunc(m.Clusters(), func(c kube.Cluster) bool { return m.Status.Clusters[c.Name].State != stateDone })
}

// showsFailure includes the text that stands in for the state while a Secret is missing.
func showsFailure(status kube.ManifestStatus) bool {
	return status.State == stateError || strings.HasPrefix(status.State, stateWatching+" (") || anyClusterIs(status, stateError)
}

func anyClusterIs(status kube.ManifestStatus, state string) bool {
	for _, cluster := range status.Clusters {
		if cluster.State == state {
			return true
		}
	}
	return false
}

// describe puts the state and each cluster's phase and message on one line.
func describe(m *kube.InputManifest) string {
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
