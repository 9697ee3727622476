package pf9

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// Nodes lists the project's nodes, free or not.
func (c *Client) Nodes(ctx context.Context) (Nodes, error) {
	return fetchList[Node](ctx, c, request{path: "/nodes"})
}

// Node reads one node.
func (c *Client) Node(ctx context.Context, id string) (Node, error) {
	node, err := fetch[Node](ctx, c, request{path: client.Path("nodes", id)})
	if err == nil && node.UUID.String() != id {
		err = errors.New("the tenant has no such node")
	}
	return node, err
}

// Members lists the nodes of a cluster.
func (c *Client) Members(ctx context.Context, id string, fresh client.Freshness) (Nodes, error) {
	return c.members.Get(ctx, project{}, id, fresh)
}

// MembersOf lists the nodes of any of the user's projects, by the UUID of their cluster.
func (c *Client) MembersOf(ctx context.Context, p Project) (map[string]Nodes, error) {
	scope, err := c.scopeOf(ctx, p)
	if err != nil {
		return nil, err
	}
	all, err := fetchList[Node](ctx, c, request{scope: scope, path: "/nodes"})
	return byCluster(all), err
}

func byCluster(all Nodes) map[string]Nodes {
	members := map[string]Nodes{}
	for _, n := range all {
		members[n.ClusterUUID.String()] = append(members[n.ClusterUUID.String()], n)
	}
	return members
}

func (c *Client) membersByCluster(ctx context.Context, _ project) (client.Listing[Nodes], error) {
	all, err := fetchList[Node](ctx, c, request{path: "/nodes", resend: client.ResendNever})
	return client.Listing[Nodes]{Items: byCluster(all), Calls: 1}, err
}

func (c *Client) getMembers(ctx context.Context, _ project, id string) (Nodes, error) {
	members, err := fetchList[Node](ctx, c, request{path: client.Path("clusters", id, "nodes")})
	if hasStatus(err, http.StatusBadRequest, http.StatusNotFound) {
		if _, readErr := c.getCluster(ctx, project{}, id); errors.Is(readErr, ErrNoCluster) {
			return nil, readErr
		}
	}
	return members, err
}

// WaitFree returns an error for each node that is unknown, unhealthy or in a
// cluster. It waits for one that is converging, as a node is after it has left a cluster.
func (c *Client) WaitFree(ctx context.Context, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	first, err := c.freeNow(ctx, ids, "")
	if err != nil {
		return err
	}
	return client.Wait(ctx, "", first, func(ctx context.Context, _ client.Freshness) (client.Progress, error) {
		return c.freeNow(ctx, ids, "")
	})
}

// CheckFreeAfter gives the errors that [Client.WaitFree] would give once that cluster has been deleted.
func (c *Client) CheckFreeAfter(ctx context.Context, ids []string, cluster string) error {
	_, err := c.freeNow(ctx, ids, cluster)
	return err
}

func (c *Client) freeNow(ctx context.Context, ids []string, releasing string) (client.Progress, error) {
	nodes, err := c.Nodes(ctx)
	if err != nil {
		return client.Progress{}, err
	}
	// qbert goes on saying ok for a host that has gone silent. Not every user may ask about hosts.
	hosts, err := c.Hosts(ctx)
	if err != nil && !hasStatus(err, http.StatusForbidden) {
		return client.Progress{}, fmt.Errorf("listing hosts: %w", err)
	}
	var errs []error
	var busy []string
	for _, id := range ids {
		silent := slices.ContainsFunc(hosts, func(h Host) bool {
			return h.ID.String() == id && h.Info.Value.Responding.IsSet() && !h.Info.Value.Responding.Bool()
		})
		n, err := nodes.free(id)
		isReleased := releasing != "" && n.ClusterUUID.String() == releasing
		switch {
		case err != nil && !isReleased:
			errs = append(errs, err)
		case silent:
			errs = append(errs, fmt.Errorf("%s is not responding", n))
		case isReleased: // Its status may be that cluster's doing.
		case n.Status.String() == StatusConverging:
			busy = append(busy, fmt.Sprintf("%s is converging and not free yet", n))
		case n.Status.String() != StatusOK:
			errs = append(errs, fmt.Errorf("%s has status %q, not ok", n, n.Status))
		}
	}
	return client.Progress{Done: len(busy) == 0, Status: strings.Join(busy, "; ")}, errors.Join(errs...)
}

func (all Nodes) free(id string) (Node, error) {
	n, ok := all.Find(id)
	switch {
	case !ok:
		return n, fmt.Errorf("node %s does not exist in this tenant", id)
	case n.ClusterUUID.String() != "":
		return n, fmt.Errorf("%s already belongs to cluster %s (%s)", n, n.ClusterName, n.ClusterUUID)
	}
	return n, nil
}

// firstAttachLags is how many times [Client.Lag] the vendor's command line tool repeats an attach.
const firstAttachLags = 18

// Attach adds nodes to a cluster in one call. Each try leaves out those that are already in it.
// A cluster without nodes may be pending until it has some, so its refusal is tried again.
func (c *Client) Attach(ctx context.Context, id string, masters, workers []string) error {
	type entry struct {
		UUID     string `json:"uuid"`
		IsMaster bool   `json:"isMaster"`
	}
	until := time.Now().Add(firstAttachLags * c.Lag)
	return c.change(ctx, id, func() error {
		nodes, err := c.Nodes(ctx)
		if err != nil {
			return err
		}
		var body []entry
		for i, node := range slices.Concat(masters, workers) {
			if n, err := nodes.free(node); err == nil {
				body = append(body, entry{UUID: node, IsMaster: i < len(masters)})
			} else if n.ClusterUUID.String() != id {
				return err
			}
		}
		if len(body) == 0 {
			return nil
		}
		err = c.write(ctx, request{method: http.MethodPost, path: client.Path("clusters", id, "attach"), body: body, resend: client.ResendIfRefused})
		empty := !slices.ContainsFunc(nodes, func(n Node) bool { return n.ClusterUUID.String() == id })
		if empty && hasStatus(err, http.StatusBadRequest, http.StatusUnprocessableEntity) && time.Now().Before(until) {
			if cluster, readErr := c.getCluster(ctx, project{}, id); readErr == nil && !cluster.Failed() && cluster.Status.String() != StatusOK {
				return notYet{err}
			}
		}
		return err
	})
}

// Detach takes nodes out of a cluster in one call. Each try leaves out those that have left.
func (c *Client) Detach(ctx context.Context, id string, nodes []string) error {
	type entry struct {
		UUID string `json:"uuid"`
	}
	return c.change(ctx, id, func() error {
		members, err := c.getMembers(ctx, project{}, id)
		var body []entry
		for _, node := range nodes {
			if _, ok := members.Find(node); ok {
				body = append(body, entry{UUID: node})
			}
		}
		if len(body) == 0 {
			return err
		}
		return c.write(ctx, request{method: http.MethodPost, path: client.Path("clusters", id, "detach"), body: body, resend: client.ResendIfRefused})
	})
}

// NodePools lists the node pools.
func (c *Client) NodePools(ctx context.Context) ([]NodePool, error) {
	return fetchList[NodePool](ctx, c, request{path: "/nodePools"})
}

// DefaultNodePool returns the UUID of the pool of bare-metal nodes.
func (c *Client) DefaultNodePool(ctx context.Context) (string, error) {
	providers, err := fetchList[struct {
		Type     Scalar `json:"type"`
		NodePool Scalar `json:"nodePoolUuid"`
	}](ctx, c, request{path: "/cloudProviders"})
	if err != nil {
		return "", err
	}
	for _, p := range providers {
		if p.Type.String() == "local" {
			return p.NodePool.String(), nil
		}
	}
	return "", errors.New("the tenant has no cloud provider of type local; set node_pool_uuid")
}

// Hosts lists the region's hosts.
func (c *Client) Hosts(ctx context.Context) ([]Host, error) {
	return fetchList[Host](ctx, c, request{service: resmgr, path: "/hosts"})
}

// Host reads one host.
func (c *Client) Host(ctx context.Context, id string) (Host, error) {
	host, err := fetch[Host](ctx, c, request{service: resmgr, path: client.Path("hosts", id)})
	if err == nil && host.ID.String() != id {
		err = errors.New("the reply does not hold the host")
	}
	return host, err
}
