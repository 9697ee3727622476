package kube

import (
	"reflect"
	"slices"
	"time"
)

const (
	watching   = "WATCHING_FOR_CHANGES"
	stagesKept = 3
)

// report puts every cluster in one state, in the words of the release.
func (a *API) report(m *record, state, message string) { a.reportAt(m, state, message, time.Now()) }

func (a *API) reportAt(m *record, state, message string, at time.Time) {
	isNew, ended := a.switches.Release == New, state == "DONE" || state == "ERROR"
	status := Status{State: state, Clusters: map[string]clusterStatus{}}
	if isNew && ended {
		status.State = watching
	}
	for _, c := range m.Spec.Kubernetes.Clusters {
		each := clusterStatus{State: state, Phase: "TERRAFORMER", Message: message}
		if state == "DONE" {
			each.Phase = "NONE"
		}
		if isNew {
			each.Phase = map[string]string{"TERRAFORMER": "Terraformer", "NONE": "None"}[each.Phase]
			each.Previous = append([]stage{}, m.Status.Clusters[c.Name].Previous...)
		}
		if isNew && ended {
			// Claudie gives whole seconds, but no build of its own is shorter than one.
			stages := slices.Concat(each.Previous, []stage{{Stage: "TERRAFORMER", Status: state, Timestamp: at.UTC().Format(time.RFC3339Nano)}})
			each.Previous = stages[max(0, len(stages)-stagesKept):]
		}
		status.Clusters[c.Name] = each
	}
	// A build that no read has seen was written to the status all the same.
	if ended || !reflect.DeepEqual(status, m.Status) {
		a.setStatus(m, status, at)
	}
	m.retry = nil
}

func (a *API) setStatus(m *record, status Status, at time.Time) {
	m.Status, m.Metadata.ResourceVersion = status, a.next()
	m.Metadata.setOwner(owner{
		Manager: "claudie-operator", Subresource: "status", Time: at.UTC().Format(time.RFC3339),
		FieldsV1: map[string]map[string]map[string]struct{}{"f:status": {}},
	})
}

// warn records one Event for each write, if the operator may.
func (a *API) warn(m *record, reason, message string, at time.Time) {
	isNew := a.switches.Release == New
	if m.work.warned || (isNew && !a.switches.RecordsEvents) {
		return
	}
	m.work.warned = true
	serial := a.next()
	e := &event{Type: "Warning", Reason: reason, Message: message}
	if isNew {
		e.EventTime = at.UTC().Format("2006-01-02T15:04:05.000000Z07:00")
	} else {
		e.LastTimestamp = at.UTC().Format(time.RFC3339)
	}
	e.Metadata = Metadata{Name: m.Metadata.Name + "." + serial, Namespace: m.Metadata.Namespace, ResourceVersion: serial}
	e.InvolvedObject.Kind, e.InvolvedObject.Name, e.InvolvedObject.UID = m.Kind, m.Metadata.Name, m.Metadata.UID
	a.events = append(a.events, e)
}
