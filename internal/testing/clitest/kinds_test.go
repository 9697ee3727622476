package clitest_test

import "strings"

// kind is a resource type that takes a nodes block.
type kind struct {
	typeName, stem string
	// body is its HCL, with $name, $size, $shape and $labels to fill in.
	body string
	// shapes are two values of an attribute whose change replaces every node.
	shapes [2]string
	// controlNodes is how many Nodes it has beside its workers.
	controlNodes int
}

// with is the kind with parts of its body replaced.
func (k kind) with(oldAndNew ...string) *kind {
	k.body = strings.NewReplacer(oldAndNew...).Replace(k.body)
	return &k
}

const inSupervisor = `
management_cluster_name = "supervisor-1"
provisioner_name        = "team-a"
$name`

var (
	instanceTypes = [2]string{"m5.xlarge", "m6i.xlarge"}

	pools     = []*kind{tmcPool, classPool, classicPool, hostedPool}
	drainable = []*kind{tmcPool, classPool, classicPool, hostedPool, fleet, pf9Cluster}
	everyKind = []*kind{tmcPool, classPool, classicPool, hostedPool, fleet, pf9Cluster, manifest}
)

var tmcPool = &kind{typeName: "fleetpool_tmc_cluster_node_pool", stem: "tmc", shapes: [2]string{"small", "large"}, body: inSupervisor + `
cluster_name = "demo"
spec {
  worker_node_count = $size
  node_labels       = $labels
  tkg_service_vsphere {
    class         = $shape
    storage_class = "gold"
  }
}`}

// classPool changes in place, so its shape is a trigger, and needs a rotation.
var classPool = &kind{typeName: "fleetpool_tmc_tanzu_kubernetes_node_pool", stem: "cls", shapes: [2]string{"old", "new"}, body: inSupervisor + `
cluster_name = "classy"
spec {
  worker_class = "node-pool"
  replicas     = $size
}`}

var classicPool = &kind{typeName: "fleetpool_rosa_machine_pool", stem: "mp", shapes: instanceTypes, body: `
$name
cluster           = "classic"
availability_zone = "eu-west-1a"
machine_type      = $shape
labels            = $labels
$replicas`}

var hostedPool = &kind{typeName: "fleetpool_rosa_hcp_machine_pool", stem: "hp", shapes: instanceTypes, body: `
$name
cluster     = "hcp"
subnet_id   = "subnet-0a1"
auto_repair = true
labels      = $labels
aws_node_pool { instance_type = $shape }
$replicas`}

var fleet = &kind{typeName: "fleetpool_ec2_fleet", stem: "ec2", shapes: [2]string{"false", "true"}, body: `
$name
terminate_instances         = true
replace_unhealthy_instances = $shape
launch_template_config {
  launch_template_specification {
    launch_template_name = "workers"
    version              = "1"
  }
}
target_capacity_specification {
  default_target_capacity_type = "spot"
  total_target_capacity        = $size
}`}

var rollingFleet = &kind{typeName: fleet.typeName, stem: fleet.stem, shapes: [2]string{"1", "2"},
	body: fleet.with("replace_unhealthy_instances = $shape", "rolling_update {}", `"1"`, "$shape").body}

var pf9Cluster = &kind{typeName: "fleetpool_pf9_cluster", stem: "pf9", controlNodes: 1, body: "$name\n$hosts"}

const staticPool = `
static {
  name = "$word-abcdefg"
  nodes {
    endpoint = "192.0.2.1"
    secret_ref {
      name      = "key"
      namespace = "claudie"
    }
  }
}`

var manifest = &kind{typeName: "fleetpool_claudie_input_manifest", stem: "im", controlNodes: 1, body: `
settle_time = "300ms"
metadata {
  $name
  namespace = "claudie"
}
spec {
  providers {
    name          = "hetzner"
    provider_type = "hetzner"
    secret_ref {
      name      = "token"
      namespace = "claudie"
    }
  }
  node_pools {
    dynamic "dynamic_pool" {
      for_each = { "$word-c" = 1, "$word" = $size }
      content {
        name        = dynamic_pool.key
        count       = dynamic_pool.value
        server_type = "cpx22"
        image       = "ubuntu-24.04"
        provider_spec {
          name   = "hetzner"
          region = "fsn1"
          zone   = "fsn1-dc14"
        }
      }
    }
  }
  kubernetes {
    clusters {
      $name
      version = "1.34.1"
      network = "192.168.2.0/24"
      pools {
        control = ["$word-c"]
        compute = ["$word"]
      }
    }
  }
}`}
