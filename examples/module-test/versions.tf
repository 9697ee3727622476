terraform {
  required_version = ">= 1.7"

  required_providers {
    aws = {
      source = "hashicorp/aws"
    }
    fleetpool = {
      source = "terraform.local/fleetpool/fleetpool"
    }
  }
}
