package pf9

import (
	"fmt"
	"net/http"
	"slices"
	"time"
)

// DefaultPool is the UUID of the node pool that every node is in.
const DefaultPool = "9001000d-0000-4000-8000-000000000001"

const (
	localProvider = "c10d0000-0000-4000-8000-000000000001"
	cloudPool     = "9001000d-0000-4000-8000-000000000002"
	cloudProvider = "c10d0000-0000-4000-8000-000000000002"
)

// Node is a machine, which is both a node and a host. All are in the service project.
type Node struct {
	ID, Name, IP    string
	Status, Version string
	Master          bool
	// Silent makes the host stop responding, whatever Status says.
	Silent bool
	// Warning is the host's message.
	Warning string

	cluster *cluster
	// cleanAt is when a node that has left a cluster can join another.
	cleanAt time.Time
	// joining is set from an attach until the node runs Kubernetes.
	joining bool
}

// AddNodes adds free nodes and returns their UUIDs.
func (a *API) AddNodes(count int) []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	var ids []string
	for range count {
		i := len(a.nodes) + 1
		n := &Node{ID: fmt.Sprintf("a0de0000-0000-4000-8000-%012d", i), Name: fmt.Sprintf("node-%d", i), IP: fmt.Sprintf("192.0.2.%d", 11+(i-1)%180), Status: "ok"}
		a.nodes, ids = append(a.nodes, n), append(ids, n.ID)
	}
	return ids
}

// EditNode changes a node behind the provider's back.
func (a *API) EditNode(id string, change func(*Node)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(a.node(id))
}

func (a *API) node(id string) *Node {
	if i := slices.IndexFunc(a.nodes, func(n *Node) bool { return n.ID == id }); i >= 0 {
		return a.nodes[i]
	}
	return nil
}

func (a *API) members(c *cluster) []*Node {
	return slices.DeleteFunc(slices.Clone(a.nodes), func(n *Node) bool { return n.cluster != c })
}

func (a *API) masters(c *cluster) []*Node {
	return slices.DeleteFunc(a.members(c), func(n *Node) bool { return !n.Master })
}

func (a *API) status(n *Node) string {
	if time.Now().Before(n.cleanAt) {
		return "converging"
	}
	return n.Status
}

// converge ends a node's part in a task.
func (a *API) converge(n *Node) {
	n.Status, n.Version, n.joining = "ok", n.cluster.version(), false
	if _, fails := a.server.TakeFailure(System, n.Name); fails {
		n.Status = "failed"
	}
}

func (a *API) release(n *Node) {
	n.cluster, n.Master, n.joining, n.Status, n.cleanAt = nil, false, false, "ok", time.Now().Add(a.server.Settle)
}

func (a *API) nodeView(n *Node) Fields {
	status := a.status(n)
	view := Fields{
		"uuid": n.ID, "name": n.Name, "primaryIp": orNull(n.IP), "status": status, "projectId": Service.ID, "cloudProviderType": "local",
		"isMaster": bit(n.Master), "api_responding": bit(n.Master && status == "ok" && n.Version != ""), "masterless": 0, "startKube": bit(n.cluster != nil),
		"nodePoolUuid": DefaultPool, "nodePoolName": "defaultPool", "actualKubeRoleVersion": orNull(n.Version),
		"clusterUuid": nil, "clusterName": nil, "clusterKubeRoleVersion": nil,
	}
	if c := n.cluster; c != nil {
		view["clusterUuid"], view["clusterName"], view["clusterKubeRoleVersion"] = c.id, c.name(), c.version()
	}
	return view
}

// listNodes answers newest first, since no order is promised.
func (a *API) listNodes(r *call) reply {
	all := []Fields{}
	for _, n := range slices.Backward(a.nodes) {
		if r.project == Service.ID && (r.cluster == nil || n.cluster == r.cluster) {
			all = append(all, a.nodeView(n))
		}
	}
	return ok(all)
}

func (a *API) getNode(r *call) reply {
	if n := a.node(r.PathValue("node")); n != nil && r.project == Service.ID {
		return ok(a.nodeView(n))
	}
	return refuse("node %s does not exist", r.PathValue("node"))
}

type nodeEntry struct {
	UUID     string `json:"uuid"`
	IsMaster bool   `json:"isMaster"`
}

// readEntries reads the body of an attach or detach, whose nodes must now be in owner.
func (a *API) readEntries(r *call, owner *cluster) ([]nodeEntry, *reply) {
	var entries []nodeEntry
	refusal := refuse("the body must be a list of nodes")
	if decode(r.Request, &entries) != nil || len(entries) == 0 {
		return nil, &refusal
	}
	refusal = a.refuseBusy(r.cluster)
	if a.busy(r.cluster) {
		return nil, &refusal
	}
	for _, e := range entries {
		if n := a.node(e.UUID); n == nil || n.cluster != owner || (owner == nil && a.status(n) != "ok") {
			refusal = refuse("node %s is not available for this", e.UUID)
			return nil, &refusal
		}
	}
	return entries, nil
}

func (a *API) checkMasters(c *cluster, change int) error {
	have := len(a.masters(c))
	switch {
	case have+change < 1:
		return fmt.Errorf("cluster %s needs a master", c.name())
	case have > 0 && (change > 1 || change < -1):
		return fmt.Errorf("the masters of %s change one at a time", c.name())
	case a.switches.MasterRules && change != 0 && (have+change > 5 || (have > 0 && c.row["masterVipIpv4"] == "")):
		return fmt.Errorf("the masters of %s can change only with a virtual IP, and up to five", c.name())
	}
	return nil
}

// attach shows the nodes in the cluster at once, with the status that they had when free.
func (a *API) attach(r *call) reply {
	c := r.cluster
	entries, refusal := a.readEntries(r, nil)
	if refusal != nil {
		return *refusal
	}
	if slices.ContainsFunc(a.masters(c), func(n *Node) bool { return n.Status != "ok" }) {
		return fail(a.switches.BusyStatus, "a master of %s is not ok", c.name())
	}
	if err := a.checkMasters(c, len(slices.DeleteFunc(slices.Clone(entries), func(e nodeEntry) bool { return !e.IsMaster }))); err != nil {
		return refuse("%s", err)
	}
	first := len(a.members(c)) == 0
	var joining []*Node
	for _, e := range entries {
		n := a.node(e.UUID)
		n.cluster, n.Master, n.joining = c, e.IsMaster, true
		joining = append(joining, n)
	}
	a.start(c, "converging", func() {
		for _, n := range joining {
			n.Status = "converging"
		}
	}, func() {
		for _, n := range joining {
			a.converge(n)
		}
		if first && a.switches.LateAddons > 0 {
			c.defaultsAt = time.Now().Add(time.Duration(a.switches.LateAddons))
		}
	})
	return ok(Fields{})
}

func (a *API) detach(r *call) reply {
	c := r.cluster
	entries, refusal := a.readEntries(r, c)
	if refusal != nil {
		return *refusal
	}
	if err := a.checkMasters(c, -len(slices.DeleteFunc(slices.Clone(entries), func(e nodeEntry) bool { return !a.node(e.UUID).Master }))); err != nil {
		return refuse("%s", err)
	}
	a.start(c, "updating", func() {}, func() {
		for _, e := range entries {
			a.release(a.node(e.UUID))
		}
	})
	return ok(Fields{})
}

func listNodePools(*call) reply {
	return ok([]Fields{
		{"uuid": cloudPool, "name": "aws-pool", "cloudProviderUuid": cloudProvider, "cloudProviderName": "aws"},
		{"uuid": DefaultPool, "name": "defaultPool", "cloudProviderUuid": localProvider, "cloudProviderName": "platform9"},
	})
}

func listCloudProviders(*call) reply {
	return ok([]Fields{
		{"uuid": cloudProvider, "name": "aws", "type": "aws", "nodePoolUuid": cloudPool},
		{"uuid": localProvider, "name": "platform9", "type": "local", "nodePoolUuid": DefaultPool},
	})
}

func hostView(n *Node) Fields {
	info := Fields{"hostname": n.Name, "os_family": "Linux", "arch": "x86_64", "os_info": "Ubuntu 22.04 jammy", "responding": !n.Silent, "last_response_time": nil}
	view := Fields{"id": n.ID, "roles": []string{"pf9-kube"}, "message": "", "hypervisor_info": "", "extensions": "", "info": info}
	if n.Silent {
		info["last_response_time"] = "2024-01-02 03:04:05.678"
	}
	if n.Warning != "" {
		view["message"] = Fields{"warn": n.Warning}
	}
	if n.IP != "" {
		view["role_status"] = "ok"
		view["extensions"] = Fields{"interfaces": Fields{"status": "ok", "data": Fields{"iface_ip": Fields{"ens3": n.IP, "docker0": "198.51.100.1"}}}}
	}
	return view
}

func (a *API) listHosts(*call) reply {
	all := []Fields{}
	for _, n := range slices.Backward(a.nodes) {
		all = append(all, hostView(n))
	}
	return ok(all)
}

func (a *API) getHost(r *call) reply {
	if n := a.node(r.PathValue("node")); n != nil {
		return ok(hostView(n))
	}
	return fail(http.StatusNotFound, "host %s does not exist", r.PathValue("node"))
}
