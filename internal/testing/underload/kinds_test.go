package underload_test

import (
	"fmt"
	"strconv"
	"strings"
)

// kind is a resource type.
type kind struct {
	typeName, stem string
	// body has $name, $size, $shape and $hosts to fill in.
	body string
	// shapes are the values before and after a change that needs new machines.
	shapes [2]string
	// extraNodes is how many Nodes it has beside its workers.
	extraNodes int
}

const inSupervisor = `
management_cluster_name = "supervisor-1"
provisioner_name        = "team-a"
name                    = $name`

var (
	instanceTypes = [2]string{"m5.xlarge", "m6i.xlarge"}

	tmcPool = &kind{typeName: "fleetpool_tmc_cluster_node_pool", stem: "np", shapes: [2]string{"small", "large"}, body: inSupervisor + `
cluster_name = "demo"
spec {
  worker_node_count = $size
  tkg_service_vsphere {
    class         = $shape
    storage_class = "gold"
  }
}`}

	tmcClassPool = &kind{typeName: "fleetpool_tmc_tanzu_kubernetes_node_pool", stem: "cp", shapes: [2]string{"first", "second"}, body: inSupervisor + `
cluster_name = "classy"
spec {
  worker_class = "node-pool"
  replicas     = $size
}`}

	rosaClassic = &kind{typeName: "fleetpool_rosa_machine_pool", stem: "mp", shapes: instanceTypes, body: `
cluster           = "classic"
name              = $name
availability_zone = "eu-west-1a"
machine_type      = $shape
replicas          = $size`}

	rosaHosted = &kind{typeName: "fleetpool_rosa_hcp_machine_pool", stem: "hp", shapes: instanceTypes, body: `
cluster     = "hcp"
name        = $name
subnet_id   = "subnet-0a1"
auto_repair = true
replicas    = $size
autoscaling { enabled = false }
aws_node_pool { instance_type = $shape }`}

	fleet = &kind{typeName: "fleetpool_ec2_fleet", stem: "ec2", shapes: [2]string{"false", "true"}, body: `
name                        = $name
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

	rollingFleet = &kind{typeName: fleet.typeName, stem: "roll", shapes: [2]string{"1", "2"}, body: `
name                = $name
terminate_instances = true
launch_template_config {
  launch_template_specification {
    launch_template_name = "workers"
    version              = $shape
  }
}
target_capacity_specification {
  default_target_capacity_type = "spot"
  total_target_capacity        = $size
}
rolling_update { batch_size = 1 }`}

	pf9Cluster = &kind{typeName: "fleetpool_pf9_cluster", stem: "pf9", extraNodes: 1, body: `
name = $name
$hosts`}

	manifest = &kind{typeName: "fleetpool_claudie_input_manifest", stem: "im", body: `
settle_time = "300ms"
metadata {
  name      = $name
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
    dynamic_pool {
      name        = $name
      server_type = "cpx22"
      image       = "ubuntu-24.04"
      count       = $size
      provider_spec {
        name   = "hetzner"
        region = "fsn1"
        zone   = "fsn1-dc14"
      }
    }
  }
  kubernetes {
    clusters {
      name    = $name
      version = "1.34.1"
      network = "192.168.2.0/24"
      pools {
        control = [$name]
        compute = []
      }
    }
  }
}`}

	pools     = []*kind{tmcPool, tmcClassPool, rosaClassic, rosaHosted}
	everyKind = []*kind{tmcPool, tmcClassPool, rosaClassic, rosaHosted, fleet, pf9Cluster, manifest}
)

// method is how a resource gets new machines.
type method int

const (
	// inPlace is for a fleet that rolls, and for Platform9, whose workers are swapped for others.
	inPlace method = iota
	byRotation
	byCreateBeforeDestroy
)

// resource is one resource block, as a test wants it now.
type resource struct {
	*kind
	cluster *cluster
	label   string
	size    int
	method  method
	// changed asks for new machines.
	changed bool
	// drain is the drain block, and arguments are more HCL.
	drain, arguments string
	// hosts are a Platform9 master, its workers, and their successors.
	hosts []string
}

const drained, undrained = "drain {}", "drain { enabled = false }"

func (r *resource) address() string { return r.typeName + "." + r.label }

func (r *resource) String() string { return r.address() }

// name is fixed where name_prefix would do, so that a rerun can adopt what a killed job made.
func (r *resource) name() string {
	if r.changed && r.method == byCreateBeforeDestroy {
		return r.label + "-new"
	}
	return r.label
}

func (r *resource) hcl() string {
	generation, hosts, arguments := 0, "", r.arguments
	if r.changed {
		generation = 1
	}
	if r.kind == pf9Cluster {
		workers := r.hosts[1+generation*r.size:][:r.size]
		hosts = fmt.Sprintf("master_nodes = [%q]\nworker_nodes = [\"%s\"]", r.hosts[0], strings.Join(workers, `", "`))
	}
	if r.method == byCreateBeforeDestroy {
		arguments += "\nlifecycle { create_before_destroy = true }"
	}
	if r.method == byRotation {
		arguments += fmt.Sprintf("\ntemporary_name_for_rotation = %q", r.label+"-t")
		if r.kind == tmcClassPool { // Everything else about it changes in place.
			arguments += "\nrotation_trigger = $shape"
		}
	}
	body := strings.NewReplacer("$name", strconv.Quote(r.name()), "$size", strconv.Itoa(r.size), "$shape", strconv.Quote(r.shapes[generation]), "$hosts", hosts).
		Replace(r.body + "\n" + arguments)
	return fmt.Sprintf("resource %q %q {%s\nnodes {\ncluster = %q\n%s\n}\n}\n", r.typeName, r.label, body, r.cluster.Name, r.drain)
}
