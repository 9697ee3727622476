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
# Add this one for a drain block. It cannot delete a pod, so no budget can be bypassed.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fleetpool-drain
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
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
