package kube

import (
	"context"
	"net/url"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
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
	Manager string `json:"manager"`
	Fields  struct {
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

// Event is a report about an object. A repeat changes its resource version.
type Event struct {
	Metadata Metadata `json:"metadata"`
	Reason   string   `json:"reason"`
	Message  string   `json:"message"`
}

// Warnings returns the Warning Events of an object, and none of an earlier object with its name.
func (c *Client) Warnings(ctx context.Context, object Metadata) ([]Event, error) {
	events, _, err := list[Event](ctx, c, Ref{APIVersion: "v1", Resource: "events", Namespace: object.Namespace},
		url.Values{"fieldSelector": {"type=Warning,involvedObject.uid=" + object.UID}}, client.ResendAlways)
	return events, err
}
