terraform {
  required_providers {
    fleetpool = {
      source = "terraform.local/fleetpool/fleetpool"
    }
  }
}

# Every block is optional, and each argument falls back to the variable that the
# vendor's own provider reads. A system is contacted only when it is used.
provider "fleetpool" {
  max_requests_per_second = 20

  tmc {
    endpoint = "tmc.example.com"

    self_managed {
      oidc_issuer = "pinniped-supervisor.tmc.example.com"
      username    = "ci"
      # The password comes from TMC_SM_PASSWORD.
    }
  }
}
