provider "fleetpool" {
  workload_cluster {
    name        = "eks"
    config_path = var.kubeconfig
  }
}

resource "aws_launch_template" "nodes" {
  name                   = "eks-nodes"
  image_id               = var.image_id
  vpc_security_group_ids = var.security_group_ids

  iam_instance_profile {
    name = var.instance_profile
  }

  # The EKS image of Amazon Linux 2023 reads this, and joins the cluster.
  user_data = base64encode(yamlencode({
    apiVersion = "node.eks.aws/v1alpha1"
    kind       = "NodeConfig"
    spec       = { cluster = var.cluster }
  }))

  tag_specifications {
    resource_type = "instance"
    tags          = { "kubernetes.io/cluster/${var.cluster.name}" = "owned" }
  }
}

resource "fleetpool_ec2_fleet" "nodes" {
  name                = "eks-nodes"
  terminate_instances = true

  launch_template_config {
    launch_template_specification {
      launch_template_id = aws_launch_template.nodes.id
      version            = aws_launch_template.nodes.latest_version
    }

    override {
      instance_type = "m6i.large"
      subnet_id     = join(",", var.subnet_ids)
    }
  }

  target_capacity_specification {
    default_target_capacity_type = "spot"
    total_target_capacity        = 4
  }

  rolling_update {
    batch_size = "50%"
  }

  nodes {
    cluster = "eks"

    drain {}
  }
}
