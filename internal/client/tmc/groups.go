package tmc

import (
	"context"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

const groupsPath = "/clustergroups"

// Group is a cluster group.
type Group struct {
	FullName GroupName `json:"fullName"`
	Meta     Meta      `json:"meta,omitzero"`
}

// GroupName identifies a cluster group.
type GroupName struct {
	Name string `json:"name"`
}

func (c *Client) group(name string) route[Group] {
	return route[Group]{client: c, key: "clusterGroup", collection: groupsPath, name: name, guard: whileInConflict}
}

// GetGroup reads a cluster group.
func (c *Client) GetGroup(ctx context.Context, name string, fresh client.Freshness) (*Group, error) {
	return c.groups.Get(ctx, struct{}{}, name, fresh)
}

// ListGroups returns every cluster group in the order of their names.
func (c *Client) ListGroups(ctx context.Context) ([]*Group, error) {
	return sorted(c.listGroups(ctx, client.ResendAlways))
}

func (c *Client) listGroups(ctx context.Context, resend client.Resend) (client.Listing[*Group], error) {
	return list(ctx, c, request{path: groupsPath, resend: resend}, "clusterGroups", func(g *Group) string { return g.FullName.Name })
}

// CreateGroup creates a group once. It returns [client.ErrExists] if the name is someone else's.
func (c *Client) CreateGroup(ctx context.Context, want *Group) (*Group, error) {
	name := want.FullName.Name
	err := awaitFreeName(ctx, func() (Phase, error) {
		_, err := c.groups.Probe(ctx, struct{}{}, name)
		return "", err
	})
	if err != nil {
		return nil, err
	}
	defer c.groups.Wrote(struct{}{}, name)
	return c.group(name).create(ctx, want, func(found *Group) bool { return found.Meta.Description == want.Meta.Description })
}

// UpdateGroup changes what differs between from and to, and nothing else.
func (c *Client) UpdateGroup(ctx context.Context, from, to *Group) (Update[Group], error) {
	defer c.groups.Wrote(struct{}{}, to.FullName.Name)
	return c.group(to.FullName.Name).update(ctx, from.Meta.UID, from, to, nil)
}

// DeleteGroup deletes a group. One that is already gone is no error.
func (c *Client) DeleteGroup(ctx context.Context, name, uid string) error {
	defer c.groups.Wrote(struct{}{}, name)
	return c.group(name).delete(ctx, uid, nil)
}
