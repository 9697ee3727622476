package seed

import (
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/world"
)

const maxReplicas = 1000

// readKubernetes reads the cluster in which Claudie runs.
func readKubernetes(v value) {
	for _, name := range v.object("namespaces").get("namespaces").texts(dnsLabel) {
		v.add(func(w world.World) error { w.Kube.AddNamespace(name); return nil })
	}
}

func readWorkload(v value) {
	var apps []workload.App
	taken := names{}
	list := v.object("apps").get("apps")
	for _, item := range list.list() {
		o := item.object("name", "namespace", "kind", "replicas", "runs_on", "min_available", "second_budget", "critical", "start", "stop")
		apps = append(apps, workload.App{
			Name: taken.of(o.get("name"), dnsLabel), Namespace: o.get("namespace").text(dnsLabel),
			Kind:     o.get("kind").choice(workload.Deployment, workload.StatefulSet, workload.Job, workload.DaemonSet, workload.Mirror, workload.Unmanaged),
			Replicas: o.get("replicas").count(1, 1, maxReplicas), On: o.get("runs_on").texts(anyText), MinAvailable: o.get("min_available").count(0, 0, maxReplicas),
			SecondBudget: o.get("second_budget").flag(), Critical: o.get("critical").flag(),
			Start: sim.Duration(o.get("start").duration()), Stop: sim.Duration(o.get("stop").duration()),
		})
	}
	if len(apps) > 0 {
		list.add(func(w world.World) error { return w.Workload.Run(apps...) })
	}
}
