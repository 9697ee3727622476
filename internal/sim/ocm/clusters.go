package ocm

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// Cluster is a ROSA cluster to put pools in.
type Cluster struct {
	ID, Name string
	Hosted   bool
	// DomainPrefix is made up unless given, as for a cluster with a long name.
	DomainPrefix string
	// State is ready unless given; Reason explains it.
	State, Reason string
	Zones         []string
	// Subnets maps each subnet to its zone. A classic cluster with none is in a VPC of Red Hat's making.
	Subnets map[string]string
	// Version is 4.17.5 and ChannelGroup stable, unless given.
	Version, ChannelGroup         string
	Tags                          map[string]string
	SecurityGroups                []string
	TuningConfigs, KubeletConfigs []string
	TerminationQueue              string
}

// ManagedSecurityGroup is in every cluster's VPC, and not for pools to use.
const ManagedSecurityGroup = "sg-redhat"

type cluster struct {
	Cluster
	*catalogue
	pools  map[string]*pool
	agreed []string
}

// Seed adds the clusters classic and hcp, each with its default pool, and a gate before 4.17.5.
func (a *API) Seed() {
	zones := []string{"eu-west-1a", "eu-west-1b", "eu-west-1c"}
	subnets := map[string]string{"subnet-0a1": zones[0], "subnet-0b1": zones[1], "subnet-0c1": zones[2]}
	tags, groups := map[string]string{"org": "acme"}, []string{"sg-07", "sg-08"}
	a.AddCluster(Cluster{ID: "classic", Zones: zones, Subnets: subnets, Tags: tags, SecurityGroups: groups})
	a.AddMachinePool("classic", MachinePool{Common: Common{Link: Link{ID: "worker"}, Replicas: new(3)}, InstanceType: "m5.xlarge"})
	a.AddCluster(Cluster{
		ID: "hcp", Hosted: true, Zones: zones, Subnets: subnets, Tags: tags, SecurityGroups: groups,
		TuningConfigs: []string{"hugepages"}, KubeletConfigs: []string{"high-pids"},
	})
	a.AddNodePool("hcp", NodePool{Common: Common{Link: Link{ID: "workers"}, Replicas: new(2)}, Subnet: "subnet-0a1", AWS: NodeAWS{InstanceType: "m5.xlarge"}})
	a.AddGate(Gate{
		Link: Link{ID: "removed-apis"}, VersionPrefix: "4.17.5",
		Description: "This release removes some Kubernetes APIs.", Warning: "Check that no workload uses them.",
	})
}

// AddCluster adds a cluster with no pools.
func (a *API) AddCluster(c Cluster) {
	a.mu.Lock()
	defer a.mu.Unlock()
	c.Name, c.State = cmp.Or(c.Name, c.ID), cmp.Or(c.State, "ready")
	c.Version, c.ChannelGroup = cmp.Or(c.Version, "4.17.5"), cmp.Or(c.ChannelGroup, "stable")
	c.DomainPrefix = cmp.Or(c.DomainPrefix, "d"+sim.Suffix(14, c.ID))
	a.clusters[c.ID] = &cluster{Cluster: c, catalogue: a.catalogue, pools: map[string]*pool{}}
}

// EditCluster changes a cluster that exists.
func (a *API) EditCluster(id string, edit func(*Cluster)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	edit(&a.clusters[id].Cluster)
}

// state shows a busy fault as updating, and a never_ready fault that names the cluster as installing.
func (a *API) state(c *cluster) string {
	now := time.Now()
	switch {
	case a.server.Holds(sim.Busy, System, c.ID, now):
		return "updating"
	case a.server.Holds(sim.NeverReady, System, c.ID, now) && !a.server.Holds(sim.NeverReady, System, "", now):
		return "installing"
	}
	return c.State
}

func (a *API) notReady(c *cluster) (reply, bool) {
	state := a.state(c)
	return fail(a.switches.ConflictStatus, "Cluster '%s' is in state '%s' and can't be changed", c.ID, state), state != "ready"
}

func (a *API) inCluster(handle func(*http.Request, *cluster) reply) handler {
	return func(r *http.Request) reply {
		c := a.clusters[r.PathValue("cluster")]
		if c == nil {
			return fail(http.StatusNotFound, "Cluster '%s' not found", r.PathValue("cluster"))
		}
		a.advance(c)
		return handle(r, c)
	}
}

func (a *API) inKind(hosted bool, handle func(*http.Request, *cluster) reply) handler {
	return a.inCluster(func(r *http.Request, c *cluster) reply {
		if c.Hosted == hosted {
			return handle(r, c)
		}
		status := http.StatusBadRequest
		if a.switches.WrongKindNotFound {
			status = http.StatusNotFound
		}
		return fail(status, "Cluster '%s' does not have this kind of pool", c.ID)
	})
}

type clusterStatus struct {
	State       string `json:"state"`
	Description string `json:"description,omitempty"`
}

type clusterReply struct {
	Link
	Name    string `json:"name"`
	State   string `json:"state"`
	MultiAZ bool   `json:"multi_az"`
	Product Link   `json:"product"`
	Nodes   struct {
		Zones []string `json:"availability_zones,omitempty"`
	} `json:"nodes"`
	Hypershift struct {
		Enabled bool `json:"enabled"`
	} `json:"hypershift"`
	Version VersionLink `json:"version"`
	AWS     struct {
		Tags             map[string]string `json:"tags,omitempty"`
		Subnets          []string          `json:"subnet_ids,omitempty"`
		TerminationQueue string            `json:"termination_handler_queue_url,omitempty"`
	} `json:"aws"`
	Status       clusterStatus `json:"status"`
	DomainPrefix string        `json:"domain_prefix,omitempty"`
	InfraID      string        `json:"infra_id"`
}

func (a *API) showCluster(c *cluster) clusterReply {
	out := clusterReply{
		Link: Link{"Cluster", c.ID, Prefix + "/clusters/" + c.ID}, Name: c.Name, State: a.state(c), MultiAZ: c.Hosted || len(c.Zones) > 1,
		Product: Link{Kind: "ProductLink", ID: "rosa"}, Version: a.versionLink(c.Version, c.ChannelGroup), DomainPrefix: c.DomainPrefix, InfraID: c.infraID(),
	}
	out.Version.RawID, out.Version.ChannelGroup = c.Version, c.ChannelGroup
	out.Nodes.Zones, out.Hypershift.Enabled, out.Status = c.Zones, c.Hosted, clusterStatus{out.State, c.Reason}
	out.AWS.Tags, out.AWS.Subnets, out.AWS.TerminationQueue = c.Tags, slices.Sorted(maps.Keys(c.Subnets)), c.TerminationQueue
	return out
}

func (a *API) getCluster(_ *http.Request, c *cluster) reply { return ok(a.showCluster(c)) }

func (a *API) getClusterStatus(_ *http.Request, c *cluster) reply { return ok(a.showCluster(c).Status) }

func (a *API) listClusters(r *http.Request) reply {
	var all []clusterReply
	for _, id := range slices.Sorted(maps.Keys(a.clusters)) {
		all = append(all, a.showCluster(a.clusters[id]))
	}
	return searched(a, r, "ClusterList", all, func(c clusterReply) map[string]string {
		return map[string]string{"id": c.ID, "name": c.Name, "state": c.State, "product.id": c.Product.ID}
	})
}
