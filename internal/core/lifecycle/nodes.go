package lifecycle

import (
	"context"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
)

// Nodes are an object's Kubernetes Nodes, for an update that removes some of its machines.
// A machine is named by the ID that the type's tie gives.
type Nodes interface {
	Drains() bool
	List(ctx context.Context, machines []string, fresh client.Freshness) (map[string]workload.Node, error)
	Await(ctx context.Context, machines []string) error
	Cordon(ctx context.Context, machines []string) error
	Drain(ctx context.Context, machines []string) error
	Removed(machines []string)
}

// HasNodes reports whether the object that is being updated has a nodes block.
func (c *Call) HasNodes() bool { return c.Nodes != nil }

// HasDrain reports whether that block has a drain block.
func (c *Call) HasDrain() bool { return c.HasNodes() && c.Nodes.Drains() }

// ListNodes gives the Nodes that these machines have, by machine. Without a nodes block there are none.
func (c *Call) ListNodes(ctx context.Context, machines []string, fresh client.Freshness) (map[string]workload.Node, error) {
	if !c.HasNodes() {
		return map[string]workload.Node{}, nil
	}
	return c.Nodes.List(ctx, machines, fresh)
}

// AwaitNodes waits until each of these machines has a Ready Node. Without a nodes block it returns at once.
func (c *Call) AwaitNodes(ctx context.Context, machines []string) error {
	if !c.HasNodes() || len(machines) == 0 {
		return nil
	}
	return c.Nodes.Await(ctx, machines)
}

// Cordon keeps new pods off the Nodes of machines that will be drained later, so that no pod moves twice.
// It lifts our cordons from the others.
func (c *Call) Cordon(ctx context.Context, machines []string) error {
	if !c.HasDrain() || len(machines) == 0 {
		return nil
	}
	return c.Nodes.Cordon(ctx, machines)
}

// Drain moves the pods off these machines' Nodes. Without a drain block it does nothing.
// When the update ends, the core lifts our cordons from all but the machines that are [Call.Removed].
func (c *Call) Drain(ctx context.Context, machines []string) error {
	if !c.HasDrain() || len(machines) == 0 {
		return nil
	}
	return c.Nodes.Drain(ctx, machines)
}

// Removed says that the vendor has been told to end these machines, so their Nodes stay cordoned.
func (c *Call) Removed(machines []string) {
	if c.HasNodes() {
		c.Nodes.Removed(machines)
	}
}
