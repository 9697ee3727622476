package soak

import (
	"net/http"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
)

// maxReplicas is an autoscaled pool's.
const maxReplicas = 9

var instanceTypes = []string{"m5.xlarge", "m6i.xlarge", "m5.2xlarge"}

// theirInstanceType marks a namesake: OCM shows no uid, so only a fixed attribute can.
const theirInstanceType = "r6i.xlarge"

func theirPool(name string) ocm.Common {
	return ocm.Common{Link: ocm.Link{ID: name}, Replicas: new(3)}
}

func rosaObject(p ocm.Common, instanceType string) object {
	o := object{key: p.ID, uid: p.ID + " of " + instanceType, name: p.ID, shape: instanceType, note: p.Labels["note"], leftovers: passingMarks(p.Labels)}
	if p.Replicas != nil {
		o.size = *p.Replicas
	}
	return o
}

func removeFromROSA(s *stage, o object) { s.ROSA.Remove(o.name) }

var rosaClassic = &kind{
	typeName: "fleetpool_rosa_machine_pool", system: ocm.System, weight: 3, key: "name", parent: "classic,", hasTokens: true, isPool: true,
	styles: []style{rotating, rotating, prefixed, plain}, scalings: []scaling{fixed, fixed, fixed, autoscaled, external}, shapes: instanceTypes,
	paths:  map[field]string{size: "replicas", note: "labels", shape: "machine_type"},
	writes: byMethod(http.MethodPost, http.MethodPatch),
	body: `
cluster           = "classic"
availability_zone = "eu-west-1a"
machine_type      = $shape
labels            = { note = $note }`,
	lines: func(r resource) string {
		if r.scaling == autoscaled {
			return "autoscaling_enabled = true\nmin_replicas = $size\nmax_replicas = 9"
		}
		return "replicas = $size"
	},
	furnish: func(s *stage, _ resource) {
		for _, name := range theirNames {
			s.ROSA.AddMachinePool("classic", ocm.MachinePool{Common: theirPool(name), InstanceType: instanceTypes[0]})
		}
	},
	// The API shows no nodes, so a pool that exists counts as ready.
	list: func(s *stage) (all []object) {
		for _, name := range s.ROSA.Pools("classic") {
			if p := s.ROSA.MachinePool("classic", name); p != nil {
				o := rosaObject(p.Common, p.InstanceType)
				if p.Autoscaling != nil {
					o.size = p.Autoscaling.Min
				}
				o.ready, o.capacity, o.whole = true, o.size, whole(p)
				all = append(all, o)
			}
		}
		return all
	},
	deeds: map[deed]func(*stage, object){
		scales:  func(s *stage, o object) { s.ROSA.ScalePool("classic", o.name, theirSize) },
		deletes: removeFromROSA,
		recreates: func(s *stage, o object) {
			p := s.ROSA.MachinePool("classic", o.name)
			p.InstanceType, p.Labels = anotherType(o), theirLabels()
			s.ROSA.AddMachinePool("classic", *p)
		},
	},
}

// anotherType is one that no configuration has, and that the pool does not have either.
func anotherType(o object) string {
	if o.shape == theirInstanceType {
		return "r6i.2xlarge"
	}
	return theirInstanceType
}

var rosaHosted = &kind{
	typeName: "fleetpool_rosa_hcp_machine_pool", system: ocm.System, weight: 7, key: "name", parent: "hcp,", hasTokens: true, isPool: true,
	styles: []style{rotating, rotating, rotating, prefixed, plain}, scalings: []scaling{fixed, fixed, fixed, autoscaled, external},
	shapes: instanceTypes, versions: []string{"4.16.9", "4.17.1", "4.17.3"},
	paths:  map[field]string{size: "replicas", note: "labels", shape: "aws_node_pool[0].instance_type", version: "version"},
	writes: byMethod(http.MethodPost, http.MethodPatch),
	body: `
cluster          = "hcp"
subnet_id        = "subnet-0a1"
auto_repair      = true
wait_for_upgrade = true
labels           = { note = $note }
aws_node_pool { instance_type = $shape }`,
	lines: func(r resource) (hcl string) {
		if r.owns(version) {
			hcl = "version = $version\n"
		}
		if r.scaling == autoscaled {
			return hcl + "autoscaling {\nenabled = true\nmin_replicas = $size\nmax_replicas = 9\n}"
		}
		return hcl + "replicas = $size\nautoscaling { enabled = false }"
	},
	furnish: func(s *stage, r resource) {
		if !r.owns(version) {
			s.ROSA.EditCluster("hcp", func(c *ocm.Cluster) { c.Version = "4.17.1" })
		}
		for _, name := range theirNames {
			s.ROSA.AddNodePool("hcp", ocm.NodePool{Common: theirPool(name), Subnet: "subnet-0a1", AWS: ocm.NodeAWS{InstanceType: instanceTypes[0]}})
		}
	},
	list: func(s *stage) (all []object) {
		for _, name := range s.ROSA.Pools("hcp") {
			upgradingTo, leaving := s.ROSA.PoolCourse("hcp", name)
			if p := s.ROSA.NodePool("hcp", name); p != nil {
				all = append(all, hostedObject(p, upgradingTo, leaving))
			}
		}
		return all
	},
	deeds: map[deed]func(*stage, object){
		scales: func(s *stage, o object) {
			if s.ROSA.NodePool("hcp", o.name).Autoscaling != nil {
				s.ROSA.SetNodes("hcp", o.name, theirSize, "")
			} else {
				s.ROSA.ScalePool("hcp", o.name, theirSize)
			}
		},
		// The control plane goes further, so a successor that takes its version shows.
		upgrades: func(s *stage, o object) {
			s.ROSA.EditCluster("hcp", func(c *ocm.Cluster) { c.Version = "4.17.5" })
			s.ROSA.UpgradePool("hcp", o.name, "4.17.4")
		},
		deletes: removeFromROSA,
		recreates: func(s *stage, o object) {
			p := s.ROSA.NodePool("hcp", o.name)
			p.AWS.InstanceType, p.Labels, p.Status = anotherType(o), theirLabels(), nil
			s.ROSA.AddNodePool("hcp", *p)
		},
		breaks: func(s *stage, o object) { s.ROSA.SetNodes("hcp", o.name, 0, "InsufficientInstanceCapacity") },
		mends:  func(s *stage, o object) { s.ROSA.MendPool("hcp", o.name) },
	},
}

func hostedObject(p *ocm.NodePool, upgradingTo string, leaving bool) object {
	o := rosaObject(p.Common, p.AWS.InstanceType)
	o.version, o.leaving, o.whole = strings.TrimPrefix(p.Version.ID, "openshift-v"), leaving, whole(p)
	if upgradingTo != "" {
		o.version = upgradingTo
	}
	most := o.size
	if p.Autoscaling != nil {
		o.size, most = p.Autoscaling.Min, p.Autoscaling.Max
	}
	if !leaving {
		o.capacity = p.Status.Nodes
		o.ready = o.size <= o.capacity && o.capacity <= most && p.Status.Message == "" && upgradingTo == ""
	}
	return o
}
