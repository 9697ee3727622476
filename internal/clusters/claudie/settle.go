package claudie

import (
	"reflect"
	"slices"
	"time"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/claudie"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
)

const (
	// patienceFactor times the settle time is how long Claudie may take to start.
	patienceFactor = 4
	// minPatience keeps a settle time near zero from failing every change.
	minPatience = 5 * time.Second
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
	// ignored: that has lasted so long that it is not going to start.
	ignored
	// finished: every cluster has been done for the settle time.
	finished
	failed
)

// settling follows the statuses after a write. None says which spec it is about, so
// only activity and then rest tell a finished build from one that has yet to start.
type settling struct {
	settleTime time.Duration
	last       *api.InputManifest
	// unstarted are the clusters that must show activity and have not.
	// unconfirmed are the same, but on a Claudie that keeps no history, where the work may be over already.
	unstarted, unconfirmed []string
	// Times are counted from the start of the wait.
	lastActive, lastUnfinished time.Duration
	// staleState and staleClusters mark what has not changed since before the write.
	staleState    bool
	staleClusters map[string]bool
	failures      map[string]failure
}

// failure is a cluster's error that no lasting DONE has followed.
type failure struct{ since, lastNotDone time.Duration }

// newSettling starts from the copy that this job has just written the spec of, or else has read.
func newSettling(m *api.InputManifest, justWritten bool, settleTime time.Duration) *settling {
	s := &settling{settleTime: settleTime, last: m, staleState: true, staleClusters: map[string]bool{}, failures: map[string]failure{}}
	for name := range m.Status.Clusters {
		s.staleClusters[name] = true
	}
	n := noteOn(m)
	for _, name := range n.unproven(m) {
		if !m.Status.Clusters[name].LastStageEnd().IsZero() || (justWritten && n.Changes[name].Time.Equal(n.Time)) {
			s.unstarted = append(s.unstarted, name)
		} else {
			s.unconfirmed = append(s.unconfirmed, name)
		}
	}
	return s
}

func (s *settling) patience() time.Duration { return max(patienceFactor*s.settleTime, minPatience) }

// observe also reports whether this status shows activity.
func (s *settling) observe(m *api.InputManifest, now time.Duration) (v verdict, active bool) {
	active = s.noteActivity(m)
	h := statusHealth(m, s.unstarted)
	if active {
		s.lastActive = now
	}
	if active || h.State != health.Ready {
		s.lastUnfinished = now
	}

	switch quiet := now - s.lastActive; {
	case s.newlyFailed(m.Status, now), quiet >= s.settleTime && h.Failed:
		return failed, active
	case isBusy(m.Status):
		return working, active
	case h.State == health.Ready && now-s.lastUnfinished >= s.settleTime:
		return finished, active
	case h.State == health.Ready, quiet < s.settleTime:
		return resting, active
	case quiet >= s.patience():
		return ignored, active
	}
	return stalled, active
}

// noteActivity compares a read with the last one, and reports whether Claudie has worked.
func (s *settling) noteActivity(m *api.InputManifest) (active bool) {
	active = isBusy(m.Status)
	s.staleState = s.staleState && m.Status.State == s.last.Status.State
	for name, cluster := range m.Status.Clusters {
		was := s.last.Status.Clusters[name]
		s.staleClusters[name] = s.staleClusters[name] && reflect.DeepEqual(cluster, was)
		worked := !atRest(cluster.State) || !slices.Equal(cluster.Previous, was.Previous)
		if cluster.LastStageEnd().IsZero() {
			worked = worked || isBusy(m.Status) || statusWasWritten(s.last, m)
		}
		if worked {
			isThis := func(other string) bool { return other == name }
			active, s.unstarted, s.unconfirmed = true, slices.DeleteFunc(s.unstarted, isThis), slices.DeleteFunc(s.unconfirmed, isThis)
		}
	}
	s.last = m
	return active
}

// statusWasWritten spots even a whole build between two reads, on a release that keeps no stages.
func statusWasWritten(before, after *api.InputManifest) bool {
	same := *after
	same.Status = before.Status
	same.Metadata.ResourceVersion, same.Metadata.ManagedFields = before.Metadata.ResourceVersion, before.Metadata.ManagedFields
	return after.Metadata.ResourceVersion != before.Metadata.ResourceVersion && reflect.DeepEqual(&same, before)
}

// newlyFailed spots an error that arose after the write and that Claudie will not mend.
func (s *settling) newlyFailed(status api.ManifestStatus, now time.Duration) bool {
	retrying := false
	for name, cluster := range status.Clusters {
		// A failed addition is rolled back to DONE before the next try.
		f, failing := s.failures[name]
		switch {
		case failing && cluster.State != stateDone:
			s.failures[name] = failure{since: f.since, lastNotDone: now}
		case failing && now-f.lastNotDone >= s.settleTime:
			delete(s.failures, name)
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
		if !failing {
			f = failure{since: now, lastNotDone: now}
			s.failures[name] = f
		}
		if !retries || now-f.since >= s.settleTime {
			return true
		}
	}
	return status.State == stateError && !s.staleState && !retrying
}
