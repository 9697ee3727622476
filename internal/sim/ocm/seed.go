package ocm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
)

// AddMachineType offers an AWS instance type, in place of any that has its name.
func (a *API) AddMachineType(id, category string, vcpus, gib float64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	_, size, _ := strings.Cut(id, ".")
	others := slices.DeleteFunc(a.machineTypes, func(t machineType) bool { return t.ID == id })
	a.machineTypes = append(others, newMachineType("aws", id, category, size, vcpus, gib))
}

// AddVersions offers more releases, such as 4.18.20. A pool that exists is not offered them as upgrades.
func (a *API) AddVersions(versions ...string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	all := slices.Concat(a.releases, versions) // A copy, since pools hold parts of the old list.
	slices.SortFunc(all, func(x, y string) int {
		return cmp.Or(version.Must(version.NewVersion(x)).Compare(version.Must(version.NewVersion(y))), cmp.Compare(x, y))
	})
	a.releases = slices.Compact(all)
}

// AddInstalled adds a cluster as its installer leaves it, with a default pool. A hosted one's is in that subnet.
func (a *API) AddInstalled(c Cluster, subnet string) {
	a.AddCluster(c)
	if c.Hosted {
		a.AddNodePool(c.ID, NodePool{Common: Common{Link: Link{ID: "workers"}, Replicas: new(2)}, Subnet: subnet, AWS: NodeAWS{InstanceType: "m5.xlarge"}})
	} else {
		a.AddMachinePool(c.ID, MachinePool{Common: Common{Link: Link{ID: "worker"}, Replicas: new(3)}, InstanceType: "m5.xlarge"})
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if c.ChannelGroup != "" && !slices.Contains(a.channelGroups, c.ChannelGroup) {
		a.channelGroups = append(a.channelGroups, c.ChannelGroup)
	}
}

// ExistingPool is a pool that a user says is there.
type ExistingPool struct {
	Name, InstanceType string
	Nodes              int
	// Subnet and Version may be left out, but for a hosted pool's subnet.
	Subnet, Version string
}

// AddExistingPool adds a settled pool to a cluster that exists, if the server could have made it.
func (a *API) AddExistingPool(id string, want ExistingPool) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	c := a.clusters[id]
	// The rules reserve the names of default pools, which exist all the same.
	common := Common{Link: Link{ID: "pool"}, Replicas: &want.Nodes}
	var o object
	if c.Hosted {
		o.Hosted = &NodePool{Common: common, Subnet: want.Subnet, AWS: NodeAWS{InstanceType: want.InstanceType}}
		o.Hosted.Version.ID = versionID(cmp.Or(want.Version, c.Version), c.ChannelGroup)
	} else {
		o.Classic = &MachinePool{Common: common, InstanceType: want.InstanceType}
		if want.Subnet != "" {
			o.Classic.Subnets = []string{want.Subnet}
		}
	}
	if err := c.checkNew(o); err != nil {
		return err
	}
	o.common().ID = want.Name
	c.complete(o)
	if err := c.checkChangeable(o); err != nil {
		return err
	}
	c.pools[want.Name] = &pool{object: o}
	return nil
}
