resource "aws_security_group" "nodes" {
  name = "shop-nodes"
}

resource "fleetpool_rosa_hcp_machine_pool" "web" {
  cluster     = "2f9k"
  name        = "web"
  subnet_id   = "subnet-77"
  version     = "4.18.20"
  replicas    = 3
  auto_repair = true

  autoscaling {
    enabled = false
  }

  aws_node_pool {
    instance_type                 = "m7g.xlarge"
    additional_security_group_ids = [aws_security_group.nodes.id]
  }
}
