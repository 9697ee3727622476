package protocol

import (
	"context"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/listing"
)

// List finds the objects of a resource type. It returns what it found even with an error.
func (s *Server) List(ctx context.Context, typeName string, scope listing.Scope) ([]listing.Object, error) {
	return s.resources[typeName].List(ctx, s.provider.Meta(), scope)
}

// Configuration reads an object as the arguments that a user would write; the rest are null.
func (s *Server) Configuration(ctx context.Context, typeName, id string) (cty.Value, error) {
	t := s.resources[typeName]
	read, diags := t.core.Fetch(ctx, id)
	if diags.Failed() {
		return cty.NilVal, diags.Err()
	}
	if !read.Exists() {
		return cty.NilVal, client.ErrNotFound
	}
	return t.configuration(read.Value), nil
}
