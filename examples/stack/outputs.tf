output "cluster_id" {
  description = "The cluster's import ID."
  value       = fleetpool_tmc_tanzu_kubernetes_cluster.this.id
}

output "kubeconfig" {
  description = "A kubeconfig for the cluster."
  value       = base64decode(fleetpool_tmc_tanzu_kubernetes_cluster.this.spec[0].kubeconfig)
  sensitive   = true
}

output "nodes" {
  description = "The size of each pool."
  value = merge(
    { for pool in fleetpool_tmc_tanzu_kubernetes_cluster.this.spec[0].topology[0].nodepool : pool.name => pool.spec[0].replicas },
    { for name, pool in fleetpool_tmc_tanzu_kubernetes_node_pool.this : name => pool.spec[0].replicas },
  )
}

output "spot_fleet_id" {
  description = "The fleet's ID."
  value       = fleetpool_ec2_fleet.spot.id
}

output "spot_vcpus" {
  description = "The vCPUs that the fleet has launched."
  value       = fleetpool_ec2_fleet.spot.fulfilled_capacity
}
