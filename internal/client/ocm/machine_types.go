package ocm

import (
	"context"
	"net/url"
)

// MachineType is an instance type that OCM offers.
type MachineType struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	GenericName string `json:"generic_name"`
	Category    string `json:"category"`
	Size        string `json:"size"`
	CCSOnly     bool   `json:"ccs_only"`
	// CPU is in vCPUs and Memory in bytes.
	CPU    quantity `json:"cpu"`
	Memory quantity `json:"memory"`
}

// ListMachineTypes returns the machine types on AWS, by ID.
func (c *Client) ListMachineTypes(ctx context.Context) ([]MachineType, error) {
	query := url.Values{"search": {"cloud_provider.id = 'aws'"}, "order": {"id asc"}}
	listing, err := list(ctx, c, request{path: "/machine_types", query: query}, func(t MachineType) string { return t.ID })
	return byKey(listing.Items), err
}
