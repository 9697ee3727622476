package soak

import (
	"net/http"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
)

var instanceTypes = []string{"m5.xlarge", "m6i.xlarge"}

func theirPool(name string) ocm.Common {
	return ocm.Common{Link: ocm.Link{ID: name}, Replicas: new(3)}
}

var rosaClassic = &kind{
	typeName: "fleetpool_rosa_machine_pool", system: ocm.System, weight: 3, key: "name", hasTokens: true,
	styles: []style{rotating, rotating, prefixed, plain}, shapes: instanceTypes,
	writes: byMethod(http.MethodPost, http.MethodPatch),
	body: `
$naming
cluster           = "classic"
availability_zone = "eu-west-1a"
machine_type      = "$shape"
replicas          = $size
labels            = { note = "$note" }`,
	furnish: func(s *stage) {
		for _, name := range theirNames {
			s.ROSA.AddMachinePool("classic", ocm.MachinePool{Common: theirPool(name), InstanceType: instanceTypes[0]})
		}
	},
	// The API shows no nodes, so a pool that exists counts as ready.
	list: func(s *stage) (all []object) {
		for _, name := range s.ROSA.Pools("classic") {
			if p := s.ROSA.MachinePool("classic", name); p != nil {
				all = append(all, object{
					key: name, name: name, shape: p.InstanceType, note: p.Labels["note"], size: *p.Replicas,
					ready: true, capacity: *p.Replicas, whole: whole(p),
				})
			}
		}
		return all
	},
}

var rosaHosted = &kind{
	typeName: "fleetpool_rosa_hcp_machine_pool", system: ocm.System, weight: 4, key: "name", hasTokens: true,
	styles: []style{rotating, rotating, prefixed, plain}, shapes: instanceTypes,
	writes: byMethod(http.MethodPost, http.MethodPatch),
	body: `
$naming
cluster     = "hcp"
subnet_id   = "subnet-0a1"
auto_repair = true
replicas    = $size
labels      = { note = "$note" }
autoscaling { enabled = false }
aws_node_pool { instance_type = "$shape" }`,
	furnish: func(s *stage) {
		for _, name := range theirNames {
			s.ROSA.AddNodePool("hcp", ocm.NodePool{Common: theirPool(name), Subnet: "subnet-0a1", AWS: ocm.NodeAWS{InstanceType: instanceTypes[0]}})
		}
	},
	list: func(s *stage) (all []object) {
		for _, name := range s.ROSA.Pools("hcp") {
			p := s.ROSA.NodePool("hcp", name)
			if p == nil {
				continue
			}
			o := object{key: name, name: name, shape: p.AWS.InstanceType, note: p.Labels["note"], size: *p.Replicas, whole: whole(p)}
			if !s.leaving[name] {
				o.ready, o.capacity = p.Status.Nodes == o.size && p.Status.Message == "", p.Status.Nodes
			}
			all = append(all, o)
		}
		return all
	},
}
