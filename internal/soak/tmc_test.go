package soak

import (
	"fmt"
	"net/http"
	"strconv"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
)

const inSupervisor = `
management_cluster_name = "supervisor-1"
provisioner_name        = "team-a"
$naming`

// beside names a cluster of the same provisioner as the seeded one.
func beside(name string) tmc.ClusterName {
	cluster := tmc.Demo
	cluster.Name = name
	return cluster
}

func tmcObject(name string, size int, phase string) object {
	o := object{key: name, name: name, size: size, ready: phase == "READY"}
	if o.ready {
		o.capacity = size
	}
	return o
}

var tmcPool = &kind{
	typeName: "fleetpool_tmc_cluster_node_pool", system: tmc.System, weight: 4, key: "name", hasTokens: true,
	styles: []style{rotating, rotating, prefixed, plain}, shapes: []string{"small", "large"},
	writes: byMethod(http.MethodPost, http.MethodPut),
	body: inSupervisor + `
cluster_name = "demo"
spec {
  worker_node_count = $size
  node_labels       = { note = "$note" }
  tkg_service_vsphere {
    class         = "$shape"
    storage_class = "gold"
  }
}`,
	furnish: func(s *stage) {
		for _, name := range theirNames {
			spec := tmc.PoolSpec{Count: "2", ServiceVsphere: &tmc.ServiceVsphere{Class: "small", StorageClass: "gold"}}
			s.TMC.AddPool(tmc.Pool{FullName: tmc.Demo.Pool(name), Spec: spec})
		}
	},
	list: func(s *stage) []object { return tmcPools(s, tmc.Demo) },
}

func tmcPools(s *stage, cluster tmc.ClusterName) (all []object) {
	for _, name := range s.TMC.Pools(cluster) {
		if p := s.TMC.Pool(cluster.Pool(name)); p != nil {
			size, _ := strconv.Atoi(p.Spec.Count) // The simulator has checked it.
			o := tmcObject(name, size, p.Status.Phase)
			o.shape, o.note, o.whole = p.Spec.ServiceVsphere.Class, p.Spec.NodeLabels["note"], whole(p)
			all = append(all, o)
		}
	}
	return all
}

// Only its name forces a replacement, so it never rotates.
var tmcClassPool = &kind{
	typeName: "fleetpool_tmc_tanzu_kubernetes_node_pool", system: tmc.System, weight: 2, key: "name", hasTokens: true,
	styles: []style{prefixed, plain},
	writes: byMethod(http.MethodPost, http.MethodPut),
	body: inSupervisor + `
cluster_name = "classy"
description  = "$note"
spec {
  worker_class = "node-pool"
  replicas     = $size
}`,
	furnish: func(s *stage) {
		s.TMC.AddCluster(beside("classy"), tmc.KindClass)
		for _, name := range theirNames {
			s.TMC.AddClassPool(tmc.ClassPool{FullName: beside("classy").ClassPool(name), Spec: tmc.ClassPoolSpec{Class: "node-pool", Replicas: 2}})
		}
	},
	list: func(s *stage) []object { return tmcClassPools(s, beside("classy")) },
}

func tmcClassPools(s *stage, cluster tmc.ClusterName) (all []object) {
	for _, name := range s.TMC.Pools(cluster) {
		if p := s.TMC.ClassPool(cluster.ClassPool(name)); p != nil {
			o := tmcObject(name, p.Spec.Replicas, p.Status.Phase)
			o.note, o.whole = p.Meta.Description, whole(p)
			all = append(all, o)
		}
	}
	return all
}

var tmcCluster = &kind{
	typeName: "fleetpool_tmc_cluster", system: tmc.System, weight: 1, key: "name", hasTokens: true,
	styles: []style{plain}, stem: "old",
	writes: byMethod(http.MethodPost, http.MethodPut),
	body: inSupervisor + `
meta { labels = { note = "$note" } }
spec {
  cluster_group = "default"
  tkg_service_vsphere {
    settings {
      network {
        pods { cidr_blocks = ["172.20.0.0/16"] }
        services { cidr_blocks = ["10.96.0.0/16"] }
      }
    }
    distribution { version = "v1.23.8+vmware.3-tkg.1" }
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
	furnish: func(s *stage) { s.TMC.AddCluster(beside("old-0-x"), tmc.KindServiceVsphere) },
	list:    func(s *stage) []object { return tmcClusters(s, "old", tmcPools) },
}

var tmcClassCluster = &kind{
	typeName: "fleetpool_tmc_tanzu_kubernetes_cluster", system: tmc.System, weight: 1, key: "name", hasTokens: true,
	styles: []style{plain}, stem: "new",
	writes: byMethod(http.MethodPost, http.MethodPut),
	body: inSupervisor + `
meta { labels = { note = "$note" } }
spec {
  topology {
    version           = "v1.26.5+vmware.2-fips.1-tkg.1"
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
	furnish: func(s *stage) { s.TMC.AddCluster(beside("new-0-x"), tmc.KindClass) },
	list:    func(s *stage) []object { return tmcClusters(s, "new", tmcClassPools) },
}

// tmcClusters sums each cluster's pools into it.
func tmcClusters(s *stage, stem string, pools func(*stage, tmc.ClusterName) []object) (all []object) {
	for _, name := range namesFrom(stem) {
		c := s.TMC.Cluster(beside(name))
		if c == nil {
			continue
		}
		o := tmcObject(name, 0, c.Status.Phase)
		o.note, o.whole = c.Meta.Labels["note"], whole(c)
		if class := s.TMC.ClassCluster(beside(name)); stem == "new" && class != nil {
			o.ready = class.Status.Phase == "READY"
		}
		for _, p := range pools(s, beside(name)) {
			o.size, o.ready, o.whole = o.size+p.size, o.ready && p.ready, o.whole+p.whole
		}
		all = append(all, o)
	}
	return all
}

// namesFrom gives every name that a script or another team uses, where the simulator has no list.
func namesFrom(stem string) []string {
	names := []string{stem + "-0-x"}
	for generation := range maxApplies {
		names = append(names, fmt.Sprint(stem, "-", generation))
	}
	return names
}
