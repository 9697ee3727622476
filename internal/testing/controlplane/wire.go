package controlplane

import (
	"slices"
	"strconv"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// These types are not the provider's, so that a wrong JSON tag there fails a test.

// tree is a part of an object that is only written.
type tree = map[string]any

type object struct {
	APIVersion string   `json:"apiVersion,omitempty"`
	Kind       string   `json:"kind,omitempty"`
	Metadata   metadata `json:"metadata"`
}

type metadata struct {
	Name        string            `json:"name,omitempty"`
	Namespace   string            `json:"namespace,omitempty"`
	UID         string            `json:"uid,omitempty"`
	Version     string            `json:"resourceVersion,omitempty"`
	Deleted     string            `json:"deletionTimestamp,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Owners      []owner           `json:"ownerReferences,omitempty"`
}

// revision orders the versions of objects, which holds for a server over one etcd.
func (m metadata) revision() int {
	n, _ := strconv.Atoi(m.Version)
	return n
}

type owner struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	UID        string `json:"uid"`
	Controller bool   `json:"controller"`
}

type condition struct {
	Type         string `json:"type"`
	Status       string `json:"status"`
	Reason       string `json:"reason,omitempty"`
	Message      string `json:"message,omitempty"`
	HeartbeatAt  string `json:"lastHeartbeatTime,omitempty"`
	TransitionAt string `json:"lastTransitionTime,omitempty"`
}

func isReady(conditions []condition) bool {
	return slices.ContainsFunc(conditions, func(c condition) bool { return c.Type == "Ready" && c.Status == "True" })
}

type wireNode struct {
	object
	Spec struct {
		ProviderID    string      `json:"providerID,omitempty"`
		Unschedulable bool        `json:"unschedulable,omitempty"`
		Taints        []sim.Taint `json:"taints,omitempty"`
	} `json:"spec,omitzero"`
	Status nodeStatus `json:"status,omitzero"`
}

type nodeStatus struct {
	Capacity    map[string]string   `json:"capacity,omitempty"`
	Allocatable map[string]string   `json:"allocatable,omitempty"`
	Conditions  []condition         `json:"conditions,omitempty"`
	Addresses   []map[string]string `json:"addresses,omitempty"`
	Info        map[string]string   `json:"nodeInfo,omitempty"`
	Images      []image             `json:"images,omitempty"`
}

type image struct {
	Names []string `json:"names"`
	Bytes int      `json:"sizeBytes"`
}

type wirePod struct {
	object
	Spec struct {
		NodeName string `json:"nodeName"`
	} `json:"spec,omitzero"`
	Status struct {
		Phase      string      `json:"phase,omitempty"`
		Started    string      `json:"startTime,omitempty"`
		Conditions []condition `json:"conditions,omitempty"`
	} `json:"status,omitzero"`
}

type list[T any] struct {
	Metadata metadata `json:"metadata"`
	Items    []T      `json:"items"`
}
