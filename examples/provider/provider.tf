terraform {
  required_providers {
    fleetpool = {
      source  = "terraform.local/fleetpool/fleetpool"
      version = "~> 0.3.0"
    }
  }
}

# Every block is optional. A system's arguments fall back to the variables that
# its vendor's provider reads, and it is contacted only when it is used.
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

  rosa {
    client_id = "ci"
    # The secret comes from RHCS_CLIENT_SECRET.
  }

  aws {
    region              = "eu-west-1"
    allowed_account_ids = ["123456789012"]
    # The credentials come from the AWS SDK's own chain.

    default_tags {
      tags = { team = "platform" }
    }
  }

  pf9 {
    account_url = "https://pf9.example.com"
    username    = "ci@example.com"
    tenant      = "service"
    # The password comes from DU_PASSWORD.
  }

  # The cluster that Claudie runs on.
  kubernetes {
    config_path    = "~/.kube/config"
    config_context = "management"
  }

  # A cluster that the pools' nodes join, for `nodes { cluster = "prod" }`.
  workload_cluster {
    name        = "prod"
    config_path = "~/.kube/prod"
  }

  # For `rollout_checks = ["errors"]`.
  health_check {
    name  = "errors"
    url   = "https://prometheus.example.com"
    query = "sum(rate(errors_total[1m]))"
    max   = 5
  }

  # Nodes are taken away only in these hours.
  maintenance_window {
    days      = ["Sat", "Sun"]
    start     = "02:00"
    duration  = "4h"
    time_zone = "Europe/Berlin"
  }
}
