package provider

import (
	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/protocol"
)

// Estate reads live objects with no Terraform, on credentials from the environment.
type Estate struct{ *protocol.Server }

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
	s.Provider().SetMeta(configure(systems(), attr.NewConfig(cty.EmptyObjectVal), version))
	return &Estate{s}
}

// Kinds lists the resource types, system by system.
func (e *Estate) Kinds() []Kind {
	var kinds []Kind
	for _, s := range systems() {
		for _, t := range s.types {
			if r, ok := e.Provider().ResourcesMap[t.Name]; ok {
				kinds = append(kinds, Kind{Name: t.Name, System: s.block, HasCredentials: s.inEnvironment(), Schema: r.Schema})
			}
		}
	}
	return kinds
}
