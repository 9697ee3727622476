package soak

import (
	"net/http"
	"strconv"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
)

const inSupervisor = `
management_cluster_name = "supervisor-1"
provisioner_name        = "team-a"`

const (
	readyPhase, errorPhase = "READY", "ERROR"
	inSupervisorID         = "supervisor-1/team-a/"
)

// beside names a cluster of the same provisioner as the seeded one.
func beside(name string) tmc.ClusterName {
	cluster := tmc.Demo
	cluster.Name = name
	return cluster
}

func tmcObject(name string, meta tmc.Meta, size int, phase string) object {
	o := object{key: name, uid: meta.UID, name: name, size: size, ready: phase == readyPhase, leaving: phase == "DELETING", leftovers: passingMarks(sim.Merged(meta.Labels, meta.Annotations))}
	if o.ready {
		o.capacity = size
	}
	return o
}

var tmcPool = &kind{
	typeName: "fleetpool_tmc_cluster_node_pool", system: tmc.System, weight: 6, key: "name", parent: inSupervisorID + "demo/", hasTokens: true, isPool: true,
	styles: []style{rotating, rotating, rotating, prefixed, plain}, scalings: []scaling{fixed, fixed, fixed, external},
	shapes: []string{"small", "medium", "large"},
	paths:  map[field]string{size: "spec[0].worker_node_count", note: "spec[0].node_labels", shape: "spec[0].tkg_service_vsphere[0].class"},
	writes: byMethod(http.MethodPost, http.MethodPut),
	body: inSupervisor + `
cluster_name = "demo"
spec {
  worker_node_count = $size
  node_labels       = { note = $note }
  tkg_service_vsphere {
    class         = $shape
    storage_class = "gold"
  }
}`,
	furnish: func(s *stage, _ resource) {
		for _, name := range theirNames {
			spec := tmc.PoolSpec{Count: "2", ServiceVsphere: &tmc.ServiceVsphere{Class: "small", StorageClass: "gold"}}
			s.TMC.AddPool(tmc.Pool{FullName: tmc.Demo.Pool(name), Spec: spec})
		}
	},
	list: func(s *stage) []object { return tmcPools(s, tmc.Demo) },
	deeds: map[deed]func(*stage, object){
		scales:  func(s *stage, o object) { scalePool(s, tmc.Demo.Pool(o.name)) },
		deletes: removeFromTMC,
		recreates: func(s *stage, o object) {
			spec := s.TMC.Pool(tmc.Demo.Pool(o.name)).Spec
			spec.ServiceVsphere.Class, spec.NodeLabels = "huge", theirLabels()
			removeFromTMC(s, o)
			s.TMC.AddPool(tmc.Pool{FullName: tmc.Demo.Pool(o.name), Spec: spec})
		},
		breaks: func(s *stage, o object) {
			s.TMC.EditPool(tmc.Demo.Pool(o.name), func(p *tmc.Pool) { p.Status.Phase = errorPhase })
		},
		mends: func(s *stage, o object) { s.TMC.MendPool(tmc.Demo, o.name) },
	},
}

func removeFromTMC(s *stage, o object) { s.TMC.Remove(o.name) }

func scalePool(s *stage, name tmc.PoolName) {
	s.TMC.EditPool(name, func(p *tmc.Pool) { p.Spec.Count = strconv.Itoa(theirSize) })
}

func scaleClassPool(s *stage, name tmc.ClassPoolName) {
	s.TMC.EditClassPool(name, func(p *tmc.ClassPool) { p.Spec.Replicas = theirSize })
}

func tmcPools(s *stage, cluster tmc.ClusterName) (all []object) {
	for _, name := range s.TMC.Pools(cluster) {
		if p := s.TMC.Pool(cluster.Pool(name)); p != nil {
			size, _ := strconv.Atoi(p.Spec.Count) // The simulator has checked it.
			o := tmcObject(name, p.Meta, size, p.Status.Phase)
			o.shape, o.note, o.whole = p.Spec.ServiceVsphere.Class, p.Spec.NodeLabels["note"], whole(p)
			all = append(all, o)
		}
	}
	return all
}

// Only its name forces a replacement, so it never rotates.
var tmcClassPool = &kind{
	typeName: "fleetpool_tmc_tanzu_kubernetes_node_pool", system: tmc.System, weight: 2, key: "name", parent: inSupervisorID + "classy/", hasTokens: true, isPool: true,
	styles: []style{prefixed, plain}, scalings: []scaling{fixed, fixed, external},
	paths:  map[field]string{size: "spec[0].replicas", note: "description"},
	writes: byMethod(http.MethodPost, http.MethodPut),
	body: inSupervisor + `
cluster_name = "classy"
description  = $note
spec {
  worker_class = "node-pool"
  replicas     = $size
}`,
	furnish: func(s *stage, _ resource) {
		s.TMC.AddCluster(beside("classy"), tmc.KindClass)
		for _, name := range theirNames {
			s.TMC.AddClassPool(tmc.ClassPool{FullName: beside("classy").ClassPool(name), Spec: tmc.ClassPoolSpec{Class: "node-pool", Replicas: 2}})
		}
	},
	list: func(s *stage) []object { return tmcClassPools(s, beside("classy")) },
	deeds: map[deed]func(*stage, object){
		scales:  func(s *stage, o object) { scaleClassPool(s, beside("classy").ClassPool(o.name)) },
		deletes: removeFromTMC,
		recreates: func(s *stage, o object) {
			p := s.TMC.ClassPool(beside("classy").ClassPool(o.name))
			removeFromTMC(s, o)
			s.TMC.AddClassPool(tmc.ClassPool{FullName: p.FullName, Meta: tmc.Meta{Description: theirNote}, Spec: p.Spec})
		},
		breaks: func(s *stage, o object) {
			s.TMC.EditClassPool(beside("classy").ClassPool(o.name), func(p *tmc.ClassPool) { p.Status.Phase = errorPhase })
		},
		mends: func(s *stage, o object) { s.TMC.MendPool(beside("classy"), o.name) },
	},
}

func tmcClassPools(s *stage, cluster tmc.ClusterName) (all []object) {
	for _, name := range s.TMC.Pools(cluster) {
		if p := s.TMC.ClassPool(cluster.ClassPool(name)); p != nil {
			o := tmcObject(name, p.Meta, p.Spec.Replicas, p.Status.Phase)
			o.note, o.whole = p.Meta.Description, whole(p)
			all = append(all, o)
		}
	}
	return all
}
