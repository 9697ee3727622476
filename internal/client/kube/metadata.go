package kube

import (
	"strings"
	"time"
)

const lastAppliedAnnotation = "kubectl.kubernetes.io/last-applied-configuration"

// Metadata is the part of an object's metadata that we use.
type Metadata struct {
	Name              string            `json:"name"`
	Namespace         string            `json:"namespace"`
	Labels            map[string]string `json:"labels,omitempty"`
	Annotations       map[string]string `json:"annotations,omitempty"`
	UID               string            `json:"uid,omitempty"`
	ResourceVersion   string            `json:"resourceVersion,omitempty"`
	DeletionTimestamp string            `json:"deletionTimestamp,omitempty"`
	Finalizers        []string          `json:"finalizers,omitempty"`
	ManagedFields     []managedFields   `json:"managedFields,omitempty"`
}

type managedFields struct {
	Manager     string    `json:"manager"`
	Subresource string    `json:"subresource"`
	Time        time.Time `json:"time"`
	Fields      struct {
		Spec     *struct{} `json:"f:spec"`
		Metadata struct {
			Labels      map[string]struct{} `json:"f:labels"`
			Annotations map[string]struct{} `json:"f:annotations"`
		} `json:"f:metadata"`
	} `json:"fieldsV1"`
}

// Authored returns the labels and annotations set by whoever wrote the spec,
// which leaves out those that other tools added.
func (m Metadata) Authored() (labels, annotations map[string]string) {
	labels, annotations = map[string]string{}, map[string]string{}
	keep := func(into, all map[string]string, owned map[string]struct{}) {
		for field := range owned {
			key := strings.TrimPrefix(field, "f:")
			if value, ok := all[key]; ok && key != lastAppliedAnnotation {
				into[key] = value
			}
		}
	}
	for _, entry := range m.ManagedFields {
		if entry.Fields.Spec != nil || entry.Manager == FieldManager {
			keep(labels, m.Labels, entry.Fields.Metadata.Labels)
			keep(annotations, m.Annotations, entry.Fields.Metadata.Annotations)
		}
	}
	return labels, annotations
}

// StatusChangedAt is the second in which the object's status last changed, or zero.
func (m Metadata) StatusChangedAt() (latest time.Time) {
	for _, entry := range m.ManagedFields {
		if entry.Subresource == "status" && entry.Time.After(latest) {
			latest = entry.Time
		}
	}
	return latest
}
