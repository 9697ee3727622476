package swap

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
)

// Cluster is what the vendor shows. It lists a host until its detach has finished.
type Cluster struct {
	Roles
	// Ailments has, for each host that is not up, a text like "node a is failed".
	Ailments map[string]string
	// Status is the cluster's own.
	Status string
	Origin marks.Origin
}

func (c Cluster) ailmentsOf(ids []string) (sick []string) {
	for _, id := range ids {
		if text, ails := c.Ailments[id]; ails {
			sick = append(sick, text)
		}
	}
	slices.Sort(sick)
	return sick
}

// sickFirst makes the sick masters the first to leave.
func (c Cluster) sickFirst() Roles {
	well := slices.DeleteFunc(slices.Clone(c.Masters), func(id string) bool { return c.Ailments[id] != "" })
	return Roles{Masters: slices.Concat(Without(c.Masters, well), well), Workers: c.Workers}
}

// CheckQuorum refuses to take a healthy master from etcd while half of those that stay are not. Joining counts the masters that come first.
func (c Cluster) CheckQuorum(leaving []string, joining int) error {
	going, staying := among(c.Masters, leaving), Without(c.Masters, leaving)
	sick := c.ailmentsOf(staying)
	losesHealthy := len(going) > len(c.ailmentsOf(going))
	if !losesHealthy || len(sick) == 0 || 2*len(sick) < len(staying)+joining {
		return nil
	}
	return fmt.Errorf("etcd would lose its quorum without a master that leaves, because %s; mend or remove that master first", strings.Join(sick, "; "))
}

// Nodes is what the workload cluster shows of the hosts. It is zero without a nodes block.
type Nodes struct {
	// Machines have the IDs of their hosts.
	Machines []rollout.Machine
	// HealthOf judges some hosts by their Nodes.
	HealthOf func(ids []string) health.Health
	// Doubt is the [rollout.Retirement.Doubt]. Untied says why a host cannot be told from its Node.
	Doubt, Untied string
	// Unread says why they cannot be read for now.
	Unread string
}

func (n Nodes) of(ids []string) []rollout.Machine {
	return slices.DeleteFunc(slices.Clone(n.Machines), func(m rollout.Machine) bool { return !slices.Contains(ids, m.ID) })
}
