package soak

import (
	"fmt"
	"net/http"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
)

var tmcCluster = &kind{
	typeName: "fleetpool_tmc_cluster", system: tmc.System, weight: 2, key: "name", parent: inSupervisorID, hasTokens: true,
	styles: []style{plain}, scalings: []scaling{fixed}, stem: "old", lacksNodes: true,
	versions: []string{"v1.23.8+vmware.3-tkg.1", "v1.24.9+vmware.1-tkg.4", "v1.25.7+vmware.3-tkg.1"},
	paths: map[field]string{
		size: "spec[0].tkg_service_vsphere[0].topology[0].node_pools[0].spec[0].worker_node_count",
		note: "meta[0].labels", version: "spec[0].tkg_service_vsphere[0].distribution[0].version",
	},
	writes: byMethod(http.MethodPost, http.MethodPut),
	body: inSupervisor + `
meta { labels = { note = $note } }
spec {
  cluster_group = "default"
  tkg_service_vsphere {
    settings {
      network {
        pods { cidr_blocks = ["172.20.0.0/16"] }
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
	furnish: func(s *stage, _ resource) { s.TMC.AddCluster(beside("old-0-x"), tmc.KindServiceVsphere) },
	list:    func(s *stage) []object { return tmcClusters(s, "old", tmcPools) },
	deeds: tmcClusterDeeds(
		func(s *stage, o object) { scalePool(s, beside(o.name).Pool("system")) },
		func(s *stage, o object) {
			s.TMC.EditCluster(beside(o.name), func(c *tmc.Cluster) { c.Spec.ServiceVsphere.Distribution.Version = theirTanzuVersion })
		},
	),
}

var tmcClassCluster = &kind{
	typeName: "fleetpool_tmc_tanzu_kubernetes_cluster", system: tmc.System, weight: 2, key: "name", parent: inSupervisorID, hasTokens: true,
	styles: []style{plain}, scalings: []scaling{fixed}, stem: "new", lacksNodes: true,
	versions: []string{"v1.26.5+vmware.2-fips.1-tkg.1", "v1.27.11+vmware.1-fips.1-tkg.2", "v1.28.8+vmware.1-fips.1-tkg.2"},
	paths:    map[field]string{size: "spec[0].topology[0].nodepool[0].spec[0].replicas", note: "meta[0].labels", version: "spec[0].topology[0].version"},
	writes:   byMethod(http.MethodPost, http.MethodPut),
	body: inSupervisor + `
meta { labels = { note = $note } }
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
	furnish: func(s *stage, _ resource) { s.TMC.AddCluster(beside("new-0-x"), tmc.KindClass) },
	list:    func(s *stage) []object { return tmcClusters(s, "new", tmcClassPools) },
	deeds: tmcClusterDeeds(
		func(s *stage, o object) { scaleClassPool(s, beside(o.name).ClassPool("system")) },
		func(s *stage, o object) {
			s.TMC.EditTopology(beside(o.name), func(t *tmc.Topology) { t.Version = theirTanzuVersion })
		},
	),
}

const theirTanzuVersion = "v1.29.4+vmware.3-tkg.1"

func tmcClusterDeeds(scale, upgrade func(*stage, object)) map[deed]func(*stage, object) {
	return map[deed]func(*stage, object){
		scales: scale, upgrades: upgrade, deletes: removeFromTMC,
		recreates: func(s *stage, o object) { s.TMC.RecreateCluster(beside(o.name), theirLabels()) },
		breaks: func(s *stage, o object) {
			s.TMC.EditCluster(beside(o.name), func(c *tmc.Cluster) { c.Status.Phase = errorPhase })
		},
		mends: func(s *stage, o object) { s.TMC.MendCluster(beside(o.name)) },
	}
}

// tmcClusters sums each cluster's pools into it.
func tmcClusters(s *stage, stem string, pools func(*stage, tmc.ClusterName) []object) (all []object) {
	for _, name := range namesFrom(stem) {
		c := s.TMC.Cluster(beside(name))
		if c == nil {
			continue
		}
		o := tmcObject(name, c.Meta, 0, c.Status.Phase)
		o.note, o.whole = c.Meta.Labels["note"], whole(c)
		if class := s.TMC.ClassCluster(beside(name)); class != nil {
			o.ready, o.version = class.Status.Phase == readyPhase, class.Spec.Topology.Version
		} else if c.Spec.ServiceVsphere != nil {
			o.version = c.Spec.ServiceVsphere.Distribution.Version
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
