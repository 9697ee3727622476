# What the provider's login needs in a workload cluster. Apply this file, and bind
# the roles that your configuration uses to the user of the workload_cluster block:
#
#   kubectl create clusterrolebinding fleetpool-nodes --clusterrole=fleetpool-nodes --user=USER

# For every nodes block.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fleetpool-nodes
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list]
---
# For a login that only plans: what a forecast reads. The next role includes it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fleetpool-forecast
rules:
  - apiGroups: [""]
    resources: [nodes, pods, services, persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets, daemonsets]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
---
# Add this one and the next for a drain, which fleets and Platform9 have by default. It cannot delete a pod, so no budget can be bypassed.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fleetpool-drain
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [nodes, pods, services, persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets, daemonsets]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
---
# Drains take turns through one Lease. Bind this role in its namespace:
#
#   kubectl create rolebinding fleetpool-lease --namespace=default --role=fleetpool-lease --user=USER
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fleetpool-lease
  namespace: default
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [fleetpool]
    verbs: [get, patch]
---
# Add this one only for start_first. Whoever may patch a pod can change its image.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fleetpool-start-first
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch]
---
# Add this one for a ROSA classic pool, where only a Node's Machine leads to its pool.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fleetpool-rosa-classic
rules:
  - apiGroups: [machine.openshift.io]
    resources: [machines, machinesets]
    verbs: [list]
