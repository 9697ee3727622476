package soak

import (
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/pf9"
)

var pf9Cluster = &kind{
	typeName: "fleetpool_pf9_cluster", system: pf9.System, weight: 3, key: "id", hasTokens: true,
	styles: []style{plain}, scalings: []scaling{fixed}, shapes: []string{"false", "true"},
	// Platform9 offers each of these to a cluster on any earlier one.
	versions: []string{pf9.Versions[0], pf9.Versions[1], pf9.Versions[3]},
	paths:    map[field]string{size: "worker_nodes", note: "tags", shape: "allow_workloads_on_master", version: "kube_role_version"},
	deferred: map[string]field{"detach": size, "upgrade": version},
	writes:   byMethod(http.MethodPost, http.MethodPost),
	body: `
allow_workloads_on_master = $shape
kube_role_version         = $version
tags                      = { note = $note }
master_nodes              = ["a0de0000-0000-4000-8000-000000000001"]
worker_nodes              = [for n in range($size) : format("a0de0000-0000-4000-8000-%012d", n + 2)]`,
	furnish: func(s *stage, _ resource) {
		for n := range seededHosts {
			readdress(s, fmt.Sprintf("a0de0000-0000-4000-8000-%012d", n+1))
		}
		addTheirCluster(s, theirNames[0])
	},
	list: func(s *stage) (all []object) {
		for _, c := range s.PF9.Clusters("") {
			tags, _ := c.Fields["tags"].(pf9.Fields)
			task := s.PF9.TaskUnderWay(c.ID)
			all = append(all, object{
				key: c.ID, uid: c.ID, name: fmt.Sprint(c.Fields["name"]), shape: fmt.Sprint(c.Fields["allowWorkloadsOnMaster"] == 1.0), note: fmt.Sprint(tags["note"]),
				size: len(c.Workers), version: fmt.Sprint(c.Fields["kubeRoleVersion"]), leaving: task == "deleting", detaching: task == "updating", whole: whole(c),
				ready: task == "" && len(c.Masters) == 1 && c.Fields["status"] == "ok" && c.Fields["taskStatus"] == "success",
			})
		}
		return all
	},
	deeds: map[deed]func(*stage, object){
		scales:   func(s *stage, o object) { s.PF9.JoinWorkers(o.key, addHosts(s, theirSize-o.size)) },
		upgrades: func(s *stage, o object) { s.PF9.UpgradeCluster(o.key, pf9.Versions[2]) },
		deletes:  func(s *stage, o object) { s.PF9.DropCluster(o.key) },
		recreates: func(s *stage, o object) {
			s.PF9.DropCluster(o.key)
			addTheirCluster(s, o.name)
		},
		breaks: func(s *stage, o object) { s.PF9.BreakCluster(o.key, theirReason) },
		mends:  func(s *stage, o object) { s.PF9.MendCluster(o.key) },
	},
}

const seededHosts = 6

var addressesGiven atomic.Uint32

// readdress gives a host an address, and so a Node name, that no other sequence on the control plane has.
func readdress(s *stage, id string) {
	n := addressesGiven.Add(1)
	s.PF9.EditNode(id, func(host *pf9.Node) { host.IP = fmt.Sprintf("10.%d.%d.%d", n>>16, n>>8&255, n&255) })
}

func addHosts(s *stage, count int) []string {
	ids := s.PF9.AddNodes(count)
	for _, id := range ids {
		readdress(s, id)
	}
	return ids
}

func addTheirCluster(s *stage, name string) {
	nodes := addHosts(s, 2)
	s.PF9.AddCluster(pf9.Service, pf9.Cluster{Fields: pf9.Fields{"name": name}, Masters: nodes[:1], Workers: nodes[1:]})
}
