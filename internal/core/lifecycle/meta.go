// Package lifecycle is the contract between a resource type and the core: how
// a [Type] describes itself, and what the two tell each other during a [Call].
package lifecycle

import (
	"errors"
	"fmt"
	"sync"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/gate"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/group"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/schedule"
)

// ErrUnknownConfig says that a provider block depends on values that Terraform
// has yet to learn.
var ErrUnknownConfig = errors.New("depends on values that are not known until apply")

// Meta is the configured provider, as the SDK hands it to every resource.
type Meta struct {
	// Clients builds each system's client on first use, by provider block name.
	Clients          map[string]func() (any, error)
	WorkloadClusters *nodes.Clusters
	// AdoptExisting lets a create take over an object that has its name.
	AdoptExisting bool
	RolloutGroups group.Groups
	// HealthCheck gives the health_check block of that name.
	HealthCheck func(name string) (gate.Check, error)
	Schedule    schedule.Schedule
	// NewClusters has the import ID of each cluster that this run has planned to create.
	NewClusters sync.Map
}

// Connect returns the client of a system. Its credentials are looked for only now.
func Connect[C any](meta any, system string) (C, error) {
	var none C
	m, ok := meta.(*Meta)
	if !ok || m == nil {
		return none, fmt.Errorf("the provider's %s block %w", system, ErrUnknownConfig)
	}
	connected, err := m.Clients[system]()
	if err != nil {
		return none, err
	}
	c, ok := connected.(C)
	if !ok {
		return none, fmt.Errorf("the %s client is a %T, not a %T", system, connected, none)
	}
	return c, nil
}
