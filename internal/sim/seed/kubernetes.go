package seed

import (
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/world"
)

const maxSeconds = 3600

var quantity = newForm(`\d{1,12}(\.\d{1,9})?(m|k|[MGT]|[KMGT]i)?`, "a quantity such as 500m or 2Gi")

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
		app := readApp(item, taken)
		if err := app.Check(); err != nil && len(v.seed.mistakes) == 0 {
			item.failf("%s", err)
		}
		apps = append(apps, app)
	}
	if len(apps) > 0 {
		list.add(func(w world.World) error { return w.Workload.Run(apps...) })
	}
}

func readApp(v value, taken names) workload.App {
	o := v.object(
		"name", "namespace", "kind", "replicas", "runs_on", "node_selector", "tolerates", "requests", "volume_zone", "packed", "one_per_node",
		"min_available", "max_unavailable", "second_budget", "labels", "annotations", "critical", "empty_dir", "recreate", "min_ready_seconds",
		"load_balancer", "start", "stop", "runs_for", "not_replaced", "mishap",
	)
	return workload.App{
		Name: taken.of(o.get("name"), dnsLabel), Namespace: o.get("namespace").text(dnsLabel),
		Kind: o.get("kind").choice(workload.Kinds...), Replicas: o.get("replicas").count(1, 1, workload.MaxReplicas),

		On: o.get("runs_on").texts(anyText), Selector: o.get("node_selector").textsByKey(anyText), Tolerates: o.get("tolerates").texts(anyText),
		Requests: o.get("requests").textsByKey(quantity), VolumeZone: o.get("volume_zone").text(word),
		Packed: o.get("packed").flag(), OnePerNode: o.get("one_per_node").flag(),

		MinAvailable: o.get("min_available").count(0, 0, workload.MaxReplicas), MaxUnavailable: o.get("max_unavailable").text(anyText),
		SecondBudget: o.get("second_budget").flag(),

		Labels: o.get("labels").textsByKey(anyText), Annotations: o.get("annotations").textsByKey(anyText),
		Critical: o.get("critical").flag(), EmptyDir: o.get("empty_dir").flag(), Recreate: o.get("recreate").flag(),
		MinReadySeconds: o.get("min_ready_seconds").count(0, 0, maxSeconds), LoadBalancer: o.get("load_balancer").flag(),

		Start: sim.Duration(o.get("start").duration()), Stop: sim.Duration(o.get("stop").duration()), RunsFor: sim.Duration(o.get("runs_for").duration()),
		NotReplaced: o.get("not_replaced").flag(), Mishap: readMishap(o.get("mishap")),
	}
}

func readMishap(v value) workload.Mishap {
	o := v.object("on", "never_ready", "delay", "crash_after")
	return workload.Mishap{
		On: o.get("on").texts(anyText), NeverReady: o.get("never_ready").flag(),
		Delay: sim.Duration(o.get("delay").duration()), CrashAfter: sim.Duration(o.get("crash_after").duration()),
	}
}
