terraform {
  required_version = ">= 1.5"

  required_providers {
    fleetpool = {
      source = "terraform.local/fleetpool/fleetpool"
    }
  }
}
