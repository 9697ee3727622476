package workload

import (
	"fmt"
	"net/http"
	"strings"
)

// kind is a kind of object that the cluster serves.
type kind struct {
	name, resource, apiVersion string
	clusterWide                bool
}

var (
	nodes        = &kind{name: "Node", resource: "nodes", apiVersion: "v1", clusterWide: true}
	pods         = &kind{name: "Pod", resource: "pods", apiVersion: "v1"}
	services     = &kind{name: "Service", resource: "services", apiVersion: "v1"}
	claims       = &kind{name: "PersistentVolumeClaim", resource: "persistentvolumeclaims", apiVersion: "v1"}
	volumes      = &kind{name: "PersistentVolume", resource: "persistentvolumes", apiVersion: "v1", clusterWide: true}
	deployments  = &kind{name: Deployment, resource: "deployments", apiVersion: "apps/v1"}
	replicaSets  = &kind{name: "ReplicaSet", resource: "replicasets", apiVersion: "apps/v1"}
	statefulSets = &kind{name: StatefulSet, resource: "statefulsets", apiVersion: "apps/v1"}
	daemonSets   = &kind{name: DaemonSet, resource: "daemonsets", apiVersion: "apps/v1"}
	budgets      = &kind{name: "PodDisruptionBudget", resource: "poddisruptionbudgets", apiVersion: "policy/v1"}
	leases       = &kind{name: "Lease", resource: "leases", apiVersion: "coordination.k8s.io/v1"}
	machines     = &kind{name: "Machine", resource: "machines", apiVersion: machineAPI}
	machineSets  = &kind{name: "MachineSet", resource: "machinesets", apiVersion: machineAPI}

	served = []*kind{nodes, pods, services, claims, volumes, deployments, replicaSets, statefulSets, daemonSets, budgets, leases, machines, machineSets}
)

func (k *kind) group() string {
	if group, _, grouped := strings.Cut(k.apiVersion, "/"); grouped {
		return group
	}
	return ""
}

// String is the kind as errors name it, such as "leases.coordination.k8s.io".
func (k *kind) String() string { return strings.TrimSuffix(k.resource+"."+k.group(), ".") }

func (k *kind) root() string {
	if k.group() == "" {
		return "/api/" + k.apiVersion
	}
	return "/apis/" + k.apiVersion
}

// path is the pattern of the collection in which its objects are written.
func (k *kind) path() string {
	if k.clusterWide {
		return k.root() + "/" + k.resource
	}
	return k.root() + "/namespaces/{namespace}/" + k.resource
}

func (k *kind) typed(d document) document {
	d.Kind, d.APIVersion = k.name, k.apiVersion
	return d
}

func (k *kind) notFound(name string) reply {
	return refuse(http.StatusNotFound, "%s %q not found", k, name)
}

func (k *kind) invalid(name, format string, args ...any) reply {
	return refuse(http.StatusUnprocessableEntity, "%s %q is invalid: %s", k.name, name, fmt.Sprintf(format, args...))
}

func (k *kind) modified(name string) reply {
	return refuse(http.StatusConflict, "Operation cannot be fulfilled on %s %q: the object has been modified; "+
		"please apply your changes to the latest version and try again", k, name)
}

func (k *kind) otherUID(name, asked, stored string) reply {
	return refuse(http.StatusConflict, "Operation cannot be fulfilled on %s %q: the UID in the precondition (%s) does not match the UID in record (%s). "+
		"The object might have been deleted and then recreated", k.name, name, asked, stored)
}
