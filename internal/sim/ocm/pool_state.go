package ocm

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// object is a pool's JSON, of exactly one kind.
type object struct {
	Classic *MachinePool
	Hosted  *NodePool
}

func (o object) common() *Common {
	if o.Hosted != nil {
		return &o.Hosted.Common
	}
	return &o.Classic.Common
}

func (o object) json() any {
	if o.Hosted != nil {
		return o.Hosted
	}
	return o.Classic
}

// bounds are equal for a fixed count.
func (o object) bounds() (low, high int, autoscaled bool) {
	switch replicas := o.common().Replicas; {
	case o.Hosted != nil && o.Hosted.Autoscaling != nil:
		return o.Hosted.Autoscaling.Min, o.Hosted.Autoscaling.Max, true
	case o.Classic != nil && o.Classic.Autoscaling != nil:
		return o.Classic.Autoscaling.Min, o.Classic.Autoscaling.Max, true
	case replicas != nil:
		return *replicas, *replicas, false
	}
	return 0, 0, false
}

type pool struct {
	object
	// before is what a stale read shows; nil after a create.
	before               *object
	writtenAt, deletedAt time.Time
	// fromNodes is how many nodes it had at its last write.
	fromNodes int
	// stuck is a message that keeps the nodes as they are until the next write.
	stuck    string
	policies []*policy
	// machineSeed tells its machines from those of an earlier pool of its name.
	machineSeed string
}

// held reports whether a never_ready fault caught work that was due at that time.
func (a *API) held(p *pool, due time.Time) bool {
	return a.server.Holds(sim.NeverReady, System, p.common().ID, due)
}

// advance finishes the deletes and upgrades that are due.
func (a *API) advance(c *cluster) {
	for name, p := range c.pools {
		due := p.deletedAt.Add(time.Duration(a.switches.DeletedLingers))
		if !p.deletedAt.IsZero() && !time.Now().Before(due) && !a.held(p, due) {
			delete(c.pools, name)
		}
		a.advancePolicies(c, p)
	}
}

// status moves a hosted pool's nodes to the wanted count evenly over the settle time.
func (a *API) status(p *pool) *Status {
	low, high, _ := p.bounds()
	target, elapsed := min(max(p.fromNodes, low), high), time.Since(p.writtenAt)
	switch settle := a.server.Settle; {
	case p.stuck != "":
		return &Status{Nodes: p.fromNodes, Message: p.stuck}
	case a.held(p, p.writtenAt.Add(settle)):
		return &Status{Nodes: p.fromNodes, Message: "WaitingForAvailableMachines: NodeProvisioning"}
	case elapsed >= settle || target == p.fromNodes:
		return &Status{Nodes: target}
	default:
		return &Status{Nodes: p.fromNodes + int(float64(target-p.fromNodes)*float64(elapsed)/float64(settle)), Message: "WaitingForAvailableMachines"}
	}
}

// current is a copy of the pool as it is now, with its own tags only.
func (a *API) current(p *pool) object {
	o := sim.Clone(p.object)
	if o.Hosted != nil {
		o.Hosted.Status = a.status(p)
		if a.switches.ShowsDeleting && !p.deletedAt.IsZero() {
			o.Hosted.Status.State.Value = "deleting"
		}
	}
	return o
}

// visible is the pool as a read finds it, which may be as it was.
func (a *API) visible(p *pool) (object, bool) {
	switch {
	case time.Since(p.writtenAt) >= time.Duration(a.switches.StaleReads):
		return a.current(p), true
	case p.before == nil:
		return object{}, false
	}
	return sim.Clone(*p.before), true
}

// show dresses a copy of a pool for a reply.
func (a *API) show(c *cluster, o object, systemTags bool) any {
	common, tags := o.common(), map[string]string{}
	maps.Copy(tags, c.Tags)
	if systemTags {
		maps.Copy(tags, map[string]string{"red-hat-managed": "true", "red-hat-clustertype": "rosa"})
	}
	var lists [][]string
	if p := o.Hosted; p != nil {
		if systemTags {
			tags["api.openshift.com/id"], tags["api.openshift.com/nodepool-ocm"] = c.ID, p.ID
		}
		maps.Copy(tags, p.AWS.Tags)
		p.AWS.Tags, lists = tags, [][]string{p.AWS.SecurityGroups, p.TuningConfigs}
	} else {
		maps.Copy(tags, o.Classic.AWS.Tags)
		o.Classic.AWS.Tags, lists = tags, [][]string{o.Classic.AWS.SecurityGroups}
	}
	if a.switches.SortLists {
		slices.SortFunc(common.Taints, func(x, y Taint) int { return cmp.Compare(x.Key, y.Key) })
		for _, list := range lists {
			slices.Sort(list)
		}
	}
	if a.switches.OmitZero && common.Replicas != nil && *common.Replicas == 0 {
		common.Replicas = nil
	}
	return o.json()
}

// complete fills in what the server chooses for a new pool.
func (c *cluster) complete(o object) {
	if p := o.Classic; p != nil {
		p.Link = Link{"MachinePool", p.ID, Prefix + "/clusters/" + c.ID + "/machine_pools/" + p.ID}
		p.RootVolume.AWS.Size = cmp.Or(p.RootVolume.AWS.Size, 300)
		if len(p.Subnets) > 0 {
			p.Zones = []string{c.Subnets[p.Subnets[0]]}
			return
		}
		if len(p.Zones) == 0 {
			p.Zones = slices.Clone(c.Zones)
		}
		for _, subnet := range slices.Sorted(maps.Keys(c.Subnets)) {
			if slices.Contains(p.Zones, c.Subnets[subnet]) {
				p.Subnets = append(p.Subnets, subnet)
			}
		}
		return
	}
	p := o.Hosted
	p.Link = Link{"NodePool", p.ID, Prefix + "/clusters/" + c.ID + "/node_pools/" + p.ID}
	p.Zone, p.AutoRepair = c.Subnets[p.Subnet], cmp.Or(p.AutoRepair, new(true))
	p.Drain = &Value{cmp.Or(p.Drain, &Value{}).Value, "minutes"}
	p.Rollout = Rollout{Type: "Replace", MaxSurge: cmp.Or(p.Rollout.MaxSurge, "1"), MaxUnavailable: cmp.Or(p.Rollout.MaxUnavailable, "0")}
	p.TuningConfigs, p.KubeletConfigs = append([]string{}, p.TuningConfigs...), append([]string{}, p.KubeletConfigs...)
	p.Version = c.versionLink(cmp.Or(c.rawVersion(p.Version.ID, c.ChannelGroup), c.Version), c.ChannelGroup)
	p.AWS.InstanceProfile, p.AWS.MetadataTokens = c.ID+"-worker", cmp.Or(p.AWS.MetadataTokens, "optional")
	p.AWS.RootVolume.Size = cmp.Or(p.AWS.RootVolume.Size, 300)
	if p.AWS.Reservation.ID == "" {
		p.AWS.Reservation.Preference = cmp.Or(p.AWS.Reservation.Preference, "none")
	}
}

// AddMachinePool adds or replaces a settled classic pool, unchecked, as if someone else had made it.
func (a *API) AddMachinePool(cluster string, p MachinePool) { a.add(cluster, object{Classic: &p}) }

// AddNodePool is [API.AddMachinePool] for a hosted pool.
func (a *API) AddNodePool(cluster string, p NodePool) { a.add(cluster, object{Hosted: &p}) }

func (a *API) add(cluster string, o object) {
	a.mu.Lock()
	defer a.mu.Unlock()
	c, o := a.clusters[cluster], sim.Clone(o)
	c.complete(o)
	c.pools[o.common().ID] = &pool{object: o}
}

// SetNodes gives a hosted pool that many nodes, as its autoscaler would. A message keeps it unsettled.
func (a *API) SetNodes(cluster, name string, nodes int, message string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	p := a.clusters[cluster].pools[name]
	p.fromNodes, p.stuck = nodes, message
}

// MachinePool returns a copy of a classic pool with its own tags only, or nil.
func (a *API) MachinePool(cluster, name string) *MachinePool { return a.copies(cluster)[name].Classic }

// NodePool is [API.MachinePool] for a hosted pool.
func (a *API) NodePool(cluster, name string) *NodePool { return a.copies(cluster)[name].Hosted }

// Pools names a cluster's pools in order, with those that are still being deleted.
func (a *API) Pools(cluster string) []string { return slices.Sorted(maps.Keys(a.copies(cluster))) }

func (a *API) copies(cluster string) map[string]object {
	a.mu.Lock()
	defer a.mu.Unlock()
	all := map[string]object{}
	if c := a.clusters[cluster]; c != nil {
		a.advance(c)
		for name, p := range c.pools {
			all[name] = a.current(p)
		}
	}
	return all
}
