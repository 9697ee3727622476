package daytwo_test

import (
	"net/http"
	"strconv"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	simworld "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/world"
)

const (
	inSupervisor = `
management_cluster_name = "supervisor-1"
provisioner_name        = "team-a"
name                    = $name
meta { labels = { team = $team } }`
	supervisorID = "supervisor-1/team-a/"
	// ownPool is the pool in a cluster's own configuration.
	ownPool      = "system"
	errorPhase   = "ERROR"
	warningPhase = "WARNING"
)

var (
	classy      = cluster("classy")
	onAWS       = cluster("on-aws")
	byPut       = sim.Fault{Method: http.MethodPut}
	byDelete    = sim.Fault{Method: http.MethodDelete}
	theirLabels = map[string]string{"team": theirTeam}
)

func cluster(name string) simtmc.ClusterName {
	named := simtmc.Demo
	named.Name = name
	return named
}

func tmcServed(name, parent string, meta simtmc.Meta, phase string) served {
	return served{name: name, importID: parent + name, uid: meta.UID, team: meta.Labels["team"], ready: phase == "READY"}
}

var tmcGroup = &kind{
	typeName: "fleetpool_tmc_cluster_group", system: simtmc.System, stem: "grp", update: byPut, remove: byDelete,
	body: "name = $name\nmeta { labels = { team = $team } }",
	find: func(w simworld.World, name string) []served {
		if g := w.TMC.Group(name); g != nil {
			return []served{tmcServed(name, "", g.Meta, "READY")}
		}
		return nil
	},
	recreate: func(w simworld.World, o served) { w.TMC.AddGroup(o.name) },
}

var tmcPool = &kind{
	typeName: "fleetpool_tmc_cluster_node_pool", system: simtmc.System, stem: "np", update: byPut, remove: byDelete,
	shapes: []string{"small", "medium", "large", "huge"}, sizePath: "spec[0].worker_node_count", shapePath: "spec[0].tkg_service_vsphere[0].class",
	body: inSupervisor + `
cluster_name = "demo"
spec {
  worker_node_count = $size
  tkg_service_vsphere {
    class         = $shape
    storage_class = "gold"
  }
}`,
	find:  func(w simworld.World, name string) []served { return findPool(w, simtmc.Demo, name) },
	scale: func(w simworld.World, o served, size int) { scalePool(w, simtmc.Demo.Pool(o.name), size) },
	recreate: func(w simworld.World, o served) {
		old := w.TMC.Pool(simtmc.Demo.Pool(o.name))
		old.Spec.ServiceVsphere.Class = "huge"
		w.TMC.Remove(o.name)
		w.TMC.AddPool(simtmc.Pool{FullName: old.FullName, Meta: simtmc.Meta{Labels: theirLabels}, Spec: old.Spec})
	},
	fail: func(w simworld.World, o served) {
		w.TMC.EditPool(simtmc.Demo.Pool(o.name), func(p *simtmc.Pool) { p.Status.Phase = errorPhase })
	},
	mend: func(w simworld.World, o served) { w.TMC.MendPool(simtmc.Demo, o.name) },
}

// tmcAWSPool has arguments that a configuration may leave to the server.
var tmcAWSPool = &kind{
	typeName: tmcPool.typeName, system: simtmc.System, stem: "aws", shapes: []string{"subnet-1", "subnet-2"}, sizePath: tmcPool.sizePath,
	body: inSupervisor + `
cluster_name = "on-aws"
spec {
  worker_node_count = $size
  tkg_aws {
    subnet_id = $shape
    class     = "m5.4xlarge"
    version   = "v1.23.8"
  }
}`,
	find: func(w simworld.World, name string) []served { return findPool(w, onAWS, name) },
}

func findPool(w simworld.World, parent simtmc.ClusterName, name string) []served {
	p := w.TMC.Pool(parent.Pool(name))
	if p == nil {
		return nil
	}
	o := tmcServed(name, supervisorID+parent.Name+"/", p.Meta, p.Status.Phase)
	o.size, _ = strconv.Atoi(p.Spec.Count) // The simulator has checked it.
	if p.Spec.AWS != nil {
		o.shape = p.Spec.AWS.SubnetID
	} else {
		o.shape = p.Spec.ServiceVsphere.Class
	}
	return []served{o}
}

func scalePool(w simworld.World, name simtmc.PoolName, size int) {
	w.TMC.EditPool(name, func(p *simtmc.Pool) { p.Spec.Count = strconv.Itoa(size) })
}

var tmcClassPool = &kind{
	typeName: "fleetpool_tmc_tanzu_kubernetes_node_pool", system: simtmc.System, stem: "cp", update: byPut, remove: byDelete,
	sizePath: "spec[0].replicas",
	body: `
management_cluster_name = "supervisor-1"
provisioner_name        = "team-a"
cluster_name            = "classy"
name                    = $name
spec {
  worker_class = "node-pool"
  replicas     = $size
  meta { labels = { team = $team } }
}`,
	find:  func(w simworld.World, name string) []served { return findClassPool(w, classy, name) },
	scale: func(w simworld.World, o served, size int) { scaleClassPool(w, classy.ClassPool(o.name), size) },
	recreate: func(w simworld.World, o served) {
		old := w.TMC.ClassPool(classy.ClassPool(o.name))
		old.Spec.Metadata.Labels = theirLabels
		w.TMC.Remove(o.name)
		w.TMC.AddClassPool(simtmc.ClassPool{FullName: old.FullName, Spec: old.Spec})
	},
	fail: func(w simworld.World, o served) {
		w.TMC.EditClassPool(classy.ClassPool(o.name), func(p *simtmc.ClassPool) { p.Status.Phase = errorPhase })
	},
	mend: func(w simworld.World, o served) { w.TMC.MendPool(classy, o.name) },
}

func findClassPool(w simworld.World, parent simtmc.ClusterName, name string) []served {
	p := w.TMC.ClassPool(parent.ClassPool(name))
	if p == nil {
		return nil
	}
	o := tmcServed(name, supervisorID+parent.Name+"/", p.Meta, p.Status.Phase)
	o.size, o.team = p.Spec.Replicas, p.Spec.Metadata.Labels["team"]
	return []served{o}
}

func scaleClassPool(w simworld.World, name simtmc.ClassPoolName, size int) {
	w.TMC.EditClassPool(name, func(p *simtmc.ClassPool) { p.Spec.Replicas = size })
}

var tmcCluster = &kind{
	typeName: "fleetpool_tmc_cluster", system: simtmc.System, stem: "tkg", update: byPut, remove: byDelete,
	shapes: []string{"172.20.0.0/16", "172.21.0.0/16"}, versions: []string{"v1.23.8+vmware.3-tkg.1", "v1.24.9+vmware.1-tkg.4"},
	sizePath: "spec[0].tkg_service_vsphere[0].topology[0].node_pools[0].spec[0].worker_node_count",
	body: inSupervisor + `
spec {
  cluster_group = "default"
  tkg_service_vsphere {
    settings {
      network {
        pods { cidr_blocks = [$shape] }
        services { cidr_blocks = ["10.96.0.0/16"] }
      }
    }
    distribution { version = $version }
    topology {
      control_plane {
        class         = "small"
        storage_class = "gold"
      }
      node_pools {
        info { name = "system" }
        spec {
          worker_node_count = $size
          tkg_service_vsphere {
            class         = "small"
            storage_class = "gold"
          }
        }
      }
    }
  }
}`,
	find: func(w simworld.World, name string) []served {
		c := w.TMC.Cluster(cluster(name))
		if c == nil {
			return nil
		}
		o := tmcServed(name, supervisorID, c.Meta, c.Status.Phase)
		o.version, o.shape = c.Spec.ServiceVsphere.Distribution.Version, c.Spec.ServiceVsphere.Settings.Network.Pods.Blocks[0]
		return withPools(o, findPool(w, cluster(name), ownPool))
	},
	scale:    func(w simworld.World, o served, size int) { scalePool(w, cluster(o.name).Pool(ownPool), size) },
	recreate: recreateCluster, fail: failCluster, mend: mendCluster,
}

var tmcClassCluster = &kind{
	typeName: "fleetpool_tmc_tanzu_kubernetes_cluster", system: simtmc.System, stem: "cc", update: byPut, remove: byDelete,
	versions: []string{"v1.26.5+vmware.2-fips.1-tkg.1", "v1.27.11+vmware.1-fips.1-tkg.2"},
	sizePath: "spec[0].topology[0].nodepool[0].spec[0].replicas",
	body: inSupervisor + `
spec {
  topology {
    version           = $version
    cluster_class     = "tanzukubernetescluster"
    cluster_variables = jsonencode({ vmClass = "best-effort-small", storageClass = "standard" })
    control_plane { replicas = 1 }
    nodepool {
      name = "system"
      spec {
        worker_class = "node-pool"
        replicas     = $size
      }
    }
  }
}`,
	find: func(w simworld.World, name string) []served {
		c := w.TMC.ClassCluster(cluster(name))
		if c == nil {
			return nil
		}
		o := tmcServed(name, supervisorID, c.Meta, c.Status.Phase)
		o.version = c.Spec.Topology.Version
		return withPools(o, findClassPool(w, cluster(name), ownPool))
	},
	scale: func(w simworld.World, o served, size int) {
		scaleClassPool(w, cluster(o.name).ClassPool(ownPool), size)
	},
	recreate: recreateCluster, fail: failCluster, mend: mendCluster,
}

func withPools(o served, own []served) []served {
	for _, pool := range own {
		o.size, o.ready = o.size+pool.size, o.ready && pool.ready
	}
	return []served{o}
}

func recreateCluster(w simworld.World, o served) { w.TMC.RecreateCluster(cluster(o.name), theirLabels) }

func failCluster(w simworld.World, o served) {
	w.TMC.EditCluster(cluster(o.name), func(c *simtmc.Cluster) { c.Status.Phase = errorPhase })
}

func mendCluster(w simworld.World, o served) { w.TMC.MendCluster(cluster(o.name)) }
