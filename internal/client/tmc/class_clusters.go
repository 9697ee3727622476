package tmc

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"time"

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
		parent: c.classCluster(name.Parent()).path(),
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

// UpdateClassCluster changes what differs between from and to, and nothing else.
func (c *Client) UpdateClassCluster(ctx context.Context, from, to *ClassCluster) (Update[ClassCluster], error) {
	defer c.wroteCluster(to.FullName)
	mergeable := func(cluster ClassCluster) *ClassCluster {
		cluster.Spec.Topology.Variables, cluster.Spec.Topology.ControlPlane.Overrides = nil, nil
		return &cluster
	}
	was, want := from.Spec.Topology, to.Spec.Topology
	update, err := c.classCluster(to.FullName).update(ctx, from.Meta.UID, mergeable(*from), mergeable(*to), func(current *ClassCluster, body object) bool {
		topology, has := within(body, "spec", "topology"), current.Spec.Topology
		topology["variables"] = c.definedByClass(ctx, to.FullName, cmp.Or(want.Class, has.Class), has.Variables).withChange(was.Variables, want.Variables)
		within(topology, "controlPlane")["overrides"] = has.ControlPlane.Overrides.withChange(was.ControlPlane.Overrides, want.ControlPlane.Overrides)
		if !slices.Equal(was.CoreAddons, want.CoreAddons) {
			topology["coreAddons"] = withOtherAddons(want.CoreAddons, has.CoreAddons)
		}
		return has.Variables.needWrite(was.Variables, want.Variables) ||
			has.ControlPlane.Overrides.needWrite(was.ControlPlane.Overrides, want.ControlPlane.Overrides)
	})
	if err == nil {
		c.parents.set(to.FullName, update.After)
	}
	return update, err
}

// definedByClass drops the variables that only the server can have set, which it sets again
// after every write. If the class cannot be read, it keeps them all.
func (c *Client) definedByClass(ctx context.Context, cluster ClusterName, name string, variables Variables) Variables {
	classes, err := c.Classes(ctx, cluster, name)
	at := slices.IndexFunc(classes, func(class *Class) bool { return class.FullName.Name == name })
	if err != nil || at < 0 {
		return variables
	}
	defined := Variables{}
	for _, variable := range classes[at].Spec.Variables {
		if value, ok := variables[variable.Name]; ok {
			defined[variable.Name] = value
		}
	}
	return defined
}

// withOtherAddons adds the server's add-ons of the types that are not listed.
func withOtherAddons(listed, server []CoreAddon) []CoreAddon {
	return slices.Concat(listed, slices.DeleteFunc(slices.Clone(server), func(addon CoreAddon) bool {
		return slices.ContainsFunc(listed, func(mine CoreAddon) bool { return mine.Type == addon.Type })
	}))
}

// DeleteClassCluster asks for a cluster to be deleted, with its pools.
func (c *Client) DeleteClassCluster(ctx context.Context, name ClusterName, uid string) error {
	defer c.wroteCluster(name)
	return c.classCluster(name).delete(ctx, uid, url.Values{"force": {"false"}})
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
