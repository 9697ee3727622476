package tmc

import (
	"context"
	"slices"
)

// LastPoolError is TMC's refusal to delete a pool whose cluster has no other that stays.
type LastPoolError struct {
	Refusal error
	// OthersLeaving says that the cluster still has pools that are being deleted.
	OthersLeaving bool
}

func (e *LastPoolError) Error() string { return e.Refusal.Error() }
func (e *LastPoolError) Unwrap() error { return e.Refusal }

// PoolState is what a list says about a pool of either family.
type PoolState struct {
	Name string
	// Leaving is also true for a pool that this client has deleted, whatever a stale list says.
	Leaving bool
}

// PoolStates lists the pools of a cluster that has no ClusterClass.
func (c *Client) PoolStates(ctx context.Context, cluster ClusterName) (states []PoolState, err error) {
	pools, err := c.ListPools(ctx, cluster)
	for _, pool := range pools {
		states = append(states, c.poolState(pool.FullName.Name, pool.Meta, pool.Status))
	}
	return states, err
}

// ClassPoolStates lists the pools of a ClusterClass cluster.
func (c *Client) ClassPoolStates(ctx context.Context, cluster ClusterName) (states []PoolState, err error) {
	pools, err := c.ListClassPools(ctx, cluster)
	for _, pool := range pools {
		states = append(states, c.poolState(pool.FullName.Name, pool.Meta, pool.Status))
	}
	return states, err
}

func (c *Client) poolState(name string, meta Meta, status PoolStatus) PoolState {
	_, deleted := c.deletedUIDs.Load(meta.UID)
	return PoolState{Name: name, Leaving: status.Phase.Leaving() || (deleted && meta.UID != "")}
}

// deletePool tells a [LastPoolError] by the cluster's pools, since TMC's text for it is unknown.
func deletePool(ctx context.Context, name PoolName, send func() error, list func(context.Context, ClusterName) ([]PoolState, error)) error {
	refusal := send()
	if !hasCode(refusal, codeFailedPrecondition) || ctx.Err() != nil {
		return refusal
	}
	pools, err := list(ctx, name.Parent())
	if err != nil {
		return refusal
	}
	others := slices.DeleteFunc(pools, func(pool PoolState) bool { return pool.Name == name.Name })
	if slices.ContainsFunc(others, func(pool PoolState) bool { return !pool.Leaving }) {
		return send() // Another pool exists now, perhaps made since the refusal.
	}
	return &LastPoolError{Refusal: refusal, OthersLeaving: len(others) > 0}
}
