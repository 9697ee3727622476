package tmc

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/progress"
)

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
		return (want.Spec.Autoscales() || found.Spec.Replicas == want.Spec.Replicas) && found.Meta.Description == want.Meta.Description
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
	defer progress.Say(ctx, "its cluster takes no pool until it is "+c.poolGuard.String()+" old")()
	if client.Sleep(ctx, left) != nil {
		return fmt.Errorf("%w; the cluster takes no pool until it is %s old", context.Cause(ctx), c.poolGuard)
	}
	return nil
}

// UpdateClassPool changes what differs between from and to. It never changes the count of a pool that is to autoscale.
func (c *Client) UpdateClassPool(ctx context.Context, from, to *ClassPool) (Update[ClassPool], error) {
	name := to.FullName
	defer c.classPools.Wrote(name.Parent(), name.Name)
	mergeable := func(pool ClassPool) *ClassPool {
		pool.Spec.Overrides, pool.Spec.AutoScaling = nil, nil
		if to.Spec.Autoscales() {
			pool.Spec.Replicas = 0
		}
		return &pool
	}
	return c.classPool(name).update(ctx, from.Meta.UID, mergeable(*from), mergeable(*to), func(current *ClassPool, body object) bool {
		spec := within(body, "spec")
		spec["overrides"] = current.Spec.Overrides.withChange(from.Spec.Overrides, to.Spec.Overrides)
		// The server leaves a count of zero out of its replies.
		if spec["replicas"] == nil {
			spec["replicas"] = 0
		}
		scaling := *cmp.Or(to.Spec.AutoScaling, &AutoScaling{})
		rescales := !reflect.DeepEqual(from.Spec.AutoScaling, to.Spec.AutoScaling) && scaling != *cmp.Or(current.Spec.AutoScaling, &AutoScaling{})
		if rescales {
			spec["autoScaling"] = scaling
		}
		return rescales || current.Spec.Overrides.needWrite(from.Spec.Overrides, to.Spec.Overrides)
	})
}

// DeleteClassPool is [Client.DeletePool] for a pool of a ClusterClass cluster.
func (c *Client) DeleteClassPool(ctx context.Context, name ClassPoolName, uid string) error {
	defer c.classPools.Wrote(name.Parent(), name.Name)
	return deletePool(ctx, PoolName(name), func() error { return c.classPool(name).delete(ctx, uid, nil) }, c.ClassPoolStates)
}

// FindClassPools is [Client.FindPools] for a ClusterClass cluster.
func (c *Client) FindClassPools(ctx context.Context, cluster ClusterName, key, value string) ([]string, error) {
	return c.classPools.Find(ctx, cluster, func(pool *ClassPool) string { return pool.Meta.Annotations[key] }, value)
}
