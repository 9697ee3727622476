resource "fleetpool_tmc_cluster_group" "shops" {
  name = "shops"

  meta {
    description = "Clusters that serve the storefront"
    labels      = { owner = "shop" }
  }
}
