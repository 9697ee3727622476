terraform {
  required_providers {
    aws = {
      source = "hashicorp/aws"
    }
    fleetpool = {
      source = "terraform.local/fleetpool/fleetpool"
    }
  }
}
