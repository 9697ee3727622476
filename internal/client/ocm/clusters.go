package ocm

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// ClusterState is where a cluster is in its life.
type ClusterState string

// The states that callers tell apart.
const (
	ClusterReady        ClusterState = "ready"
	ClusterError        ClusterState = "error"
	ClusterUninstalling ClusterState = "uninstalling"
)

// passing reports whether the cluster is on its way to ready by itself.
func (s ClusterState) passing() bool {
	return slices.Contains([]ClusterState{"pending", "validating", "waiting", "installing", "updating", "resuming"}, s)
}

// Cluster is what pools need to know of theirs.
type Cluster struct {
	ID           string       `json:"id"`
	Name         string       `json:"name"`
	DomainPrefix string       `json:"domain_prefix"`
	InfraID      string       `json:"infra_id"`
	State        ClusterState `json:"state"`
	MultiAZ      bool         `json:"multi_az"`
	Nodes        struct {
		Zones []string `json:"availability_zones"`
	} `json:"nodes"`
	Hypershift struct {
		Enabled bool `json:"enabled"`
	} `json:"hypershift"`
	Version struct {
		RawID        string `json:"raw_id"`
		ChannelGroup string `json:"channel_group"`
	} `json:"version"`
	AWS struct {
		Tags             map[string]string `json:"tags"`
		TerminationQueue string            `json:"termination_handler_queue_url"`
	} `json:"aws"`
	Status struct {
		Description string `json:"description"`
		Error       string `json:"provision_error_message"`
	} `json:"status"`
}

// Kind is the kind of pool that the cluster has.
func (c *Cluster) Kind() Kind {
	if c.Hypershift.Enabled {
		return Hosted
	}
	return Classic
}

// Describe gives the state, with the server's explanation if there is one.
func (c *Cluster) Describe() string {
	if reason := cmp.Or(c.Status.Error, c.Status.Description); reason != "" {
		return string(c.State) + " (" + reason + ")"
	}
	return string(c.State)
}

// clusterEntry lets the pools of a cluster share one read of it.
type clusterEntry struct {
	turn    chan struct{} // a lock that a waiting caller can leave
	began   time.Time
	cluster *Cluster
}

// GetCluster returns a copy of the cluster that is at most age old. It is shared: do not edit it.
func (c *Client) GetCluster(ctx context.Context, id string, age time.Duration) (*Cluster, error) {
	since := time.Now().Add(-age)
	c.mu.Lock()
	entry := c.clusters[id]
	if entry == nil {
		entry = &clusterEntry{turn: make(chan struct{}, 1)}
		c.clusters[id] = entry
	}
	c.mu.Unlock()

	// The limit covers the queue too, or an outage would cost it once for each pool.
	ctx, cancel := client.BoundRead(ctx)
	defer cancel()
	select {
	case entry.turn <- struct{}{}:
		defer func() { <-entry.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if entry.began.After(since) {
		return entry.cluster, nil
	}
	began, cluster := time.Now(), &Cluster{}
	if err := c.do(ctx, request{method: http.MethodGet, path: client.Path("clusters", id)}, cluster); err != nil {
		return nil, err
	}
	if cluster.State == "" && cluster.ID == "" {
		return nil, errors.New("the reply holds no cluster")
	}
	cluster.ID = id
	entry.began, entry.cluster = began, cluster
	return cluster, nil
}

// ListClusters returns every ROSA cluster, by ID.
func (c *Client) ListClusters(ctx context.Context) ([]Cluster, error) {
	query := url.Values{"search": {"product.id = 'rosa'"}, "order": {"id asc"}}
	listing, err := list(ctx, c, request{path: "/clusters", query: query}, func(c Cluster) string { return c.ID })
	return byKey(listing.Items), err
}

// whileBusy repeats a write that a cluster in passing refused. OCM's status and
// text for that are not known, so the cluster's state decides. One more try
// follows a busy spell, since it may have ended just after the refusal.
func (c *Client) whileBusy(ctx context.Context, cluster string, busy func(ClusterState) bool, write func() error) error {
	wasBusy := false
	return client.Retry(ctx, func(err error) bool {
		if !refused(err) {
			return false
		}
		now, err := c.GetCluster(ctx, cluster, 0)
		again := wasBusy
		wasBusy = err == nil && busy(now.State)
		return again || wasBusy
	}, write)
}

func byKey[T any](items map[string]T) []T {
	sorted := make([]T, 0, len(items))
	for _, key := range slices.Sorted(maps.Keys(items)) {
		sorted = append(sorted, items[key])
	}
	return sorted
}
