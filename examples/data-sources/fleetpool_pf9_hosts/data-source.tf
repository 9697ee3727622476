data "fleetpool_pf9_hosts" "ubuntu" {
  filters {
    name    = "os_info"
    regexes = ["^Ubuntu 22"]
  }

  filters {
    name   = "responding"
    values = ["true"]
  }
}

output "ubuntu_hosts" {
  value = data.fleetpool_pf9_hosts.ubuntu.host_ids
}
