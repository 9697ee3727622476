package tmc

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"
	"golang.org/x/sync/semaphore"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// DefaultPoolGuard outlasts a race in TMC, which duplicates the nodePoolLabels
// variable when a pool is added to a cluster that has only just been created.
const DefaultPoolGuard = 30 * time.Second

func (n ClusterName) provisionerPath(rest ...string) string {
	return client.Path("managementclusters", n.ManagementCluster, "provisioners", n.Provisioner) + client.Path(rest...)
}

func (c *Client) classCluster(name ClusterName) route[ClassCluster] {
	return route[ClassCluster]{
		client: c, key: "tanzuKubernetesCluster", collection: name.provisionerPath("tanzukubernetesclusters"), name: name.Name, guard: c.inTurn(name),
	}
}

func (c *Client) classPool(name ClassPoolName) route[ClassPool] {
	return route[ClassPool]{
		client: c, key: "nodepool", collection: c.classCluster(name.Parent()).path() + "/nodepools", name: name.Name, guard: c.inTurn(name.Parent()),
	}
}

// inTurn lets one write at a time at a cluster, since it and all its pools are
// one Cluster API object. The turn is given up between attempts.
func (c *Client) inTurn(name ClusterName) guard {
	retry := whileBusy(func(ctx context.Context) bool {
		cluster, err := c.GetClassCluster(ctx, name)
		return err == nil && cluster.Status.Phase.Busy()
	})
	return func(ctx context.Context, write func() error) error {
		turn, err := c.writers.get(ctx, name, func() (*semaphore.Weighted, error) { return semaphore.NewWeighted(1), nil })
		if err != nil {
			return err
		}
		return retry(ctx, func() error {
			if err := acquire(ctx, turn); err != nil {
				return err
			}
			defer turn.Release(1)
			return write()
		})
	}
}

// GetClassCluster reads a ClusterClass cluster.
func (c *Client) GetClassCluster(ctx context.Context, name ClusterName) (*ClassCluster, error) {
	return c.classCluster(name).get(ctx)
}

// KnownClassCluster is the cluster as it was first read or last written, for
// what its pools need to know: its class and its age.
func (c *Client) KnownClassCluster(ctx context.Context, name ClusterName) (*ClassCluster, error) {
	return c.parents.get(ctx, name, func() (*ClassCluster, error) {
		cluster, err := c.GetClassCluster(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("reading ClusterClass cluster %s: %w", name, err)
		}
		return cluster, nil
	})
}

// CreateClassCluster creates a cluster once. It returns [client.ErrExists] if the name is someone else's.
func (c *Client) CreateClassCluster(ctx context.Context, want *ClassCluster) (*ClassCluster, error) {
	name := want.FullName
	if err := c.awaitFreeClusterName(ctx, name); err != nil {
		return nil, err
	}
	defer c.wroteCluster(name)
	r := c.classCluster(name)
	r.guard = whileInConflict
	created, err := r.create(ctx, want, func(found *ClassCluster) bool {
		return found.Meta.Description == want.Meta.Description && found.Spec.Topology.Version == want.Spec.Topology.Version
	})
	if err == nil {
		c.parents.set(name, created)
		c.born.set(name, time.Now()) // Our own clock, which the server's may not match.
	}
	return created, err
}

// UpdateClassCluster changes what differs between from and to. A write carries
// only the variables of to: the server adds its own again.
func (c *Client) UpdateClassCluster(ctx context.Context, from, to *ClassCluster) (Update[ClassCluster], error) {
	defer c.wroteCluster(to.FullName)
	bare := func(cluster ClassCluster) *ClassCluster {
		cluster.Spec.Topology.Variables, cluster.Spec.Topology.ControlPlane.Overrides = nil, nil
		return &cluster
	}
	was, want := from.Spec.Topology, to.Spec.Topology
	update, err := c.classCluster(to.FullName).update(ctx, bare(*from), bare(*to), func(current *ClassCluster, body object) bool {
		topology, has := within(body, "spec", "topology"), current.Spec.Topology
		topology["variables"] = want.Variables
		within(topology, "controlPlane")["overrides"] = want.ControlPlane.Overrides
		return has.Variables.needWrite(was.Variables, want.Variables) ||
			has.ControlPlane.Overrides.needWrite(was.ControlPlane.Overrides, want.ControlPlane.Overrides)
	})
	if err == nil {
		c.parents.set(to.FullName, update.After)
	}
	return update, err
}

// DeleteClassCluster asks for a cluster to be deleted, with its pools.
func (c *Client) DeleteClassCluster(ctx context.Context, name ClusterName) error {
	defer c.wroteCluster(name)
	return c.classCluster(name).delete(ctx, url.Values{"force": {"false"}})
}

// Classes returns the classes of a cluster's provisioner that match a name, or
// all of them for "". The answer is kept for the life of the client.
func (c *Client) Classes(ctx context.Context, cluster ClusterName, name string) ([]*Class, error) {
	return c.classes.get(ctx, cluster.provisioner().cluster(name), func() ([]*Class, error) {
		req := request{path: cluster.provisionerPath("clusterclasses"), query: url.Values{}}
		if name != "" {
			req.query.Set("searchScope.name", name)
		}
		return sorted(list(ctx, c, req, "clusterClasses", func(class *Class) string { return class.FullName.Name }))
	})
}

// GetClassPool reads a pool. It returns [client.ErrNotFound] if the pool or its cluster is gone.
func (c *Client) GetClassPool(ctx context.Context, name ClassPoolName, fresh client.Freshness) (*ClassPool, error) {
	return c.classPools.Get(ctx, name.Parent(), name.Name, fresh)
}

// ListClassPools returns a cluster's pools in the order of their names.
func (c *Client) ListClassPools(ctx context.Context, cluster ClusterName) ([]*ClassPool, error) {
	return sorted(c.listClassPools(ctx, cluster, client.ResendAlways))
}

func (c *Client) listClassPools(ctx context.Context, cluster ClusterName, resend client.Resend) (client.Listing[*ClassPool], error) {
	req := request{path: c.classPool(cluster.ClassPool("")).collection, resend: resend}
	return list(ctx, c, req, "nodepools", func(pool *ClassPool) string { return pool.FullName.Name })
}

// CreateClassPool creates a pool once. It returns [client.ErrExists] if the name is someone else's.
func (c *Client) CreateClassPool(ctx context.Context, want *ClassPool) (*ClassPool, error) {
	name := want.FullName
	if err := c.outwaitGuard(ctx, name.Parent()); err != nil {
		return nil, err
	}
	err := awaitFreeName(ctx, func() (Phase, error) {
		existing, err := c.classPools.Probe(ctx, name.Parent(), name.Name)
		if err != nil {
			return "", err
		}
		return existing.Status.Phase, nil
	})
	if err != nil {
		return nil, err
	}
	defer c.classPools.Wrote(name.Parent(), name.Name)
	return c.classPool(name).create(ctx, want, func(found *ClassPool) bool {
		return found.Spec.Replicas == want.Spec.Replicas && found.Meta.Description == want.Meta.Description
	})
}

// outwaitGuard returns once the cluster is old enough to take a pool.
func (c *Client) outwaitGuard(ctx context.Context, name ClusterName) error {
	born, err := c.born.get(ctx, name, func() (time.Time, error) {
		cluster, err := c.KnownClassCluster(ctx, name)
		if err != nil {
			return time.Time{}, err
		}
		// A time that is missing, or ahead of our clock, counts as now.
		if at, err := time.Parse(time.RFC3339, cluster.Meta.CreationTime); err == nil && at.Before(time.Now()) {
			return at, nil
		}
		return time.Now(), nil
	})
	left := time.Until(born.Add(c.poolGuard))
	if err != nil || left <= 0 {
		return err
	}
	tflog.Info(ctx, "cluster "+name.String()+" is too new to take a pool", map[string]any{"pause": left.Round(time.Millisecond).String()})
	if client.Sleep(ctx, left) != nil {
		return fmt.Errorf("%w; the cluster takes no pool until it is %s old", context.Cause(ctx), c.poolGuard)
	}
	return nil
}

// UpdateClassPool changes what differs between from and to. A write carries only the overrides of to.
func (c *Client) UpdateClassPool(ctx context.Context, from, to *ClassPool) (Update[ClassPool], error) {
	name := to.FullName
	defer c.classPools.Wrote(name.Parent(), name.Name)
	bare := func(pool ClassPool) *ClassPool {
		pool.Spec.Overrides = nil
		return &pool
	}
	return c.classPool(name).update(ctx, bare(*from), bare(*to), func(current *ClassPool, body object) bool {
		spec := within(body, "spec")
		spec["overrides"] = to.Spec.Overrides
		// The server leaves a count of zero out of its replies.
		if spec["replicas"] == nil {
			spec["replicas"] = 0
		}
		return current.Spec.Overrides.needWrite(from.Spec.Overrides, to.Spec.Overrides)
	})
}

// DeleteClassPool asks for a pool to be deleted. A pool that is already gone is no error.
func (c *Client) DeleteClassPool(ctx context.Context, name ClassPoolName) error {
	defer c.classPools.Wrote(name.Parent(), name.Name)
	return c.classPool(name).delete(ctx, nil)
}
