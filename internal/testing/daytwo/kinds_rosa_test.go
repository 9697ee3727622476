package daytwo_test

import (
	"net/http"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simocm "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
	simworld "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/world"
)

const theirInstanceType = "r6i.xlarge"

var (
	instanceTypes = []string{"m5.xlarge", "m6i.xlarge", "m5.2xlarge", theirInstanceType}
	byPatch       = sim.Fault{Method: http.MethodPatch}
)

// rosaServed makes the instance type the uid, since OCM shows none.
func rosaServed(parent string, p simocm.Common, instanceType string) served {
	o := served{name: p.ID, importID: parent + "," + p.ID, uid: instanceType, shape: instanceType, team: p.Labels["team"]}
	if p.Replicas != nil {
		o.size = *p.Replicas
	}
	return o
}

var rosaClassic = &kind{
	typeName: "fleetpool_rosa_machine_pool", system: simocm.System, stem: "mp", update: byPatch, remove: byDelete,
	shapes: instanceTypes, sizePath: "replicas", shapePath: "machine_type",
	body: `
cluster      = "classic"
name         = $name
machine_type = $shape
replicas     = $size
labels       = { team = $team }`,
	sizing: func(_ simworld.World, r *resource) string {
		if r.name == "worker" { // The default pool spans the zones.
			return ""
		}
		return `availability_zone = "eu-west-1a"`
	},
	find: func(w simworld.World, name string) []served {
		p := w.ROSA.MachinePool("classic", name)
		if p == nil {
			return nil
		}
		o := rosaServed("classic", p.Common, p.InstanceType)
		o.ready = true // The API shows no nodes.
		return []served{o}
	},
	scale: func(w simworld.World, o served, size int) { w.ROSA.ScalePool("classic", o.name, size) },
	recreate: func(w simworld.World, o served) {
		p := w.ROSA.MachinePool("classic", o.name)
		p.InstanceType, p.Labels = theirInstanceType, theirLabels
		w.ROSA.AddMachinePool("classic", *p)
	},
}

var rosaHosted = &kind{
	typeName: "fleetpool_rosa_hcp_machine_pool", system: simocm.System, stem: "hp", update: byPatch, remove: byDelete,
	shapes: instanceTypes, versions: []string{"4.17.1", "4.17.3"}, sizePath: "replicas", shapePath: "aws_node_pool[0].instance_type",
	body: `
cluster          = "hcp"
name             = $name
subnet_id        = "subnet-0a1"
auto_repair      = true
version          = $version
wait_for_upgrade = true
labels           = { team = $team }
aws_node_pool { instance_type = $shape }`,
	sizing: func(_ simworld.World, r *resource) string {
		if r.autoscaled {
			return "autoscaling {\nenabled = true\nmin_replicas = $size\nmax_replicas = 40\n}"
		}
		return "replicas = $size\nautoscaling { enabled = false }"
	},
	find: func(w simworld.World, name string) []served {
		upgradingTo, leaving := w.ROSA.PoolCourse("hcp", name)
		p := w.ROSA.NodePool("hcp", name)
		if p == nil {
			return nil
		}
		o := rosaServed("hcp", p.Common, p.AWS.InstanceType)
		if p.Autoscaling != nil {
			o.size = p.Autoscaling.Min
		}
		o.version = strings.TrimPrefix(p.Version.ID, "openshift-v")
		o.ready = p.Status.Nodes >= o.size && p.Status.Message == "" && upgradingTo == "" && !leaving
		return []served{o}
	},
	scale: func(w simworld.World, o served, size int) { w.ROSA.ScalePool("hcp", o.name, size) },
	recreate: func(w simworld.World, o served) {
		p := w.ROSA.NodePool("hcp", o.name)
		p.AWS.InstanceType, p.Labels, p.Status = theirInstanceType, theirLabels, nil
		w.ROSA.AddNodePool("hcp", *p)
	},
	fail: func(w simworld.World, o served) { w.ROSA.SetNodes("hcp", o.name, 0, noCapacity) },
	mend: func(w simworld.World, o served) { w.ROSA.MendPool("hcp", o.name) },
}
