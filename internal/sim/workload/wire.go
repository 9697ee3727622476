package workload

import (
	"crypto/sha256"
	"fmt"
	"time"
)

const kubernetesVersion = "v1.34.3"

// Metadata is an object's metadata.
type Metadata struct {
	Name        string            `json:"name"`
	Namespace   string            `json:"namespace,omitzero"`
	UID         string            `json:"uid,omitzero"`
	Version     string            `json:"resourceVersion,omitzero"`
	Generation  int               `json:"generation,omitzero"`
	Created     time.Time         `json:"creationTimestamp,omitzero"`
	Deleted     time.Time         `json:"deletionTimestamp,omitzero"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Owners      []Owner           `json:"ownerReferences,omitzero"`
}

// key orders a list. Machines of different clusters may have the same name.
func (m Metadata) key() string { return m.Namespace + " " + m.Name + " " + m.UID }

// Owner is an owner reference.
type Owner struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	UID        string `json:"uid"`
	Controller bool   `json:"controller"`
}

// Condition is one aspect of a Node's or a pod's status.
type Condition struct {
	Type    string    `json:"type"`
	Status  string    `json:"status"`
	Reason  string    `json:"reason,omitzero"`
	Message string    `json:"message,omitzero"`
	Since   time.Time `json:"lastTransitionTime"`
}

// document is an object of any kind. As in a real list, one of Kubernetes' own kinds does not name its kind.
type document struct {
	Kind       string   `json:"kind,omitzero"`
	APIVersion string   `json:"apiVersion,omitzero"`
	Metadata   Metadata `json:"metadata"`
	Spec       any      `json:"spec,omitzero"`
	Status     any      `json:"status,omitzero"`
}

// tree is a part of an object that the simulator only writes.
type tree = map[string]any

type list struct {
	Kind       string `json:"kind"`
	APIVersion string `json:"apiVersion"`
	Metadata   struct {
		Version  string `json:"resourceVersion"`
		Continue string `json:"continue,omitzero"`
	} `json:"metadata"`
	Items []document `json:"items"`
}

type status struct {
	Kind       string `json:"kind"`
	APIVersion string `json:"apiVersion"`
	Status     string `json:"status"`
	Message    string `json:"message,omitzero"`
	Reason     string `json:"reason,omitzero"`
	Details    struct {
		Causes []cause `json:"causes"`
	} `json:"details,omitzero"`
	Code int `json:"code"`
}

type cause struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Second) }

func uid(id string) string {
	sum := sha256.Sum256([]byte(id))
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}
