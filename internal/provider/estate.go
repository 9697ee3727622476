package provider

import (
	"context"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/listing"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/steps"
)

// Estate reads live objects with no Terraform, on credentials from the environment.
type Estate struct{ server *Server }

// Kind is a resource type as an [Estate] offers it.
type Kind struct {
	Name, System string
	// HasCredentials says that the environment holds credentials for its system.
	HasCredentials bool
	Schema         map[string]*schema.Schema
}

// NewEstate returns the estate that `provider "fleetpool" {}` would see.
func NewEstate(version string) *Estate {
	s := NewServer(version)
	s.provider.SetMeta(configure(systems(), attr.NewConfig(cty.EmptyObjectVal), version))
	return &Estate{server: s}
}

// Kinds lists the resource types, system by system.
func (e *Estate) Kinds() []Kind {
	var kinds []Kind
	for _, s := range systems() {
		for _, t := range s.types {
			if r, ok := e.server.resources[t.Name]; ok {
				kinds = append(kinds, Kind{Name: t.Name, System: s.block, HasCredentials: s.inEnvironment(), Schema: r.resource.Schema})
			}
		}
	}
	return kinds
}

// List finds the objects of a type. It returns what it found even with an error.
func (e *Estate) List(ctx context.Context, kind string, scope listing.Scope) ([]listing.Object, error) {
	return e.server.resources[kind].List(ctx, e.server.provider.Meta(), scope)
}

// Configuration reads an object as the arguments that a user would write; the rest are null.
func (e *Estate) Configuration(ctx context.Context, kind, id string) (cty.Value, error) {
	t := e.server.resources[kind]
	read, diags := steps.Fetch(ctx, t.runner, id)
	if diags.Failed() {
		return cty.NilVal, diags.Err()
	}
	if !read.Exists() {
		return cty.NilVal, client.ErrNotFound
	}
	return t.configuration(read.Value), nil
}
