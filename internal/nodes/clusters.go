package nodes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
)

// System is the name of the provider block.
const System = "workload_cluster"

// errNoKubeconfig may pass, since a cluster gets its kubeconfig while it is built.
var errNoKubeconfig = errors.New("its kubeconfig could not be fetched")

// IsTransient reports whether a failure to take a census is worth waiting out.
func IsTransient(err error) bool {
	refused := kube.HasStatus(err, http.StatusUnauthorized) || kube.HasStatus(err, http.StatusForbidden)
	return workload.Unreachable(err) || (errors.Is(err, errNoKubeconfig) && !refused)
}

// Clusters are the workload clusters of one provider configuration.
type Clusters struct {
	// Named connects to the cluster of a provider block.
	Named   func(name string) (*workload.Client, error)
	Options client.Options

	// fetched has the clients made from objects' own kubeconfigs, by name.
	fetched sync.Map
}

// Subject is an object with a nodes block.
type Subject struct {
	Source
	Settings
	// Name reads like "node pool a/b".
	Name  string
	Meta  any
	State cty.Value
	// After, if set, is when the youngest Node of a predecessor was created.
	After time.Time
	// HadNodes says that it has been seen with Nodes, and has machines that run.
	HadNodes bool
	// Creates says that its create is being waited for, in which a Node that someone has cordoned does not count.
	Creates bool
}

// Take counts an object's Nodes, from lists no older than fresh allows.
func (c *Clusters) Take(ctx context.Context, s Subject, fresh client.Freshness) (Census, error) {
	groups, err := s.Groups(ctx, s.Meta, s.State, fresh)
	if err != nil {
		return Census{}, err
	}
	return c.TakeOf(ctx, s, groups, fresh)
}

// TakeOf is [Clusters.Take] for a caller that has listed the machines itself.
func (c *Clusters) TakeOf(ctx context.Context, s Subject, groups []Group, fresh client.Freshness) (Census, error) {
	var whole Census
	var parts []health.Health
	for _, g := range withSelector(groups, s.Selector) {
		cluster, all, err := c.list(ctx, s, g, fresh)
		if err != nil {
			return Census{}, err
		}
		part := count(g, all, s)
		for _, m := range part.Members {
			m.Cluster = cluster
			whole.Members = append(whole.Members, m)
		}
		whole.Unmatched, whole.Untied = cmp.Or(whole.Unmatched, part.Unmatched), cmp.Or(whole.Untied, part.Untied)
		whole.Ready, parts = whole.Ready+part.Ready, append(parts, part.Health)
	}
	whole.Health = health.Worst(parts...)
	if len(parts) == 1 {
		whole.Health = parts[0]
	}
	return whole, nil
}

func (c *Clusters) list(ctx context.Context, s Subject, g Group, fresh client.Freshness) (*workload.Client, []workload.Node, error) {
	key := strings.TrimSpace(s.Name + " " + g.Cluster)
	for retried := false; ; retried = true {
		cluster, err := c.connect(ctx, s, g, key)
		if err != nil {
			return nil, nil, err
		}
		read := cluster.Nodes
		if g.Tie.ViaMachines {
			read = cluster.NodesWithMachinePools
		}
		all, err := read(ctx, fresh)
		if s.Cluster != "" || retried || err == nil || workload.Unreachable(err) {
			return cluster, all, err
		}
		c.fetched.Delete(key) // Its token may have expired, or the cluster may have been built anew.
	}
}

// Connect gives the cluster of an object that has only one.
func (c *Clusters) Connect(ctx context.Context, s Subject) (*workload.Client, error) {
	return c.connect(ctx, s, Group{}, s.Name)
}

func (c *Clusters) connect(ctx context.Context, s Subject, g Group, key string) (*workload.Client, error) {
	if s.Cluster != "" {
		return c.Named(s.Cluster)
	}
	if cluster, known := c.fetched.Load(key); known {
		return cluster.(*workload.Client), nil
	}
	text, err := s.Kubeconfig(ctx, s.Meta, s.State, g.Cluster)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNoKubeconfig, err)
	}
	cluster, err := workload.New(key, kube.Config{Kubeconfig: text}, c.Options)
	if err == nil {
		c.fetched.Store(key, cluster)
	}
	return cluster, err
}
