package daytwo_test

import (
	simkube "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/kube"
	simworld "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/world"
)

var manifest = &kind{
	typeName: "fleetpool_claudie_input_manifest", system: simkube.System, stem: "im", update: byPatch, remove: byDelete,
	versions: []string{"1.33.1", "1.34.1"}, sizePath: "spec[0].node_pools[0].dynamic_pool[0].count",
	body: `
settle_time = "300ms"
metadata {
  name      = $name
  namespace = "claudie"
  labels    = { team = $team }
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
      name        = "control"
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
      version = $version
      network = "192.168.2.0/24"
      pools {
        control = ["control"]
        compute = []
      }
    }
  }
}`,
	find: func(w simworld.World, name string) []served {
		m := w.Kube.Manifest(simkube.Namespace, name)
		if m == nil {
			return nil
		}
		return []served{{
			name: name, importID: simkube.Namespace + "/" + name, uid: m.Metadata.UID, team: m.Metadata.Labels["team"],
			size: int(m.Spec.NodePools.Dynamic[0].Count), version: m.Spec.Kubernetes.Clusters[0].Version,
			ready: m.Status.Clusters[name].State == "DONE" && !w.Kube.Building(name) && m.Metadata.DeletionTimestamp == "",
		}}
	},
	scale: func(w simworld.World, o served, size int) {
		w.Kube.RewriteSpec(o.name, func(spec *simkube.Spec) { spec.NodePools.Dynamic[0].Count = int32(size) })
	},
	recreate: func(w simworld.World, o served) { w.Kube.RecreateManifest(o.name, theirLabels) },
	fail:     func(w simworld.World, o served) { w.Kube.BreakManifest(o.name, noCapacity) },
	mend:     func(w simworld.World, o served) { w.Kube.MendManifest(o.name) },
}

// addClusterToManifest adds a built cluster with a pool of its own, as another job would.
func addClusterToManifest(w simworld.World, name string) {
	w.Kube.RewriteSpec(name, func(spec *simkube.Spec) {
		pool, added := spec.NodePools.Dynamic[0], spec.Kubernetes.Clusters[0]
		pool.Name, added.Name, added.Pools.Control = theirTeam, theirTeam, []string{theirTeam}
		spec.NodePools.Dynamic, spec.Kubernetes.Clusters = append(spec.NodePools.Dynamic, pool), append(spec.Kubernetes.Clusters, added)
	})
	// Mending reports every cluster as built, the new one too.
	w.Kube.BreakManifest(name, "")
	w.Kube.MendManifest(name)
}
