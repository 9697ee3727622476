package tmc

import (
	"context"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// ManagementClusters names those that the login can see.
func (c *Client) ManagementClusters(ctx context.Context) ([]string, error) {
	return c.names(ctx, client.Path("managementclusters"), "managementClusters")
}

// Provisioners names those of a management cluster that the login can see.
func (c *Client) Provisioners(ctx context.Context, managementCluster string) ([]string, error) {
	return c.names(ctx, client.Path("managementclusters", managementCluster, "provisioners"), "provisioners")
}

func (c *Client) names(ctx context.Context, path, key string) (names []string, _ error) {
	type named struct {
		FullName struct {
			Name string `json:"name"`
		} `json:"fullName"`
	}
	items, err := sorted(list(ctx, c, request{path: path}, key, func(item *named) string { return item.FullName.Name }))
	for _, item := range items {
		names = append(names, item.FullName.Name)
	}
	return names, err
}
