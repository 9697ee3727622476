package daytwo_test

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simpf9 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/pf9"
	simworld "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/world"
)

var pf9Cluster = &kind{
	typeName: "fleetpool_pf9_cluster", system: simpf9.System, stem: "pf9", update: sim.Fault{Method: http.MethodPost}, remove: byDelete,
	shapes: []string{"false", "true"}, versions: simpf9.Versions[:2], sizePath: "worker_nodes",
	body: `
name                      = $name
allow_workloads_on_master = $shape
kube_role_version         = $version
tags                      = { team = $team }`,
	sizing: func(w simworld.World, r *resource) string {
		r.nodes = append(r.nodes, w.PF9.AddNodes(max(1+r.size-len(r.nodes), 0))...)
		return fmt.Sprintf(`master_nodes = [%q]`+"\n"+`worker_nodes = ["%s"]`, r.nodes[0], strings.Join(r.nodes[1:1+r.size], `", "`))
	},
	find: func(w simworld.World, name string) (all []served) {
		for _, c := range w.PF9.Clusters(name) {
			tags, _ := c.Fields["tags"].(simpf9.Fields)
			team, _ := tags["team"].(string)
			all = append(all, served{
				name: name, importID: c.ID, uid: c.ID, team: team, size: len(c.Workers),
				shape: fmt.Sprint(c.Fields["allowWorkloadsOnMaster"] == 1.0), version: fmt.Sprint(c.Fields["kubeRoleVersion"]),
				ready: w.PF9.TaskUnderWay(c.ID) == "" && len(c.Masters) == 1 && c.Fields["status"] == "ok",
			})
		}
		return all
	},
	scale: func(w simworld.World, o served, size int) { w.PF9.JoinWorkers(o.uid, w.PF9.AddNodes(size-o.size)) },
	recreate: func(w simworld.World, o served) {
		w.PF9.DropCluster(o.uid)
		nodes := w.PF9.AddNodes(2)
		w.PF9.AddCluster(simpf9.Service, simpf9.Cluster{Fields: simpf9.Fields{"name": o.name}, Masters: nodes[:1], Workers: nodes[1:]})
	},
	fail: func(w simworld.World, o served) { w.PF9.BreakCluster(o.uid, noCapacity) },
	mend: func(w simworld.World, o served) { w.PF9.MendCluster(o.uid) },
}
