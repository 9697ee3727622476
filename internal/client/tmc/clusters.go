package tmc

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

const clustersPath = "/clusters"

// provisioner is the parent of the clusters that share a list.
type provisioner struct{ managementCluster, name string }

func (n ClusterName) provisioner() provisioner {
	return provisioner{n.ManagementCluster, n.Provisioner}
}

func (p provisioner) cluster(name string) ClusterName {
	return ClusterName{ManagementCluster: p.managementCluster, Provisioner: p.name, Name: name}
}

func (c *Client) cluster(name ClusterName) route[Cluster] {
	return route[Cluster]{
		client: c, key: "cluster", collection: clustersPath, name: name.Name,
		query: name.query("fullName"), guard: whileBusy(c.clusterBusy(name)),
	}
}

// GetCluster reads a cluster of either family.
func (c *Client) GetCluster(ctx context.Context, name ClusterName, fresh client.Freshness) (*Cluster, error) {
	return c.clusters.Get(ctx, name.provisioner(), name.Name, fresh)
}

// ListClusters returns the clusters of both families, in the order of their full names.
func (c *Client) ListClusters(ctx context.Context) ([]*Cluster, error) {
	return sorted(c.listClusters(ctx, url.Values{}, client.ResendAlways))
}

func (c *Client) listClusters(ctx context.Context, scope url.Values, resend client.Resend) (client.Listing[*Cluster], error) {
	scope.Set("searchScope.name", "*")
	return list(ctx, c, request{path: clustersPath, query: scope, resend: resend}, "clusters", func(cluster *Cluster) string { return cluster.FullName.String() })
}

func (c *Client) listSiblings(ctx context.Context, p provisioner) (client.Listing[*Cluster], error) {
	listing, err := c.listClusters(ctx, p.cluster("").query("searchScope"), client.ResendNever)
	ours := map[string]*Cluster{}
	for _, cluster := range listing.Items {
		if cluster.FullName.provisioner() == p {
			ours[cluster.FullName.Name] = cluster
		}
	}
	listing.Items = ours
	return listing, err
}

// HasClass reports whether a cluster is built from a ClusterClass. Nothing on
// the common route is known to say so, so the family's own route is asked.
func (c *Client) HasClass(ctx context.Context, cluster *Cluster) (bool, error) {
	if cluster.Attached() {
		return false, nil
	}
	return c.families.get(ctx, cluster.FullName.String()+"/"+cluster.Meta.UID, func() (bool, error) {
		found, err := c.GetClassCluster(ctx, cluster.FullName)
		var failure *client.APIError
		if errors.Is(err, client.ErrNotFound) || (errors.As(err, &failure) && failure.Status == http.StatusNotImplemented) {
			return false, nil
		}
		return err == nil && found.Spec.Topology.Class != "", err
	})
}

// awaitFreeClusterName serves both families, which share their names.
func (c *Client) awaitFreeClusterName(ctx context.Context, name ClusterName) error {
	return awaitFreeName(ctx, func() (Phase, error) {
		existing, err := c.clusters.Probe(ctx, name.provisioner(), name.Name)
		if err != nil {
			return "", err
		}
		return existing.Status.Phase, nil
	})
}

// CreateCluster creates a cluster once. It returns [client.ErrExists] if the name is someone else's.
func (c *Client) CreateCluster(ctx context.Context, want *Cluster) (*Cluster, error) {
	name := want.FullName
	if err := c.awaitFreeClusterName(ctx, name); err != nil {
		return nil, err
	}
	defer c.wroteCluster(name)
	r := c.cluster(name)
	r.guard = whileInConflict
	return r.create(ctx, want, func(found *Cluster) bool {
		return found.Meta.Description == want.Meta.Description && found.Spec.Group == want.Spec.Group
	})
}

// UpdateCluster changes what differs between from and to, and nothing else.
func (c *Client) UpdateCluster(ctx context.Context, from, to *Cluster) (Update[Cluster], error) {
	defer c.wroteCluster(to.FullName)
	return c.cluster(to.FullName).update(ctx, from.Meta.UID, from, to, nil)
}

// DeleteCluster asks for a cluster to be deleted or detached. With force, TMC
// drops its record without waiting for the cluster.
func (c *Client) DeleteCluster(ctx context.Context, name ClusterName, uid string, force bool) error {
	defer c.wroteCluster(name)
	return c.cluster(name).delete(ctx, uid, url.Values{"force": {strconv.FormatBool(force)}})
}

func (c *Client) wroteCluster(name ClusterName) { c.clusters.Wrote(name.provisioner(), name.Name) }

// AttachManifest returns the YAML that connects an attached cluster to TMC.
func (c *Client) AttachManifest(ctx context.Context, cluster *Cluster) ([]byte, error) {
	// The public link serves a manifest that knows of no proxy or registry.
	if link := cluster.Status.InstallerLink; link != "" && cluster.Spec.Proxy == "" && cluster.Spec.ImageRegistry == "" {
		if target, err := url.Parse(link); err != nil || target.Scheme != "https" {
			return nil, errors.New("TMC's installer link is not an HTTPS address")
		}
		reply, err := c.transport.Do(ctx, client.Request{Method: http.MethodGet, URL: link})
		if err != nil {
			return nil, fmt.Errorf("fetching the installer link: %w", err)
		}
		return reply.Body, nil
	}
	var reply struct {
		Manifest string `json:"manifest"`
	}
	name := cluster.FullName
	err := c.do(ctx, request{method: http.MethodGet, path: "/clusters:manifest" + client.Path(name.Name), query: name.query("fullName")}, &reply)
	return []byte(reply.Manifest), err
}

// Kubeconfig is the answer to a request for a cluster's kubeconfig.
type Kubeconfig struct {
	Status  string `json:"status"`
	Content string `json:"kubeconfig"`
	Message string `json:"msg"`
}

// Ready reports whether Content can be used.
func (k Kubeconfig) Ready() bool { return k.Status == "READY" && k.Content != "" }

// Unavailable reports whether TMC has given up on it.
func (k Kubeconfig) Unavailable() bool { return k.Status == "UNAVAILABLE" }

// GetKubeconfig asks for a kubeconfig that logs in through the Tanzu CLI. The
// answer is empty while TMC has none.
func (c *Client) GetKubeconfig(ctx context.Context, name ClusterName) (Kubeconfig, error) {
	query := name.query("fullName")
	query.Set("cli", "TANZU_CLI")
	var reply Kubeconfig
	err := c.do(ctx, request{method: http.MethodGet, path: client.Path("clusters", name.Name, "kubeconfig"), query: query}, &reply)
	if errors.Is(err, client.ErrNotFound) {
		return Kubeconfig{Status: "not found"}, nil
	}
	return reply, err
}
