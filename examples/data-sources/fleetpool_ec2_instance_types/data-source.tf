data "fleetpool_ec2_instance_types" "general" {
  architecture_types = ["x86_64"]

  instance_requirements {
    vcpu_count {
      min = 4
      max = 8
    }
    memory_mib {
      min = 16384
    }
    accelerator_count {
      max = 0
    }
  }
}

output "candidates" {
  value = data.fleetpool_ec2_instance_types.general.instance_types
}
