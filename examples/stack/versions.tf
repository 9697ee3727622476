terraform {
  required_version = ">= 1.3"

  required_providers {
    fleetpool = {
      source = "terraform.local/fleetpool/fleetpool"
    }
  }
}
