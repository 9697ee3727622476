package ocm

import (
	"context"
	"net/url"
	"sync"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// MachineType is an instance type that OCM offers.
type MachineType struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	GenericName string `json:"generic_name"`
	Category    string `json:"category"`
	Size        string `json:"size"`
	CCSOnly     bool   `json:"ccs_only"`
	// Architecture reads like "arm64", and may be missing.
	Architecture string `json:"architecture"`
	// CPU is in vCPUs and Memory in bytes.
	CPU    quantity `json:"cpu"`
	Memory quantity `json:"memory"`
}

// ListMachineTypes returns the machine types on AWS, by ID.
func (c *Client) ListMachineTypes(ctx context.Context) ([]MachineType, error) {
	types, err := c.machineTypes(ctx, client.ResendAlways)
	return byKey(types), err
}

func (c *Client) machineTypes(ctx context.Context, resend client.Resend) (map[string]MachineType, error) {
	query := url.Values{"search": {"cloud_provider.id = 'aws'"}, "order": {"id asc"}}
	listing, err := list(ctx, c, request{path: "/machine_types", query: query, resend: resend}, func(t MachineType) string { return t.ID })
	return listing.Items, err
}

// catalogue is the machine types as a process first found them, or none if it could not read them.
type catalogue struct {
	read  sync.Once
	types map[string]MachineType
}

// MachineType looks a type up in the catalogue, which is asked for once.
func (c *Client) MachineType(ctx context.Context, id string) (_ MachineType, found bool) {
	c.catalogue.read.Do(func() {
		if types, err := c.machineTypes(ctx, client.ResendNever); err == nil {
			c.catalogue.types = types
		}
	})
	t, found := c.catalogue.types[id]
	return t, found
}

// LacksMachineType reports whether OCM is known not to offer a type.
func (c *Client) LacksMachineType(ctx context.Context, id string) bool {
	_, offered := c.MachineType(ctx, id)
	return !offered && len(c.catalogue.types) > 0
}
